package diff

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/cells"
)

// A Printer writes scripts, in the format of the method that is called.
type Printer struct {
	Out     Writer
	Context int
	Heading func(line []byte) bool // finds the line that names a hunk's function
	Colour  bool

	TabSize                           int
	ExpandTabs, InitialTab, BareEmpty bool

	Width                  int // side by side
	LeftColumn, HideCommon bool

	Formats Formats
}

// The terminal's codes for each kind of line.
const (
	plain  = ""
	bold   = "1"
	ranges = "36"
)

var sideColours = [2]string{"31", "32"}

func (p *Printer) startColour(colour string) {
	if p.Colour && colour != plain {
		p.Out.WriteString("\x1b[" + colour + "m")
	}
}

func (p *Printer) endColour(colour string) {
	if p.Colour && colour != plain {
		p.Out.WriteString("\x1b[0m")
	}
}

func (p *Printer) paint(colour, text, after string) {
	p.startColour(colour)
	p.Out.WriteString(text)
	p.endColour(colour)
	p.Out.WriteString(after)
}

// lines prints lines after a mark, and a gap unless that is empty.
func (p *Printer) lines(colour, mark, gap string, lines [][]byte) {
	prefix := mark + gap
	if p.InitialTab {
		prefix = mark + "\t"
		if mark == " " && gap == "" {
			prefix = "\t"
		}
	}
	for _, line := range lines {
		text, ended := bytes.CutSuffix(line, newline)
		p.startColour(colour)
		if p.BareEmpty && len(text) == 0 {
			p.Out.WriteString(strings.TrimSpace(mark))
		} else {
			p.Out.WriteString(prefix)
		}
		p.text(text)
		p.endColour(colour)
		p.Out.WriteByte('\n')
		if !ended {
			p.Out.WriteString("\\ No newline at end of file\n")
		}
	}
}

func (p *Printer) text(text []byte) {
	for p.ExpandTabs {
		before, after, found := bytes.Cut(text, []byte{'\t'})
		if !found {
			break
		}
		p.Out.Write(before)
		p.Out.WriteString(strings.Repeat(" ", p.TabSize-cells.String(string(before))%p.TabSize))
		text = after
	}
	p.Out.Write(text)
}

// String gives a span as "FIRST,LAST", as one line's number, or as the line before an empty one.
func (s span) String() string {
	if s.len() <= 1 {
		return strconv.Itoa(s.end)
	}
	return strconv.Itoa(s.start+1) + "," + strconv.Itoa(s.end)
}

func (s span) unified() string {
	switch s.len() {
	case 0:
		return strconv.Itoa(s.start) + ",0"
	case 1:
		return strconv.Itoa(s.end)
	}
	return strconv.Itoa(s.start+1) + "," + strconv.Itoa(s.len())
}

func (c change) letter() string {
	switch {
	case c.spans[0].len() == 0:
		return "a"
	case c.spans[1].len() == 0:
		return "d"
	}
	return "c"
}

func (s *Script) counted() []change {
	return slices.DeleteFunc(slices.Clone(s.changes), func(c change) bool { return c.ignored })
}

// Normal prints diff's default format.
func (p *Printer) Normal(s *Script) {
	for _, c := range s.counted() {
		p.paint(ranges, c.spans[0].String()+c.letter()+c.spans[1].String(), "\n")
		p.lines(sideColours[0], "<", " ", s.text(0, c.spans[0]))
		if c.letter() == "c" {
			p.Out.WriteString("---\n")
		}
		p.lines(sideColours[1], ">", " ", s.text(1, c.spans[1]))
	}
}

// Ed prints commands for ed, last change first.
func (p *Printer) Ed(s *Script) {
	for _, c := range slices.Backward(s.counted()) {
		p.Out.WriteString(c.spans[0].String() + c.letter() + "\n")
		inserting := c.letter() != "d"
		for _, line := range s.text(1, c.spans[1]) {
			if !inserting {
				p.Out.WriteString("a\n")
			}
			// A lone dot would end the text.
			inserting = string(line) != ".\n"
			if inserting {
				p.text(line)
			} else {
				p.Out.WriteString("..\n.\ns/.//\n")
			}
		}
		if inserting {
			p.Out.WriteString(".\n")
		}
	}
}

// RCS prints the format of diff -n.
func (p *Printer) RCS(s *Script) {
	for _, c := range s.counted() {
		if removed := c.spans[0]; removed.len() > 0 {
			fmt.Fprintf(p.Out, "d%d %d\n", removed.start+1, removed.len())
		}
		if added := c.spans[1]; added.len() > 0 {
			fmt.Fprintf(p.Out, "a%d %d\n", c.spans[0].end, added.len())
			for _, line := range s.text(1, added) {
				p.text(line)
			}
		}
	}
}

// A hunk is changes that are near enough to share their context.
type hunk struct {
	changes []change
	spans   [2]span // with the context
	heading string
}

func (p *Printer) hunks(s *Script) iter.Seq[hunk] {
	return func(yield func(hunk) bool) {
		var h hunk
		searched := 0
		for rest := s.changes; len(rest) > 0; {
			n := 1
			for n < len(rest) && p.near(rest[n-1], rest[n]) {
				n++
			}
			h.changes, rest = rest[:n], rest[n:]
			if !slices.ContainsFunc(h.changes, counts) {
				continue
			}
			for side := range h.spans {
				h.spans[side] = span{
					max(h.changes[0].spans[side].start-p.Context, 0),
					min(h.changes[n-1].spans[side].end+p.Context, len(s.lines[side])),
				}
			}
			if p.Heading != nil {
				h.heading, searched = p.findHeading(s.text(0, span{searched, h.spans[0].start}), h.heading), h.spans[0].start
			}
			if !yield(h) {
				return
			}
		}
	}
}

func (p *Printer) near(c, next change) bool {
	gap := next.spans[0].start - c.spans[0].end
	return gap < p.Context || !next.ignored && gap <= 2*p.Context
}

func (p *Printer) findHeading(lines [][]byte, earlier string) string {
	const longest = 40
	for _, line := range slices.Backward(lines) {
		if p.Heading(bytes.TrimSuffix(line, newline)) {
			line = bytes.TrimLeft(line, whiteSpace)
			return " " + string(bytes.TrimRight(line[:min(len(line), longest)], whiteSpace))
		}
	}
	return earlier
}

// Unified prints the format of diff -u, under two labels.
func (p *Printer) Unified(s *Script, labels [2]string) {
	p.paint(bold, "--- "+labels[0], "\n")
	p.paint(bold, "+++ "+labels[1], "\n")
	for h := range p.hunks(s) {
		p.paint(ranges, "@@ -"+h.spans[0].unified()+" +"+h.spans[1].unified()+" @@", h.heading+"\n")
		at := h.spans[0].start
		for _, c := range h.changes {
			p.lines(plain, " ", "", s.text(0, span{at, c.spans[0].start}))
			p.lines(sideColours[0], "-", "", s.text(0, c.spans[0]))
			p.lines(sideColours[1], "+", "", s.text(1, c.spans[1]))
			at = c.spans[0].end
		}
		p.lines(plain, " ", "", s.text(0, span{at, h.spans[0].end}))
	}
}

// Copied prints the format of diff -c, under two labels.
func (p *Printer) Copied(s *Script, labels [2]string) {
	p.paint(bold, "*** "+labels[0], "\n")
	p.paint(bold, "--- "+labels[1], "\n")
	for h := range p.hunks(s) {
		p.Out.WriteString("***************" + h.heading + "\n")
		p.paint(ranges, "*** "+h.spans[0].String()+" ****", "\n")
		p.copiedSide(s, h, 0, "-")
		p.paint(ranges, "--- "+h.spans[1].String()+" ----", "\n")
		p.copiedSide(s, h, 1, "+")
	}
}

func (p *Printer) copiedSide(s *Script, h hunk, side int, alone string) {
	if !slices.ContainsFunc(h.changes, func(c change) bool { return c.spans[side].len() > 0 }) {
		return
	}
	at, colour := h.spans[side].start, sideColours[side]
	for _, c := range h.changes {
		mark := alone
		if c.letter() == "c" {
			mark = "!"
		}
		p.lines(colour, " ", " ", s.text(side, span{at, c.spans[side].start}))
		p.lines(colour, mark, " ", s.text(side, c.spans[side]))
		at = c.spans[side].end
	}
	p.lines(colour, " ", " ", s.text(side, span{at, h.spans[side].end}))
}

// groups yields all of both texts: what is common and what has changed, in turn.
func (s *Script) groups() iter.Seq2[[2]span, bool] {
	return func(yield func(spans [2]span, changed bool) bool) {
		var x, y int
		for _, c := range s.counted() {
			if !yield([2]span{{x, c.spans[0].start}, {y, c.spans[1].start}}, false) || !yield(c.spans, true) {
				return
			}
			x, y = c.spans[0].end, c.spans[1].end
		}
		yield([2]span{{x, len(s.lines[0])}, {y, len(s.lines[1])}}, false)
	}
}

// A Writer takes the output, and deals with a failed write itself.
type Writer interface {
	Write(p []byte) (int, error)
	WriteString(s string) (int, error)
	WriteByte(b byte) error
}
