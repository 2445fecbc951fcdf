package schema

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/shape"
	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

// ResultOutline describes what a tool with this output schema prints. certain is false
// if the schema tells little: no fields, or one string, which is printed as it is.
func ResultOutline(outputSchema []byte) (outline string, certain bool) {
	if len(outputSchema) == 0 {
		return "", false
	}
	s := set{compile(outputSchema)}
	names := s.names()
	if len(names) == 1 && (names[0] == "content" || names[0] == "result") && s.member(names[0]).kinds() == jsontree.String {
		return "text", false
	}
	if s.onlyWrapsBlob(3) {
		return shape.FilePath, false
	}
	if s.kinds() == anyKind {
		return "", false
	}
	return s.outline(1200), len(names) > 0 || len(s.item(0).names()) > 0
}

// onlyWrapsBlob reports whether the schema is MCP's block for binary data, or a list or a
// single key around one.
func (s set) onlyWrapsBlob(depth int) bool {
	names := s.names()
	switch {
	case slices.Contains(names, "mimeType") && slices.Contains(names, "type") && (slices.Contains(names, "data") || slices.Contains(names, "blob")):
		return true
	case depth == 0 || len(names) > 1:
		return false
	case len(names) == 1:
		return s.member(names[0]).onlyWrapsBlob(depth - 1)
	}
	return s.item(0).onlyWrapsBlob(depth - 1)
}

// outline writes the schema as {a: string, b?: [integer]}, to the depth that fits in room.
func (s set) outline(room int) string {
	return spelling.Deepest(room, 8, func(depth int) string { return s.outlineTo(depth, nil) })
}

// outlineTo stops at the given depth, and at any schema that it is already inside.
func (s set) outlineTo(depth int, inside set) string {
	if values := s.enum(); len(values) > 0 && len(values) <= 12 {
		words := make([]string, len(values))
		for i, value := range values {
			words[i] = string(value.JSON())
		}
		return strings.Join(words, "|")
	}
	kinds := s.kinds()
	if kinds == anyKind {
		return "any"
	}
	if len(inside) > 60 || slices.ContainsFunc(s, func(n *node) bool { return slices.Contains(inside, n) }) {
		depth = -1
	}
	inside = slices.Concat(inside, s)
	var forms []string
	if kinds&jsontree.Object != 0 {
		forms = s.objectForms(depth, inside)
	}
	if kinds&jsontree.Array != 0 && depth < 0 {
		forms = append(forms, "[…]")
	} else if kinds&jsontree.Array != 0 {
		forms = append(forms, "["+s.item(0).outlineTo(depth, inside)+"]")
	}
	number := "number"
	if s.integer() {
		number = "integer"
	}
	for i, word := range []string{"string", number, "boolean", "null"} {
		if kinds&(jsontree.String>>i) != 0 {
			forms = append(forms, word)
		}
	}
	return strings.Join(forms, "|")
}

func (s set) objectForms(depth int, inside set) (forms []string) {
	if len(s.names()) == 0 {
		if values := s.member(""); depth > 0 && values.kinds() != anyKind {
			return []string{"{*: " + values.outlineTo(depth-1, inside) + "}"}
		}
		return []string{"object"}
	}
	if depth <= 0 {
		return []string{"{…}"}
	}
	for _, form := range s.alternatives() {
		var fields []string
		for _, name := range form.names() {
			colon := "?: "
			if form.requires(name) {
				colon = ": "
			}
			fields = append(fields, name+colon+form.member(name).outlineTo(depth-1, inside))
		}
		if text := "{" + strings.Join(fields, ", ") + "}"; len(fields) > 0 && !slices.Contains(forms, text) {
			forms = append(forms, text)
		}
	}
	return forms
}

// alternatives splits a plain choice into its options. Anything more tangled stays merged.
func (s set) alternatives() (options []set) {
	for _, n := range s.variants() {
		switch combines := len(n.all) + len(n.choices); {
		case combines > 1 || combines == 1 && len(n.names) > 0 || n.when != nil:
			return []set{s}
		case combines == 0:
			options = append(options, set{n})
		}
	}
	return options
}
