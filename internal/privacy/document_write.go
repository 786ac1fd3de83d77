package privacy

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fastjson"
)

type scope struct {
	field  string
	depth  int
	sorted bool
}

// document returns members as a JSON object, or "" if there are none.
func (c *Capture) document(members []member, at scope) string {
	if len(members) == 0 {
		return ""
	}
	start := len(c.json)
	c.writeObject(members, at)
	return view(c.json[start:])
}

func (c *Capture) writeObject(members []member, at scope) {
	if at.sorted {
		slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	}
	c.json = append(c.json, '{')
	for i, m := range members {
		if i > 0 {
			c.json = append(c.json, ',')
		}
		if !utf8.ValidString(m.key) {
			c.fail(CodeInvalidJSON, "%s holds a key that is not UTF-8.", at.field)
		}
		c.json = append(appendString(c.json, m.key), ':')
		c.writeValue(m.value, at)
	}
	c.json = append(c.json, '}')
}

func (c *Capture) writeValue(v *fastjson.Value, at scope) {
	kind := v.Type()
	if kind == fastjson.TypeObject || kind == fastjson.TypeArray {
		if at.depth++; at.depth > MaxDepth {
			c.fail(CodeTooDeep, "%s makes the event more than %d levels deep.", at.field, MaxDepth)
			return
		}
	}
	switch kind {
	case fastjson.TypeObject:
		c.writeObject(c.push(v), at)
	case fastjson.TypeArray:
		c.json = append(c.json, '[')
		for i, item := range v.GetArray() {
			if i > 0 {
				c.json = append(c.json, ',')
			}
			c.writeValue(item, at)
		}
		c.json = append(c.json, ']')
	case fastjson.TypeString:
		c.json = appendString(c.json, c.text(at.field, v))
	case fastjson.TypeNumber:
		c.json = append(c.json, c.number(at.field, v)...)
	default:
		c.json = v.MarshalTo(c.json)
	}
}
