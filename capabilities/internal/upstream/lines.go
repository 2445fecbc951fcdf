package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// maxSkipped is how much of an overlong line is passed over in search of its end.
const maxSkipped = 256 << 20

// A lineReader reads lines in bounded memory.
type lineReader struct {
	from *bufio.Reader
}

func newLineReader(from io.Reader, size int) lineReader {
	return lineReader{bufio.NewReaderSize(from, size)}
}

// An overlong error holds the two ends of a line that passed its limit. The end
// is nil if it has not been read yet.
type overlong struct{ start, end []byte }

func (*overlong) Error() string { return "line too long" }

// read returns a line without its ending, valid until the next call.
func (r lineReader) read(limit int) ([]byte, error) {
	var pieces [][]byte
	for size := 0; ; {
		piece, err := r.from.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if size += len(piece); size > limit {
			pieces = append(pieces, piece)
			long := &overlong{start: slices.Clone(pieces[0][:min(len(pieces[0]), edgeSize)])}
			if !more {
				long.end = slices.Concat(pieces[max(0, len(pieces)-2):]...)
			}
			return nil, long
		}
		if more {
			pieces = append(pieces, slices.Clone(piece))
			continue
		}
		if size == 0 {
			return nil, err
		}
		if pieces != nil {
			piece = slices.Concat(append(pieces, piece)...)
		}
		return bytes.TrimRight(piece, "\r\n"), nil
	}
}

// skip reads to the end of an overlong line, and reports whether it has one.
func (r lineReader) skip(long *overlong) bool {
	if long.end != nil {
		return true
	}
	for skipped := 0; skipped < maxSkipped; {
		piece, err := r.from.ReadSlice('\n')
		skipped += len(piece)
		long.end = slices.Concat(long.end[max(0, len(long.end)-edgeSize):], piece[max(0, len(piece)-edgeSize):])
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err == nil
		}
	}
	return false
}

// dropOverlong fails only the call that an overlong line answers, if it can
// tell which that is, and otherwise the session.
func (s *session) dropOverlong(r lineReader, long *overlong) {
	if !r.skip(long) || !s.failRequest(long.start, long.end, s.tooLarge()) {
		s.end(s.tooLarge())
	}
	s.charge(requestCost)
}
