package worker

import (
	"sync"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/vfs"
)

const (
	largestSifted    = 4 << 20
	siftedPerRequest = 32 << 20
	siftedAtOnce     = enoughBytes / 2 // what is kept of it, with one file more, still fits in the slot
)

var siftingBuffers = sync.Pool{New: func() any { return new([]byte) }}

// appendSifted is [vfs.FS.AppendSmall], with the size 0 for each file that lacks all the needles. Most files
// of a search have no match, and sending them to the worker costs more than seeking a few bytes in them here.
func appendSifted(tree *vfs.FS, needles regex.Needles, data []byte, names []string) (_ []byte, sizes []int) {
	hasNeedle := needles.Finder()
	buffer := siftingBuffers.Get().(*[]byte)
	defer siftingBuffers.Put(buffer)
	for sifted := 0; len(sizes) < len(names) && len(data) < enoughBytes && sifted < siftedPerRequest; sifted += len(*buffer) {
		var read []int
		*buffer, read = tree.AppendSmall((*buffer)[:0], names[len(sizes):], largestSifted, siftedAtOnce)
		for i, text := range vfs.SplitSmall(*buffer, read) {
			switch size := read[i]; {
			case size <= 0:
				sizes = append(sizes, size)
			case !mayBeEncoded(text) && !hasNeedle(text):
				sizes = append(sizes, 0)
			case size > vfs.SmallFile:
				sizes = append(sizes, -1)
			default:
				data, sizes = append(data, text...), append(sizes, size)
			}
		}
	}
	return data, sizes
}

// mayBeEncoded reports whether a text may start with a byte order mark, by which rg would decode it.
func mayBeEncoded(text []byte) bool { return text[0] >= 0xEF }
