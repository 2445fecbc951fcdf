// Package diff finds the changes between two texts and prints them in diff's formats.
//
// Many shortest edit scripts are usually possible. The steps here (trim the common
// ends, set aside lines that would mislead, search from both ends as Myers does,
// slide the changes together) are arranged to arrive at the one that GNU diff prints.
package diff

import (
	"bytes"
	"context"
	"slices"
)

// Options say which lines count as equal, and how hard to search.
type Options struct {
	IgnoreCase, IgnoreTabs           bool
	IgnoreTrailing, IgnoreAmount     bool // of white space
	IgnoreAllSpace, IgnoreBlankLines bool
	Ignore                           func(line []byte) bool // changes made only of such lines do not count

	Minimal bool
	Horizon int // how many lines of the common start and end take part
	TabSize int
}

// Exact reports whether files are equal only if their bytes are.
func (o *Options) Exact() bool { return !o.normalises() && !o.IgnoreBlankLines && o.Ignore == nil }

func (o *Options) ignoresSpace() bool { return o.IgnoreTrailing || o.IgnoreAmount || o.IgnoreAllSpace }
func (o *Options) normalises() bool   { return o.ignoresSpace() || o.IgnoreCase || o.IgnoreTabs }

// A span is the lines from start up to end, counted from 0.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// A change replaces a span of the old text with a span of the new.
type change struct {
	spans   [2]span
	ignored bool
}

// A Script is two texts and the changes between them.
type Script struct {
	lines   [2][][]byte // with their newlines
	changes []change
}

// Differs reports whether there is a change that counts.
func (s *Script) Differs() bool { return slices.ContainsFunc(s.changes, counts) }

func counts(c change) bool { return !c.ignored }

// Compare returns the changes from before to after. It fails only if ctx ends.
func Compare(ctx context.Context, before, after []byte, o *Options) (*Script, error) {
	s := &Script{lines: [2][][]byte{splitLines(before), splitLines(after)}}
	skipped, middles := trimCommon(s.lines, o.Horizon)
	classes, count := o.classify(middles)
	var sides [2]side
	for i := range sides {
		sides[i] = newSide(classes[i], classes[1-i], count, o.Minimal)
	}
	if err := search(ctx, &sides[0], &sides[1], o.Minimal); err != nil {
		return nil, err
	}
	sides[0].slide(&sides[1])
	sides[1].slide(&sides[0])
	for x, y := 0, 0; x < len(classes[0]) || y < len(classes[1]); x, y = x+1, y+1 {
		if endX, endY := sides[0].runEnd(x), sides[1].runEnd(y); endX > x || endY > y {
			c := change{spans: [2]span{{skipped + x, skipped + endX}, {skipped + y, skipped + endY}}}
			c.ignored = o.ignoresAll(s.text(0, c.spans[0])) && o.ignoresAll(s.text(1, c.spans[1]))
			s.changes, x, y = append(s.changes, c), endX, endY
		}
	}
	return s, nil
}

func (s *Script) text(side int, of span) [][]byte { return s.lines[side][of.start:of.end] }

func splitLines(text []byte) [][]byte {
	return slices.AppendSeq(make([][]byte, 0, bytes.Count(text, newline)+1), bytes.Lines(text))
}

var newline = []byte{'\n'}

// trimCommon drops the lines that both texts start and end with, but for a horizon.
func trimCommon(lines [2][][]byte, horizon int) (skipped int, middles [2][][]byte) {
	a, b := lines[0], lines[1]
	for skipped < min(len(a), len(b)) && bytes.Equal(a[skipped], b[skipped]) {
		skipped++
	}
	skipped = max(skipped-horizon, 0)
	a, b = a[skipped:], b[skipped:]
	tail := 0
	for tail < min(len(a), len(b)) && bytes.Equal(a[len(a)-1-tail], b[len(b)-1-tail]) {
		tail++
	}
	tail = max(tail-horizon, 0)
	return skipped, [2][][]byte{a[:len(a)-tail], b[:len(b)-tail]}
}

const whiteSpace = " \t\n\v\f\r"

func isSpace(b byte) bool { return b == ' ' || b >= '\t' && b <= '\r' }

func (o *Options) ignoresAll(lines [][]byte) bool {
	for _, line := range lines {
		line = bytes.TrimSuffix(line, newline)
		blank := len(line) == 0 || o.ignoresSpace() && len(bytes.TrimLeft(line, whiteSpace)) == 0
		if !(blank && o.IgnoreBlankLines) && (o.Ignore == nil || !o.Ignore(line)) {
			return false
		}
	}
	return true
}

// classify numbers the lines, so that those which count as equal have one number.
func (o *Options) classify(lines [2][][]byte) (classes [2][]int32, count int) {
	known := newInterner(len(lines[0]) + len(lines[1]))
	var normal []byte
	for side := range lines {
		classes[side] = make([]int32, len(lines[side]))
		for i, line := range lines[side] {
			if o.normalises() {
				start := len(normal)
				normal = o.appendNormal(normal, line)
				line = normal[start:]
			}
			classes[side][i] = known.number(line)
		}
	}
	return classes, len(known.texts)
}

func (o *Options) appendNormal(to, line []byte) []byte {
	if o.ignoresSpace() {
		line = bytes.TrimRight(line, whiteSpace)
	}
	start := len(to)
	for i, b := range line {
		switch {
		case o.IgnoreAllSpace && isSpace(b):
		case o.IgnoreAmount && isSpace(b):
			if i == 0 || !isSpace(line[i-1]) {
				to = append(to, ' ')
			}
		case o.IgnoreTabs && b == '\t':
			to = append(to, bytes.Repeat([]byte{' '}, o.TabSize-(len(to)-start)%o.TabSize)...)
		case o.IgnoreCase && b >= 'A' && b <= 'Z':
			to = append(to, b|0x20)
		default:
			to = append(to, b)
		}
	}
	return to
}
