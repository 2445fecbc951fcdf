package openapi

import (
	"bytes"
	"slices"
)

// A field is a top-level property of a body, with each schema that a choice gives it.
type field struct {
	name     string
	schemas  []node
	required bool
}

// A flattener gathers a body's top-level fields through allOf, oneOf and anyOf.
type flattener struct {
	library *library
	fields  []*field
	steps   int
}

// gather adds the fields of n, and returns the names that n requires.
func (f *flattener) gather(n node, depth int) (required []string, err error) {
	const maxSteps = 2000
	f.steps++
	if depth > inputDepth || f.steps > maxSteps {
		return nil, nil
	}
	if n, err = f.library.resolve(n); err != nil {
		return nil, err
	}
	s := n.index()
	for name, property := range s["properties"].members() {
		f.add(name, n.with(property))
	}
	required = texts(s["required"])
	for part := range s["allOf"].items() {
		more, err := f.gather(n.with(part), depth+1)
		if err != nil {
			return nil, err
		}
		required = append(required, more...)
	}
	var byAll []string
	for i, choice := range slices.AppendSeq(slices.Collect(s["oneOf"].items()), s["anyOf"].items()) {
		names, err := f.gather(n.with(choice), depth+1)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			byAll = names
		}
		byAll = slices.DeleteFunc(byAll, func(name string) bool { return !slices.Contains(names, name) })
	}
	return append(required, byAll...), nil
}

func (f *flattener) add(name string, schema node) {
	if f.library.readOnly(schema) {
		return
	}
	at := slices.IndexFunc(f.fields, func(other *field) bool { return other.name == name })
	if at < 0 {
		at, f.fields = len(f.fields), append(f.fields, &field{name: name})
	}
	f.fields[at].addSchema(schema)
}

func (f *field) addSchema(schema node) {
	if !slices.ContainsFunc(f.schemas, func(other node) bool { return bytes.Equal(other.value, schema.value) }) {
		f.schemas = append(f.schemas, schema)
	}
}
