package worker

import (
	"sync"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/vfs"
)

const (
	largestSifted    = 4 << 20
	siftedPerRequest = 32 << 20
)

var siftingBuffers = sync.Pool{New: func() any { return new([]byte) }}

// appendSifted is [vfs.FS.AppendSmall], with the size 0 for each file that lacks all the needles. Most files
// of a search have no match, and sending them to the worker costs more than seeking a few bytes in them here.
func appendSifted(tree *vfs.FS, needles regex.Needles, data []byte, names []string) (_ []byte, sizes []int) {
	hasNeedle := needles.Finder()
	buffer := siftingBuffers.Get().(*[]byte)
	defer siftingBuffers.Put(buffer)
	sifted := 0
	hasRoom := func() bool { return len(data) < enoughBytes && sifted < siftedPerRequest }
	for len(sizes) < len(names) && hasRoom() {
		tree.EachSmall(buffer, names[len(sizes):], largestSifted, func(text []byte) bool {
			switch {
			case text == nil:
				sizes = append(sizes, -1)
			case len(text) == 0 || !mayBeEncoded(text) && !hasNeedle(text):
				sizes = append(sizes, 0)
			case len(text) > vfs.SmallFile:
				sizes = append(sizes, -1)
			default:
				data, sizes = append(data, text...), append(sizes, len(text))
			}
			sifted += len(text)
			return hasRoom()
		})
	}
	return data, sizes
}

// mayBeEncoded reports whether a text may start with a byte order mark, by which rg would decode it.
func mayBeEncoded(text []byte) bool { return text[0] >= 0xEF }
