package builtins

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/shell/command"
)

// A dumpSource cuts files, joined end to end, into the rows of od, hexdump and xxd.
type dumpSource struct {
	skip, limit int64
	offset      int64 // of the row being shown, and at last of the end
	verbose     bool

	previous []byte
	starred  bool
}

func newDumpSource() *dumpSource { return &dumpSource{limit: math.MaxInt64} }

// dumpCount returns a flag's setter for a count such as 16, 0x10, 020 or 1K.
func dumpCount(to *int64) func(string) error {
	return func(text string) (err error) {
		if *to, err = strconv.ParseInt(text, 0, 64); err != nil {
			*to, err = size.Parse(text)
		}
		if err != nil || *to < 0 {
			return fmt.Errorf("invalid number '%s'", text)
		}
		return nil
	}
}

// rows yields rows of width bytes, the last of them perhaps shorter.
func (s *dumpSource) rows(c *command.Call, names []string, width int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		row := make([]byte, 0, width)
		for name, in := range c.Inputs(names, nil) {
			skipped, err := io.CopyN(io.Discard, in, s.skip)
			s.skip, s.offset = s.skip-skipped, s.offset+skipped
			// The limit goes inside the buffer, to leave the rest of stdin unread.
			for reader := bufio.NewReader(io.LimitReader(in, s.limit)); err == nil; {
				var n int
				n, err = reader.Read(row[len(row):width])
				s.limit -= int64(n)
				row = row[:len(row)+n]
				if len(row) == width {
					if !yield(row) {
						return
					}
					s.offset, row = s.offset+int64(width), row[:0]
				}
			}
			if !errors.Is(err, io.EOF) {
				c.Report(name, err)
			}
		}
		if len(row) > 0 && yield(row) {
			s.offset += int64(len(row))
		}
	}
}

// repeats reports whether row is to be left out, and prints a * for a run of such.
func (s *dumpSource) repeats(out *command.Output, row []byte) bool {
	same := !s.verbose && bytes.Equal(row, s.previous)
	if same && !s.starred {
		out.WriteString("*\n")
	}
	s.previous, s.starred = append(s.previous[:0], row...), same
	return same
}

// dumpWord reads a little-endian number of up to 8 bytes.
func dumpWord(data []byte) uint64 {
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

func dumpSigned(word uint64, size int) int64 { return int64(word<<(64-8*size)) >> (64 - 8*size) }

// dumpDigits appends n with zeros in front up to width.
func dumpDigits(out []byte, n uint64, base, width int) []byte {
	var scratch [64]byte
	digits := strconv.AppendUint(scratch[:0], n, base)
	return append(dumpRepeat(out, '0', width-len(digits)), digits...)
}

func dumpRepeat(out []byte, c byte, n int) []byte {
	for range n {
		out = append(out, c)
	}
	return out
}

func dumpPrintable(c byte) byte {
	if c < ' ' || c > '~' {
		return '.'
	}
	return c
}

// dumpEscaped appends a byte as itself, as a C escape or in octal.
func dumpEscaped(out []byte, c byte) []byte {
	if at := strings.IndexByte("\x00\a\b\f\n\r\t\v", c); at >= 0 {
		return append(out, '\\', "0abfnrtv"[at])
	} else if dumpPrintable(c) == c {
		return append(out, c)
	}
	return dumpDigits(out, uint64(c), 8, 3)
}

var dumpControlNames = strings.Fields(`nul soh stx etx eot enq ack bel bs ht nl vt ff cr so si
	dle dc1 dc2 dc3 dc4 nak syn etb can em sub esc fs gs rs us sp`)

// dumpNamed appends an ASCII character, or its name if it cannot be seen.
func dumpNamed(out []byte, c byte) []byte {
	switch {
	case c <= ' ':
		return append(out, dumpControlNames[c]...)
	case c == 0x7F:
		return append(out, "del"...)
	}
	return append(out, c)
}
