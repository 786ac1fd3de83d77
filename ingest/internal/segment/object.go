package segment

import (
	"bytes"
	"encoding/json"
)

// object is a JSON object whose values stay as they were written, so that numbers keep their digits.
type object map[string]json.RawMessage

// objectOf reads an object. Nothing, null and [], which is how PHP writes an empty one, are all empty.
func objectOf(raw []byte) (o object, ok bool) {
	ok = len(raw) == 0 || string(raw) == "[]" || json.Unmarshal(raw, &o) == nil
	if o == nil {
		o = object{}
	}
	return o, ok
}

// text returns a member that is a string, and otherwise "".
func (o object) text(key string) (s string) {
	if raw := o[key]; isText(raw) {
		_ = json.Unmarshal(raw, &s) // it was valid when it was read
	}
	return s
}

func (o object) setText(key, s string) {
	if s != "" {
		o[key] = encode(s)
	}
}

// fill gives a member that has no value the first of the candidates that has one.
func (o object) fill(key string, candidates ...json.RawMessage) {
	for _, candidate := range candidates {
		if isBlank(o[key]) && !isBlank(candidate) {
			o[key] = candidate
		}
	}
}

func isBlank(raw []byte) bool  { return len(raw) == 0 || string(raw) == "null" || string(raw) == `""` }
func isText(raw []byte) bool   { return len(raw) > 0 && raw[0] == '"' }
func isObject(raw []byte) bool { return len(raw) > 0 && raw[0] == '{' }
func isNumber(raw []byte) bool {
	return len(raw) > 0 && (raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9')
}

// encode does not escape HTML, which would make text up to six times longer than it was sent.
func encode[T string | object](v T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // text and values that were read as JSON always encode
	return bytes.TrimSpace(out.Bytes())
}
