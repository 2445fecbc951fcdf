package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// apply puts the setting's value into the arguments, over what they had there.
func (s *setting) apply(arguments *jsontree.Value) error {
	value, err := s.value()
	if err != nil {
		return err
	}
	if err := s.schema.respell(value); err != nil {
		return err
	}
	last := len(s.path) - 1
	for i, key := range s.path[:last] {
		if inner := arguments.Get(key); inner == nil || inner.Kind == jsontree.Null {
			arguments.Set(key, &jsontree.Value{Kind: jsontree.Object})
		}
		arguments = arguments.Get(key)
		if arguments.Kind != jsontree.Object {
			return fmt.Errorf("%s is given too, and is not an object", flagName(s.path[:i+1]))
		}
	}
	arguments.Set(s.path[last], value)
	return nil
}

func (s *setting) value() (*jsontree.Value, error) {
	kinds := s.schema.kinds()
	if len(s.texts) == 1 {
		value, err := s.schema.convert(s.texts[0])
		if kinds&jsontree.Array == 0 || err == nil && value.Kind != jsontree.Array {
			return value, err
		}
	}
	if kinds&jsontree.Array == 0 {
		return nil, errors.New("given more than once, but takes one value")
	}
	array := &jsontree.Value{Kind: jsontree.Array}
	for _, text := range s.texts {
		item := s.schema.item(len(array.Items))
		whole, err := parseIfStarts(text, "[")
		isRow := item.kinds()&^jsontree.Null == jsontree.Array && whole != nil &&
			slices.ContainsFunc(whole.Items, func(v *jsontree.Value) bool { return !v.Is(jsontree.Array | jsontree.Null) })
		switch {
		case whole != nil && !isRow:
			array.Items = append(array.Items, whole.Items...)
			continue
		case err != nil && (item.kinds()&jsontree.String == 0 || meantAsJSON().MatchString(text)):
			return nil, err
		}
		value, err := item.convert(text)
		if err != nil {
			return nil, err
		}
		array.Items = append(array.Items, value)
	}
	return array, nil
}

var (
	// meantAsJSON tells broken JSON from a string that has brackets, such as [bug] or {name}.
	meantAsJSON = lazy.Regexp(`^\s*(?:\[\s*(?:"|\{\s*")|\{\s*")`)
	looseNumber = lazy.Regexp(`^(?:\+|(-))?0*(\d*?)(\d)(\.\d+)?([eE][+-]?\d+)?$`)
	// plainNumber is a number that loses nothing by not being a string: not 007 or 1.10.
	plainNumber = lazy.Regexp(`^(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9])$`)
)

// parseIfStarts returns neither a value nor an error if text does not start with opening.
func parseIfStarts(text, opening string) (*jsontree.Value, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), opening) {
		return nil, nil
	}
	return jsontree.Parse([]byte(text))
}

// convert reads a flag's text as the schema's type.
func (s set) convert(text string) (*jsontree.Value, error) {
	kinds := s.kinds()
	if kinds == jsontree.String|jsontree.Object && len(s.variants()) == 1 && s.fileForm() != "" && !isFileText(text) {
		kinds = jsontree.String
	}
	word := strings.TrimSpace(text)
	for _, form := range []struct {
		kind    jsontree.Kind
		opening string
	}{{jsontree.Object, "{"}, {jsontree.Array, "["}} {
		if kinds&form.kind != 0 {
			value, err := parseIfStarts(text, form.opening)
			if value != nil || err != nil && (kinds&jsontree.String == 0 || meantAsJSON().MatchString(text)) {
				return value, err
			}
		}
	}
	if kinds&jsontree.String != 0 {
		return s.stringOrLiteral(text, kinds), nil
	}
	if kinds&jsontree.Number != 0 {
		if strings.HasPrefix(strings.TrimLeft(word, "+-"), ".") {
			word = strings.Replace(word, ".", "0.", 1)
		}
		if looseNumber().MatchString(word) {
			return &jsontree.Value{Kind: jsontree.Number, Text: looseNumber().ReplaceAllString(word, "$1$2$3$4$5")}, nil
		}
	}
	if lower := strings.ToLower(word); kinds&jsontree.Bool != 0 && (lower == "true" || lower == "false") {
		return &jsontree.Value{Kind: jsontree.Bool, Text: lower}, nil
	}
	if kinds&jsontree.Null != 0 && word == "null" {
		return &jsontree.Value{Kind: jsontree.Null, Text: word}, nil
	}
	return nil, fmt.Errorf("takes %s, not %q", describeKinds(kinds, s.integer()), spelling.Clip(text, 60))
}

// stringOrLiteral settles a flag that takes a string among other things.
func (s set) stringOrLiteral(text string, kinds jsontree.Kind) *jsontree.Value {
	asString := &jsontree.Value{Kind: jsontree.String, Text: text}
	literal := &jsontree.Value{Text: text}
	switch {
	case kinds&jsontree.Bool != 0 && (text == "true" || text == "false"):
		literal.Kind = jsontree.Bool
	case kinds&jsontree.Number != 0 && len(text) < 400 && plainNumber().MatchString(text):
		literal.Kind = jsontree.Number
	case kinds&jsontree.Null != 0 && text == "null" && (kinds == anyKind || !s.accepts(asString)):
		literal.Kind = jsontree.Null
	}
	if literal.Kind != 0 && s.accepts(literal) {
		return literal
	}
	return asString
}

func (s set) accepts(value *jsontree.Value) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(n *node) bool { return newChecker().check(n, value) == nil })
}

// integer reports whether the only numbers allowed are whole.
func (s set) integer() bool {
	variants := s.variants()
	return slices.ContainsFunc(variants, func(n *node) bool { return n.integer }) &&
		!slices.ContainsFunc(variants, func(n *node) bool { return n.types != anyKind && n.types&jsontree.Number != 0 && !n.integer })
}

func describeKinds(kinds jsontree.Kind, integer bool) string {
	var words []string
	for i, word := range []string{"null", "true or false", "a number", "a string", "a JSON array", "a JSON object"} {
		if kind := jsontree.Kind(1 << i); kinds&kind != 0 && (kind != jsontree.Null || kinds == kind) {
			if kind == jsontree.Number && integer {
				word = "an integer"
			}
			words = append(words, word)
		}
	}
	return strings.Join(words, " or ")
}
