package awk

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A key is a subscript. Text that spells a 32-bit integer is kept as that integer.
type key struct {
	text    string
	integer int32
	isText  bool
}

func integerKey(n int) key { return key{integer: int32(n)} }

func textKey(s string) key {
	digits := strings.TrimPrefix(s, "-")
	if digits == "" || len(digits) > 10 || digits[0] == '0' && len(s) > 1 {
		return key{text: s, isText: true}
	}
	var n int64
	for i := range len(digits) {
		if !isDigit(digits[i]) {
			return key{text: s, isText: true}
		}
		n = n*10 + int64(digits[i]-'0')
	}
	if len(digits) < len(s) {
		n = -n
	}
	if n < math.MinInt32 || n > math.MaxInt32 {
		return key{text: s, isText: true}
	}
	return key{integer: int32(n)}
}

func (in *interp) numberKey(f float64) key {
	if n := int32(f); float64(n) == f {
		return key{integer: n}
	}
	return textKey(in.numberText(f))
}

func (in *interp) toKey(v value) key {
	if v.kind == numberKind || v.kind == indexKind {
		return in.numberKey(v.number)
	}
	return textKey(v.text)
}

func (k key) String() string {
	if k.isText {
		return k.text
	}
	return strconv.Itoa(int(k.integer))
}

// An array keeps a run of consecutive integer keys in a slice, and the rest in
// hash tables. A pointer to one of its cells is good until it next changes.
type array struct {
	run      []cell
	runStart int32
	runHoles int

	entries    []entry // in the order of their making
	entryHoles int
	byText     map[string]int32
	byInteger  map[int32]int32
	layout     layout // that which gawk picks, by the first key

	// An array also stands by for an untyped variable and the parameters that it is
	// passed to. The first use of any of them settles what all of them are.
	usedAsArray, usedAsScalar bool
}

type entry struct {
	key
	cell
}

func (a *array) size() int { return len(a.run) - a.runHoles + len(a.entries) - a.entryHoles }

func (a *array) runCell(k key) *cell {
	if at := int64(k.integer) - int64(a.runStart); !k.isText && at >= 0 && at < int64(len(a.run)) {
		return &a.run[at]
	}
	return nil
}

// find returns an element, or nil.
func (a *array) find(k key) *cell {
	if k.isText {
		if at, ok := a.byText[k.text]; ok {
			return &a.entries[at].cell
		}
		return nil
	}
	if c := a.runCell(k); c != nil && c.kind != vacant {
		return c
	}
	if at, ok := a.byInteger[k.integer]; ok {
		return &a.entries[at].cell
	}
	return nil
}

// element returns an element, which it makes if need be.
func (a *array) element(k key) *cell {
	if c := a.find(k); c != nil {
		return c
	}
	if a.size() == 0 {
		a.layout, a.runStart = layoutFor(k), k.integer
	}
	if c := a.runCell(k); c != nil {
		a.runHoles--
		c.kind = untyped
		return c
	}
	if a.layout == ascending && !k.isText && int64(k.integer) == int64(a.runStart)+int64(len(a.run)) {
		a.run = append(a.run, cell{})
		return &a.run[len(a.run)-1]
	}
	k.text = strings.Clone(k.text) // or it would keep a whole block of input alive
	return a.add(entry{key: k})
}

func (a *array) add(e entry) *cell {
	if a.byText == nil {
		a.byText, a.byInteger = map[string]int32{}, map[int32]int32{}
	}
	if e.isText {
		a.byText[e.key.text] = int32(len(a.entries))
	} else {
		a.byInteger[e.integer] = int32(len(a.entries))
	}
	a.entries = append(a.entries, e)
	return &a.entries[len(a.entries)-1].cell
}

// push appends to an array that has only the keys from 1 up.
func (a *array) push(v value) { a.run = append(a.run, cell{value: v}) }

func (a *array) set(name string, v value) { a.element(textKey(name)).value = v }

func (a *array) remove(k key) {
	c := a.find(k)
	if c == nil {
		return
	}
	*c = cell{value: value{kind: vacant}}
	switch {
	case c == a.runCell(k):
		a.runHoles++
		a.trimRun()
	case k.isText:
		a.entryHoles++
		delete(a.byText, k.text)
	default:
		a.entryHoles++
		delete(a.byInteger, k.integer)
	}
	const fewHoles = 32
	if size := a.size(); size == 0 {
		a.clear()
	} else if a.runHoles+a.entryHoles > size+fewHoles {
		a.compact()
	}
}

func (a *array) trimRun() {
	for len(a.run) > 0 && a.run[0].kind == vacant {
		a.run, a.runStart, a.runHoles = a.run[1:], a.runStart+1, a.runHoles-1
	}
	for len(a.run) > 0 && a.run[len(a.run)-1].kind == vacant {
		a.run, a.runHoles = a.run[:len(a.run)-1], a.runHoles-1
	}
}

func (a *array) compact() {
	old := *a
	*a = array{layout: old.layout, runStart: old.runStart, usedAsArray: true}
	if old.runHoles == 0 {
		a.run, old.run = old.run, nil
	}
	for _, k := range old.keys() {
		a.add(entry{k, *old.find(k)})
	}
}

// clear keeps small storage, since split clears its array for every record.
func (a *array) clear() {
	const small = 256
	if len(a.run)+len(a.entries) > small {
		*a = array{usedAsArray: true}
	}
	if len(a.entries) > 0 {
		clear(a.byText)
		clear(a.byInteger)
	}
	a.run, a.runStart, a.runHoles = a.run[:0], 1, 0
	a.entries, a.entryHoles, a.layout = a.entries[:0], 0, ascending
}

// keys lists the run's keys, and then the others from the oldest.
func (a *array) keys() []key {
	keys := slices.Grow([]key(nil), a.size())
	for i := range a.run {
		if a.run[i].kind != vacant {
			keys = append(keys, key{integer: a.runStart + int32(i)})
		}
	}
	for i := range a.entries {
		if a.entries[i].kind != vacant {
			keys = append(keys, a.entries[i].key)
		}
	}
	return keys
}

// copyOf copies a cell, with any arrays below it.
func copyOf(c *cell) cell {
	if c.kind != arrayKind {
		return cell{value: c.value}
	}
	below := &array{usedAsArray: true}
	for _, k := range c.array.keys() {
		*below.element(k) = copyOf(c.array.find(k))
	}
	return cell{value: c.value, array: below}
}
