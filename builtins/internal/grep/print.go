package grep

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
	"github.com/toolpipe/toolpipe/shell/command"
)

// colors holds a terminal's code for each part of the output, or "" for none.
type colors struct{ selectedMatch, contextMatch, name, number, offset, separator string }

func colorsFrom(c *command.Call) colors {
	k := colors{"01;31", "01;31", "35", "32", "32", "36"}
	if old, _ := c.Shell.LookupEnv("GREP_COLOR"); old != "" {
		k.selectedMatch, k.contextMatch = old, old
	}
	parts := map[string][]*string{
		"mt": {&k.selectedMatch, &k.contextMatch}, "ms": {&k.selectedMatch}, "mc": {&k.contextMatch},
		"fn": {&k.name}, "ln": {&k.number}, "bn": {&k.offset}, "se": {&k.separator},
	}
	settings, _ := c.Shell.LookupEnv("GREP_COLORS")
	for setting := range strings.SplitSeq(settings, ":") {
		key, code, _ := strings.Cut(setting, "=")
		for _, part := range parts[key] {
			*part = code
		}
	}
	return k
}

func (g *searcher) startColor(code string) {
	if code != "" {
		g.c.Stdout.WriteString("\x1b[" + code + "m\x1b[K")
	}
}

func (g *searcher) endColor(code string) {
	if code != "" {
		g.c.Stdout.WriteString("\x1b[m\x1b[K")
	}
}

func (g *searcher) paint(code, text string) {
	g.startColor(code)
	g.c.Stdout.WriteString(text)
	g.endColor(code)
}

func (g *searcher) summarize() {
	out, count := g.c.Stdout, g.scanner.Count
	switch {
	case g.quiet:
	case g.list == listMatching && count > 0, g.list == listOthers && count == 0:
		g.paint(g.colors.name, g.name)
		if g.nulAfter {
			out.WriteByte(0)
		} else {
			out.WriteByte('\n')
		}
	case g.count && g.list == listNone:
		g.printName(":")
		out.WriteString(strconv.Itoa(count))
		out.WriteByte('\n')
	}
}

func (g *searcher) printName(mark string) {
	if !g.withName {
		return
	}
	g.paint(g.colors.name, g.name)
	if g.nulAfter {
		g.c.Stdout.WriteByte(0)
	} else {
		g.paint(g.colors.separator, mark)
	}
}

// alignTo makes room for the largest number that an input may need.
func (g *searcher) alignTo(in *command.Input) {
	kind, largest := in.Kind()
	if !kind.IsRegular() {
		largest = math.MaxInt64
	} else if g.numbers {
		largest++
	}
	g.width = len(strconv.FormatInt(largest, 10))
}

func (g *searcher) printNumber(code string, n int64, mark string) {
	digits := strconv.AppendInt(g.digits[:0], n, 10)
	g.startColor(code)
	for range g.width - len(digits) {
		g.c.Stdout.WriteByte(' ')
	}
	g.c.Stdout.Write(digits)
	g.endColor(code)
	g.paint(g.colors.separator, mark)
}

// printHead prints what goes before a part of a line, unless that part is not text.
func (g *searcher) printHead(line *search.Line, start, end int) bool {
	if g.binary != search.AsText && !g.match.Bytes && !utf8.Valid(line.Text[start:end]) {
		g.withheld = true
		return false
	}
	if !g.withName && !g.numbers && !g.offsets {
		return true
	}
	mark := "-"
	if line.Selected {
		mark = ":"
	}
	g.printName(mark)
	if g.numbers {
		g.printNumber(g.colors.number, int64(line.Number), mark)
	}
	if g.offsets {
		g.printNumber(g.colors.offset, line.Offset+int64(start), mark)
	}
	if g.tabs && start < end {
		g.c.Stdout.WriteByte('\t')
	}
	return true
}

func (g *searcher) printLine(line *search.Line) bool {
	if g.scanner.NUL >= 0 {
		g.withheld = g.withheld || line.Selected
		return !line.Selected
	}
	out := g.c.Stdout
	if line.AfterGap && g.printed && max(g.before, g.after) >= 0 && !g.noSeparator {
		g.paint(g.colors.separator, g.separator)
		out.WriteByte('\n')
	}
	g.printed = true
	if !g.onlyMatching && !g.printHead(line, 0, len(line.Text)) {
		return true
	}
	done := 0
	if line.Selected != g.invert && (g.onlyMatching || g.colorWanted) {
		done = g.printMatches(line)
	}
	if !g.onlyMatching {
		out.Write(line.Text[done:])
		out.WriteByte(g.delim)
	}
	return g.err == nil
}

// printMatches prints a line through its last match, or under -o just the matches.
func (g *searcher) printMatches(line *search.Line) (done int) {
	out, color := g.c.Stdout, g.colors.contextMatch
	if line.Selected {
		color = g.colors.selectedMatch
	}
	g.err = g.scanner.Regexp.Each(line.Text, 0, false, func(m []int) bool {
		if m[0] == m[1] || g.onlyMatching && !g.printHead(line, m[0], m[1]) {
			return true
		}
		if !g.onlyMatching {
			out.Write(line.Text[done:m[0]])
		}
		g.startColor(color)
		out.Write(line.Text[m[0]:m[1]])
		g.endColor(color)
		done = m[1]
		if g.onlyMatching {
			out.WriteByte(g.delim)
		}
		return true
	})
	return done
}
