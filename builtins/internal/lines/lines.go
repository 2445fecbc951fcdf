// Package lines reads a stream as lines of any length, without copying them.
package lines

import (
	"bytes"
	"errors"
	"io"
)

// The buffer starts small, because most inputs are, and grows while reads fill it.
const (
	firstSize  = 4 << 10
	steadySize = 256 << 10
)

// A Reader splits a stream at a delimiter. The bytes that it returns are good
// until its next call.
type Reader struct {
	from       io.Reader
	delim      byte
	buf        []byte
	start, end int
	err        error
	terminated bool
}

// NewReader returns a Reader of the lines in from that end in delim.
func NewReader(from io.Reader, delim byte) *Reader { return &Reader{from: from, delim: delim} }

// Of returns a Reader of the lines in text, which it does not copy.
func Of(text []byte, delim byte) *Reader {
	return &Reader{delim: delim, buf: text, end: len(text), err: io.EOF}
}

// Reset turns r to another stream, and keeps its buffer.
func (r *Reader) Reset(from io.Reader) { *r = Reader{from: from, delim: r.delim, buf: r.buf} }

// Reserve lets the first read of a stream take up to size bytes.
func (r *Reader) Reserve(size int) {
	if r.end == 0 && len(r.buf) < size {
		r.buf = make([]byte, size)
	}
}

// Next returns the next line without its delimiter, or false at the end.
func (r *Reader) Next() ([]byte, bool) {
	for searched := 0; ; {
		if i := bytes.IndexByte(r.buf[r.start+searched:r.end], r.delim); i >= 0 {
			end := r.start + searched + i
			line := r.buf[r.start:end:end]
			r.start, r.terminated = end+1, true
			return line, true
		}
		searched = r.end - r.start
		if !r.fill() {
			return r.rest()
		}
	}
}

// Block returns all the whole lines that are at hand, delimiters included, or
// false at the end. Only the stream's last line may lack its delimiter.
func (r *Reader) Block() ([]byte, bool) {
	for searched := 0; ; {
		if i := bytes.LastIndexByte(r.buf[r.start+searched:r.end], r.delim); i >= 0 {
			end := r.start + searched + i + 1
			block := r.buf[r.start:end:end]
			r.start, r.terminated = end, true
			return block, true
		}
		searched = r.end - r.start
		if !r.fill() {
			return r.rest()
		}
	}
}

// Terminated reports whether what was last returned ended in the delimiter.
func (r *Reader) Terminated() bool { return r.terminated }

// Buffered returns how many bytes have been read from the stream and not returned.
func (r *Reader) Buffered() int { return r.end - r.start }

// Pending returns the bytes that Buffered counts.
func (r *Reader) Pending() []byte { return r.buf[r.start:r.end] }

// Err returns the error that cut the stream short, if one did.
func (r *Reader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

func (r *Reader) rest() ([]byte, bool) {
	if r.start == r.end {
		return nil, false
	}
	line := r.buf[r.start:r.end:r.end]
	r.start, r.terminated = r.end, false
	return line, true
}

func (r *Reader) fill() bool {
	if r.err != nil {
		return false
	}
	pending := r.buf[r.start:r.end]
	if r.end == len(r.buf) && (len(r.buf) < steadySize || len(pending) > len(r.buf)/2) {
		r.buf = make([]byte, max(firstSize, 2*len(r.buf)))
		r.start, r.end = 0, copy(r.buf, pending)
	} else if r.start > 0 {
		r.start, r.end = 0, copy(r.buf, pending)
	}
	var n int
	n, r.err = r.from.Read(r.buf[r.end:])
	r.end += n
	return n > 0 || r.err == nil
}
