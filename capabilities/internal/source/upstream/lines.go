package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/policy"
)

const (
	maxSkipped = 256 << 20        // of an overlong line, in search of its end
	laneLease  = 10 * time.Second // how long a server's slow line may hold up other large results
)

// A frame is the bytes of one incoming message, with the room that they take.
type frame struct {
	data  []byte
	claim *ledger.Claim
}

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

// read returns a line without its ending.
func (r lineReader) read(ctx context.Context, limit int, claim *ledger.Claim) ([]byte, error) {
	var pieces [][]byte
	for size := 0; ; {
		piece, err := r.from.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		size += len(piece)
		if size > limit {
			pieces = append(pieces, piece)
			long := &overlong{start: slices.Clone(pieces[0][:min(len(pieces[0]), edgeSize)])}
			if !more {
				long.end = slices.Concat(pieces[max(0, len(pieces)-2):]...)
			}
			return nil, long
		}
		if err := claim.Grow(ctx, len(piece)); err != nil {
			return nil, err
		}
		if more {
			pieces = append(pieces, slices.Clone(piece))
			continue
		}
		if size == 0 {
			return nil, err
		}
		return bytes.TrimRight(bytes.Join(append(pieces, piece), nil), "\r\n"), nil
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
		s.end(&policy.LimitError{Key: "resultMB", Value: float64(s.server.config.ResultMB), What: "a line from the server is too long"})
	}
	s.charge(requestCost)
}
