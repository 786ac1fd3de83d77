package webhook

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"peerlens/internal/privacy/scan"
)

const maxExcerpt = 200

var word = regexp.MustCompile(`[\pL\pN]{3,}`)

// excerpt returns the start of a receiver's answer, as one printable line that is safe to keep. A receiver may
// echo what it was sent, and the log is beyond the reach of erasure, so each word found in sent is starred out.
func excerpt(answer []byte, sent []string) string {
	text := strings.Join(strings.FieldsFunc(strings.ToValidUTF8(string(answer), " "), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	}), " ")
	runes := []rune(scan.Replace(text, new(scan.Scanner).Find(text, scan.NoHint)))
	return word.ReplaceAllStringFunc(string(runes[:min(len(runes), maxExcerpt)]), func(w string) string {
		if slices.ContainsFunc(sent, func(s string) bool { return strings.Contains(s, w) }) {
			return "*"
		}
		return w
	})
}
