package openapi

import (
	"bytes"
	"slices"
)

const (
	inputBudget  = 256 << 10 // bytes of description that one schema may draw on
	inputDepth   = 12
	outputDepth  = 3
	outputBudget = 1 << 20
)

// A translator turns OpenAPI's schemas into plain JSON Schema without $refs. What
// it cannot carry over, such as recursion, it leaves open for the API to check.
type translator struct {
	library    *library
	shapeOnly  bool // a response needs names and types, no more
	mergePatch bool // outside arrays, any key may be left out, or be null to delete it
	maxDepth   int
	budget     int
	open       []*byte // the schemas being translated
}

func (t *translator) translate(n node, depth int) *object {
	description := n.get("description")
	n, err := t.library.resolve(n)
	if err != nil || !n.isObject() {
		return &object{}
	}
	s, out := n.index(), &object{}
	if description == nil {
		description = s["description"]
	}
	nullable := t.mergePatch || s["nullable"].isTrue() || s["x-nullable"].isTrue()
	if kind := typeOf(s["type"], nullable); kind != nil {
		out.add("type", kind)
	}
	if description.isString() && !t.shapeOnly {
		out.add("description", description)
	}
	if depth > t.maxDepth || t.budget < 0 || slices.Contains(t.open, &n.value[0]) {
		return out
	}
	t.open = append(t.open, &n.value[0])
	defer func() { t.open = t.open[:len(t.open)-1] }()
	t.budget -= len(description) + 64

	if !t.shapeOnly {
		constraints(out, s, nullable)
	}
	t.structure(out, n, s, depth)
	t.combinations(out, n, s, depth, nullable && !t.shapeOnly)
	return out
}

var jsonTypes = []string{"string", "number", "integer", "boolean", "array", "object", "null"}

func typeOf(kind value, nullable bool) value {
	switch {
	case kind.isArray() && nullable && !bytes.Contains(kind, quote("null")):
		return joinArrays([]value{kind, array(quote("null"))})
	case kind.isArray():
		return kind
	case !kind.isString() || !slices.Contains(jsonTypes, kind.text()):
		return nil
	case nullable:
		return array(kind, quote("null"))
	}
	return kind
}

func constraints(out *object, s map[string]value, nullable bool) {
	if nullable && s["const"] != nil {
		s["enum"], s["const"] = array(s["const"]), nil
	}
	for _, name := range []string{"const", "default", "format", "pattern", "minLength", "maxLength", "minItems", "maxItems"} {
		if s[name] != nil {
			out.add(name, s[name])
		}
	}
	if enum := s["enum"]; enum.isArray() {
		values := slices.Collect(enum.items())
		if nullable && !slices.ContainsFunc(values, value.isNull) {
			values = append(values, value("null"))
		}
		out.add("enum", array(values...))
	}
	// In 3.0 "exclusive" is a switch on the bound, and in 3.1 a bound itself.
	for _, names := range [][2]string{{"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"}} {
		bound, exclusive := s[names[0]], s[names[1]]
		if exclusive.isTrue() {
			bound, exclusive = nil, bound
		}
		if bound != nil {
			out.add(names[0], bound)
		}
		if exclusive != nil && string(exclusive) != "false" {
			out.add(names[1], exclusive)
		}
	}
}

func (t *translator) structure(out *object, n node, s map[string]value, depth int) {
	if s["items"].isObject() && s["prefixItems"] == nil {
		inPatch := t.mergePatch
		t.mergePatch = false // an array is replaced whole
		out.add("items", t.translate(n.with(s["items"]), depth).value())
		t.mergePatch = inPatch
	}
	var properties object
	var serverSet []string
	for name, property := range s["properties"].members() {
		properties.add(name, t.translate(n.with(property), depth+1).value())
		if !t.shapeOnly && t.library.readOnly(n.with(property)) {
			serverSet = append(serverSet, name)
		}
	}
	if s["properties"].isObject() {
		out.add("properties", properties.value())
	}
	if extra := s["additionalProperties"]; s["patternProperties"] == nil && extra.isObject() {
		out.add("additionalProperties", t.translate(n.with(extra), depth+1).value())
	} else if s["patternProperties"] == nil && string(extra) == "false" {
		out.add("additionalProperties", extra)
	}
	required := slices.DeleteFunc(slices.Collect(s["required"].items()), func(name value) bool {
		return slices.Contains(serverSet, name.text())
	})
	if len(required) > 0 && !t.mergePatch {
		out.add("required", array(required...))
	}
}

// combinations writes oneOf as anyOf: descriptions often give choices that
// overlap, and a strict reading would refuse good calls.
func (t *translator) combinations(out *object, n node, s map[string]value, depth int, nullable bool) {
	translateAll := func(list value) (all []value) {
		for item := range list.items() {
			all = append(all, t.translate(n.with(item), depth).value())
		}
		return all
	}
	choices, parts := append(translateAll(s["oneOf"]), translateAll(s["anyOf"])...), translateAll(s["allOf"])
	if nullable && len(parts) > 0 && len(choices) == 0 {
		var whole object
		whole.add("allOf", array(parts...))
		choices, parts = []value{whole.value()}, nil
	}
	if nullable && len(choices) > 0 {
		choices = append(choices, value(`{"type":"null"}`))
	}
	if len(choices) > 0 {
		out.add("anyOf", array(choices...))
	}
	if len(parts) > 0 {
		out.add("allOf", array(parts...))
	}
}

func (l *library) readOnly(n node) bool {
	target, _ := l.resolve(n)
	return n.get("readOnly").isTrue() || target.get("readOnly").isTrue()
}
