package regex

import "math/bits"

// starts seeks the first few bytes of several literals in one pass, by the shift-or method.
// Literal n has bit n%8 in each byte of the state: in byte i, it is 0 if its first i+1 bytes have just passed.
type starts struct {
	misses [256]uint64
	length int // how many bytes of each are sought
}

// The state has room for this many bytes, and three more that were passed in the same step.
const longestStart = 5

// newStarts takes literals that are not empty.
func newStarts(literals []literal) *starts {
	s := &starts{length: longestStart}
	for _, l := range literals {
		s.length = min(s.length, len(l.text))
	}
	for b := range s.misses {
		s.misses[b] = 1<<(8*s.length) - 1
	}
	for n, l := range literals {
		for i, b := range l.text[:s.length] {
			bit := uint64(1) << (8*i + n%8)
			s.misses[b] &^= bit
			s.misses[b&^l.fold[i]] &^= bit
		}
	}
	return s
}

// index returns the first offset from pos on where one of the literals may start, or -1.
func (s *starts) index(text []byte, pos int) int {
	misses, last := &s.misses, 8*(s.length-1)&63
	state, ends := ^uint64(0), uint64(0xFFFFFFFF)<<last
	for ; pos < len(text)-3; pos += 4 {
		b := text[pos : pos+4]
		state = state<<32 | misses[b[0]]<<24 | misses[b[1]]<<16 | misses[b[2]]<<8 | misses[b[3]]
		if found := ends &^ state; found != 0 {
			return pos + 3 - (bits.Len64(found)-1)/8
		}
	}
	for ; pos < len(text); pos++ {
		state = state<<8 | misses[text[pos]]
		if byte(state>>last) != 0xFF {
			return pos - (s.length - 1)
		}
	}
	return -1
}
