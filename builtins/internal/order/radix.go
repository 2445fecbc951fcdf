package order

import (
	"encoding/binary"
	"math/bits"
)

// A table holds byte strings end to end.
type table struct {
	data   []byte
	starts []int
	gap    int    // bytes after each string
	flip   uint64 // all ones to sort in reverse
	next   *table // decides between equal strings; nil leaves them in order
}

// An item stands for one string of a table, and caches a word of it.
type item struct {
	word  uint64
	index int
}

// A word is 7 bytes of a string, then how many were left, up to 8. So two
// strings with equal words go on only if that count is 8.
const wordBytes = 7

func (t *table) at(i int) []byte { return t.data[t.starts[i] : t.starts[i+1]-t.gap] }

func (t *table) word(i, depth int) uint64 {
	start := t.starts[i] + depth
	left := min(t.starts[i+1]-t.gap-start, wordBytes+1)
	var word uint64
	if start+8 <= len(t.data) {
		word = binary.BigEndian.Uint64(t.data[start:])
	} else {
		var padded [8]byte
		copy(padded[:], t.data[start:])
		word = binary.BigEndian.Uint64(padded[:])
	}
	return (word&^(^uint64(0)>>(8*min(left, wordBytes))) | uint64(left)) ^ t.flip
}

const readAhead = 128

// touch reads the start of each item's string. Sorted strings lie far apart, and in a
// loop this tight the processor waits for many of them at once.
func (t *table) touch(items []item) {
	for i := range items {
		items[i].word = uint64(t.data[t.starts[items[i].index]])
	}
}

// sort stably orders items whose strings share their first depth bytes.
func (t *table) sort(items, spare []item, depth int) {
	for t != nil && len(items) > 1 {
		for i := range items {
			items[i].word = t.word(items[i].index, depth)
		}
		sortWords(items, spare)
		// The last run is left to the loop, so that long equal strings need no stack.
		start := 0
		for i := 1; i < len(items); i++ {
			if items[i].word == items[start].word {
				continue
			}
			if i-start > 1 {
				deeper, depth := t.after(items[start].word, depth)
				deeper.sort(items[start:i], spare, depth)
			}
			start = i
		}
		items = items[start:]
		t, depth = t.after(items[0].word, depth)
	}
}

// after returns where to look next among strings that share a word.
func (t *table) after(word uint64, depth int) (*table, int) {
	if byte(word^t.flip) > wordBytes {
		return t, depth + wordBytes
	}
	return t.next, 0
}

// sortWords is a stable radix sort on the highest 8 bits in which the words differ.
func sortWords(items, spare []item) {
	if len(items) <= 48 {
		insertWords(items)
		return
	}
	var differing uint64
	for _, it := range items {
		differing |= it.word ^ items[0].word
	}
	if differing == 0 {
		return
	}
	shift := max(bits.Len64(differing)-8, 0) & 63
	var ends [256]int
	for _, it := range items {
		ends[byte(it.word>>shift)]++
	}
	total := 0
	for digit, count := range &ends {
		ends[digit], total = total, total+count
	}
	for _, it := range items {
		digit := byte(it.word >> shift)
		spare[ends[digit]] = it
		ends[digit]++
	}
	copy(items, spare[:len(items)])
	start := 0
	for _, end := range &ends {
		if end-start > 1 {
			sortWords(items[start:end], spare)
		}
		start = end
	}
}

func insertWords(items []item) {
	for i := 1; i < len(items); i++ {
		it, at := items[i], i
		for ; at > 0 && items[at-1].word > it.word; at-- {
			items[at] = items[at-1]
		}
		items[at] = it
	}
}
