package worker

import (
	"errors"
	"io"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/vfs"
)

// Most files of a search have no match, and sending them to the worker costs more than seeking a few
// bytes in them here. A sieve gives those that lack the needle as empty, and leaves the rest to the worker.
type sieve struct {
	tree      *vfs.FS
	hasNeedle func([]byte) bool
	room      int64 // how much more it may read for this request
	buffer    []byte
}

const (
	siftedPerRequest = 32 << 20
	keptPerRequest   = 1 << 20
)

// mayMatch spares a text that may start with a byte order mark, since rg decodes it first.
func (s *sieve) mayMatch(text []byte) bool {
	const leastOfMarks = 0xEF
	return len(text) > 0 && text[0] >= leastOfMarks || s.hasNeedle(text)
}

// appendSifted is [vfs.FS.AppendSmall], with the size 0 for each file that lacks the needle, be it small or not.
func appendSifted(tree *vfs.FS, needle regex.Needle, data []byte, names []string) (_ []byte, sizes []int) {
	s := sieve{tree: tree, hasNeedle: needle.Finder(), room: siftedPerRequest}
	buffer := batchBuffers.Get().(*[]byte)
	defer batchBuffers.Put(buffer)
	for len(sizes) < len(names) && len(data) < keptPerRequest && s.room > 0 {
		var read []int
		*buffer, read = tree.AppendSmall((*buffer)[:0], names[len(sizes):])
		s.room -= int64(len(*buffer))
		rest := *buffer
		for _, size := range read {
			text := rest[:max(size, 0)]
			rest = rest[len(text):]
			switch {
			case size >= 0 && s.mayMatch(text):
				data = append(data, text...)
			case size >= 0 || s.largeFileLacksNeedle(names[len(sizes)]):
				size = 0
			}
			sizes = append(sizes, size)
		}
	}
	return data, sizes
}

// largeFileLacksNeedle is false for whatever it cannot read to the end.
func (s *sieve) largeFileLacksNeedle(name string) bool {
	const pieceSize = 128 << 10
	file, err := s.tree.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > s.room {
		return false
	}
	if s.buffer == nil {
		s.buffer = make([]byte, pieceSize)
	}
	test := s.mayMatch
	for offset := int64(0); s.room > 0; offset += pieceSize - regex.MaxNeedle {
		n, err := file.ReadAt(s.buffer, offset)
		s.room -= int64(n)
		if test(s.buffer[:n]) {
			return false
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		test = s.hasNeedle
	}
	return false
}
