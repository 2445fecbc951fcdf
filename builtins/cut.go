package builtins

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var cutCommand = command.Command{
	Name:    "cut",
	Usage:   "OPTION... [FILE]...",
	Summary: "Print chosen bytes or fields of each line.",
	Help:    "A LIST is made of N, N-, N-M and -M, counted from 1 and joined by commas.",
	Run:     runCut,
}

// A cutRange holds the positions from start up to end, counted from 0.
type cutRange struct{ start, end int }

type cutter struct {
	out                *command.Output
	ranges             []cutRange
	fields             bool
	separator, lineEnd byte
	joiner             string
	onlyDelimited      bool
}

func runCut(c *command.Call) error {
	cut := cutter{out: c.Stdout, separator: '\t'}
	var lists []string
	var complement, separated bool
	list := func(fields bool) func(string) {
		return func(text string) { lists, cut.fields = append(lists, text), fields }
	}
	flags := c.Flags()
	flags.Each("-b, --bytes=LIST", "choose these bytes", list(false))
	flags.Each("-c, --characters=LIST", "same as -b", list(false))
	flags.Each("-f, --fields=LIST", "choose these fields", list(true))
	flags.Func("-d, --delimiter=BYTE", "what separates fields; a tab by default", func(text string) error {
		if len(text) > 1 {
			return errors.New("the delimiter must be a single character")
		}
		cut.separator, separated = (text + "\x00")[0], true
		return nil
	})
	flags.Accept("-n", "has no effect")
	flags.Bool(&complement, "--complement", "choose all but the LIST")
	flags.Bool(&cut.onlyDelimited, "-s, --only-delimited", "drop lines that have no delimiter")
	flags.Each("--output-delimiter=TEXT", "join the parts with TEXT", func(text string) { cut.joiner = cmp.Or(text, "\x00") })
	lineEnd := cmdline.ZeroFlag(flags)
	names := flags.Operands()
	switch {
	case len(lists) == 0:
		return errors.New("you must specify a list of bytes, characters, or fields")
	case len(lists) > 1:
		return errors.New("only one list may be specified")
	case separated && !cut.fields:
		return errors.New("an input delimiter may be specified only when operating on fields")
	case cut.onlyDelimited && !cut.fields:
		return errors.New("suppressing non-delimited lines makes sense\n\tonly when operating on fields")
	}
	ranges, err := cutParseList(lists[0], cut.fields)
	if err != nil {
		return err
	}
	if complement {
		ranges = cutComplement(ranges)
	}
	cut.ranges, cut.lineEnd = ranges, *lineEnd
	cut.printAll(c, names)
	return nil
}

func (cut *cutter) printAll(c *command.Call, names []string) {
	if !cut.fields {
		textio.EachLine(c, names, cut.lineEnd, cut.printBytes)
		return
	}
	cut.joiner = cmp.Or(cut.joiner, string([]byte{cut.separator}))
	if cut.separator != cut.lineEnd {
		textio.EachLine(c, names, cut.lineEnd, cut.printFields)
		return
	}
	// The lines are the fields of one record.
	textio.EachInput(c, names, func(in *command.Input) error {
		data, err := textio.AppendAll(nil, in)
		if len(data) > 0 {
			record, ended := bytes.CutSuffix(data, []byte{cut.lineEnd})
			cut.printFields(record, ended)
		}
		return err
	})
}

func (cut *cutter) printBytes(line []byte, _ bool) {
	for i, r := range cut.ranges {
		if r.start >= len(line) {
			break
		}
		if i > 0 {
			cut.out.WriteString(cut.joiner)
		}
		cut.out.Write(line[r.start:min(r.end, len(line))])
	}
	cut.out.WriteByte(cut.lineEnd)
}

func (cut *cutter) printFields(line []byte, ended bool) {
	end := bytes.IndexByte(line, cut.separator)
	if end < 0 && (cut.separator != cut.lineEnd || !ended) {
		if !cut.onlyDelimited {
			cut.out.Write(line)
			cut.out.WriteByte(cut.lineEnd)
		}
		return
	}
	ranges, printed := cut.ranges, false
	if end < 0 && cut.onlyDelimited && (len(ranges) == 0 || ranges[0].start > 0) {
		return
	}
	for field := 0; len(ranges) > 0; field++ {
		last := end < 0
		if last {
			end = len(line)
		}
		if field >= ranges[0].start {
			if printed {
				cut.out.WriteString(cut.joiner)
			}
			cut.out.Write(line[:end])
			printed = true
			if field+1 == ranges[0].end {
				ranges = ranges[1:]
			}
		}
		if last || len(ranges) == 0 {
			break
		}
		line = line[end+1:]
		end = bytes.IndexByte(line, cut.separator)
	}
	cut.out.WriteByte(cut.lineEnd)
}

// cutParseList returns a list's ranges in order, with those that overlap merged.
func cutParseList(list string, fields bool) ([]cutRange, error) {
	var ranges []cutRange
	for item := range strings.SplitSeq(strings.ReplaceAll(strings.ReplaceAll(list, " ", ","), "\t", ","), ",") {
		r, err := cutParseRange(item, fields)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, r)
	}
	slices.SortFunc(ranges, func(a, b cutRange) int { return cmp.Compare(a.start, b.start) })
	merged := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &merged[len(merged)-1]; r.start < last.end {
			last.end = max(last.end, r.end)
		} else {
			merged = append(merged, r)
		}
	}
	return merged, nil
}

func cutParseRange(item string, fields bool) (cutRange, error) {
	value, plural := "byte/character position", "byte/character positions"
	if fields {
		value, plural = "field value", "fields"
	}
	if rest := strings.TrimLeft(item, "0123456789-"); rest != "" {
		return cutRange{}, fmt.Errorf("invalid %s ‘%s’", value, rest)
	}
	from, to, isRange := strings.Cut(item, "-")
	if isRange {
		from, to = cmp.Or(from, "1"), cmp.Or(to, strconv.Itoa(math.MaxInt))
	} else {
		from = cmp.Or(from, "0")
		to = from
	}
	first, fromErr := strconv.Atoi(from)
	last, toErr := strconv.Atoi(to)
	switch {
	case item == "-":
		return cutRange{}, errors.New("invalid range with no endpoint: -")
	case fromErr != nil || toErr != nil || strings.Contains(to, "-"):
		return cutRange{}, fmt.Errorf("invalid range ‘%s’", item)
	case first == 0:
		return cutRange{}, fmt.Errorf("%s are numbered from 1", plural)
	case last < first:
		return cutRange{}, errors.New("invalid decreasing range")
	}
	return cutRange{first - 1, last}, nil
}

func cutComplement(ranges []cutRange) (gaps []cutRange) {
	at := 0
	for _, r := range append(ranges, cutRange{math.MaxInt, math.MaxInt}) {
		if r.start > at {
			gaps = append(gaps, cutRange{at, r.start})
		}
		at = r.end
	}
	return gaps
}
