// Package gitindex reads git's index, in versions 2 to 4, of a repository that uses SHA-1.
package gitindex

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// MaxSize bounds an index that is taken into memory.
const MaxSize = 256 << 20

// Entries yields each entry's name and fixed part. A damaged index yields nonsense, but ends.
func Entries(index []byte) iter.Seq2[string, []byte] {
	const header, fixed, extended, longestName = 12, 62, 0x40, 4096
	return func(yield func(string, []byte) bool) {
		if len(index) < header {
			return
		}
		compressed, rest := index[7] == 4, index[header:]
		var last string
		for count := binary.BigEndian.Uint32(index[8:]); count > 0 && len(rest) > fixed+4; count-- {
			start, kept := fixed, 0
			if rest[fixed-2]&extended != 0 {
				start += 2
			}
			if compressed { // a name replaces so many bytes at the end of the one before
				dropped := int(rest[start] & 0x7f)
				if rest[start] >= 0x80 {
					start++
					dropped = (dropped+1)<<7 | int(rest[start])
				}
				start, kept = start+1, max(len(last)-dropped, 0)
			}
			text, _, _ := bytes.Cut(rest[start:], []byte{0})
			last = last[:min(kept, longestName)] + string(text)
			if !yield(last, rest[:fixed]) {
				return
			}
			size := start + len(text) + 1
			if !compressed {
				size = (size + 7) &^ 7
			}
			rest = rest[min(size, len(rest)):]
		}
	}
}
