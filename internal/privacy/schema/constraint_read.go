package schema

import (
	"slices"
	"strings"
)

var (
	// holdsValue, holdsSchema and holdsSchemas are the keywords that constrain an event: with a plain
	// value, with a schema or a list of them, and with schemas by name. Any other is an annotation.
	holdsValue = strings.Fields("type enum const required dependentRequired pattern format multipleOf uniqueItems " +
		"minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems " +
		"minProperties maxProperties minContains maxContains")
	holdsSchema  = slices.Concat(sameField, strings.Fields("additionalProperties unevaluatedProperties propertyNames not if"))
	holdsSchemas = strings.Fields("properties patternProperties dependentSchemas dependencies")
	// afterDraft7 are the keywords that drafts 4 to 7 ignore.
	afterDraft7 = strings.Fields("prefixItems dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties minContains maxContains")
)

// object is a schema, or any other JSON object.
type object = map[string]any

// constraints is a document without its annotations, and with each $ref replaced by its target.
type constraints struct {
	root any
	// recursive holds the targets of the references that lead back to themselves, and so stay.
	recursive object

	document  reader
	oldDraft  bool
	following map[string]bool
	steps     int
}

func readConstraints(document object) *constraints {
	dialect, _ := document["$schema"].(string)
	c := &constraints{
		document: reader{document: document}, oldDraft: strings.Contains(dialect, "/draft-0"),
		recursive: object{}, following: map[string]bool{},
	}
	c.root = c.read(document)
	return c
}

func (c *constraints) read(value any) any {
	if c.steps++; c.steps > maxSteps {
		return false
	}
	if items, ok := value.([]any); ok {
		out := make([]any, len(items))
		for i, item := range items {
			out[i] = c.read(item)
		}
		return out
	}
	schema, ok := value.(object)
	if !ok {
		return value
	}
	ref, refers := schema["$ref"].(string)
	if refers && c.oldDraft { // there, the keywords beside a $ref do not count
		return c.follow(ref)
	}
	out := c.keywords(schema)
	if refers && len(out) == 0 {
		return c.follow(ref)
	} else if refers {
		out["allOf"] = append(list(out["allOf"]), c.follow(ref))
	}
	return out
}

func (c *constraints) keywords(schema object) object {
	out := object{}
	for name, value := range schema {
		switch {
		case c.oldDraft && slices.Contains(afterDraft7, name):
		case slices.Contains(holdsValue, name):
			out[name] = value
		case slices.Contains(holdsSchema, name):
			out[name] = c.read(value)
		case slices.Contains(holdsSchemas, name):
			named := object{}
			for key, inner := range members(value) {
				named[key] = c.read(inner)
			}
			out[name] = named
		}
	}
	return out
}

func (c *constraints) follow(ref string) any {
	if c.following[ref] {
		c.recursive[ref] = c.document.resolve(ref)
		// What the target refers to is part of it, and may be defined anywhere.
		c.recursive["$defs"], c.recursive["definitions"] = c.document.document["$defs"], c.document.document["definitions"]
		return object{"$ref": ref}
	}
	c.following[ref] = true
	defer delete(c.following, ref)
	return c.read(c.document.resolve(ref))
}

// conjuncts returns the schemas that all hold where value does. It reports false if nothing satisfies them.
func conjuncts(values ...any) (all []object, possible bool) {
	for _, value := range values {
		if value == false {
			return nil, false
		}
		if schema := members(value); schema != nil {
			inner, possible := conjuncts(list(schema["allOf"])...)
			if !possible {
				return nil, false
			}
			all = append(append(all, schema), inner...)
		}
	}
	return all, true
}
