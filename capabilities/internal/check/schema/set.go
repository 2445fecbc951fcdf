package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

// A set holds the schemas that may describe one value. An empty set allows everything.
type set []*node

func (s set) variants() set {
	if len(s) == 1 {
		return s[0].variants
	}
	var all set
	for _, n := range s {
		for _, variant := range n.variants {
			all = all.with(variant)
		}
	}
	return all
}

func (s set) with(n *node) set {
	if n == nil || n.never || slices.Contains(s, n) {
		return s
	}
	return append(s, n)
}

// kinds passes over the schemas that name no type, such as a choice that only adds a rule.
func (s set) kinds() jsontree.Kind {
	var kinds jsontree.Kind
	for _, n := range s {
		if n.kinds != anyKind {
			kinds |= n.kinds
		}
	}
	if kinds == 0 {
		return anyKind
	}
	return kinds
}

func (s set) member(key string) (members set) {
	variants := s.variants()
	for _, n := range variants {
		members = members.with(n.properties[key])
	}
	if members != nil {
		return members
	}
	for _, n := range variants {
		for _, p := range n.patterned {
			if p.pattern != nil && p.pattern.MatchString(key) {
				return set{p.schema}
			}
		}
		members = members.with(n.extra)
	}
	return members
}

func (s set) item(index int) (items set) {
	for _, n := range s.variants() {
		if index < len(n.prefix) {
			items = items.with(n.prefix[index])
		} else {
			items = items.with(n.items)
		}
	}
	return items
}

func (s set) names() (names []string) {
	for _, n := range s.variants() {
		for _, name := range n.names {
			if !slices.Contains(names, name) && !n.properties[name].never {
				names = append(names, name)
			}
		}
	}
	return names
}

// spell returns the property that word stands for, if there is just one. The exact spelling wins.
func (s set) spell(word string) (name string, ok bool) {
	variants := s.variants()
	if slices.ContainsFunc(variants, func(n *node) bool { return n.properties[word] != nil }) {
		return word, true
	}
	folded := spelling.Fold(word)
	for _, n := range variants {
		for _, candidate := range n.spellings[folded] {
			if ok && candidate != name {
				return "", false
			}
			name, ok = candidate, true
		}
	}
	return name, ok && folded != ""
}

// takes reports whether a flag may name a key that is not a property. Where a schema lists
// properties and is silent about others, such a flag is far more likely a slip.
func (s set) takes(key string) bool {
	return s.invites(key) || !slices.ContainsFunc(s.variants(), func(n *node) bool { return n.properties != nil || n.extra != nil })
}

// invites reports whether the schema says that it takes the key besides its properties.
func (s set) invites(key string) bool {
	return slices.ContainsFunc(s.variants(), func(n *node) bool {
		return n.extra != nil && !n.extra.never || slices.Contains(n.required, key) ||
			slices.ContainsFunc(n.patterned, func(p patternedProperty) bool { return p.pattern == nil || p.pattern.MatchString(key) })
	})
}

// fallback returns the default that stands in for a required key, or nil.
func (s set) fallback(key string) *jsontree.Value {
	member := s.member(key)
	if value := member.keyword("default"); len(member) == 1 && value != nil && s.requires(key) && member.accepts(value) {
		return value
	}
	return nil
}

// fillDefaults adds the required keys that value lacks and that have a default, at every depth.
func (s set) fillDefaults(value *jsontree.Value) {
	if len(s) == 0 {
		return
	}
	for i, item := range value.Items {
		switch {
		case !item.Is(jsontree.Object | jsontree.Array):
		case value.Kind == jsontree.Array:
			s.item(i).fillDefaults(item)
		default:
			s.member(value.Keys[i]).fillDefaults(item)
		}
	}
	for _, n := range s.variants() {
		for _, key := range n.required {
			if value.Kind != jsontree.Object || value.Get(key) != nil {
				continue
			}
			if fallback := s.fallback(key); fallback != nil {
				value.Set(key, fallback)
			}
		}
	}
}

// requires reports whether every valid object has the key.
func (s set) requires(key string) bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(n *node) bool { return !n.requires(key, map[*node]bool{}) })
}

func (n *node) requires(key string, known map[*node]bool) bool {
	if answer, seen := known[n]; seen {
		return answer
	}
	known[n] = false
	lacks := func(option *node) bool { return option.kinds&jsontree.Object != 0 && !option.requires(key, known) }
	known[n] = slices.Contains(n.required, key) ||
		slices.ContainsFunc(n.all, func(part *node) bool { return part.requires(key, known) }) ||
		slices.ContainsFunc(n.choices, func(choice []*node) bool { return !slices.ContainsFunc(choice, lacks) })
	return known[n]
}

// keyword returns the first value that any variant has for an annotation.
func (s set) keyword(name string) *jsontree.Value {
	for _, n := range s.variants() {
		if value := n.raw.Get(name); value != nil {
			return value
		}
	}
	return nil
}

// respell gives the keys in value the schema's spelling, at every depth.
func (s set) respell(value *jsontree.Value) error {
	if len(s) == 0 {
		return nil
	}
	var given map[string]string
	for i, item := range value.Items {
		if value.Kind == jsontree.Array {
			if err := s.item(i).respell(item); err != nil {
				return err
			}
			continue
		}
		key := value.Keys[i]
		// A mark in front, as in _id or $ref, makes another key, and so does any
		// other spelling where the schema invites more keys.
		if name, ok := s.spell(key); ok && (name == key || leadingMarks(name) == leadingMarks(key) && !s.invites(key)) {
			if first, twice := given[name]; twice {
				return fmt.Errorf("the key %q is given twice, as %q and as %q", name, first, key)
			}
			if given == nil {
				given = map[string]string{}
			}
			given[name], value.Keys[i] = key, name
		}
		if len(item.Items) > 0 {
			if err := s.member(value.Keys[i]).respell(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func leadingMarks(key string) string {
	return key[:len(key)-len(strings.TrimLeft(key, "_$@#"))]
}
