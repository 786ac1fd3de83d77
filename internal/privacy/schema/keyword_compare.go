package schema

import (
	"encoding/json"
	"math/big"
	"reflect"
	"slices"
	"strings"
)

// types is a set of JSON types. A number is an integer or a fraction.
type types uint8

const (
	nullType types = 1 << iota
	booleanType
	integerType
	fractionType
	stringType
	arrayType
	objectType
	numberType = integerType | fractionType
	anyType    = objectType<<1 - 1
)

var (
	typeNames = map[any]types{
		"null": nullType, "boolean": booleanType, "integer": integerType, "number": numberType,
		"string": stringType, "array": arrayType, "object": objectType,
	}
	// appliesTo holds the keywords that say nothing about a value of another type.
	appliesTo = map[string]types{
		"minimum": numberType, "maximum": numberType, "exclusiveMinimum": numberType, "exclusiveMaximum": numberType, "multipleOf": numberType,
		"minLength": stringType, "maxLength": stringType, "pattern": stringType, "format": stringType,
		"items": arrayType, "minItems": arrayType, "maxItems": arrayType, "uniqueItems": arrayType,
		"properties": objectType, "required": objectType, "additionalProperties": objectType,
		"minProperties": objectType, "maxProperties": objectType,
	}
	// readWith holds the keywords whose meaning depends on others beside them.
	readWith = map[string][]string{
		"then": {"if"}, "else": {"if"}, "items": {"prefixItems"}, "additionalItems": {"items"},
		"contains": {"minContains"}, "minContains": {"contains"}, "maxContains": {"contains"},
		"additionalProperties": {"properties", "patternProperties"},
		"exclusiveMinimum":     {"minimum"}, "exclusiveMaximum": {"maximum"}, // as in draft 4
		"unevaluatedProperties": slices.Concat(holdsSchema, holdsSchemas), "unevaluatedItems": holdsSchema,
	}
)

// typesOf returns the types that satisfy all the schemas.
func typesOf(schemas []object) types {
	all := anyType
	for _, schema := range schemas {
		if schema["type"] != nil {
			all &= namedTypes(schema)
		}
		if values, limited := valuesOf(schema); limited {
			var used types
			for _, value := range values {
				used |= typeOf(value)
			}
			all &= used
		}
	}
	return all
}

func namedTypes(schema object) (named types) {
	if name, ok := schema["type"].(string); ok {
		return typeNames[name]
	}
	for _, name := range list(schema["type"]) {
		named |= typeNames[name]
	}
	return named
}

func typeOf(value any) types {
	switch value.(type) {
	case nil:
		return nullType
	case bool:
		return booleanType
	case string:
		return stringType
	case []any:
		return arrayType
	case object:
		return objectType
	}
	if rational(value).IsInt() {
		return integerType
	}
	return fractionType
}

// rational returns a JSON number, or nil for any other value.
func rational(value any) *big.Rat {
	number, _ := value.(json.Number)
	exact, _ := new(big.Rat).SetString(string(number))
	return exact
}

func valuesOf(schema object) (values []any, limited bool) {
	if value, given := schema["const"]; given {
		return []any{value}, true
	}
	return list(schema["enum"]), schema["enum"] != nil
}

// spell returns a value as JSON.
func spell(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

func compareTypes(old []object, after object, path string) []string {
	if typesOf(old)&^namedTypes(after) != 0 {
		return cause(path, "has a narrower type, %s", spell(after["type"]))
	}
	return nil
}

func compareValues(old []object, after object, keyword, path string) []string {
	values, _ := valuesOf(object{keyword: after[keyword]})
	allowed := map[string]bool{}
	for _, value := range values {
		allowed[spell(value)] = true
	}
	causes := cause(path, "is newly limited to a list of values (%s)", keyword)
	for _, schema := range old {
		if before, limited := valuesOf(schema); limited {
			lost := slices.IndexFunc(before, func(value any) bool { return !allowed[spell(value)] })
			if lost < 0 {
				return nil
			}
			causes = cause(path, "no longer takes the value %.64s (%s)", spell(before[lost]), keyword)
		}
	}
	return causes
}

func compareRequired(old []object, after object, path string) (causes []string) {
	required := map[any]bool{"event_id": path == "", "event_name": path == ""}
	for _, schema := range old {
		for _, name := range list(schema["required"]) {
			required[name] = true
		}
	}
	for _, name := range list(after["required"]) {
		if text, _ := name.(string); !required[name] {
			causes = append(causes, cause(join(path, text), "is newly required")...)
		}
	}
	return causes
}

// unchanged reports whether one of old has the keyword with the very same meaning.
func unchanged(old []object, after object, keyword string) bool {
	return slices.ContainsFunc(old, func(schema object) bool {
		differs := func(name string) bool { return !reflect.DeepEqual(schema[name], after[name]) }
		return !differs(keyword) && !slices.ContainsFunc(readWith[keyword], differs)
	})
}

// compareLimit judges a keyword that changed. Only a numeric limit can be shown to be looser.
func compareLimit(old []object, after object, keyword, path string) []string {
	limit := rational(after[keyword])
	switch {
	case keyword == "uniqueItems" && after[keyword] == false:
		return nil
	case limit == nil || strings.HasSuffix(keyword, "Contains"):
		return cause(path, "has a new or changed %s, which cannot be shown to accept all that was accepted", keyword)
	case limit.Sign() == 0 && strings.HasPrefix(keyword, "min") && keyword != "minimum", // no count is below 0
		slices.ContainsFunc(old, func(schema object) bool { return within(schema, keyword, limit) }):
		return nil
	}
	return cause(path, "has a tighter %s, %v", keyword, after[keyword])
}

// within reports whether a schema's own limits keep every value within another.
func within(schema object, keyword string, limit *big.Rat) bool {
	if keyword == "multipleOf" {
		step := rational(schema[keyword])
		return step != nil && step.Quo(step, limit).IsInt()
	}
	inward := 1
	if strings.Contains(strings.ToLower(keyword), "max") {
		inward = -1
	}
	holds := func(name string, least int) bool {
		before := rational(schema[name])
		return before != nil && before.Cmp(limit)*inward >= least
	}
	switch keyword {
	case "minimum", "maximum":
		return holds(keyword, 0) || holds("exclusiveM"+keyword[1:], 0)
	case "exclusiveMinimum", "exclusiveMaximum":
		return holds(keyword, 0) || holds("m"+strings.TrimPrefix(keyword, "exclusiveM"), 1)
	}
	return holds(keyword, 0)
}
