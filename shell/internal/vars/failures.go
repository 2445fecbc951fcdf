package vars

import (
	"iter"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
)

// Whole is the key for a mark on every element, even those that are missing.
var Whole = Key{Present: true, Index: -1}

// element returns the one key by which an element is marked, however it is named.
func (v *Var) element(key Key) Key {
	if key != Whole && v.Is(Associative) {
		return Text(key.text())
	}
	return Index(key.Index)
}

// Mark adds to the failures that an element has come from. Assigning it drops them.
func (v *Var) Mark(key Key, failures failure.Set) {
	if failures == nil {
		return
	}
	if v.marks == nil {
		v.marks = map[Key]failure.Set{}
	}
	v.marks[v.element(key)] = v.marks[v.element(key)].With(failures)
}

func (v *Var) unmark(key Key) {
	if v.marks != nil {
		delete(v.marks, v.element(key))
	}
}

// Failures returns those that an element has come from, or with Whole, any element.
func (v *Var) Failures(key Key) failure.Set {
	if v == nil || v.marks == nil {
		return nil
	}
	return v.marked(key)
}

func (v *Var) marked(key Key) (failures failure.Set) {
	if key != Whole {
		return v.marks[Whole].With(v.marks[v.element(key)])
	}
	for _, more := range v.marks {
		failures = failures.With(more)
	}
	return failures
}

// Marked yields the visible variables that may have come from a failure.
func (s *Store) Marked() iter.Seq2[string, *Var] {
	return func(yield func(string, *Var) bool) {
		for name, v := range s.visible.all() {
			if len(v.marks) > 0 && !yield(name, v) {
				return
			}
		}
	}
}
