package privacy

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// NormalizeQuery returns a search query as it is stored: in Unicode form NFKC and lower case,
// with single spaces between its words. Applying it twice changes nothing.
func NormalizeQuery(s string) string {
	if isTidyASCII(s) {
		return strings.ToLower(s)
	}
	s = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r == '\u200b' || r == '\ufeff' || r == '\u00ad': // invisible, and pasted along with text
			return -1
		}
		return r
	}, s)
	// Lower case can leave a letter and its accent apart, so compose again.
	s = norm.NFKC.String(strings.ToLower(norm.NFKC.String(s)))
	return strings.Join(strings.Fields(s), " ")
}

// isTidyASCII reports whether s lacks nothing but lower case.
func isTidyASCII(s string) bool {
	for i := range len(s) {
		b := s[i]
		if b < ' ' || b >= utf8.RuneSelf-1 || b == ' ' && (i == 0 || i == len(s)-1 || s[i-1] == ' ') {
			return false
		}
	}
	return true
}

// hostAndPath cuts a URL down to its host, in lower case, and its path.
// It does not parse the URL, so that a malformed one loses its query too.
func hostAndPath(url string) string {
	url = strings.TrimSpace(url)
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		url = url[:end]
	}
	if slash := strings.Index(url, "//"); slash == 0 || slash > 0 && url[slash-1] == ':' && !strings.Contains(url[:slash], "/") {
		url = url[slash+2:]
	}
	host, _, _ := strings.Cut(url, "/")
	url = url[strings.LastIndexByte(host, '@')+1:]
	url, _, _ = strings.Cut(url, ";") // path parameters, such as jsessionid
	host, _, _ = strings.Cut(url, "/")
	if lower := strings.ToLower(host); lower != host {
		return lower + url[len(host):]
	}
	return url
}
