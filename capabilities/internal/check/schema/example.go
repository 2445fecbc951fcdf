package schema

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

// Example returns the words of a call with the required flags, or else with the first flag.
func (c *Command) Example() []string {
	arguments := c.root.sampleObject(0)
	var words []string
	for i, name := range arguments.Keys {
		value, schema := arguments.Items[i], c.root.member(name)
		if value.Kind == jsontree.Array && len(value.Items) == 1 && value.Items[0].Is(jsontree.String|jsontree.Number) &&
			schema.kinds()&^jsontree.Null == jsontree.Array {
			value = value.Items[0]
		}
		flag := flagName([]string{name})
		if spelt, _ := c.root.spell(flag[2:]); spelt != name {
			flag = "--" + name
		}
		switch {
		case schema.fileSuffix() != "":
			words = append(words, flag+schema.fileSuffix(), "PATH")
		case value.Kind == jsontree.Bool && value.Text == "true":
			words = append(words, flag)
		case value.Is(jsontree.Array | jsontree.Object):
			words = append(words, flag, string(value.JSON()))
		default:
			words = append(words, flag, value.Text)
		}
	}
	return words
}

var samplesByFormat = map[string]string{
	"date": "2025-01-31", "date-time": "2025-01-31T12:00:00Z", "email": "name@example.com", "json": "{}",
	"uri": "https://example.com", "url": "https://example.com", "uuid": "00000000-0000-0000-0000-000000000000",
}

// sample makes up a value, which the schema accepts unless it has a pattern or the like.
func (s set) sample(name string, depth int) *jsontree.Value {
	offered := slices.Concat(s.keyword("examples").Elements(), []*jsontree.Value{s.keyword("example"), s.keyword("default")}, s.enum())
	for _, value := range offered {
		if value.Is(anyKind&^jsontree.Null) && len(value.JSON()) < 200 && value.Text+string(value.JSON()) != `""` && s.accepts(value) {
			return value
		}
	}
	switch kinds := s.kinds(); {
	case depth > 8:
	case kinds != anyKind && kinds&jsontree.Object != 0:
		return s.sampleObject(depth)
	case kinds&jsontree.String != 0:
		text := cmp.Or(samplesByFormat[s.keyword("format").TextOf(jsontree.String)], strings.ToUpper(name))
		runes := []rune(text + strings.Repeat("X", max(0, s.count("minLength", 0)-len([]rune(text)))))
		return &jsontree.Value{Kind: jsontree.String, Text: string(runes[:min(len(runes), s.count("maxLength", len(runes)))])}
	case kinds&jsontree.Number != 0:
		return s.sampleNumber()
	case kinds&jsontree.Array != 0:
		array := &jsontree.Value{Kind: jsontree.Array}
		for i := range min(max(1, s.count("minItems", 1)), max(1, 8-3*depth)) {
			array.Items = append(array.Items, s.item(i).sample(name, depth+1))
		}
		return array
	case kinds&jsontree.Bool != 0:
		return &jsontree.Value{Kind: jsontree.Bool, Text: "true"}
	}
	return &jsontree.Value{Kind: jsontree.Null, Text: "null"}
}

func (s set) count(keyword string, otherwise int) int {
	if n, err := strconv.Atoi(s.keyword(keyword).TextOf(jsontree.Number)); err == nil && n >= 0 {
		return min(n, 200)
	}
	return otherwise
}

func (s set) sampleNumber() *jsontree.Value {
	candidates := []string{"1", s.keyword("minimum").TextOf(jsontree.Number), s.keyword("maximum").TextOf(jsontree.Number), "0.5"}
	if bound := exact(s.keyword("exclusiveMinimum").TextOf(jsontree.Number)); bound != nil {
		candidates = append(candidates, bound.Add(bound, big.NewRat(1, 1)).FloatString(0))
	}
	for _, text := range candidates {
		if value := (&jsontree.Value{Kind: jsontree.Number, Text: text}); text != "" && s.accepts(value) {
			return value
		}
	}
	return &jsontree.Value{Kind: jsontree.Number, Text: "1"}
}

// sampleObject fills in the required keys of the first choice.
func (s set) sampleObject(depth int) *jsontree.Value {
	var chosen set
	var follow func(n *node)
	follow = func(n *node) {
		if slices.Contains(chosen, n) {
			return
		}
		chosen = append(chosen, n)
		for _, part := range n.all {
			follow(part)
		}
		for _, choice := range n.choices {
			follow(choice[max(0, slices.IndexFunc(choice, func(n *node) bool { return n.kinds&jsontree.Object != 0 }))])
		}
	}
	follow(s[max(0, slices.IndexFunc(s, func(n *node) bool { return n.kinds&jsontree.Object != 0 }))])
	var keys []string
	for _, n := range chosen {
		keys = append(keys, n.required...)
	}
	if names := s.names(); len(keys) == 0 && len(names) > 0 && depth < 3 {
		keys = names[:1]
	}
	object := &jsontree.Value{Kind: jsontree.Object}
	for _, key := range keys {
		member := s.member(key)
		if i := slices.IndexFunc(chosen, func(n *node) bool { return n.properties[key] != nil }); i >= 0 {
			member = set{chosen[i].properties[key]}
		}
		object.Set(key, member.sample(key, depth+max(1, len(keys)/4))) // wide objects stop sooner
	}
	return object
}
