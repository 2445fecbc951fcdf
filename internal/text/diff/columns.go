package diff

import (
	"bytes"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cells"
)

// columns lays two texts out side by side.
type columns struct {
	*Printer
	half, right int // the width of each, and where the second starts
}

// SideBySide prints the format of diff -y.
func (p *Printer) SideBySide(s *Script) {
	const gutter = 3
	step := p.TabSize
	if p.ExpandTabs {
		step = 1
	}
	c := columns{Printer: p, right: (p.Width + step + gutter) / 2 / step * step}
	c.half = max(0, min(c.right-gutter, p.Width-c.right))
	if c.half == 0 {
		c.right = p.Width
	}
	for spans, changed := range s.groups() {
		left, right := s.text(0, spans[0]), s.text(1, spans[1])
		switch {
		case changed:
			c.rows(left, right, "|<>")
		case p.HideCommon:
		case p.LeftColumn:
			c.rows(left, nil, " ()")
		default:
			c.rows(left, right, " ()")
		}
	}
}

// rows prints lines in pairs; marks has those for a pair, a left line alone and a right one.
func (c columns) rows(left, right [][]byte, marks string) {
	for i := range max(len(left), len(right)) {
		switch {
		case i >= len(right):
			c.row(left[i], marks[1], nil)
		case i >= len(left):
			c.row(nil, marks[2], right[i])
		default:
			c.row(left[i], marks[0], right[i])
		}
	}
}

func (c columns) row(left []byte, mark byte, right []byte) {
	left, leftEnded := bytes.CutSuffix(left, newline)
	right, rightEnded := bytes.CutSuffix(right, newline)
	colour := plain
	switch {
	case mark == '<':
		colour = sideColours[0]
	case mark == '>':
		colour = sideColours[1]
	case mark == '|' && leftEnded && !rightEnded:
		mark = '/'
	case mark == '|' && rightEnded && !leftEnded:
		mark = '\\'
	}
	c.startColour(colour)
	column := c.cell(left, 0)
	if mark != ' ' {
		column = c.pad(column, (c.half+c.right-1)/2) + 1
		c.Out.WriteByte(mark)
	}
	if len(right) > 0 {
		c.cell(right, c.pad(column, c.right))
	}
	if leftEnded || rightEnded {
		c.Out.WriteByte('\n')
	}
	c.endColour(colour)
}

func (c columns) pad(from, to int) int {
	for stop := from + c.TabSize - from%c.TabSize; stop <= to && !c.ExpandTabs; stop += c.TabSize {
		c.Out.WriteByte('\t')
		from = stop
	}
	for ; from < to; from++ {
		c.Out.WriteByte(' ')
	}
	return to
}

// cell prints as much of a line as fits, and returns how wide that was.
func (c columns) cell(text []byte, indent int) (printed int) {
	for column := 0; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '\t':
			stop := column + c.TabSize - column%c.TabSize
			if column == printed && c.ExpandTabs {
				printed = c.pad(printed, min(stop, c.half))
			} else if column == printed && stop < c.half {
				c.Out.WriteByte('\t')
				printed = stop
			}
			column = stop
		case r == '\r':
			c.Out.WriteByte('\r')
			c.pad(0, indent)
			column, printed = 0, 0
		case r == utf8.RuneError && size == 1 || r == '\f' || r == '\v':
			if column < c.half {
				c.Out.Write(text[:size])
			}
		default:
			column += max(cells.Rune(r), 0)
			if column <= c.half {
				c.Out.Write(text[:size])
				printed = column
			}
		}
		text = text[size:]
	}
	return printed
}
