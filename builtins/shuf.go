package builtins

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var shufCommand = command.Command{
	Name:        "shuf",
	Usage:       "[OPTION]... [FILE]",
	Summary:     "Print lines in random order.",
	Differences: []string{"With -n on a pipe or a large file, --random-source is repeatable but picks other lines than GNU shuf."},
	Run:         runShuf,
}

// A shufDeck is what is shuffled: lines, or the numbers from first on.
type shufDeck struct {
	lines       []string
	first, size uint64
	ranged      bool
}

func (d *shufDeck) setRange(text string) error {
	low, high, _ := strings.Cut(text, "-")
	first, lowErr := strconv.ParseUint(low, 10, 64)
	last, highErr := strconv.ParseUint(high, 10, 64)
	if lowErr != nil || highErr != nil || (last < first) != (last-first+1 == 0) {
		return fmt.Errorf("invalid input range: ‘%s’", text)
	}
	d.first, d.size, d.ranged = first, last-first+1, true
	return nil
}

func runShuf(c *command.Call) error {
	var deck shufDeck
	var echo, repeat bool
	var output, source string
	count := math.MaxInt
	flags := c.Flags()
	flags.Bool(&echo, "-e, --echo", "shuffle the operands")
	flags.Func("-i, --input-range=LO-HI", "shuffle the numbers from LO to HI", deck.setRange)
	flags.Func("-n, --head-count=N", "print at most N lines", func(text string) error {
		n, err := strconv.Atoi(strings.TrimLeft(text, " \t"))
		if err != nil || n < 0 {
			return fmt.Errorf("invalid line count: ‘%s’", text)
		}
		count = min(count, n)
		return nil
	})
	flags.String(&output, "-o, --output=FILE", "write to FILE")
	flags.String(&source, "--random-source=FILE", "take the random bytes from FILE")
	flags.Bool(&repeat, "-r, --repeat", "draw each line anew from all")
	delim := cmdline.ZeroFlag(flags)
	operands := flags.Operands()
	if err := deck.load(c, operands, echo, *delim); err != nil {
		return err
	}
	if repeat && deck.size == 0 && count > 0 {
		return errors.New("no lines to repeat")
	}
	pick := func(choices uint64) (uint64, error) { return rand.Uint64N(choices), nil }
	if source != "" {
		in, err := c.Open(source)
		if err != nil {
			return err
		}
		defer in.Close()
		pick = (&shufSource{name: source, bytes: bufio.NewReader(in)}).pick
	}
	return textio.WriteTo(c, output, func(out textio.Writer) error {
		var digits []byte
		return deck.draw(uint64(count), repeat, pick, func(card uint64) error {
			if deck.ranged {
				digits = strconv.AppendUint(digits[:0], deck.first+card, 10)
				out.Write(digits)
			} else {
				out.WriteString(deck.lines[card])
			}
			return errors.Join(out.WriteByte(*delim), c.Ctx.Err())
		})
	})
}

func (d *shufDeck) load(c *command.Call, operands []string, echo bool, delim byte) (err error) {
	switch {
	case echo && d.ranged:
		return errors.New("cannot combine -e and -i options")
	case d.ranged && len(operands) > 0 || !echo && len(operands) > 1:
		return fmt.Errorf("extra operand ‘%s’", operands[len(operands)-1])
	case d.ranged:
		return nil
	case echo:
		d.lines = operands
	default:
		d.lines, err = textio.ReadRecords(c, cmdline.Operand(operands, 0, "-"), string(rune(delim)))
	}
	d.size = uint64(len(d.lines))
	return err
}

// draw deals by Fisher and Yates.
func (d *shufDeck) draw(count uint64, repeat bool, pick func(uint64) (uint64, error), deal func(uint64) error) error {
	// Each place holds its card's distance from it. Most of a vast range stays at 0.
	near, far := make([]uint64, min(d.size, 1<<20, max(count, 64*count))), map[uint64]uint64{}
	at := func(place uint64) uint64 {
		if place < uint64(len(near)) {
			return place + near[place]
		}
		return place + far[place]
	}
	for top := uint64(0); count > 0 && top < d.size; count-- {
		offset, err := pick(d.size - top)
		if err != nil {
			return err
		}
		if err := deal(at(top + offset)); err != nil {
			return err
		}
		if repeat {
			continue
		}
		if place := top + offset; place < uint64(len(near)) {
			near[place] = at(top) - place
		} else {
			far[place] = at(top) - place
		}
		top++
	}
	return nil
}

// A shufSource turns bytes into fair choices, and saves what a choice leaves over.
type shufSource struct {
	name         string
	bytes        io.ByteReader
	value, limit uint64 // value is uniform from 0 to limit
}

func (s *shufSource) pick(choices uint64) (uint64, error) {
	for {
		for s.limit < choices-1 {
			b, err := s.bytes.ReadByte()
			if err != nil {
				return 0, fmt.Errorf("‘%s’: end of file", s.name)
			}
			s.value, s.limit = s.value<<8|uint64(b), s.limit<<8|0xff
		}
		excess := s.limit - (choices - 1)
		unfair, choice := excess%choices, s.value%choices
		if s.value <= s.limit-unfair {
			s.value, s.limit = s.value/choices, excess/choices
			return choice, nil
		}
		s.value, s.limit = choice, unfair-1
	}
}
