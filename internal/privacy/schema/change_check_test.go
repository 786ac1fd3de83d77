package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func compiled(t require.TestingT, document string) *Schema {
	s, err := Compile([]byte(document))
	require.NoError(t, err, document)
	return s
}

func withAttributes(schema string) string { return `{"properties":{"attributes":` + schema + `}}` }
func withMembers(properties string) string {
	return withAttributes(`{"properties":{` + properties + `}}`)
}

func TestChangesToAField(t *testing.T) {
	for _, c := range []struct{ old, now, cause string }{
		{`{"type":"integer"}`, `{"type":"number","description":"x"}`, ""},
		{`{"type":"number"}`, `{"type":"integer"}`, "narrower type"},
		{`{}`, `{"type":"string"}`, "narrower type"},
		{`{"type":"string"}`, `{"type":["string","integer"],"minimum":0}`, ""},
		{`{"type":"string"}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, ""},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"type":["string","null"]}`, ""},
		{`{"enum":["a"]}`, `{"type":"string","enum":["a","b"]}`, ""},
		{`{"enum":["a","b"]}`, `{"const":"a"}`, `no longer takes the value "b"`},
		{`{"type":"string"}`, `{"enum":["a"]}`, "newly limited"},
		{`{"minimum":1,"maximum":5}`, `{"exclusiveMinimum":0,"maximum":6}`, ""},
		{`{"maximum":5}`, `{"exclusiveMaximum":5}`, "tighter exclusiveMaximum"},
		{`{"maximum":9007199254740993}`, `{"maximum":9007199254740992}`, "tighter maximum"},
		{`{}`, `{"maxLength":3}`, "tighter maxLength"},
		{`{"multipleOf":4}`, `{"multipleOf":2}`, ""},
		{`{"pattern":"^a"}`, `{"pattern":"^[ab]"}`, "cannot be shown"},
		{`{"not":{"type":"null","title":"a"}}`, `{"not":{"type":"null","title":"b"}}`, ""},
		{`{"if":{"type":"null"},"then":false}`, `{"if":{"type":"string"},"then":false}`, "cannot be shown"},
		{`{"items":{"type":"number"}}`, `{"items":{"type":"integer"}}`, "narrower type"},
		{`{"properties":{"b":{}}}`, `{"properties":{"b":{}},"required":["b"]}`, "attributes.a.b is newly required"},
		{`{"properties":{"b":{}}}`, `{"properties":{"b":{}},"additionalProperties":false}`, "is closed"},
		{`{"properties":{"b":{}},"additionalProperties":false}`, `{"additionalProperties":false}`, "attributes.a.b is no longer allowed"},
		{`{"additionalProperties":false}`, `{"properties":{"b":{"type":"null"}},"additionalProperties":false}`, ""},
		{`{"additionalProperties":{"type":"string"}}`, `{"properties":{"b":{"type":"null"}}}`, "attributes.a.b has a narrower type"},
	} {
		causes := compiled(t, withMembers(`"a":`+c.now)).Breaks(compiled(t, withMembers(`"a":`+c.old)), false)
		if c.cause == "" {
			assert.Empty(t, causes, c)
		} else {
			assert.Contains(t, strings.Join(causes, ";"), c.cause, c)
		}
	}
}

func TestStrictModeMakesMoreChangesBreak(t *testing.T) {
	for _, c := range []struct{ old, now, cause string }{
		{withMembers(`"a":{},"b":{}`), withMembers(`"a":{}`), "attributes.b is no longer declared"},
		{withMembers(`"a":{},"b":{}`), withAttributes(`{"additionalProperties":true,"properties":{"a":{}}}`), ""},
		{withMembers(`"a":{}`), withMembers(`"a":{},"b":{"type":"string"}`), ""},
		{withAttributes(`{}`), withMembers(`"a":{}`), "attributes took any field"},
		{withMembers(`"a":{}`), `{"properties":{"attributes":{},"context":{"properties":{"position":{"maximum":9}}}}}`, "context.position has a tighter"},
		{`{"properties":{"context":{"properties":{"query":{}}}}}`, withMembers(`"a":{}`), ""},
	} {
		old, now := compiled(t, c.old), compiled(t, c.now)
		assert.Empty(t, now.Breaks(old, false), c)
		if causes := now.Breaks(old, true); c.cause == "" {
			assert.Empty(t, causes, c)
		} else {
			assert.Contains(t, strings.Join(causes, ";"), c.cause, c)
		}
	}
	for _, b := range Builtins() {
		assert.Empty(t, b.Breaks(b.Schema, true), b.Name)
	}
}

func TestChangesBehindReferences(t *testing.T) {
	with := func(definition string) *Schema {
		return compiled(t, `{"$defs":{"n":`+definition+`},"properties":{"a":{"$ref":"#/$defs/n"}}}`)
	}
	assert.Equal(t, []string{`a has a narrower type, "integer"`}, with(`{"type":"integer"}`).Breaks(with(`{"type":"number"}`), false))
	tree := `{"items":{"$ref":"#/$defs/n"},"maxItems":%d}`
	assert.Empty(t, with(fmt.Sprintf(tree, 2)).Breaks(with(fmt.Sprintf(tree, 2)), true))
	assert.Contains(t, with(fmt.Sprintf(tree, 3)).Breaks(with(fmt.Sprintf(tree, 2)), true)[0], "recursive")

	doubling := `"d40":{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	huge := compiled(t, `{"not":{"$ref":"#/$defs/d0"},"$defs":{`+doubling+`}}`)
	assert.Equal(t, []string{"the two documents are too intricate to compare"}, huge.Breaks(huge, false))
}

func drawSchema(t *rapid.T, depth int) string {
	keywords := []string{
		`"type":"integer"`, `"type":["number","string"]`, `"type":["object","array"]`, `"enum":[1,"a"]`, `"const":1`, `"minimum":1`,
		`"exclusiveMinimum":1`, `"maximum":1.5`, `"minLength":2`, `"multipleOf":2`, `"required":["k"]`, `"maxItems":1`, `"additionalProperties":false`,
	}
	if depth > 0 {
		keywords = append(keywords, `"items":@`, `"properties":{"k":@}`, `"anyOf":[@,@]`, `"oneOf":[@,@]`, `"allOf":[@]`, `"not":@`, `"additionalProperties":@`)
	}
	text := "{" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(keywords), 0, 2).Draw(t, "keywords"), ",") + "}"
	for strings.Contains(text, "@") {
		text = strings.Replace(text, "@", drawSchema(t, depth-1), 1)
	}
	return text
}

// The validator is the judge: whatever passes the check must accept all that was accepted.
func TestAnAcceptedChangeRefusesNoOldEvent(t *testing.T) {
	values := strings.Fields(`null 0 1 1.5 2 "a" "ab" [] [1] [1,"a"] [{"k":1}] {} {"k":1} {"k":"a"} {"k":{"k":2}} {"j":1}`)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			old, now := compiled(t, withMembers(`"a":`+drawSchema(t, 2))), compiled(t, withMembers(`"a":`+drawSchema(t, 2)))
			if len(now.Breaks(old, true)) > 0 {
				continue
			}
			for _, value := range values {
				decoder := json.NewDecoder(strings.NewReader(`{"attributes":{"a":` + value + `}}`))
				decoder.UseNumber()
				var instance any
				require.NoError(t, decoder.Decode(&instance))
				if old.Validate(instance) == nil && old.Root.admitsAll(instance) {
					require.NoError(t, now.Validate(instance), "%s: %s then %s", value, spell(old.document), spell(now.document))
				}
			}
		}
	})
}

// admitsAll is strict mode's demand that fields be declared.
func (f *Field) admitsAll(value any) bool {
	for _, item := range list(value) {
		if !f.admitsAll(item) {
			return false
		}
	}
	for name, member := range members(value) {
		if next := f.Member(name); next == nil && !f.Open || next != nil && !next.admitsAll(member) {
			return false
		}
	}
	return true
}

func TestDeclassifies(t *testing.T) {
	const strict = `{"x-privacy-class":"pii_strict"}`
	nested, parent := withMembers(`"a":{"properties":{"b":`+strict+`}}`), withMembers(`"a":`+strict)
	hashed := withMembers(`"a.b":{"x-privacy-class":"pii_indirect"}`)
	for _, c := range []struct {
		versions []string
		fields   string
	}{
		{[]string{nested, withMembers(`"a.b":` + strict)}, ""},
		{[]string{nested, parent}, ""},
		{[]string{nested, `{"properties":{"a.b":` + strict + `}}`}, ""},
		{[]string{nested, `{}`}, "attributes.a.b"},
		{[]string{nested, hashed}, "attributes.a.b"},
		{[]string{parent, nested}, "attributes.a"},
		{[]string{nested, `{"properties":{"attributes.a.b":` + strict + `}}`}, "attributes.a.b"},
		{[]string{nested, hashed, hashed}, ""},
		{[]string{nested, hashed, `{}`}, "attributes.a.b"},
		{[]string{nested, hashed, nested, hashed}, "attributes.a.b"},
	} {
		var all []*Schema
		for _, document := range c.versions {
			all = append(all, compiled(t, document))
		}
		assert.Equal(t, c.fields, strings.Join(all[len(all)-1].Declassifies(all[:len(all)-1]), " "), c.versions)
	}
}
