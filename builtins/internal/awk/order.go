package awk

import (
	"cmp"
	"math/bits"
	"slices"
)

// POSIX leaves the order of for (k in a) open, but scripts print it unsorted all
// the time. This file works out the order that gawk shows for the same keys.

// A layout is one of the three ways in which gawk orders an array.
type layout uint8

const (
	ascending     layout = iota // the first key was an integer from 0 up
	hashedInteger               // it was a negative integer
	hashedText
)

func layoutFor(first key) layout {
	switch {
	case first.isText:
		return hashedText
	case first.integer < 0:
		return hashedInteger
	}
	return ascending
}

// loopOrder lists the keys as for-in visits them: those that suit the layout come last.
func (a *array) loopOrder() []value {
	keys := a.keys()
	order := make([]value, 0, len(keys))
	if a.layout == hashedText {
		return appendHashedTexts(order, keys)
	}
	var sorted []key
	if a.layout == ascending {
		sorted = keys
		if len(a.entries) > 0 {
			sorted, keys = splitSparse(keys)
			slices.SortFunc(sorted, func(a, b key) int { return cmp.Compare(a.integer, b.integer) })
		} else {
			keys = nil
		}
	}
	if a.layout == ascending && len(keys) > 0 && keys[0].isText {
		order = appendHashedTexts(order, keys)
	} else {
		order = appendHashedIntegers(order, keys)
	}
	for _, k := range sorted {
		order = append(order, k.value())
	}
	return order
}

func (k key) value() value {
	if k.isText {
		return stringValue(k.text)
	}
	return value{number: float64(k.integer), kind: indexKind}
}

// splitSparse sets aside the keys that an ascending layout does not take. It
// stores integers in pages, and takes none while too many slots stand empty.
func splitSparse(keys []key) (taken, others []key) {
	const smallBits, maxEmpty = 10, 2048
	pages := map[int32]bool{}
	slots := 0
	for _, k := range keys {
		magnitude := max(bits.Len32(uint32(k.integer))-1, smallBits)
		pageBits := (magnitude + 1) / 2
		estimate := pageBits
		if estimate >= smallBits {
			estimate = (estimate + 1) / 2
		}
		if pageBits > smallBits {
			pageBits = estimate
		}
		if k.isText || k.integer < 0 || slots+1<<estimate-len(taken) > maxEmpty {
			others = append(others, k)
			continue
		}
		if page := k.integer >> pageBits << pageBits; !pages[page] {
			pages[page] = true
			slots += 1 << pageBits
		}
		taken = append(taken, k)
	}
	return taken, others
}

func appendHashedTexts(order []value, keys []key) []value {
	texts := make([]string, len(keys))
	hashes := make([]uint32, len(keys))
	for i, k := range keys {
		texts[i] = k.String()
		for _, b := range []byte(texts[i]) {
			hashes[i] = hashes[i]*65599 + uint32(int8(b))
		}
	}
	for _, i := range chainOrder(hashes, 1) {
		order = append(order, stringValue(texts[i]))
	}
	return order
}

func appendHashedIntegers(order []value, keys []key) []value {
	var texts, integers []key
	var hashes []uint32
	for _, k := range keys {
		if k.isText {
			texts = append(texts, k)
			continue
		}
		h := uint32(k.integer)
		h ^= h << 3
		h += h >> 5
		h ^= h << 4
		h += h >> 17
		h ^= h << 25
		h += h >> 6
		integers, hashes = append(integers, k), append(hashes, h)
	}
	order = appendHashedTexts(order, texts)
	for _, i := range chainOrder(hashes, 2) {
		order = append(order, integers[i].value())
	}
	return order
}

var tableSizes = []int{
	13, 127, 1021, 8191, 16381, 32749, 65497, 131101, 262147, 524309, 1048583, 2097169, 4194319, 8388617, 16777259, 33554467,
}

// chainOrder returns the order in which items lie in a chained hash table that
// grows at three to a chain. Each link holds perLink items, and new links go first.
func chainOrder(hashes []uint32, perLink int) []int {
	order := make([]int, 0, len(hashes))
	for _, size := range tableSizes {
		if len(order) == len(hashes) {
			break
		}
		for i := len(order); i < min(len(hashes), 3*size-1); i++ {
			order = append(order, i)
		}
		order = chain(order, hashes, size, perLink)
	}
	return order
}

func chain(items []int, hashes []uint32, size, perLink int) []int {
	starts := make([]int, size+1)
	for _, item := range items {
		starts[hashes[item]%uint32(size)+1]++
	}
	for i := range size {
		starts[i+1] += starts[i]
	}
	filled := make([]int, size)
	order := make([]int, len(items), len(hashes))
	for _, item := range items {
		bucket := hashes[item] % uint32(size)
		nth := filled[bucket]
		filled[bucket]++
		linkStart := max(starts[bucket+1]-(nth/perLink+1)*perLink, starts[bucket])
		order[linkStart+nth%perLink] = item
	}
	return order
}
