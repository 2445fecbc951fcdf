package builtins

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var joinCommand = command.Command{
	Name:    "join",
	Usage:   "[OPTION]... FILE1 FILE2",
	Summary: "Pair the lines of two files, sorted on a field, that agree in it.",
	Help:    "A FORMAT is 'auto', or a list of FILENUM.FIELD and 0, which is the join field.",
	Run:     runJoin,
}

type joinLine struct {
	text   []byte
	fields [][]byte
}

func (l *joinLine) field(n int) []byte {
	if l == nil || n >= len(l.fields) {
		return nil
	}
	return l.fields[n]
}

type joinSide struct {
	index    int
	name     string
	reader   *lines.Reader
	key      int
	unpaired bool
	columns  int // for -o auto
	count    int
	line     *joinLine // the one last read; nil at the end
	spare    []*joinLine
}

// A joinColumn is an item of -o; a side of -1 is the join field.
type joinColumn struct{ side, field int }

type joinRun struct {
	c                              *command.Call
	sides                          [2]joinSide
	check                          commOrderCheck
	separator                      string
	filler                         string
	format                         []joinColumn
	auto, header, fold, hidePaired bool
	delim                          *byte
	err                            error
}

func (j *joinRun) declare(flags *command.Flags) {
	unpaired := func(only bool) func(string) error {
		return func(number string) error {
			if number != "1" && number != "2" {
				return fmt.Errorf("invalid file number: ‘%s’", number)
			}
			j.sides[number[0]-'1'].unpaired, j.hidePaired = true, j.hidePaired || only
			return nil
		}
	}
	key := func(sides []joinSide) func(string) error {
		return func(text string) (err error) {
			for i := range sides {
				sides[i].key, err = joinFieldNumber(text)
			}
			return err
		}
	}
	flags.Func("-a FILENUM", "also print that file's unpaired lines", unpaired(false))
	flags.Func("-v FILENUM", "print only that file's unpaired lines", unpaired(true))
	flags.Func("-1 FIELD", "join on this field of FILE1", key(j.sides[:1]))
	flags.Func("-2 FIELD", "join on this field of FILE2", key(j.sides[1:]))
	flags.Func("-j FIELD", "join on this field of both", key(j.sides[:]))
	flags.String(&j.filler, "-e TEXT", "print TEXT for a field that is missing or empty")
	flags.Bool(&j.fold, "-i, --ignore-case", "compare without regard to case")
	flags.Func("-o FORMAT", "print these fields", j.addFormat)
	flags.Func("-t BYTE", "what separates fields, in and out; by default, blanks", func(text string) (err error) {
		j.separator, err = cmdline.Tab(cmp.Or(text, "\n"))
		return err
	})
	flags.Bool(&j.header, "--header", "pair the first lines without comparing them")
	j.check.declare(flags)
	j.delim = cmdline.ZeroFlag(flags)
}

func joinFieldNumber(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("invalid field number: ‘%s’", text)
	}
	return n - 1, nil
}

func (j *joinRun) addFormat(list string) error {
	if list == "auto" {
		j.auto = true
		return nil
	}
	for item := range strings.SplitSeq(strings.NewReplacer(" ", ",", "\t", ",").Replace(strings.TrimRight(list, ", \t")), ",") {
		column := joinColumn{side: -1}
		if side, field, dotted := strings.Cut(item, "."); dotted && (side == "1" || side == "2") {
			n, err := joinFieldNumber(field)
			if err != nil {
				return err
			}
			column = joinColumn{int(side[0] - '1'), n}
		} else if item != "0" {
			return fmt.Errorf("invalid field specifier: ‘%s’", item)
		}
		j.format = append(j.format, column)
	}
	return nil
}

func runJoin(c *command.Call) error {
	j := joinRun{c: c}
	flags := c.Flags()
	j.declare(flags)
	c.Args = joinModernArgs(c.Args)
	operands := 0
	flags.OnOperand = func(string) error {
		operands++
		if operands > 2 && (slices.Contains(c.Args, "-j1") || slices.Contains(c.Args, "-j2")) {
			return command.Unsupported("the old form -j1 FIELD or -j2 FIELD", "use -1 FIELD or -2 FIELD")
		}
		return nil
	}
	names := flags.Between(2, 2)
	if names[0] == "-" && names[1] == "-" {
		return errors.New("both files cannot be standard input")
	}
	return cmdline.SideBySide(c, names, *j.delim, func(readers []*lines.Reader) error {
		for i, reader := range readers {
			side := &j.sides[i]
			side.index, side.name, side.reader = i, names[i], reader
		}
		j.start()
		j.join()
		return cmp.Or(j.err, j.check.result())
	})
}

// joinModernArgs gives each further word of "-o 1.1 2.2" a flag of its own.
func joinModernArgs(args []string) []string {
	for i := 0; i+4 < len(args); i++ {
		if next := args[i+2]; args[i] == "-o" && next != "" && strings.Trim(next, "0123456789.,") == "" {
			args = slices.Concat(args[:i+2], []string{"-o"}, args[i+2:])
		}
	}
	return args
}

func (j *joinRun) start() {
	for i := range j.sides {
		side := &j.sides[i]
		j.advance(side)
		if side.line != nil {
			side.columns = len(side.line.fields)
		}
	}
	left, right := &j.sides[0], &j.sides[1]
	if j.header && (left.line != nil || right.line != nil) {
		j.print(left.line, right.line)
		left.line, right.line = nil, nil
		j.advance(left)
		j.advance(right)
	}
}

func (j *joinRun) join() {
	left, right := &j.sides[0], &j.sides[1]
	var lefts, rights []*joinLine
	for left.line != nil && right.line != nil && j.err == nil {
		if order := j.compare(left.line.field(left.key), right.line.field(right.key)); order != 0 {
			j.pass(&j.sides[max(order, 0)])
			j.check.unpaired = true
			continue
		}
		lefts, rights = j.readRun(left, lefts[:0]), j.readRun(right, rights[:0])
		for _, a := range lefts {
			for i := 0; i < len(rights) && !j.hidePaired && j.err == nil; i++ {
				j.print(a, rights[i])
			}
			j.err = cmp.Or(j.err, j.c.Ctx.Err())
		}
		left.spare, right.spare = append(left.spare, lefts...), append(right.spare, rights...)
	}
	for i := range j.sides {
		side := &j.sides[i]
		for side.line != nil && j.err == nil && (side.unpaired || !j.check.never) {
			j.pass(side)
		}
	}
}

// pass moves past a line that has no partner.
func (j *joinRun) pass(side *joinSide) {
	line := side.line
	if side.unpaired {
		var pair [2]*joinLine
		pair[side.index] = line
		j.print(pair[0], pair[1])
	}
	j.advance(side)
	side.spare = append(side.spare, line)
}

// readRun appends the lines that have the current one's key.
func (j *joinRun) readRun(side *joinSide, run []*joinLine) []*joinLine {
	for key := side.line.field(side.key); side.line != nil && j.compare(key, side.line.field(side.key)) == 0; j.advance(side) {
		run = append(run, side.line)
	}
	return run
}

func (j *joinRun) compare(a, b []byte) int {
	if j.fold {
		return textio.CompareFolded(a, b)
	}
	return bytes.Compare(a, b)
}

func (j *joinRun) advance(side *joinSide) {
	previous := side.line
	text, ok := side.reader.Next()
	if !ok {
		side.line, j.err = nil, cmp.Or(j.err, side.reader.Err())
		return
	}
	if last := len(side.spare) - 1; last >= 0 {
		side.line, side.spare = side.spare[last], side.spare[:last]
	} else {
		side.line = new(joinLine)
	}
	side.line.load(text, j.separator)
	side.count++
	if previous != nil && j.check.wanted(side.index) && j.compare(previous.field(side.key), side.line.field(side.key)) > 0 {
		j.c.Warnf("%s:%d: is not sorted: %s", side.name, side.count, text)
		j.check.warned[side.index] = true
		if j.check.always {
			j.err = command.Exit(1)
		}
	}
}

func (l *joinLine) load(text []byte, separator string) {
	l.text, l.fields = append(l.text[:0], text...), l.fields[:0]
	rest := l.text
	if separator == "" {
		rest = bytes.TrimLeft(rest, " \t\n")
	}
	for more := len(rest) > 0; more; {
		var field []byte
		if separator != "" {
			field, rest, more = bytes.Cut(rest, []byte(separator))
		} else if end := slices.IndexFunc(rest, textio.IsBlank); end >= 0 {
			field, rest = rest[:end], bytes.TrimLeft(rest[end:], " \t\n")
		} else {
			field, more = rest, false
		}
		l.fields = append(l.fields, field)
	}
}

// print writes a pair of lines, of which one may be nil.
func (j *joinRun) print(left, right *joinLine) {
	pair := [2]*joinLine{left, right}
	key := left.field(j.sides[0].key)
	if left == nil {
		key = right.field(j.sides[1].key)
	}
	for i, column := range j.format {
		if column.side < 0 {
			j.printField(key, i > 0)
		} else {
			j.printField(pair[column.side].field(column.field), i > 0)
		}
	}
	if j.format == nil {
		j.printField(key, false)
		j.printOthers(&j.sides[0], left)
		j.printOthers(&j.sides[1], right)
	}
	j.c.Stdout.WriteByte(*j.delim)
}

func (j *joinRun) printOthers(side *joinSide, line *joinLine) {
	count := 0
	if j.auto {
		count = side.columns
	} else if line != nil {
		count = len(line.fields)
	}
	for n := range count {
		if n != side.key {
			j.printField(line.field(n), true)
		}
	}
}

func (j *joinRun) printField(field []byte, separated bool) {
	if separated {
		j.c.Stdout.WriteString(cmp.Or(j.separator, " "))
	}
	if len(field) == 0 {
		j.c.Stdout.WriteString(j.filler)
	}
	j.c.Stdout.Write(field)
}
