package builtins

import (
	"bytes"
	"errors"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var foldCommand = command.Command{
	Name:    "fold",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Break lines that are wider than 80 columns.",
	Run:     runFold,
}

type foldRun struct {
	out             *command.Output
	width, column   int
	bytes, atBlanks bool
	line            []byte
}

func runFold(c *command.Call) error {
	f := foldRun{out: c.Stdout, width: 80}
	flags := c.Flags()
	flags.Bool(&f.bytes, "-b, --bytes", "count tabs, backspaces and returns as one column")
	flags.Bool(&f.atBlanks, "-s, --spaces", "break after a blank")
	flags.Int(&f.width, "-w, --width=N", "break at N columns")
	flags.Int(&f.width, "-NUM", "same as -w NUM")
	names := flags.Operands()
	if f.width == 0 {
		return errors.New("invalid number of columns: ‘0’: Numerical result out of range")
	}
	textio.EachInput(c, names, func(in *command.Input) error {
		err := textio.EachChunk(in, f.add)
		f.out.Write(f.line)
		f.line, f.column = f.line[:0], 0
		return err
	})
	return nil
}

func (f *foldRun) add(chunk []byte) {
	for _, b := range chunk {
		if b == '\n' {
			f.breakAt(len(f.line))
			continue
		}
		for len(f.line) > 0 && f.after(b) > f.width {
			end := 0
			if f.atBlanks {
				end = bytes.LastIndexAny(f.line, " \t") + 1
			}
			if end == 0 {
				end = len(f.line)
			}
			f.breakAt(end)
		}
		f.line, f.column = append(f.line, b), f.after(b)
	}
}

func (f *foldRun) breakAt(end int) {
	f.out.Write(f.line[:end])
	f.out.WriteByte('\n')
	f.line, f.column = f.line[:copy(f.line, f.line[end:])], 0
	for _, b := range f.line {
		f.column = f.after(b)
	}
}

// after returns the column that b would lead to.
func (f *foldRun) after(b byte) int {
	switch {
	case b > '\r' || f.bytes:
	case b == '\b':
		return max(f.column-1, 0)
	case b == '\r':
		return 0
	case b == '\t':
		return f.column + 8 - f.column%8
	}
	return f.column + 1
}
