package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
)

// member returns the last value of a key, as the pipeline does, or nil.
func member(object *fastjson.Value, key string) (found *fastjson.Value) {
	object.GetObject().Visit(func(k []byte, v *fastjson.Value) {
		if string(k) == key {
			found = v
		}
	})
	return found
}

// lookUp finds a.b as a literal key, then as a nested field, a list's item, or a field of JSON that a string holds.
func lookUp(v *fastjson.Value, path string) *fastjson.Value {
	if v == nil {
		return nil
	}
	if v.Type() == fastjson.TypeString {
		v, _ = fastjson.ParseBytes(v.GetStringBytes()) // nil, which has no fields, if it is not JSON
	}
	if found := child(v, path); found != nil {
		return found
	}
	for i := range len(path) {
		if path[i] == '.' {
			if found := lookUp(child(v, path[:i]), path[i+1:]); found != nil {
				return found
			}
		}
	}
	return nil
}

func child(v *fastjson.Value, key string) *fastjson.Value {
	if items := v.GetArray(); items != nil {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) {
			return items[i]
		}
	}
	return member(v, key)
}

func isBlank(v *fastjson.Value) bool {
	return v == nil || v.Type() == fastjson.TypeNull || v.Type() == fastjson.TypeString && len(v.GetStringBytes()) == 0
}

// textOf returns a string's text, and any other value's JSON.
func textOf(v *fastjson.Value) string {
	if v.Type() == fastjson.TypeString {
		return string(v.GetStringBytes())
	}
	return string(appendValue(nil, v, nil))
}

// appendValue appends v without the paths in omit. Numbers keep their digits.
// The parser's own MarshalTo would write control characters with escapes that are not JSON.
func appendValue(out []byte, v *fastjson.Value, omit []string) []byte {
	switch v.Type() {
	case fastjson.TypeObject:
		return append(appendMembers(append(out, '{'), v, omit), '}')
	case fastjson.TypeArray:
		return appendItems(out, v.GetArray(), omit)
	case fastjson.TypeString:
		if len(omit) == 0 {
			return appendString(out, v.GetStringBytes())
		}
		held, err := fastjson.ParseBytes(v.GetStringBytes())
		if err != nil { // what is to be left out cannot be found, so all of it is
			return append(out, "null"...)
		}
		return appendString(out, appendValue(nil, held, omit))
	default:
		return v.MarshalTo(out)
	}
}

// appendItems leaves null for an omitted item, so the others keep their places.
// A path without an item's number covers every item.
func appendItems(out []byte, items []*fastjson.Value, omit []string) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		switch key := strconv.Itoa(i); {
		case slices.Contains(omit, key):
			out = append(out, "null"...)
		case item.Type() == fastjson.TypeObject:
			out = appendValue(out, item, append(below(omit, key), omit...))
		default:
			out = appendValue(out, item, below(omit, key))
		}
	}
	return append(out, ']')
}

// appendMembers appends an object's members, but for the paths in omit, to an object that is open.
func appendMembers(out []byte, object *fastjson.Value, omit []string) []byte {
	object.GetObject().Visit(func(key []byte, v *fastjson.Value) {
		if len(omit) == 0 {
			out = appendValue(appendKey(out, key), v, nil)
		} else if !isOmitted(omit, string(key)) {
			out = appendValue(appendKey(out, key), v, below(omit, string(key)))
		}
	})
	return out
}

// isOmitted reports whether key is one of the paths, or a literal key such as a.b under the path a.
func isOmitted(paths []string, key string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		rest, ok := strings.CutPrefix(key, path)
		return ok && (rest == "" || rest[0] == '.')
	})
}

// below returns the rest of each path that leads through key.
func below(paths []string, key string) (rest []string) {
	for _, path := range paths {
		if len(path) > len(key) && path[len(key)] == '.' && path[:len(key)] == key {
			rest = append(rest, path[len(key)+1:])
		}
	}
	return rest
}

// appendKey starts a member of an object that is open.
func appendKey[T string | []byte](out []byte, key T) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(appendString(out, key), ':')
}

// appendString leaves bytes that are not UTF-8 as they are, for the pipeline to refuse.
func appendString[T string | []byte](out []byte, text T) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b < ' ':
			out = fmt.Appendf(out, `\u%04x`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}
