package scan

import (
	"strconv"
	"unicode/utf8"
)

// fold returns s as the patterns expect it: percent escapes decoded, and full-width
// characters, odd spaces and dashes in their ASCII form. For each byte of the result,
// and for its end, sc.origins holds the place in s.
func (sc *Scanner) fold(s string) string {
	sc.folded, sc.origins = sc.folded[:0], sc.origins[:0]
	for i := 0; i < len(s); {
		b, size := unescape(s[i:])
		if size == 0 {
			var r rune
			r, size = utf8.DecodeRuneInString(s[i:])
			if r = plain(r); r >= 0 {
				sc.folded = utf8.AppendRune(sc.folded, r)
			}
		} else {
			sc.folded = append(sc.folded, b)
		}
		for len(sc.origins) < len(sc.folded) {
			sc.origins = append(sc.origins, i)
		}
		i += size
	}
	sc.origins = append(sc.origins, len(s))
	return string(sc.folded)
}

// unescape decodes a leading percent escape, even one that was escaped twice.
// The size is 0 if there is none.
func unescape(s string) (b byte, size int) {
	if s[0] != '%' || !isHex(at(s, 1)) || !isHex(at(s, 2)) {
		return 0, 0
	}
	size = 3
	if s[1:3] == "25" && isHex(at(s, 3)) && isHex(at(s, 4)) {
		size = 5
	}
	n, _ := strconv.ParseUint(s[size-2:size], 16, 8)
	if n < ' ' && n != '\n' && n != '\r' && n != '\t' {
		return 0, 0
	}
	return byte(n), size
}

// plain returns the ASCII character that r stands for, -1 if r is invisible, and otherwise r.
func plain(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case '！' <= r && r <= '～':
		return r - '！' + '!'
	case '\u0660' <= r && r <= '\u0669', '\u06f0' <= r && r <= '\u06f9': // Arabic digits
		return '0' + r&15
	case r == '\u00a0', '\u2000' <= r && r <= '\u200a', r == '\u202f', r == '\u3000':
		return ' '
	case '\u2010' <= r && r <= '\u2015', r == '\u2212':
		return '-'
	case r == '\u00ad', '\u200b' <= r && r <= '\u200f', '\u202a' <= r && r <= '\u202e', r == '\u2060', r == '\ufeff':
		return -1
	}
	return r
}
