package schema

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// maxComparisons bounds the work on one pair of versions.
const maxComparisons = 200_000

// Breaks names each way in which s refuses an event that old accepts. Where it cannot prove that a
// change is harmless, that is a cause too. strict is whether the project refuses undeclared fields.
//
// Outside strict mode, old senders are taken to send only what old declares, so that an optional
// field can be added.
func (s *Schema) Breaks(old *Schema, strict bool) []string {
	before, after := readConstraints(old.document), readConstraints(s.document)
	c := comparison{old: old.Root, strict: strict}
	causes := c.compare([]any{before.root}, after.root, "")
	if max(before.steps, after.steps) > maxSteps || c.steps > maxComparisons {
		return []string{"the two documents are too intricate to compare"}
	}
	if len(after.recursive) > 0 && !reflect.DeepEqual(before.recursive, after.recursive) {
		causes = append(causes, "a recursive $ref or the definitions beside it changed, and that cannot be shown to be harmless")
	}
	if strict {
		causes = append(causes, undeclared(old.Root, s.Root, s.Root.Open, "")...)
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

// comparison works out whether a new schema accepts all that old ones accept together.
type comparison struct {
	old    *Field
	strict bool
	steps  int
}

func cause(path, format string, args ...any) []string {
	return []string{cmp.Or(path, "the event") + " " + fmt.Sprintf(format, args...)}
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

func (c *comparison) compare(before []any, after any, path string) []string {
	old, possible := conjuncts(before...)
	if !possible {
		return nil
	}
	return c.compareAll(old, after, path)
}

func (c *comparison) compareAll(old []object, after any, path string) (causes []string) {
	if c.steps += len(old) + 1; c.steps > maxComparisons {
		return cause(path, "was not compared")
	}
	parts, possible := conjuncts(after)
	if !possible {
		return cause(path, "is no longer allowed")
	}
	for _, part := range parts {
		for keyword := range part {
			causes = append(causes, c.keyword(old, part, keyword, path)...)
		}
	}
	if len(causes) > 0 && c.eachAlternativeFits(old, after, path) {
		return nil
	}
	return causes
}

// eachAlternativeFits reports whether old offers a choice, of which after accepts every branch.
func (c *comparison) eachAlternativeFits(old []object, after any, path string) bool {
	for i, schema := range old {
		for _, choice := range []string{"anyOf", "oneOf"} {
			if schema[choice] == nil {
				continue
			}
			rest := slices.Clone(old)
			rest[i] = maps.Clone(schema)
			delete(rest[i], choice)
			return !slices.ContainsFunc(list(schema[choice]), func(branch any) bool {
				more, possible := conjuncts(branch)
				return possible && len(c.compareAll(slices.Concat(rest, more), after, path)) > 0
			})
		}
	}
	return false
}

func (c *comparison) keyword(old []object, after object, keyword, path string) []string {
	c.steps += len(old) + len(list(after[keyword]))
	if kind := appliesTo[keyword]; c.steps > maxComparisons || kind != 0 && typesOf(old)&kind == 0 {
		return nil
	}
	switch keyword {
	case "allOf": // conjuncts has opened it
		return nil
	case "type":
		return compareTypes(old, after, path)
	case "enum", "const":
		return compareValues(old, after, keyword, path)
	case "required":
		return compareRequired(old, after, path)
	case "properties":
		return c.properties(old, after, path)
	}
	if unchanged(old, after, keyword) {
		return nil
	}
	switch {
	case keyword == "additionalProperties" && after["patternProperties"] == nil:
		return c.additional(old, after, path)
	case keyword == "items" && plainItems(after) != nil:
		return c.compare(collect(old, plainItems), after[keyword], path)
	case keyword == "anyOf" && slices.ContainsFunc(list(after[keyword]), func(branch any) bool { return len(c.compareAll(old, branch, path)) == 0 }):
		return nil
	}
	return compareLimit(old, after, keyword, path)
}

func collect(schemas []object, pick func(object) any) (picked []any) {
	for _, schema := range schemas {
		if value := pick(schema); value != nil {
			picked = append(picked, value)
		}
	}
	return picked
}

// plainItems returns the schema of every item of a list, or nil.
func plainItems(schema object) any {
	if schema["prefixItems"] != nil || list(schema["items"]) != nil {
		return nil
	}
	return schema["items"]
}

// plainAdditional returns the schema of every member that is not declared, or nil.
func plainAdditional(schema object) any {
	if schema["patternProperties"] != nil {
		return nil
	}
	return schema["additionalProperties"]
}

func (c *comparison) properties(old []object, after object, path string) (causes []string) {
	for name, property := range members(after["properties"]) {
		at := join(path, name)
		c.steps += len(old)
		before := collect(old, func(schema object) any { return memberSchema(schema, name) })
		declared := slices.ContainsFunc(old, func(schema object) bool { return members(schema["properties"])[name] != nil })
		switch {
		case declared:
		case at == "context" || at == "attributes" || c.strict && standard[at] != nil:
			before = append(before, standard[at])
		case !c.couldBeSent(old, at):
			continue
		}
		causes = append(causes, c.compare(before, property, at)...)
	}
	return causes
}

// couldBeSent reports whether old senders may use a field that old does not declare at this place.
func (c *comparison) couldBeSent(old []object, path string) bool {
	if top, _, _ := strings.Cut(path, "."); !slices.Contains(topLevel, top) {
		path = "attributes." + path
	}
	declared, admitted := c.old.admits(path)
	return declared || c.strict && admitted || slices.ContainsFunc(old, func(schema object) bool {
		return len(members(schema["additionalProperties"])) > 0 || schema["patternProperties"] != nil
	})
}

func (c *comparison) additional(old []object, after object, path string) (causes []string) {
	more := after["additionalProperties"]
	if len(c.compare(collect(old, plainAdditional), more, path)) > 0 {
		causes = cause(path, "is closed to undeclared fields that it took before (additionalProperties)")
	}
	for _, schema := range old {
		for name, property := range members(schema["properties"]) {
			if members(after["properties"])[name] == nil {
				causes = append(causes, c.compare([]any{property}, more, join(path, name))...)
			}
		}
	}
	return causes
}

// memberSchema returns what a schema asks of the member with that name, or nil.
func memberSchema(schema object, name string) any {
	if property := members(schema["properties"])[name]; property != nil {
		return property
	}
	return plainAdditional(schema)
}
