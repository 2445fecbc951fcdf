package awk

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/regex"
)

type splitMode uint8

const (
	atBlanks splitMode = iota
	atByte
	atAnyOf
	atRegex
	intoCharacters
	intoMatches
	intoWidths
	intoCSV
)

// A splitter is one way to cut text into fields.
type splitter struct {
	mode      splitMode
	separator string
	re        *regex.Regexp
	columns   []column
}

// A column is one item of FIELDWIDTHS.
type column struct{ skip, width int }

// A cursor is how far the splitting of some text has come.
type cursor struct {
	text       string
	start, end int // of the last field
	next       int // where to look for another, or past the text if there is none
	count      int
}

func newCursor(text string) cursor {
	if text == "" {
		return cursor{next: 1}
	}
	return cursor{text: text}
}

var blankSplitter = &splitter{}

// separatedBy returns the splitter for a value of FS.
func (in *interp) separatedBy(separator string) *splitter {
	switch {
	case separator == " ":
		return blankSplitter
	case separator == "":
		return &splitter{mode: intoCharacters}
	case len(separator) == 1:
		return &splitter{mode: atByte, separator: separator}
	}
	return &splitter{mode: atRegex, re: in.compileRegex(separator)}
}

func (in *interp) fixedWidths(list string) *splitter {
	s := &splitter{mode: intoWidths}
	items := strings.Fields(list)
	for i, item := range items {
		skip, width, found := strings.Cut(item, ":")
		if !found {
			skip, width = "0", item
		}
		if width == "*" && i == len(items)-1 {
			width = "2000000000"
		}
		skipped, skipErr := strconv.ParseUint(skip, 10, 31)
		taken, widthErr := strconv.ParseUint(width, 10, 31)
		if skipErr != nil || widthErr != nil || taken == 0 {
			in.fatalf("invalid FIELDWIDTHS value, for field %d, near `%s'", i+1, item)
		}
		s.columns = append(s.columns, column{int(skipped), int(taken)})
	}
	return s
}

var isBlank = [256]bool{' ': true, '\t': true, '\n': true}

// nextField moves c to its next field, if there is one.
func (in *interp) nextField(s *splitter, c *cursor) (field string, found bool) {
	text, at := c.text, c.next
	if at > len(text) {
		return "", false
	}
	switch s.mode {
	case atBlanks:
		for at < len(text) && isBlank[text[at]] {
			at++
		}
		end := at + indexBlank(text[at:])
		return c.take(at, end, end, end > at)
	case atByte:
		return c.takeUntil(strings.IndexByte(text[at:], s.separator[0]), 1)
	case atAnyOf:
		return c.takeUntil(strings.IndexAny(text[at:], s.separator), 1)
	case atRegex:
		start, end := in.findNonEmpty(s.re, text, at)
		return c.takeUntil(start-at, end-start)
	case intoCharacters:
		end := in.skipCharacters(text, at, 1)
		return c.take(at, end, end, end > at)
	case intoMatches:
		start, end := in.find(s.re, text, at)
		if end == at && c.count > 0 {
			start, end = in.findAfter(s.re, text, at)
		}
		return c.take(start, end, end, start >= 0)
	case intoWidths:
		if c.count == len(s.columns) || at == len(text) {
			return "", false
		}
		start := in.skipCharacters(text, at, s.columns[c.count].skip)
		end := in.skipCharacters(text, start, s.columns[c.count].width)
		return c.take(start, end, end, true)
	default:
		field, _ = c.takeUntil(indexUnquoted(text[at:], ','), 1)
		return unquoteCSV(field), true
	}
}

// indexBlank returns the offset of the first blank, or the length. It passes eight plain bytes at a time.
func indexBlank(text string) (at int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for at+8 <= len(text) {
		word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		if low := (word - '!'*ones) &^ word & highs; low != 0 {
			at += bits.TrailingZeros64(low) / 8
			break
		}
		at += 8
	}
	for at < len(text) && !isBlank[text[at]] {
		at++
	}
	return at
}

func (c *cursor) take(start, end, next int, found bool) (string, bool) {
	if !found {
		c.next = len(c.text) + 1
		return "", false
	}
	c.start, c.end, c.next = start, end, next
	c.count++
	return c.text[start:end], true
}

// takeUntil takes length bytes and skips a separator, or all the rest if length is negative.
func (c *cursor) takeUntil(length, separator int) (string, bool) {
	if length < 0 {
		length, separator = len(c.text)-c.next, 1
	}
	return c.take(c.next, c.next+length, c.next+length+separator, true)
}

// indexUnquoted finds b outside CSV's quotes, which open only at the start of a field.
func indexUnquoted(text string, b byte) int {
	quoted, mayOpen := false, true
	for i := range len(text) {
		switch {
		case text[i] == '"' && (quoted || mayOpen):
			quoted, mayOpen = !quoted, true
		case text[i] == b && !quoted:
			return i
		default:
			mayOpen = text[i] == ','
		}
	}
	return -1
}

func unquoteCSV(field string) string {
	if len(field) < 2 || field[0] != '"' || field[len(field)-1] != '"' {
		return field
	}
	return strings.ReplaceAll(field[1:len(field)-1], `""`, `"`)
}

// skipCharacters returns the offset that lies count characters after at, or the text's end.
func (in *interp) skipCharacters(text string, at, count int) int {
	if in.bytes {
		return at + min(count, len(text)-at)
	}
	for ; count > 0 && at < len(text); count-- {
		_, size := utf8.DecodeRuneInString(text[at:])
		at += size
	}
	return at
}

// split compiles split and patsplit.
func (c *compiler) split(n *node) expr {
	in := c.interp
	source, target, how := c.text(n.args[0]), c.array(n.args[1]), c.splitterFor(n)
	var separators func() *array
	if len(n.args) > 3 {
		separators = c.array(n.args[3])
	}
	return numeric(func() float64 {
		at, s, fields := newCursor(source()), how(), target()
		fields.clear()
		if separators != nil {
			in.splitKeepingSeparators(s, at, fields, separators())
			return float64(fields.size())
		}
		for field, ok := in.nextField(s, &at); ok; field, ok = in.nextField(s, &at) {
			fields.push(inputValue(field))
		}
		return float64(at.count)
	})
}

func (in *interp) splitKeepingSeparators(s *splitter, at cursor, fields, separators *array) {
	if fields == separators {
		in.fatalf("split: cannot use the same array for second and fourth args")
	}
	separators.clear()
	previousEnd := 0
	for field, ok := in.nextField(s, &at); ok; field, ok = in.nextField(s, &at) {
		fields.push(inputValue(field))
		if gap := at.text[previousEnd:at.start]; gap != "" || at.count > 1 || s.mode == intoMatches {
			separators.element(integerKey(at.count - 1)).value = inputValue(gap)
		}
		previousEnd = at.end
	}
	if gap := at.text[previousEnd:]; gap != "" || s.mode == intoMatches && at.text != "" {
		separators.element(integerKey(at.count)).value = inputValue(gap)
	}
}

func (c *compiler) splitterFor(n *node) func() *splitter {
	in := c.interp
	separator := &node{op: variableOp, text: "FS"}
	switch {
	case len(n.args) > 2:
		separator = n.args[2]
	case n.text == "patsplit":
		separator.text = "FPAT"
	case in.csv:
		return func() *splitter { return in.splitter }
	}
	if n.text == "patsplit" || separator.op == regexOp && separator.text != "" {
		s, re := &splitter{mode: atRegex}, c.regex(separator)
		if n.text == "patsplit" {
			s.mode = intoMatches
		}
		return func() *splitter {
			s.re = re()
			return s
		}
	}
	source := c.patternText(separator)
	last, folded, s := " ", false, blankSplitter
	return func() *splitter {
		if text := source(); text != last || folded != in.ignoreCase {
			last, folded, s = text, in.ignoreCase, in.separatedBy(text)
		}
		return s
	}
}
