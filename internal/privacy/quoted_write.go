package privacy

import (
	"strings"

	"github.com/valyala/fastjson"
)

var parsers fastjson.ParserPool

// holdsJSON reports whether s starts as an object or a list does, or as one that was encoded again.
func holdsJSON(s string) bool {
	if s == "" || isAlphanumeric(s[0]) {
		return false
	}
	s = strings.TrimLeft(s, " \t\r\n\"\\")
	return s != "" && (s[0] == '{' || s[0] == '[')
}

// writeString writes a string. JSON held in it is treated like nested fields, and is
// written anew only if something in it changes.
func (c *Capture) writeString(s string, at *scope) bool {
	if at.mask != nil && !at.guardsBelow() || !holdsJSON(s) {
		return c.writeScalar(s, true, at)
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	v, err := parser.Parse(s)
	if err != nil {
		// The fields that a rule or the schema guards cannot be found in it, so none of it can stay.
		return !at.guardsBelow() && c.writeScalar(s, true, at)
	}
	inner := *at
	inner.quoted, inner.sorted = true, false
	start, edits := len(c.json), c.edits
	if !c.writeValue(v, &inner) {
		return false
	}
	if c.edits != edits {
		s = string(c.json[start:])
	}
	c.json = appendString(c.json[:start], s)
	return true
}
