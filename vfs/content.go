package vfs

import (
	"io"
	"slices"
)

const chunkSize = 64 << 10

// content is a file's bytes, in chunks so that growing never copies much. What
// lies within size and in no chunk reads as zeros.
type content struct {
	chunks []chunk
	size   int64
}

type chunk struct {
	data   []byte
	shared bool // with a fork or a store, so it is copied before a write
	saved  bool // as it is, by a Journal
}

func (c *content) readAt(p []byte, offset int64) int {
	if offset >= c.size {
		return 0
	}
	p = p[:min(int64(len(p)), c.size-offset)]
	for rest := p; len(rest) > 0; {
		index, start := offset/chunkSize, int(offset%chunkSize)
		part := rest[:min(len(rest), chunkSize-start)]
		copied := 0
		if index < int64(len(c.chunks)) && start < len(c.chunks[index].data) {
			copied = copy(part, c.chunks[index].data[start:])
		}
		clear(part[copied:])
		rest, offset = rest[len(part):], offset+int64(len(part))
	}
	return len(p)
}

// ReadAt is readAt as an io.ReaderAt.
func (c *content) ReadAt(p []byte, offset int64) (int, error) {
	if n := c.readAt(p, offset); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

// bytes returns a copy of it all, which is not nil.
func (c *content) bytes() []byte {
	if len(c.chunks) == 1 && int64(len(c.chunks[0].data)) == c.size {
		return append([]byte{}, c.chunks[0].data...) // unlike make, this does not clear it first
	}
	data := make([]byte, c.size)
	c.readAt(data, 0)
	return data
}

func (c *content) writeAt(p []byte, offset int64) {
	for len(p) > 0 {
		index, start := int(offset/chunkSize), int(offset%chunkSize)
		if missing := index + 1 - len(c.chunks); missing > 0 {
			c.chunks = append(c.chunks, make([]chunk, missing)...)
		}
		end := min(start+len(p), chunkSize)
		written := copy(c.chunks[index].writable(end, c.size/4)[start:], p)
		p, offset = p[written:], offset+int64(written)
		c.size = max(c.size, offset)
	}
}

// writable returns the chunk's bytes, at least length of them. If it has to grow,
// it leaves room for spare more.
func (c *chunk) writable(length int, spare int64) []byte {
	length = max(length, len(c.data))
	if c.shared || length > cap(c.data) {
		grown := make([]byte, length, min(int64(length)+spare, chunkSize))
		copy(grown, c.data)
		*c = chunk{data: grown}
	}
	c.data = c.data[:length]
	return c.data
}

func (c *content) truncate(size int64) {
	if size < c.size {
		count := min((size+chunkSize-1)/chunkSize, int64(len(c.chunks)))
		c.chunks = append([]chunk(nil), c.chunks[:count]...)
		if kept := size - (count-1)*chunkSize; count > 0 && kept < int64(len(c.chunks[count-1].data)) {
			c.chunks[count-1] = chunk{data: slices.Clone(c.chunks[count-1].data[:kept])}
		}
	}
	c.size = size
}
