package jsonval

import "slices"

// An Array is a sequence of values.
//
// An update of a long array does not copy it. The new version takes the storage
// over, and the old one keeps a record from which it is rebuilt in the rare case
// that it is read again.
type Array struct {
	items []Value
	undo  *undo // set while a newer version has the storage

	// handovers counts the versions that had the storage before. It is pinned once
	// the storage may be seen from elsewhere, and so must not change.
	handovers int
}

const (
	pinned = -1

	// shortLength is the most items that are cheaper to copy than to hand over.
	shortLength = 16
)

type undo struct {
	newer *Array
	at    int // the item that newer replaced, or -1 if it only added some
	old   Value
}

// NewArray returns an array that owns items, spare capacity included.
func NewArray(items ...Value) *Array { return &Array{items: items} }

// Strings returns an array of the texts.
func Strings(texts []string) *Array {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return NewArray(items...)
}

// Len returns the number of items.
func (a *Array) Len() int { return len(a.items) }

// At returns item i, which must exist.
func (a *Array) At(i int) Value { return a.current()[i] }

// Items returns the items, for reading only. The next update will cost a copy.
func (a *Array) Items() []Value {
	items := a.current()
	a.handovers = pinned
	return items[:len(items):len(items)]
}

// Slice returns the items from start up to end.
func (a *Array) Slice(start, end int) *Array {
	if end-start <= shortLength {
		return NewArray(slices.Clone(a.current()[start:end])...)
	}
	return &Array{items: a.Items()[start:end:end], handovers: pinned}
}

// With returns a with v as item i, after as many nulls as it takes to get there.
func (a *Array) With(i int, v Value) *Array {
	next := new(Array)
	a.replace(next, i, v)
	return next
}

// Concat returns a followed by b.
func (a *Array) Concat(b *Array) *Array {
	next, more := new(Array), b.Items()
	a.succeed(next, -1, len(more))
	next.items = append(next.items, more...)
	return next
}

func (a *Array) replace(next *Array, i int, v Value) {
	if missing := i + 1 - a.Len(); missing > 0 {
		a.succeed(next, -1, missing)
		next.items = append(next.items, make([]Value, missing)...)
	} else {
		a.succeed(next, i, 0)
	}
	next.items[i] = v
}

// succeed gives next storage that holds a's items, so that it can replace item
// at, or add room more. A copy now and then keeps the chain of records, which an
// old version holds in memory, no longer than the array.
func (a *Array) succeed(next *Array, at, room int) {
	items := a.current()
	if len(items) <= shortLength || a.handovers == pinned || a.handovers > len(items) {
		next.items = append(make([]Value, 0, len(items)+room), items...)
		return
	}
	a.undo = &undo{newer: next, at: at}
	if at >= 0 {
		a.undo.old = items[at]
	}
	next.items, next.handovers = items, a.handovers+1
}

// current returns the items, which are good until the next update.
func (a *Array) current() []Value {
	if a.undo != nil {
		a.rebuild()
	}
	return a.items
}

func (a *Array) rebuild() {
	var records []*undo
	newest := a
	for ; newest.undo != nil; newest = newest.undo.newer {
		records = append(records, newest.undo)
	}
	items := slices.Clone(newest.items[:len(a.items)])
	for _, record := range slices.Backward(records) {
		if record.at >= 0 && record.at < len(items) {
			items[record.at] = record.old
		}
	}
	*a = Array{items: items, handovers: pinned}
}
