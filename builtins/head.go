package builtins

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var headCommand = command.Command{
	Name:    "head",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the first 10 lines of each file.",
	Help:    "NUM may end in b, K, KB, M, MB, G and so on.",
	Run:     runHead,
}

// A headPart is the part of each file that head or tail prints.
type headPart struct {
	count int64
	bytes bool
	sign  byte // '+', '-' or 0, as written before the count
	delim *byte

	quiet, verbose bool
	labelled       bool // a heading has been printed
}

func (p *headPart) declare(flags *command.Flags, bytesHelp, linesHelp string) {
	p.count = 10
	flags.Func("-c, --bytes=NUM", bytesHelp, func(text string) error { return p.set(text, "bytes") })
	flags.Func("-n, --lines=NUM", linesHelp, func(text string) error { return p.set(text, "lines") })
	flags.Func("-NUM", "same as -n NUM, as the first argument; for tail, with one file at most", func(text string) error {
		return fmt.Errorf("option used in invalid context -- %c; use -n %s", text[0], text)
	})
	flags.On("-q, --quiet, --silent", "never print file names", func() { p.quiet, p.verbose = true, false })
	flags.On("-v, --verbose", "always print file names", func() { p.quiet, p.verbose = false, true })
	p.delim = cmdline.ZeroFlag(flags)
}

func (p *headPart) set(text, unit string) (err error) {
	p.bytes, p.sign = unit == "bytes", 0
	if text != "" && (text[0] == '-' || text[0] == '+') {
		p.sign = text[0]
	}
	text = strings.TrimPrefix(text, "-")
	p.count, err = size.Parse(text)
	if errors.Is(err, size.ErrRange) {
		return fmt.Errorf("invalid number of %s: ‘%s’: %w", unit, text, err)
	} else if err != nil {
		return fmt.Errorf("invalid number of %s: ‘%s’", unit, text)
	}
	return nil
}

// heading names a file, if there are several or -v asks for it.
func (p *headPart) heading(out *command.Output, name string, files int) {
	if p.quiet || files < 2 && !p.verbose {
		return
	}
	if p.labelled {
		out.WriteByte('\n')
	}
	p.labelled = true
	out.Printf("==> %s <==\n", headLabel(name))
}

func headLabel(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

// failed reports a file that cannot be read. A folder opens, so it gets a heading.
func (p *headPart) failed(c *command.Call, name string, files int, err error) {
	if errors.Is(err, syscall.EISDIR) {
		p.heading(c.Stdout, name, files)
		headReadFailed(c, name, err)
		return
	}
	c.Errorf("cannot open '%s' for reading: %s", name, command.Reason(err))
}

func headReadFailed(c *command.Call, name string, err error) {
	c.Errorf("error reading '%s': %s", headLabel(name), command.Reason(err))
}

// take counts off the start of data, and returns its length.
func (p *headPart) take(data []byte, left *int64) int {
	if p.bytes {
		n := min(int64(len(data)), *left)
		*left -= n
		return int(n)
	}
	if n := int64(bytes.Count(data, []byte{*p.delim})); n < *left {
		*left -= n
		return len(data)
	}
	end := 0
	for ; *left > 0; *left-- {
		end += bytes.IndexByte(data[end:], *p.delim) + 1
	}
	return end
}

// lastStart returns where the last count lines or bytes of data start.
func (p *headPart) lastStart(data []byte) int {
	if p.bytes || p.count == 0 {
		return int(max(int64(len(data))-p.count, 0))
	}
	at := len(data) - 1
	for left := p.count; left > 0 && at >= 0; left-- {
		at = bytes.LastIndexByte(data[:at], *p.delim)
	}
	return at + 1
}

// keepLast returns the last count lines or bytes of a stream, and hands the rest to passed.
func (p *headPart) keepLast(in io.Reader, passed func([]byte)) ([]byte, error) {
	var held []byte
	trim := func() {
		start := p.lastStart(held)
		passed(held[:start])
		held = held[:copy(held, held[start:])]
	}
	trimAt := 0
	err := textio.EachChunk(in, func(chunk []byte) {
		held = append(held, chunk...)
		if len(held) >= trimAt {
			trim()
			trimAt = 2 * len(held)
		}
	})
	trim()
	return held, err
}

func runHead(c *command.Call) error {
	var part headPart
	c.Args = headModernArgs(c.Args)
	flags := c.Flags()
	part.declare(flags, "print the first NUM bytes; with -NUM, all but the last NUM",
		"print the first NUM lines; with -NUM, all but the last NUM")
	names := flags.Operands()
	for name, in := range c.Inputs(names, func(name string, err error) { part.failed(c, name, len(names), err) }) {
		part.heading(c.Stdout, name, len(names))
		var unused []byte
		var err error
		if part.sign == '-' {
			unused, err = part.keepLast(in, func(text []byte) { c.Stdout.Write(text) })
		} else {
			unused, err = part.printFirst(c.Stdout, in)
		}
		if err != nil {
			headReadFailed(c, name, err)
		}
		if name == "-" && len(unused) > 0 {
			// The next command reads on from here, if stdin is a file.
			_, _ = in.Seek(-int64(len(unused)), io.SeekCurrent)
		}
	}
	return nil
}

// printFirst copies the start of a stream, and returns what it read beyond that.
func (p *headPart) printFirst(out *command.Output, in io.Reader) (unused []byte, err error) {
	// GNU head takes this much from a pipe, which decides what the next command gets.
	buf := make([]byte, 8<<10)
	for left, reads := p.count, 0; left > 0 && err == nil; reads++ {
		if reads == 4 {
			buf = make([]byte, textio.ChunkSize)
		}
		if p.bytes && left < int64(len(buf)) {
			buf = buf[:left]
		}
		var n int
		n, err = in.Read(buf)
		end := p.take(buf[:n], &left)
		out.Write(buf[:end])
		unused = buf[end:n]
	}
	return unused, textio.UnlessEOF(err)
}

// headModernArgs spells out a first argument such as -5, -5c, -1k or -3q.
func headModernArgs(args []string) []string {
	if len(args) == 0 || !strings.HasPrefix(args[0], "-") {
		return args
	}
	letters := strings.TrimLeft(args[0][1:], "0123456789")
	digits := strings.TrimSuffix(args[0][1:], letters)
	if digits == "" {
		return args
	}
	modern := []string{"-n", digits}
	for _, letter := range letters {
		switch letter {
		case 'c':
			modern[0], modern[1] = "-c", digits
		case 'b', 'k', 'm':
			modern[0], modern[1] = "-c", digits+string(letter)
		case 'l':
			modern[0] = "-n"
		default:
			modern = append(modern, "-"+string(letter))
		}
	}
	return slices.Concat(modern, args[1:])
}
