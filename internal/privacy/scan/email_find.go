package scan

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// fileEndings tell an image such as logo@2x.png from an address.
var fileEndings = setOf("png jpg jpeg gif webp svg avif js css")

func (sc *Scanner) findEmails(s string) {
	for i := range len(s) {
		if s[i] != '@' {
			continue
		}
		if local, domain := localLength(s[:i]), domainLength(s[i+1:]); local > 0 && domain > 0 {
			sc.add(i-local, i+1+domain, Email)
		}
	}
}

// localLength measures the mailbox name that ends s. Chinese text has no spaces,
// so a name that is not Chinese begins where the Chinese stops.
func localLength(s string) int {
	start, han := len(s), false
	for start > 0 {
		r, size := utf8.DecodeLastRuneInString(s[:start])
		if start == len(s) {
			han = isHan(r)
		}
		if isHan(r) && !han || !isWordRune(r) && !strings.ContainsRune(".+-_'", r) {
			break
		}
		start -= size
	}
	for start < len(s)-1 && s[start] == '\'' {
		start++
	}
	return len(s) - start
}

// domainLength measures the domain that starts s, or returns 0.
func domainLength(s string) int {
	length := 0
	for start := 0; ; {
		end := start + labelLength(s[start:])
		if end == start {
			return length
		}
		// What follows the letters may be other text, as in name@example.com-1730000000.
		ending := s[start:end]
		if cut := strings.IndexAny(ending, "-_0123456789"); cut >= 0 {
			ending = ending[:cut]
		}
		if start > 0 && len(ending) >= 2 && !fileEndings[strings.ToLower(ending)] {
			length = end
		}
		if at(s, end) != '.' {
			return length
		}
		start = end + 1
	}
}

func labelLength(s string) int {
	latin := false
	for i, r := range s {
		if isHan(r) && latin || !isWordRune(r) && r != '-' && r != '_' {
			return i
		}
		latin = unicode.IsLetter(r) && !isHan(r)
	}
	return len(s)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }
func isHan(r rune) bool      { return r >= 0x2e80 && unicode.Is(unicode.Han, r) }
