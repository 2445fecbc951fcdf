package lines

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReaderLosesNothing(t *testing.T) {
	long := strings.Repeat("x", 3*steadySize)
	for _, text := range []string{"", "\n", "a", "a\n\nb", "a\n" + long + "\nb\n" + long, strings.Repeat("line\n", 100000)} {
		for _, wrap := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader} {
			var byLine, byBlock strings.Builder
			r := NewReader(wrap(strings.NewReader(text)), '\n')
			for line, ok := r.Next(); ok; line, ok = r.Next() {
				if byLine.Write(line); r.Terminated() {
					byLine.WriteByte('\n')
				}
			}
			r.Reset(wrap(strings.NewReader(text)))
			for block, ok := r.Block(); ok; block, ok = r.Block() {
				if byBlock.Write(block); block[len(block)-1] != '\n' && byBlock.Len() != len(text) {
					t.Errorf("a block ends within a line, at %d", byBlock.Len())
				}
			}
			if byLine.String() != text || byBlock.String() != text || r.Err() != nil {
				t.Errorf("of %d bytes, got %d by line and %d by block; error %v", len(text), byLine.Len(), byBlock.Len(), r.Err())
			}
		}
	}
}

func TestReaderKeepsTheError(t *testing.T) {
	broken := errors.New("broken")
	r := NewReader(io.MultiReader(strings.NewReader("a\x00bc"), iotest.ErrReader(broken)), 0)
	if line, _ := r.Next(); string(line) != "a" || r.Buffered() != 2 {
		t.Errorf("got %q with %d bytes buffered", line, r.Buffered())
	}
	if line, _ := r.Next(); string(line) != "bc" || r.Terminated() || !errors.Is(r.Err(), broken) {
		t.Errorf("got %q and error %v", line, r.Err())
	}
}
