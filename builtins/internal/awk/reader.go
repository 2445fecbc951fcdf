package awk

import (
	"errors"
	"io"
	"strings"
	"sync"
)

const readSize = 64 << 10

var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// A reader cuts a stream into records. They are slices of a block that is never
// written over, so that a record costs no allocation.
type reader struct {
	from    io.Reader
	block   strings.Builder
	pending string // the end of block
	ended   bool
	err     error
	close   func() int
}

// fill adds to r.pending, and reports whether there may be more to look at.
func (r *reader) fill() bool {
	if r.ended {
		return false
	}
	buf := readBuffers.Get().(*[readSize]byte)
	defer readBuffers.Put(buf)
	n, err := r.from.Read(buf[:])
	r.ended = err != nil
	if r.ended && !errors.Is(err, io.EOF) {
		r.err = err
	}
	if r.block.Cap()-r.block.Len() < n {
		// One byte before what is pending stays, so that ^ in RS matches only at the very start.
		kept := r.block.String()[max(r.offset()-1, 0):]
		r.block.Reset()
		r.block.Grow(2*len(kept) + n)
		r.block.WriteString(kept)
	}
	r.block.Write(buf[:n])
	r.pending = r.block.String()[r.block.Len()-len(r.pending)-n:]
	return n > 0 || !r.ended
}

func (r *reader) offset() int { return r.block.Len() - len(r.pending) }

// cut returns the record that ends at start and the terminator that ends at end,
// or all that is left if start is negative.
func (r *reader) cut(start, end int) (text, terminator string, found bool) {
	if start < 0 {
		start, end = len(r.pending), len(r.pending)
	}
	text, terminator, r.pending = r.pending[:start], r.pending[start:end], r.pending[end:]
	return text, terminator, end > 0
}

// read returns r's next record by RS, and sets RT.
func (in *interp) read(r *reader) (text string, found bool) {
	var terminator string
	switch separator := in.recordSeparator; {
	case in.csv:
		text, terminator, found = r.readCSV()
	case len(separator) == 1:
		text, terminator, found = r.readUntil(separator[0])
	case separator == "":
		text, terminator, found = r.readParagraph()
	default:
		text, terminator, found = in.readUntilMatch(r)
	}
	if in.terminator != nil && found {
		in.terminator.value = stringValue(terminator)
	}
	return text, found
}

func (r *reader) readUntil(separator byte) (text, terminator string, found bool) {
	for searched := 0; ; {
		if at := strings.IndexByte(r.pending[searched:], separator); at >= 0 {
			return r.cut(searched+at, searched+at+1)
		}
		searched = len(r.pending)
		if !r.fill() {
			return r.cut(-1, -1)
		}
	}
}

func (r *reader) readParagraph() (text, terminator string, found bool) {
	for searched := 0; ; {
		r.pending = strings.TrimLeft(r.pending, "\n")
		if at := strings.Index(r.pending[searched:], "\n\n"); at >= 0 {
			searched += at
			if after := strings.TrimLeft(r.pending[searched:], "\n"); after != "" {
				return r.cut(searched, len(r.pending)-len(after))
			}
		} else {
			searched = max(len(r.pending)-1, 0)
		}
		if !r.fill() {
			return r.cut(len(strings.TrimRight(r.pending, "\n")), len(r.pending))
		}
	}
}

func (in *interp) readUntilMatch(r *reader) (text, terminator string, found bool) {
	for {
		// A match that reaches the end of what has come may yet grow.
		start, end := in.findNonEmpty(in.recordRegex, r.block.String(), r.offset())
		start, end = start-r.offset(), end-r.offset()
		if start >= 0 && end < len(r.pending) || !r.fillPlenty() {
			return r.cut(start, end)
		}
	}
}

func (r *reader) readCSV() (text, terminator string, found bool) {
	at := indexUnquoted(r.pending, '\n')
	for at < 0 && r.fillPlenty() {
		at = indexUnquoted(r.pending, '\n')
	}
	text, terminator, found = r.cut(at, at+1)
	return strings.TrimSuffix(text, "\r"), terminator, found
}

// fillPlenty doubles a long record, so that searching it afresh each time stays linear.
func (r *reader) fillPlenty() bool {
	before := len(r.pending)
	more := r.fill()
	for before > readSize && len(r.pending) < 2*before && r.fill() {
	}
	return more
}
