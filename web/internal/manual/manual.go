// Package manual lays an OpenAPI document out for reading.
package manual

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// Manual is the whole API.
type Manual struct {
	Introduction string
	Sections     []Section
}

// Section is the operations of one tag.
type Section struct {
	Title      string
	Operations []Operation
}

// Operation is one method on one path.
type Operation struct {
	Method, Path, Summary, Description string
	Parameters, Body                   []Field
	// Example is a request body, if the document has one.
	Example string
	Answers []Answer
}

// Answer is a response that is not a problem.
type Answer struct {
	Status, Description string
	Fields              []Field
}

// Field is a parameter, or a member of a body. A nested member's name is its path, such as filters[].op.
type Field struct {
	Name, Type, Description string
	Required                bool
}

// leading are the sections that come first. The others follow by name.
var leading = []string{"Capture", "Questions", "Exports"}

// Read lays out a document.
func Read(specification []byte) (Manual, error) {
	document, err := openapi3.NewLoader().LoadFromData(specification)
	if err != nil {
		return Manual{}, err
	}
	byTag := map[string][]Operation{}
	for _, path := range slices.Sorted(maps.Keys(document.Paths.Map())) {
		item := document.Paths.Value(path)
		for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} {
			if op := item.GetOperation(method); op != nil {
				tag := cmp.Or(strings.Join(op.Tags, ", "), "Other")
				byTag[tag] = append(byTag[tag], operation(method, path, item.Parameters, op))
			}
		}
	}
	m := Manual{Introduction: document.Info.Description}
	for _, tag := range slices.Concat(leading, slices.Sorted(maps.Keys(byTag))) {
		if operations, ok := byTag[tag]; ok {
			m.Sections = append(m.Sections, Section{tag, operations})
			delete(byTag, tag)
		}
	}
	return m, nil
}

func operation(method, path string, shared openapi3.Parameters, op *openapi3.Operation) Operation {
	o := Operation{Method: method, Path: path, Summary: op.Summary, Description: op.Description}
	for _, ref := range slices.Concat(shared, op.Parameters) {
		if p := ref.Value; p.In != openapi3.ParameterInPath {
			o.Parameters = append(o.Parameters, Field{p.Name, typeOf(p.Schema), p.Description, p.Required})
		}
	}
	if op.RequestBody != nil {
		if body := op.RequestBody.Value.Content.Get("application/json"); body != nil {
			o.Body = members("", body.Schema, 0)
			if example, err := json.MarshalIndent(body.Example, "", "  "); err == nil && body.Example != nil {
				o.Example = string(example)
			}
		}
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses.Map())) {
		if response := op.Responses.Value(status).Value; status < "400" {
			answer := Answer{Status: status, Description: *response.Description}
			if body := response.Content.Get("application/json"); body != nil {
				answer.Fields = members("", body.Schema, 0)
			}
			o.Answers = append(o.Answers, answer)
		}
	}
	return o
}

// maxDepth stops at a schema that holds itself.
const maxDepth = 3

// members lists a schema's members, the required ones first, each followed by its own.
func members(prefix string, ref *openapi3.SchemaRef, depth int) (fields []Field) {
	if ref == nil || depth == maxDepth {
		return nil
	}
	schema := ref.Value
	if schema.Items != nil {
		return members(strings.TrimSuffix(prefix, ".")+"[].", schema.Items, depth)
	}
	for _, part := range schema.AllOf {
		fields = append(fields, members(prefix, part, depth)...)
	}
	left := maps.Clone(schema.Properties)
	for _, name := range slices.Concat(schema.Required, slices.Sorted(maps.Keys(left))) {
		if member, ok := left[name]; ok {
			delete(left, name)
			fields = append(fields, Field{prefix + name, typeOf(member), member.Value.Description, slices.Contains(schema.Required, name)})
			fields = append(fields, members(prefix+name+".", member, depth+1)...)
		}
	}
	return fields
}

func typeOf(ref *openapi3.SchemaRef) string {
	var choices []string
	for _, value := range ref.Value.Enum {
		choices = append(choices, fmt.Sprint(value))
	}
	for _, part := range ref.Value.OneOf {
		choices = append(choices, typeOf(part))
	}
	switch {
	case len(choices) > 0:
		return strings.Join(choices, " | ")
	case ref.Value.Items != nil:
		return "list of " + typeOf(ref.Value.Items)
	case len(ref.Value.AllOf) > 0:
		return typeOf(ref.Value.AllOf[0])
	}
	return cmp.Or(strings.Join(ref.Value.Type.Slice(), " | "), "any")
}
