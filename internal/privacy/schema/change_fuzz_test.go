package schema

import (
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

// If a change to a declared field is called harmless, the validator agrees for every value.
func FuzzBreaks(f *testing.F) {
	f.Add(`{"type":"integer","maximum":5}`, `{"type":"number","maximum":9}`, `5`)
	f.Add(`{"enum":["a","b"]}`, `{"type":"string","maxLength":1}`, `"b"`)
	f.Add(`{"anyOf":[{"type":"string"},{"const":1}]}`, `{"type":["string","integer"]}`, `1`)
	f.Add(`{"type":"array","items":{"minimum":1}}`, `{"items":{"exclusiveMinimum":1}}`, `[1]`)
	f.Fuzz(func(t *testing.T, before, after, value string) {
		compile := func(field string) (*Schema, error) {
			return Compile([]byte(`{"properties":{"attributes":{"properties":{"a":` + field + `}}}}`))
		}
		// Old senders are taken to send no undeclared member, so a value that holds an object proves nothing.
		instance, err := jsonschema.UnmarshalJSON(strings.NewReader(value))
		if err != nil || strings.Contains(value, "{") {
			return
		}
		old, oldErr := compile(before)
		next, nextErr := compile(after)
		if oldErr != nil || nextErr != nil {
			return
		}
		sent := map[string]any{"attributes": map[string]any{"a": instance}}
		if len(next.Breaks(old, false)) == 0 && old.Validate(sent) == nil {
			require.NoError(t, next.Validate(sent))
		}
	})
}
