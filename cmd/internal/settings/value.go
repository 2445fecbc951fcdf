package settings

import (
	"maps"
	"slices"
)

// A Value is a piece of a file, as encoding/json would decode it into any. Its methods take
// a value of another type for an absent one, because other programs' settings change shape.
type Value struct{ Any any }

// Get returns the value at a path below this one.
func (v Value) Get(at ...string) Value {
	for _, key := range at {
		object, _ := v.Any.(map[string]any)
		v = Value{object[key]}
	}
	return v
}

// Keys returns an object's keys, sorted.
func (v Value) Keys() []string {
	object, _ := v.Any.(map[string]any)
	return slices.Sorted(maps.Keys(object))
}

// Items returns a list's elements.
func (v Value) Items() (items []Value) {
	list, _ := v.Any.([]any)
	for _, item := range list {
		items = append(items, Value{item})
	}
	return items
}

// Text returns a string.
func (v Value) Text() string {
	text, _ := v.Any.(string)
	return text
}

// Texts returns the strings of a list, or a lone string as a list.
func (v Value) Texts() (texts []string) {
	for _, item := range append(v.Items(), v) {
		if text, ok := item.Any.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// IsEmpty reports whether the value is absent, or an object or a list with nothing in it.
func (v Value) IsEmpty() bool {
	switch held := v.Any.(type) {
	case map[string]any:
		return len(held) == 0
	case []any:
		return len(held) == 0
	}
	return v.Any == nil
}
