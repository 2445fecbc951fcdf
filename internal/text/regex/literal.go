package regex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// commonBytes ranks the bytes of prose, code and logs, the commonest first.
const commonBytes = " etaoinsr0lcd1upm2h\"/.:f=g-,_b3y45w6789v()kx"

// rarity is from 1 for the commonest byte to about 45 for all the rare ones.
func rarity(b byte) int {
	if i := strings.IndexByte(commonBytes, b); i >= 0 {
		return i + 1
	}
	if b >= 0xc0 {
		return 8 // a script's characters share their first byte
	}
	return len(commonBytes) + 1
}

// A literal is a run of bytes that is sought by its two rarest, eight places at a time.
type literal struct {
	text   []byte
	fold   []byte // 0x20 where text has a small letter that matches its capital too
	rare   [2]int // offsets in text
	weight int    // how unlikely it is to turn up by chance
}

func (l *literal) add(b byte, fold bool) {
	var mask byte
	if fold {
		mask = 0x20
	}
	at := len(l.text)
	l.text, l.fold = append(l.text, b|mask), append(l.fold, mask)
	score := rarity(l.text[at])
	l.weight += 16 + score
	switch {
	case score > rarity(l.text[l.rare[0]]):
		l.rare = [2]int{at, l.rare[0]}
	case at == 1 || score > rarity(l.text[l.rare[1]]):
		l.rare[1] = at
	}
}

func (l *literal) isAt(text []byte, pos int) bool {
	for i, b := range text[pos : pos+len(l.text)] {
		if b|l.fold[i] != l.text[i] {
			return false
		}
	}
	return true
}

// index returns the first offset from pos on where the literal starts, or -1.
func (l *literal) index(text []byte, pos int) int {
	starts := len(text) - len(l.text) + 1
	if pos >= starts {
		return -1
	}
	// The processor finds one byte faster than skip finds two, but only where that byte proves rare.
	const leap, longestStretch = 128, 4 << 10
	rarest := l.rare[0]
	for stretch := leap; pos < starts; stretch = min(4*stretch, longestStretch) {
		for end := min(pos+stretch, starts); pos < end; pos++ {
			pos += l.skip(text[pos+rarest:end+rarest], text[pos+l.rare[1]:])
			if pos < starts && l.isAt(text, pos) {
				return pos
			}
		}
		for credit := leap; l.fold[rarest] == 0 && credit > 0 && pos < starts; pos++ {
			distance := bytes.IndexByte(text[pos+rarest:starts+rarest], l.text[rarest])
			if distance < 0 {
				return -1
			}
			pos += distance
			if l.isAt(text, pos) {
				return pos
			}
			credit += distance - leap
		}
	}
	return -1
}

// skip returns the first i at which a[i] and b[i] are the two rare bytes, or len(a).
func (l *literal) skip(a, b []byte) (i int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	wantA, foldA := ones*uint64(l.text[l.rare[0]]), ones*uint64(l.fold[l.rare[0]])
	wantB, foldB := ones*uint64(l.text[l.rare[1]]), ones*uint64(l.fold[l.rare[1]])
	places := func(a, b []byte) uint64 {
		differ := (binary.LittleEndian.Uint64(a) | foldA) ^ wantA
		differ |= (binary.LittleEndian.Uint64(b) | foldB) ^ wantB
		return (differ - ones) &^ differ
	}
	b = b[:len(a)]
	for ; i < len(a)-15; i += 16 {
		x, y := (*[16]byte)(a[i:i+16]), (*[16]byte)(b[i:i+16])
		first, second := places(x[:8], y[:8]), places(x[8:], y[8:])
		if (first|second)&highs == 0 {
			continue
		}
		if first&highs != 0 {
			return i + bits.TrailingZeros64(first&highs)/8
		}
		return i + 8 + bits.TrailingZeros64(second&highs)/8
	}
	for i < len(a) && (a[i]|byte(foldA) != byte(wantA) || b[i]|byte(foldB) != byte(wantB)) {
		i++
	}
	return i
}
