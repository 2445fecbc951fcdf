// Package patch reads diffs in the unified, context and normal formats, and applies
// their hunks to a text as GNU patch does.
package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A line is one line of a hunk, with its newline if it has one.
type line struct {
	mark byte // ' ', '-' or '+'
	text string
}

// A Hunk is one change with its context.
type Hunk struct {
	starts  [2]int // the number of its first line before and after, from 1
	lines   []line
	heading string
}

var sideMarks = [2]byte{'-', '+'}

// side returns the hunk's text before (0) or after (1) the change.
func (h *Hunk) side(side int) (texts []string) {
	for _, l := range h.lines {
		if l.mark != sideMarks[1-side] {
			texts = append(texts, l.text)
		}
	}
	return texts
}

// context returns how many unchanged lines the hunk starts and ends with.
func (h *Hunk) context() (before, after int) {
	for before < len(h.lines) && h.lines[before].mark == ' ' {
		before++
	}
	for after < len(h.lines) && h.lines[len(h.lines)-1-after].mark == ' ' {
		after++
	}
	return before, after
}

// Context returns the most fuzz that can make a difference to the hunk.
func (h *Hunk) Context() int { return max(h.context()) }

// Reversed returns the hunk that undoes h.
func (h *Hunk) Reversed() *Hunk {
	undo := &Hunk{starts: [2]int{h.starts[1], h.starts[0]}, lines: slices.Clone(h.lines), heading: h.heading}
	for i, l := range undo.lines {
		if l.mark != ' ' {
			undo.lines[i].mark = '-' + '+' - l.mark
		}
	}
	return undo
}

// eachRun calls use on each context line, and on each run of changed lines with the removed ones first.
func (h *Hunk) eachRun(use func(run []line)) {
	for rest := h.lines; len(rest) > 0; {
		n := 1
		for rest[0].mark != ' ' && n < len(rest) && rest[n].mark != ' ' {
			n++
		}
		use(slices.SortedStableFunc(slices.Values(rest[:n]), func(a, b line) int { return int(b.mark) - int(a.mark) }))
		rest = rest[n:]
	}
}

// Unified writes the hunk as diff -u would, moved down by some lines.
func (h *Hunk) Unified(shift int) string {
	var text strings.Builder
	text.WriteString("@@")
	for side, start := range h.starts {
		switch count := len(h.side(side)); count {
		case 0:
			fmt.Fprintf(&text, " %c%d,0", sideMarks[side], start+shift-1)
		case 1:
			fmt.Fprintf(&text, " %c%d", sideMarks[side], start+shift)
		default:
			fmt.Fprintf(&text, " %c%d,%d", sideMarks[side], start+shift, count)
		}
	}
	text.WriteString(" @@" + h.heading + "\n")
	h.eachRun(func(run []line) {
		for _, l := range run {
			text.WriteString(string(l.mark) + l.text)
		}
	})
	return text.String()
}

// Copied writes the hunk as diff -c would, moved down by some lines. Replaced
// lines are marked ! if paired is set.
func (h *Hunk) Copied(shift int, paired bool) string {
	var text strings.Builder
	text.WriteString("***************" + h.heading + "\n")
	for side, format := range [2]string{"*** %s ****\n", "--- %s ----\n"} {
		first, count := h.starts[side]+shift, len(h.side(side))
		span := strconv.Itoa(first)
		if count == 0 {
			span = "0"
		} else if count > 1 {
			span += "," + strconv.Itoa(first+count-1)
		}
		if !paired {
			format = [2]string{"*** %s\n", "--- %s -----\n"}[side]
		}
		fmt.Fprintf(&text, format, span)
		h.eachRun(func(run []line) {
			for _, l := range run {
				if l.mark == sideMarks[1-side] {
					continue
				}
				if paired && run[0].mark != run[len(run)-1].mark {
					l.mark = '!'
				}
				text.WriteString(string(l.mark) + " " + l.text)
			}
		})
	}
	return text.String()
}
