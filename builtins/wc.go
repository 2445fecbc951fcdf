package builtins

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/cells"
	"github.com/toolpipe/toolpipe/shell/command"
)

var wcCommand = command.Command{
	Name:    "wc",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Count the lines, words and bytes of each file.",
	Run:     runWc,
}

// The counts, in the order in which they are printed.
const (
	wcLines = iota
	wcWords
	wcChars
	wcBytes
	wcLongest
	wcKinds
)

type (
	wcCounts [wcKinds]int64
	wcWanted [wcKinds]bool
)

type wcRow struct {
	name   string
	counts wcCounts
	err    error
	opened bool
}

func runWc(c *command.Call) (err error) {
	var want wcWanted
	var list string
	flags := c.Flags()
	flags.Bool(&want[wcBytes], "-c, --bytes", "count bytes")
	flags.Bool(&want[wcChars], "-m, --chars", "count characters")
	flags.Bool(&want[wcLines], "-l, --lines", "count newlines")
	flags.Bool(&want[wcLongest], "-L, --max-line-length", "measure the widest line")
	flags.Bool(&want[wcWords], "-w, --words", "count words")
	flags.String(&list, "--files0-from=FILE", "read the files' names, NUL-ended, from FILE")
	names := flags.Operands()
	if list != "" {
		names, err = cmdline.NamesFrom(c, list, names)
		if len(names) == 0 {
			return err
		}
	}
	if want == (wcWanted{}) {
		want = wcWanted{wcLines: true, wcWords: true, wcBytes: true}
	}
	rows, width := wcCountAll(c, names, want)
	if list == "-" {
		if kind, _ := c.Stdin.Kind(); !kind.IsRegular() {
			width = 1 // GNU wc cannot look ahead in a piped list
		}
	}
	wcPrint(c, rows, want, width, len(names) > 0)
	return nil
}

// wcCountAll counts each file. The columns are as wide as the regular files' total
// size, and at least 7 if there is a stream among them.
func wcCountAll(c *command.Call, names []string, want wcWanted) (rows []wcRow, width int) {
	var total int64
	failed := func(name string, err error) {
		folder := errors.Is(err, syscall.EISDIR)
		rows = append(rows, wcRow{name: name, err: err, opened: folder})
		if folder {
			width = 7
		}
	}
	columns := 0
	for _, wanted := range want {
		if wanted {
			columns++
		}
	}
	for name, in := range c.Inputs(names, failed) {
		kind, size := in.Kind()
		total += size
		if !kind.IsRegular() {
			width = 7
		}
		row := wcRow{name: name, opened: true}
		if columns == 1 && want[wcBytes] && kind.IsRegular() && size > textio.ChunkSize {
			row.counts[wcBytes], row.err = wcSeekEnd(in)
		} else {
			row.counts, row.err = wcCount(in, want)
		}
		rows = append(rows, row)
	}
	if len(rows) == 1 && columns == 1 {
		return rows, 1
	}
	return rows, max(width, len(strconv.FormatInt(total, 10)))
}

func wcSeekEnd(in *command.Input) (distance int64, err error) {
	start, err := in.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	end, err := in.Seek(0, io.SeekEnd)
	return max(end-start, 0), err
}

func wcPrint(c *command.Call, rows []wcRow, want wcWanted, width int, named bool) {
	if len(rows) > 1 {
		total := wcRow{name: "total", opened: true}
		for _, row := range rows {
			for kind, n := range row.counts[:wcLongest] {
				total.counts[kind] += n
			}
			total.counts[wcLongest] = max(total.counts[wcLongest], row.counts[wcLongest])
		}
		rows = append(rows, total)
	}
	for _, row := range rows {
		c.Report(row.name, row.err)
		if !row.opened || c.Ctx.Err() != nil {
			continue
		}
		gap := ""
		for kind, n := range row.counts {
			if want[kind] {
				c.Stdout.WriteString(gap)
				textio.WriteNumber(c.Stdout, n, width)
				gap = " "
			}
		}
		if named {
			c.Stdout.WriteByte(' ')
			c.Stdout.WriteString(wcShownName(row.name))
		}
		c.Stdout.WriteByte('\n')
	}
}

// wcShownName keeps a name with a newline on one line.
func wcShownName(name string) string {
	if strings.Contains(name, "\n") {
		return files.Quote(name)
	}
	return name
}

type wcScanner struct {
	counts  wcCounts
	column  int64
	inWord  bool
	partial []byte // a character that a chunk cut short
}

func wcCount(in io.Reader, want wcWanted) (wcCounts, error) {
	var s wcScanner
	decode := want[wcWords] || want[wcChars] || want[wcLongest]
	err := textio.EachChunk(in, func(chunk []byte) {
		s.counts[wcBytes] += int64(len(chunk))
		s.counts[wcLines] += int64(bytes.Count(chunk, []byte{'\n'}))
		if decode {
			s.scan(chunk)
		}
	})
	s.counts[wcLongest] = max(s.counts[wcLongest], s.column)
	return s.counts, err
}

func (s *wcScanner) scan(text []byte) {
	if len(s.partial) > 0 {
		text, s.partial = append(s.partial, text...), nil
	}
	for len(text) > 0 {
		run := 0
		for run < len(text) && text[run] > ' ' && text[run] < 0x7f {
			run++
		}
		if run > 0 {
			s.counts[wcChars] += int64(run)
			s.printable(run)
			text = text[run:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		if r != utf8.RuneError || size > 1 {
			s.character(r)
		} else if !utf8.FullRune(text) {
			s.partial = bytes.Clone(text)
			return
		}
		text = text[size:]
	}
}

func (s *wcScanner) printable(width int) {
	s.column += int64(width)
	if !s.inWord {
		s.counts[wcWords]++
		s.inWord = true
	}
}

func (s *wcScanner) character(r rune) {
	const wordJoiner = '\u2060'
	s.counts[wcChars]++
	switch r {
	case ' ':
		s.column++
	case '\n', '\r', '\f':
		s.counts[wcLongest], s.column = max(s.counts[wcLongest], s.column), 0
	case '\t':
		s.column += 8 - s.column%8
	case '\v':
	default:
		width := cells.Rune(r)
		if width < 0 {
			return
		}
		if !unicode.IsSpace(r) && r != wordJoiner {
			s.printable(width)
			return
		}
		s.column += int64(width)
	}
	s.inWord = false
}
