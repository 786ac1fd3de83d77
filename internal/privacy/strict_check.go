package privacy

import (
	"encoding/json"
	"strings"

	"github.com/valyala/fastjson"
)

// checkSchema validates the event as it was sent. Without a known version, any version will do.
func (c *Capture) checkSchema(v *fastjson.Value, def *definition) {
	instance := c.decode(v)
	if c.reject != nil {
		return
	}
	var err error
	for _, s := range def.schemas {
		if err = s.Validate(instance); err == nil {
			return
		}
	}
	c.fail(CodeSchemaViolation, "The event does not fit the schema %s: %v.", def.id, err)
}

func (c *Capture) decode(v *fastjson.Value) any {
	switch v.Type() {
	case fastjson.TypeObject:
		object := map[string]any{}
		v.GetObject().Visit(func(key []byte, v *fastjson.Value) { object[string(key)] = c.decode(v) })
		return object
	case fastjson.TypeArray:
		list := []any{}
		for _, item := range v.GetArray() {
			list = append(list, c.decode(item))
		}
		return list
	case fastjson.TypeString:
		return string(v.GetStringBytes())
	case fastjson.TypeNumber:
		number := c.number("The event", v)
		// The validator works a number out in full, which for 1e999999 takes far too long.
		if e := strings.IndexAny(number, "eE"); e >= 0 && len(strings.TrimLeft(number[e+1:], "+-0")) > 3 {
			c.fail(CodeSchemaViolation, "The event holds a number whose exponent is too large to validate.")
		}
		return json.Number(number)
	case fastjson.TypeNull:
		return nil
	}
	return v.GetBool()
}
