package builtins

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var stringsCommand = command.Command{
	Name:    "strings",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the runs of at least 4 printable characters in files.",
	Run:     runStrings,
}

type stringsScanner struct {
	out             *command.Output
	least           int
	radix, encoding string
	separator       string
	named, allSpace bool

	name          string
	offset, start int64
	unit          []byte // of a wide character
	run           []byte
}

func runStrings(c *command.Call) error {
	s := stringsScanner{out: c.Stdout, least: 4, encoding: "s", separator: "\n"}
	flags := c.Flags()
	flags.Accept("-a, --all", "the whole file is always read")
	flags.Bool(&s.named, "-f, --print-file-name", "put the file's name before each run")
	flags.Int(&s.least, "-n, --bytes=N", "print runs of at least N")
	flags.Int(&s.least, "-NUM", "same as -n NUM")
	flags.String(&s.radix, "-t, --radix=o|d|x", "put the offset before each run")
	flags.On("-o", "same as -t o", func() { s.radix = "o" })
	flags.Bool(&s.allSpace, "-w, --include-all-whitespace", "count newlines and returns as printable")
	flags.String(&s.encoding, "-e, --encoding=s|S|b|l|B|L", "7 or 8 bits; 16 or 32 bits, big- or little-endian")
	flags.String(&s.separator, "-s, --output-separator=TEXT", "end each run with TEXT")
	flags.Refuse("-d, --data", "leave it out to read the whole file")
	flags.Refuse("-T, --target=FORMAT", "leave it out to read the whole file")
	flags.Refuse("-U, --unicode=HOW", "use -e S to keep UTF-8")
	names := flags.Operands()
	switch {
	case s.least == 0:
		return errors.New("invalid minimum string length 0")
	case len(s.radix) > 1 || !strings.Contains("odx", s.radix):
		return fmt.Errorf("invalid radix '%s'; use o, d or x", s.radix)
	case len(s.encoding) != 1 || !strings.Contains("sSblBL", s.encoding):
		return fmt.Errorf("invalid encoding '%s'; use s, S, b, l, B or L", s.encoding)
	}
	for name, in := range c.Inputs(names, nil) {
		s.name, s.offset, s.unit = name, 0, nil
		if name == "-" {
			s.name = "{standard input}"
		}
		if err := textio.EachChunk(in, s.scan); err != nil {
			return err
		}
		s.endRun()
	}
	return nil
}

func (s *stringsScanner) scan(chunk []byte) {
	kind := strings.Index("sSblBL", s.encoding)
	size := 1 << (kind / 2)
	low := (size - 1) * (1 - kind%2) // where a character's low byte is
	if len(s.unit) > 0 {
		chunk = append(s.unit, chunk...)
	}
	for len(chunk) >= size {
		step := 1 // after something unprintable, a character may start at any byte
		if b := chunk[low]; s.printable(b) && (size == 1 || strings.Count(string(chunk[:size]), "\x00") == size-1) {
			if len(s.run) == 0 {
				s.start = s.offset
			}
			s.run, step = append(s.run, b), size
		} else {
			s.endRun()
		}
		chunk, s.offset = chunk[step:], s.offset+int64(step)
	}
	s.unit = append([]byte(nil), chunk...)
}

func (s *stringsScanner) printable(b byte) bool {
	return b >= ' ' && b < 0x7f || b == '\t' || b > 0x7f && s.encoding == "S" || s.allSpace && b >= '\n' && b <= '\r'
}

func (s *stringsScanner) endRun() {
	if len(s.run) >= s.least {
		if s.named {
			s.out.WriteString(s.name + ": ")
		}
		if s.radix != "" {
			s.out.Printf("%7s ", strconv.FormatInt(s.start, [...]int{8, 10, 16}[strings.Index("odx", s.radix)]))
		}
		s.out.Write(s.run)
		s.out.WriteString(s.separator)
	}
	s.run = s.run[:0]
}
