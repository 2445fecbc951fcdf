package builtins

import (
	"bytes"
	"io"
	"io/fs"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var catCommand = command.Command{
	Name:    "cat",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print files one after another.",
	Run:     runCat,
}

type catStyle struct {
	number, numberFilled, squeeze bool
	ends, tabs, controls          bool
}

func runCat(c *command.Call) error {
	var s catStyle
	flags := c.Flags()
	flags.On("-A, --show-all", "same as -vET", func() { s.controls, s.ends, s.tabs = true, true, true })
	flags.Bool(&s.numberFilled, "-b, --number-nonblank", "number the lines that are not empty")
	flags.On("-e", "same as -vE", func() { s.controls, s.ends = true, true })
	flags.Bool(&s.ends, "-E, --show-ends", "mark each line's end with $")
	flags.Bool(&s.number, "-n, --number", "number all lines")
	flags.Bool(&s.squeeze, "-s, --squeeze-blank", "print one of each run of empty lines")
	flags.On("-t", "same as -vT", func() { s.controls, s.tabs = true, true })
	flags.Bool(&s.tabs, "-T, --show-tabs", "print tabs as ^I")
	flags.Accept("-u", "output is never held back")
	flags.Bool(&s.controls, "-v, --show-nonprinting", "print control and high bytes with ^ and M-")
	names := flags.Operands()
	printer := catPrinter{catStyle: s, out: c.Stdout}
	target, _ := c.Stdout.Stat()
	for name, in := range c.Inputs(names, nil) {
		switch {
		case target != nil && target.Mode().IsRegular() && catReadsTarget(c, name, in, target):
			c.Errorf("%s: input file is output file", name)
		case s == catStyle{}:
			c.Report(name, textio.Copy(c.Stdout, in))
		default:
			c.Report(name, textio.EachChunk(in, printer.print))
		}
	}
	printer.releaseReturn("\r")
	return nil
}

// catReadsTarget reports whether copying an input would feed on its own output.
func catReadsTarget(c *command.Call, name string, in *command.Input, target fs.FileInfo) bool {
	source, err := in.Stat()
	if err != nil && name != "-" {
		source, err = c.FS.Stat(name)
	}
	if err != nil || !files.Same(source, target) {
		return false
	}
	c.Stdout.Flush()
	offset, _ := in.Seek(0, io.SeekCurrent)
	target, err = c.Stdout.Stat()
	return err != nil || offset < target.Size()
}

// A catPrinter carries its place in a line from chunk to chunk, and from file to file.
type catPrinter struct {
	catStyle
	out        *command.Output
	line       int64
	midLine    bool
	afterEmpty bool
	heldReturn bool // -E shows a CR only before a newline
}

func (p *catPrinter) print(chunk []byte) {
	for len(chunk) > 0 {
		var text []byte
		var ended bool
		text, chunk, ended = bytes.Cut(chunk, []byte{'\n'})
		if !p.midLine && !p.startLine(len(text) == 0) {
			continue
		}
		if len(text) > 0 {
			p.printText(text)
		}
		p.midLine = !ended
		if ended {
			if p.ends {
				p.releaseReturn("^M")
				p.out.WriteByte('$')
			}
			p.out.WriteByte('\n')
		}
	}
}

// startLine numbers a line, and reports whether it is to be printed.
func (p *catPrinter) startLine(empty bool) bool {
	if p.squeeze && empty && p.afterEmpty {
		return false
	}
	p.afterEmpty = empty
	if p.numberFilled && !empty || p.number && !p.numberFilled {
		p.line++
		textio.WriteNumber(p.out, p.line, 6)
		p.out.WriteByte('\t')
	}
	return true
}

func (p *catPrinter) releaseReturn(as string) {
	if p.heldReturn {
		p.out.WriteString(as)
		p.heldReturn = false
	}
}

func (p *catPrinter) printText(text []byte) {
	p.releaseReturn("\r")
	if p.ends && !p.controls {
		text, p.heldReturn = bytes.CutSuffix(text, []byte{'\r'})
	}
	if !p.controls && !p.tabs {
		p.out.Write(text)
		return
	}
	var shown [4]byte
	for _, b := range text {
		if b == '\t' && p.tabs || b != '\t' && p.controls {
			p.out.Write(catAppendVisible(shown[:0], b))
		} else {
			p.out.WriteByte(b)
		}
	}
}

// catAppendVisible appends b in ^ and M- notation.
func catAppendVisible(to []byte, b byte) []byte {
	if b >= 0x80 {
		to, b = append(to, "M-"...), b-0x80
	}
	if b < ' ' || b == 0x7f {
		return append(to, '^', b^0x40)
	}
	return append(to, b)
}
