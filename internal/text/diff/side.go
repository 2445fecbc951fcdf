package diff

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// An interner numbers distinct texts. Unlike a map with string keys, it copies none.
type interner struct {
	seed  maphash.Seed
	slots []uint64 // the hash's high half, then the text's number plus one
	texts [][]byte
}

func newInterner(most int) *interner {
	return &interner{seed: maphash.MakeSeed(), slots: make([]uint64, 1<<bits.Len(uint(most+most/4))), texts: make([][]byte, 0, most/2)}
}

func (in *interner) number(text []byte) int32 {
	hash := maphash.Bytes(in.seed, text)
	for probe := hash; ; probe++ {
		slot := &in.slots[probe&uint64(len(in.slots)-1)]
		if *slot == 0 {
			in.texts = append(in.texts, text)
			*slot = hash>>32<<32 | uint64(len(in.texts))
			return int32(*slot) - 1
		}
		if n := int32(*slot) - 1; *slot>>32 == hash>>32 && bytes.Equal(in.texts[n], text) {
			return n
		}
	}
}

// A side is one text during the comparison.
type side struct {
	classes []int32
	changed []bool

	kept   []int32 // the classes of the lines that the search sees
	origin []int32 // and where each of them is in classes
}

// How a line stands before the search.
const (
	keep      = iota
	unmatched // the other text has no such line
	common    // it has very many; such a line is set aside only among unmatched ones
)

func newSide(classes, others []int32, count int, minimal bool) side {
	s := side{classes: classes, changed: make([]bool, len(classes))}
	s.kept, s.origin = make([]int32, 0, len(classes)), make([]int32, 0, len(classes))
	marks := make([]byte, len(classes))
	if !minimal {
		markLines(marks, classes, others, count)
	}
	for i, mark := range marks {
		s.changed[i] = mark != keep
		if mark == keep {
			s.kept, s.origin = append(s.kept, classes[i]), append(s.origin, int32(i))
		}
	}
	return s
}

// roughRoot returns the greatest power of two whose square is at most n, or 1.
func roughRoot(n int) int { return 1 << (max(bits.Len(uint(n))-1, 0) / 2) }

func markLines(marks []byte, classes, others []int32, count int) {
	matches := make([]int32, count)
	for _, class := range others {
		matches[class]++
	}
	many := int32(5 * roughRoot(len(classes)/64))
	for i, class := range classes {
		if matches[class] == 0 {
			marks[i] = unmatched
		} else if matches[class] > many {
			marks[i] = common
		}
	}
	for run := range bytes.SplitSeq(marks, []byte{keep}) {
		first, last := bytes.IndexByte(run, unmatched), bytes.LastIndexByte(run, unmatched)
		clear(run[last+1:])
		if first >= 0 {
			clear(run[:first])
			keepSomeCommon(run[first : last+1])
		}
	}
}

// keepSomeCommon takes a run of marked lines with unmatched ones at both ends. It
// keeps the common lines that are frequent in it, bunched, or near its ends.
func keepSomeCommon(run []byte) {
	bunch := roughRoot(len(run)/4) + 1
	if 4*bytes.Count(run, []byte{common}) > len(run) {
		bunch = 1
	}
	for group := range bytes.SplitSeq(run, []byte{unmatched}) {
		if len(group) >= bunch {
			clear(group)
		}
	}
	for range 2 {
		for i, streak := 0, 0; i < len(run) && streak < 3 && (i < 8 || run[i] != unmatched); i++ {
			streak++
			if run[i] != unmatched {
				run[i], streak = keep, 0
			}
		}
		slices.Reverse(run)
	}
}

func (s *side) isChanged(i int) bool { return i >= 0 && i < len(s.changed) && s.changed[i] }

// runEnd returns the first unchanged line from i on.
func (s *side) runEnd(i int) int {
	for s.isChanged(i) {
		i++
	}
	return i
}

// A slider moves a run of changed lines over equal neighbours.
type slider struct {
	*side
	other *side
	span
	facing int // the line of the other text that pairs with the one at end
}

// slide joins runs of changes where it can, and leaves each as far down as it
// goes, unless it can face a change in the other text.
func (s *side) slide(other *side) {
	r := slider{side: s, other: other}
	for {
		for ; r.end < len(s.changed) && !s.changed[r.end]; r.end++ {
			r.facing = other.runEnd(r.facing) + 1
		}
		if r.end == len(s.changed) {
			return
		}
		r.start, r.end, r.facing = r.end, s.runEnd(r.end), other.runEnd(r.facing)
		for paired := r.join(); r.end > paired; {
			r.up()
		}
	}
}

// join slides the run up and down until it swallows no other, and returns the last
// end at which it faced a change.
func (r *slider) join() (paired int) {
	for length := 0; length != r.len(); {
		length, paired = r.len(), len(r.changed)
		for r.start > 0 && r.classes[r.start-1] == r.classes[r.end-1] {
			for r.up(); r.isChanged(r.start - 1); {
				r.start--
			}
		}
		for {
			if r.other.isChanged(r.facing - 1) {
				paired = r.end
			}
			if r.end == len(r.changed) || r.classes[r.start] != r.classes[r.end] {
				break
			}
			r.changed[r.start], r.changed[r.end] = false, true
			r.start, r.end, r.facing = r.start+1, r.runEnd(r.end), r.other.runEnd(r.facing+1)
		}
	}
	return paired
}

func (r *slider) up() {
	r.start, r.end = r.start-1, r.end-1
	r.changed[r.start], r.changed[r.end] = true, false
	for r.facing--; r.other.isChanged(r.facing); {
		r.facing--
	}
}
