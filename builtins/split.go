package builtins

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/size"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var splitCommand = command.Command{
	Name:    "split",
	Usage:   "[OPTION]... [FILE [PREFIX]]",
	Summary: "Write a file in pieces of 1000 lines, named xaa, xab and so on.",
	Help: `CHUNKS is N (equal sizes), l/N (without breaking lines) or r/N (lines dealt in turn).
K/N, l/K/N and r/K/N print only piece K.`,
	Differences: []string{"-n and --filter hold their input in memory, so -n works on a pipe too."},
	Run:         runSplit,
}

type splitRun struct {
	splitPieces
	way          string // "lines", "bytes", "line-bytes", or for -n "n", "l" or "r"
	amount, only int64
	delim        byte
	skipEmpty    bool
}

func runSplit(c *command.Call) error {
	s := splitRun{splitPieces: splitPieces{c: c, alphabet: "abcdefghijklmnopqrstuvwxyz"}, delim: '\n'}
	way := func(way string) func(string) error {
		return func(text string) error { return s.setWay(way, text) }
	}
	digits := func(alphabet string) func(string) {
		return func(first string) { s.alphabet, s.first = alphabet, first }
	}
	flags := c.Flags()
	flags.Func("-l, --lines=N", "put N lines in each piece", way("lines"))
	flags.Func("-NUM", "same as -l NUM", way("lines"))
	flags.Func("-b, --bytes=SIZE", "put SIZE bytes in each piece", way("bytes"))
	flags.Func("-C, --line-bytes=SIZE", "put as many whole lines as fit in SIZE", way("line-bytes"))
	flags.Func("-n, --number=CHUNKS", "make a number of pieces", way("n"))
	flags.Int(&s.length, "-a, --suffix-length=N", "use suffixes of N characters")
	flags.String(&s.extension, "--additional-suffix=TEXT", "end each name with TEXT")
	flags.On("-d", "use decimal suffixes", func() { s.alphabet = splitDecimal })
	flags.Each("--numeric-suffixes[=FROM]", "-d, starting at FROM", digits(splitDecimal))
	flags.On("-x", "use hexadecimal suffixes", func() { s.alphabet = splitHex })
	flags.Each("--hex-suffixes[=FROM]", "-x, starting at FROM", digits(splitHex))
	flags.Bool(&s.skipEmpty, "-e, --elide-empty-files", "with -n, make no empty files")
	flags.String(&s.filter, "--filter=SCRIPT", "pipe each piece to SCRIPT, with its name in $FILE")
	flags.Func("-t, --separator=BYTE", `lines end in BYTE; \0 is NUL`, func(text string) error {
		if len(text) != 1 && text != `\0` {
			return fmt.Errorf("multi-character separator ‘%s’", text)
		}
		s.delim = strings.Replace(text, `\0`, "\x00", 1)[0]
		return nil
	})
	flags.Accept("-u, --unbuffered", "with -n, pieces are written once the input ends")
	flags.Bool(&s.verbose, "--verbose", "name each file as it is made")
	operands := flags.Between(0, 2)
	if s.way == "" {
		s.way, s.amount = "lines", 1000
	}
	s.prefix = cmdline.Operand(operands, 1, "x")
	input := cmdline.Operand(operands, 0, "-")
	in, err := c.Open(input)
	if err != nil {
		return fmt.Errorf("cannot open '%s' for reading: %s", input, command.Reason(err))
	}
	defer in.Close()
	defer s.abandon()
	s.source, _ = in.Stat() // a stream may have none
	return cmp.Or(s.split(in), s.finish())
}

func (s *splitRun) setWay(way, text string) (err error) {
	if s.way != "" {
		return errors.New("cannot split in more than one way")
	}
	unit := strings.TrimPrefix(way, "line-")
	s.way = way
	if way == "n" {
		unit = "chunks"
		if strings.HasPrefix(text, "l/") || strings.HasPrefix(text, "r/") {
			s.way, text = text[:1], text[2:]
		}
		if only, count, found := strings.Cut(text, "/"); found {
			s.only, err = size.Parse(only)
			if err != nil || s.only == 0 {
				return fmt.Errorf("invalid chunk number: ‘%s’", only)
			}
			text = count
		}
	}
	s.amount, err = size.Parse(text)
	if err != nil || s.amount == 0 {
		return fmt.Errorf("invalid number of %s: ‘%s’", unit, text)
	}
	if s.only > s.amount {
		return fmt.Errorf("invalid chunk number: ‘%d’", s.only)
	}
	return nil
}

func (s *splitRun) split(in *command.Input) error {
	counted := int64(0)
	if len(s.way) == 1 {
		counted = s.amount
	}
	if err := s.settleNames(counted); err != nil {
		return err
	}
	switch s.way {
	case "lines", "bytes":
		return s.byCount(in)
	case "line-bytes":
		return s.byFit(lines.NewReader(in, s.delim))
	}
	data, err := textio.AppendAll(nil, in)
	if err != nil {
		return err
	}
	return s.byNumber(data)
}

func (s *splitRun) byCount(in io.Reader) error {
	part := headPart{bytes: s.way == "bytes", delim: &s.delim}
	reader := bufio.NewReaderSize(in, 64<<10)
	for left := int64(0); ; {
		if _, err := reader.Peek(1); err != nil {
			return textio.UnlessEOF(err)
		}
		if left == 0 {
			if err := s.next(); err != nil {
				return err
			}
			left = s.amount
		}
		chunk, _ := reader.Peek(reader.Buffered())
		n := part.take(chunk, &left)
		s.out.Write(chunk[:n])
		_, _ = reader.Discard(n)
	}
}

func (s *splitRun) byFit(reader *lines.Reader) error {
	room := int64(0)
	for block, ok := reader.Block(); ok; block, ok = reader.Block() {
		for len(block) > 0 {
			length := int64(cmp.Or(bytes.IndexByte(block, s.delim)+1, len(block)))
			if length > room || length == room && room < s.amount && block[length-1] != s.delim {
				if err := s.next(); err != nil {
					return err
				}
				room, length = s.amount, min(length, s.amount)
			}
			s.out.Write(block[:length])
			block, room = block[length:], room-length
		}
	}
	return reader.Err()
}

func (s *splitRun) byNumber(data []byte) error {
	var records [][]byte
	if s.way == "r" {
		records = bytes.SplitAfter(data, []byte{s.delim})
	}
	total, start := int64(len(data)), int64(0)
	for k := int64(1); k <= s.amount && s.c.Ctx.Err() == nil; k++ {
		end := min(k*max(total/s.amount, 1), total)
		if k == s.amount {
			end = total
		} else if s.way == "l" && end > start {
			end += int64(cmp.Or(bytes.IndexByte(data[end-1:], s.delim)+1, len(data[end-1:]))) - 1
		}
		piece := data[start:max(start, end)]
		start = max(start, end)
		if s.way == "r" {
			piece = nil
			for i := k - 1; i < int64(len(records)); i += s.amount {
				piece = append(piece, records[i]...)
			}
		}
		if k == s.only {
			s.c.Stdout.Write(piece)
			break
		}
		if s.only == 0 && (len(piece) > 0 || !s.skipEmpty) {
			if err := s.next(); err != nil {
				return err
			}
			s.out.Write(piece)
		}
	}
	return s.c.Ctx.Err()
}
