package builtins

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/shell/command"
)

var commCommand = command.Command{
	Name:    "comm",
	Usage:   "[OPTION]... FILE1 FILE2",
	Summary: "Print the lines only in the first sorted file, only in the second, and in both.",
	Run:     runComm,
}

// A commOrderCheck decides what comm and join do about unsorted input. By default
// it matters only once a line has gone unpaired.
type commOrderCheck struct {
	always, never bool
	unpaired      bool
	warned        [2]bool
}

func (o *commOrderCheck) declare(flags *command.Flags) {
	flags.On("--check-order", "stop at the first line that is out of order", func() { o.always, o.never = true, false })
	flags.On("--nocheck-order", "do not check the order", func() { o.always, o.never = false, true })
}

func (o *commOrderCheck) wanted(side int) bool {
	return !o.never && (o.always || o.unpaired) && !o.warned[side]
}

func (o *commOrderCheck) result() error {
	if o.warned[0] || o.warned[1] {
		return errors.New("input is not in sorted order")
	}
	return nil
}

type commSide struct {
	reader         *lines.Reader
	line, previous []byte
	count          int
	more           bool
}

type commRun struct {
	c      *command.Call
	check  commOrderCheck
	sides  [2]commSide
	hidden [3]bool
	total  bool
	joiner string
	delim  byte
}

func runComm(c *command.Call) error {
	r := commRun{c: c, joiner: "\t"}
	flags := c.Flags()
	flags.Bool(&r.hidden[0], "-1", "leave out the lines only in FILE1")
	flags.Bool(&r.hidden[1], "-2", "leave out the lines only in FILE2")
	flags.Bool(&r.hidden[2], "-3", "leave out the lines in both")
	flags.String(&r.joiner, "--output-delimiter=TEXT", "indent columns with TEXT")
	flags.Bool(&r.total, "--total", "end with the three counts")
	r.check.declare(flags)
	delim := cmdline.ZeroFlag(flags)
	names := flags.Between(2, 2)
	r.delim, r.joiner = *delim, cmp.Or(r.joiner, "\x00")
	return cmdline.SideBySide(c, names, r.delim, r.run)
}

func (r *commRun) run(readers []*lines.Reader) error {
	r.sides[0].reader, r.sides[1].reader = readers[0], readers[1]
	counts, err := r.compare()
	if err != nil {
		return err
	}
	if r.total {
		r.c.Stdout.Printf("%d%s%d%[2]s%[4]d%[2]stotal%[5]c", counts[0], r.joiner, counts[1], counts[2], r.delim)
	}
	return r.check.result()
}

func (r *commRun) compare() (counts [3]int, err error) {
	var indents [3]string
	shown := 0
	for column, hidden := range r.hidden {
		indents[column] = strings.Repeat(r.joiner, shown)
		if !hidden {
			shown++
		}
	}
	left, right := &r.sides[0], &r.sides[1]
	err = cmp.Or(r.advance(0), r.advance(1))
	for err == nil && (left.more || right.more) {
		column, line := 2, left.line
		if order := bytes.Compare(left.line, right.line); !right.more || left.more && order < 0 {
			column, r.check.unpaired = 0, true
		} else if !left.more || order > 0 {
			column, line, r.check.unpaired = 1, right.line, true
		}
		counts[column]++
		if !r.hidden[column] {
			r.c.Stdout.WriteString(indents[column])
			r.c.Stdout.Write(line)
			r.c.Stdout.WriteByte(r.delim)
		}
		if column != 1 {
			err = r.advance(0)
		}
		if column != 0 && err == nil {
			err = r.advance(1)
		}
	}
	return counts, err
}

// advance reads a line. At the end it checks the last two again, since a line
// may have gone unpaired after they were read.
func (r *commRun) advance(i int) error {
	side := &r.sides[i]
	var line []byte
	line, side.more = side.reader.Next()
	if side.more {
		side.previous, side.line = side.line, append(side.previous[:0], line...)
		side.count++
	}
	if side.count > 1 && r.check.wanted(i) && bytes.Compare(side.previous, side.line) > 0 {
		r.c.Warnf("file %d is not in sorted order", i+1)
		r.check.warned[i] = true
		if r.check.always {
			return command.Exit(1)
		}
	}
	return side.reader.Err()
}
