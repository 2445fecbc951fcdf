package vars

import (
	"iter"
	"math/bits"
	"slices"
)

// names leads from a name to its innermost variable. With a Go map in its place, a loop spends a third of
// its time on hashing and comparing, though most names fit in a word; and a subshell's copy costs more.
type names struct {
	slots []binding // a power of two of them, at most half in use
	shift int       // keeps the top bits of a hash, which all its bytes bear on
	used  int
}

type binding struct {
	word uint64 // a short name itself, or else its hash; never 0 in a slot that is in use
	name string
	v    *Var // nil once it is unset
}

const (
	wordSize = 8
	spread   = 0x9E3779B97F4A7C15 // odd, with its bits well mixed
)

// find returns the slot of a name, or the free one that it would take.
func (n *names) find(name string) (slot *binding, word uint64) {
	base := uint64(256)
	if len(name) >= wordSize {
		base = spread
	}
	for i := range len(name) {
		word = word*base + uint64(name[i])
	}
	word |= 1 << 63
	mask := len(n.slots) - 1
	for at := int(word * spread >> (n.shift & 63)); ; at++ {
		slot = &n.slots[at&mask]
		if slot.word == 0 || slot.word == word && len(slot.name) == len(name) && (len(name) < wordSize || slot.name == name) {
			return slot, word
		}
	}
}

func (n *names) get(name string) *Var {
	if n.used == 0 {
		return nil
	}
	slot, _ := n.find(name)
	return slot.v
}

// set binds a name, or with nil unsets it.
func (n *names) set(name string, v *Var) {
	if 2*n.used >= len(n.slots) {
		n.rebuild()
	}
	slot, word := n.find(name)
	if slot.word == 0 {
		slot.word, slot.name = word, name
		n.used++
	}
	slot.v = v
}

// rebuild makes room, and drops the names that are unset.
func (n *names) rebuild() {
	old, count := *n, 0
	for range old.all() {
		count++
	}
	width := bits.Len(uint(3*count + 32))
	*n = names{slots: make([]binding, 1<<width), shift: 64 - width}
	for name, v := range old.all() {
		n.set(name, v)
	}
}

func (n *names) clone() names { return names{slices.Clone(n.slots), n.shift, n.used} }

func (n *names) all() iter.Seq2[string, *Var] {
	return func(yield func(string, *Var) bool) {
		for _, b := range n.slots {
			if b.v != nil && !yield(b.name, b.v) {
				return
			}
		}
	}
}
