package builtins

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var cmpCommand = command.Command{
	Name:       "cmp",
	Usage:      "[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]",
	Summary:    "Compare two files byte by byte; exit 1 if they differ.",
	FailStatus: 2,
	Run:        runCmp,
}

type cmpRun struct {
	c                     *command.Call
	names                 [2]string
	readers               [2]*bufio.Reader
	skips                 [2]int64
	limit                 int64
	showBytes, all, quiet bool

	width        int // of the offsets that -l prints
	offset, line int64
	midLine      bool
}

// cmpCount reads a count, and has keep choose between it and the one before.
func cmpCount(p *int64, flag, text string, keep func(a, b int64) int64) error {
	var n int64
	if dumpCount(&n)(text) != nil {
		return fmt.Errorf("invalid %s value '%s'", flag, text)
	}
	*p = keep(*p, n)
	return nil
}

func runCmp(c *command.Call) error {
	r := cmpRun{c: c, limit: math.MaxInt64}
	skip := func(i int, text string) error {
		return cmpCount(&r.skips[i], "--ignore-initial", text, func(a, b int64) int64 { return max(a, b) })
	}
	flags := c.Flags()
	flags.Bool(&r.showBytes, "-b, -c, --print-bytes", "show the bytes that differ")
	flags.Func("-i, --ignore-initial=SKIP[:SKIP2]", "skip the start of both files", func(text string) error {
		first, second, _ := strings.Cut(text, ":")
		return cmp.Or(skip(0, first), skip(1, cmp.Or(second, first)))
	})
	flags.Bool(&r.all, "-l, --verbose", "list every byte that differs")
	flags.Func("-n, --bytes=LIMIT", "compare at most LIMIT bytes", func(text string) error {
		return cmpCount(&r.limit, "--bytes", text, func(a, b int64) int64 { return min(a, b) })
	})
	flags.Bool(&r.quiet, "-s, --quiet, --silent", "print nothing")
	operands := flags.Between(1, 4)
	for i := 2; i < len(operands); i++ {
		if err := skip(i-2, operands[i]); err != nil {
			return err
		}
	}
	if r.all && r.quiet {
		return errors.New("options -l and -s are incompatible")
	}
	r.names = [2]string{operands[0], cmdline.Operand(operands, 1, "-")}
	longest := r.limit
	for i, name := range r.names {
		in, err := c.Open(name)
		if err != nil && r.quiet {
			return command.Exit(2)
		} else if err != nil {
			return err
		}
		defer in.Close()
		if kind, size := in.Kind(); kind.IsRegular() {
			longest = min(longest, max(size-r.skips[i], 0))
		}
		r.readers[i] = bufio.NewReaderSize(in, 32<<10)
	}
	if cmdline.SameInput(r.names[0], r.names[1]) && r.skips[0] == r.skips[1] {
		return nil
	}
	r.width = len(strconv.FormatInt(longest, 10))
	return r.compare()
}

// peek returns the next bytes of one file, which are none at its end.
func (r *cmpRun) peek(i int) ([]byte, error) {
	reader := r.readers[i]
	_, err := reader.Discard(int(r.skips[i]))
	r.skips[i] = 0
	if err == nil {
		_, err = reader.Peek(1)
	}
	chunk, _ := reader.Peek(reader.Buffered())
	return chunk, textio.UnlessEOF(err)
}

func (r *cmpRun) compare() (result error) {
	for r.offset < r.limit {
		a, errA := r.peek(0)
		b, errB := r.peek(1)
		if err := cmp.Or(errA, errB); err != nil || len(a)+len(b) == 0 {
			return cmp.Or(err, result)
		}
		n := int(min(int64(min(len(a), len(b))), r.limit-r.offset))
		if n == 0 {
			r.reportEnd(r.names[min(len(a), 1)])
			return command.Exit(1)
		}
		if !bytes.Equal(a[:n], b[:n]) {
			result = command.Exit(1)
			if r.quiet || !r.report(a[:n], b[:n]) {
				return result
			}
		}
		r.line += int64(bytes.Count(a[:n], []byte{'\n'}))
		r.offset, r.midLine, r.skips = r.offset+int64(n), a[n-1] != '\n', [2]int64{int64(n), int64(n)}
	}
	return result
}

// report prints the differences between two chunks, and returns whether to go on.
func (r *cmpRun) report(a, b []byte) bool {
	out := r.c.Stdout
	for i := range a {
		switch at := r.offset + int64(i) + 1; {
		case a[i] == b[i]:
		case r.all && r.showBytes:
			out.Printf("%*d %3o %-4s %3o %s\n", r.width, at, a[i], catAppendVisible(nil, a[i]), b[i], catAppendVisible(nil, b[i]))
		case r.all:
			out.Printf("%*d %3o %3o\n", r.width, at, a[i], b[i])
		default:
			line := r.line + int64(bytes.Count(a[:i], []byte{'\n'})) + 1
			out.Printf("%s %s differ: byte %d, line %d", r.names[0], r.names[1], at, line)
			if r.showBytes {
				out.Printf(" is %3o %s %3o %s", a[i], catAppendVisible(nil, a[i]), b[i], catAppendVisible(nil, b[i]))
			}
			out.WriteByte('\n')
			return false
		}
	}
	return true
}

func (r *cmpRun) reportEnd(name string) {
	switch {
	case r.quiet:
	case r.offset == 0:
		r.c.Warnf("EOF on %s which is empty", name)
	case r.all:
		r.c.Warnf("EOF on %s after byte %d", name, r.offset)
	case r.midLine:
		r.c.Warnf("EOF on %s after byte %d, in line %d", name, r.offset, r.line+1)
	default:
		r.c.Warnf("EOF on %s after byte %d, line %d", name, r.offset, r.line)
	}
}
