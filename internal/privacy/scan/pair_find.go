package scan

import "strings"

// findPairs finds values that text itself labels as personal: first_name=Ann in a URL,
// or "first_name":"Ann" in JSON that does not parse.
func (sc *Scanner) findPairs(s string) {
	for i := 0; i < len(s); i++ {
		keyEnd := i
		if s[i] == ':' && isQuote(at(s, i-1)) {
			keyEnd--
		} else if s[i] != '=' {
			continue
		}
		keyStart := keyEnd
		for b := at(s, keyStart-1); isAlphanumeric(b) || b == '_' || b == '-'; b = at(s, keyStart-1) {
			keyStart--
		}
		if keyEnd-keyStart < len("ip") {
			continue
		}
		kind := readName(s[keyStart:keyEnd]).Kind
		if kind == "" {
			continue
		}
		start, end := pairValue(s, i+1)
		if value := s[start:end]; value != "" && value != "true" && value != "false" && value != "null" {
			sc.add(start, end, kind)
			i = end
		}
	}
}

func pairValue(s string, start int) (int, int) {
	stops := "&;\"'\n"
	if s[start-1] == ':' {
		stops = ",}"
		if at(s, start) == ' ' {
			start++
		}
	}
	if isQuote(at(s, start)) {
		stops = s[start : start+1]
		start++
	}
	if length := strings.IndexAny(s[start:], stops); length >= 0 {
		return start, start + length
	}
	return start, len(s)
}

func isQuote(b byte) bool { return b == '"' || b == '\'' }
