package patch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var errTruncated = errors.New("unexpected end of file in patch")

// peek returns the next line without the patch's indent, or "" at the end.
func (p *parser) peek() string {
	if p.next == len(p.lines) {
		return ""
	}
	text, cut := p.lines[p.next], 0
	if !strings.HasSuffix(text, "\n") {
		if !strings.HasPrefix(text, `\`) {
			p.file.CutShort = true
			return ""
		}
		text += "\n"
	}
	for (text[cut] == ' ' || text[cut] == '\t') && indentWidth(text[:cut]) < p.file.Indent {
		cut++
	}
	if bare, ok := strings.CutSuffix(text[cut:], "\r\n"); ok && p.file.StrippedCR {
		return bare + "\n"
	}
	return text[cut:]
}

func (p *parser) take() string {
	text := p.peek()
	if text != "" {
		p.next++
	}
	return text
}

// content returns text, without its newline if the next line says that it has none.
func (p *parser) content(text string) string {
	if !strings.HasPrefix(p.peek(), `\`) {
		return text
	}
	p.next++
	return strings.TrimSuffix(text, "\n")
}

func (p *parser) malformed(text string) error {
	return fmt.Errorf("malformed patch at line %d: %s", p.next, text)
}

func (p *parser) hunks() {
	f := p.file
	for f.Err == nil {
		var h *Hunk
		switch _, _, isCommand := parseCommand(p.peek()); {
		case f.Format == Unified && strings.HasPrefix(p.peek(), "@@ -"):
			h, f.Err = p.unifiedHunk()
		case f.Format == Copied && strings.HasPrefix(p.peek(), "********"):
			h, f.Err = p.copiedHunk()
		case f.Format == Normal && isCommand:
			h, f.Err = p.normalHunk()
		case f.CutShort && len(f.Hunks) == 0:
			f.Err = errTruncated
		default:
			return
		}
		if f.Err != nil {
			return
		}
		for side := range f.Sides {
			if len(f.Hunks) == 0 && f.Format != Normal && h.starts[side] == 1 && len(h.side(side)) == 0 {
				f.Sides[side].State = max(f.Sides[side].State, Empty)
			}
		}
		f.Hunks = append(f.Hunks, h)
	}
}

// parsePair reads "N" or "N,M"; the second number is -1 if there is none.
func parsePair(text string) (first, second int, ok bool) {
	left, right, paired := strings.Cut(text, ",")
	n, err := strconv.ParseUint(left, 10, 31)
	if !paired {
		return int(n), -1, err == nil
	}
	m, secondErr := strconv.ParseUint(right, 10, 31)
	return int(n), int(m), err == nil && secondErr == nil
}

func (p *parser) unifiedHunk() (*Hunk, error) {
	text := p.take()
	spans, heading, closed := strings.Cut(text[len("@@ -"):], "@")
	before, after, _ := strings.Cut(spans, "+")
	h := &Hunk{heading: strings.TrimSuffix(strings.TrimPrefix(heading, "@"), "\n")}
	var left [2]int
	for side, span := range [2]string{before, after} {
		start, count, ok := parsePair(strings.TrimSuffix(span, " "))
		if !ok || !closed {
			return nil, p.malformed(text)
		}
		h.starts[side], left[side] = start, count
		if count == 0 {
			h.starts[side]++
		} else if count < 0 {
			left[side] = 1
		}
	}
	for left != [2]int{} {
		text = p.take()
		if text == "" && left[1] > 3 {
			return nil, errTruncated
		}
		// Mailers and editors drop the blank before an empty line or a tab, and empty lines at the end.
		text = cmp.Or(text, "\n")
		if text[0] == '\n' || text[0] == '\t' {
			text = " " + text
		}
		for side := range left {
			if text[0] != sideMarks[1-side] {
				left[side]--
			}
		}
		if !strings.Contains(" -+", text[:1]) || min(left[0], left[1]) < 0 {
			return nil, p.malformed(text)
		}
		h.lines = append(h.lines, line{text[0], p.content(text[1:])})
	}
	if before, _ := h.context(); before == len(h.lines) {
		return nil, p.malformed(text)
	}
	return h, nil
}

func (p *parser) copiedHunk() (*Hunk, error) {
	h := &Hunk{heading: strings.TrimSuffix(strings.TrimLeft(p.take(), "*"), "\n")}
	var sides [2][]line
	for side, mark := range [2]string{"*", "-"} {
		text := p.take()
		first, last, ok := parsePair(strings.Trim(text, mark+" \n"))
		if !ok || !strings.HasPrefix(text, mark) {
			return nil, p.malformed(text)
		}
		h.starts[side] = first
		count := max(first, last) - max(first, 1) + 1
		// A side without changes is left out.
		omitted := !isCopiedLine(p.peek(), side) || side == 1 && p.peek() == "\n" && !slices.ContainsFunc(sides[0], isReplaced)
		for ; count > 0 && !omitted; count-- {
			text = p.take()
			if !isCopiedLine(text, side) {
				return nil, p.malformed(text)
			}
			sides[side] = append(sides[side], line{max(text[0], ' '), p.content(cmp.Or(text[min(2, len(text)):], "\n"))})
		}
	}
	if !h.merge(sides[0], sides[1]) {
		return nil, fmt.Errorf("context mangled in hunk at line %d", p.next)
	}
	for side := range h.starts {
		if len(h.side(side)) == 0 {
			h.starts[side]++
		}
	}
	return h, nil
}

func isReplaced(l line) bool { return l.mark == '!' }

func isCopiedLine(text string, side int) bool {
	return text == "\n" || len(text) >= 2 && (text[0] == ' ' || text[0] == '!' || text[0] == sideMarks[side]) && strings.Contains(" \t\n", text[1:2])
}

// merge weaves the two sides of a context hunk into one list, and reports whether they agree.
func (h *Hunk) merge(before, after []line) bool {
	omitted := len(before) == 0 || len(after) == 0
	for len(before)+len(after) > 0 {
		switch {
		case len(before) > 0 && before[0].mark != ' ':
			h.lines, before = append(h.lines, line{'-', before[0].text}), before[1:]
		case len(after) > 0 && after[0].mark != ' ':
			h.lines, after = append(h.lines, line{'+', after[0].text}), after[1:]
		case len(before) > 0 && len(after) > 0:
			h.lines, before, after = append(h.lines, before[0]), before[1:], after[1:]
		case !omitted:
			return false
		case len(before) > 0:
			h.lines, before = append(h.lines, before[0]), before[1:]
		default:
			h.lines, after = append(h.lines, after[0]), after[1:]
		}
	}
	unchanged, _ := h.context()
	return unchanged < len(h.lines)
}

// parseCommand reads a line such as 3,4c5 of the normal format.
func parseCommand(text string) (starts, counts [2]int, ok bool) {
	at := strings.IndexAny(text, "acd")
	if at < 0 {
		return starts, counts, false
	}
	for side, span := range [2]string{text[:at], strings.TrimRight(text[at+1:], " \t\r\n")} {
		first, last, ok := parsePair(span)
		if !ok {
			return starts, counts, false
		}
		starts[side], counts[side] = first, max(first, last)-first+1
		if text[at] == "ad"[side] {
			starts[side], counts[side] = first+1, 0
		}
	}
	return starts, counts, true
}

func (p *parser) normalHunk() (*Hunk, error) {
	starts, counts, _ := parseCommand(p.take())
	h := &Hunk{starts: starts}
	for side, mark := range [2]string{"<", ">"} {
		if side == 1 && counts[0] > 0 && counts[1] > 0 && !strings.HasPrefix(p.take(), "---") {
			return nil, fmt.Errorf("'---' expected at line %d of patch", p.next)
		}
		for range counts[side] {
			text := p.take()
			if !strings.HasPrefix(text, mark) {
				return nil, fmt.Errorf("'%s' followed by space or tab expected at line %d of patch", mark, p.next)
			}
			h.lines = append(h.lines, line{sideMarks[side], p.content(cmp.Or(text[2:], "\n"))})
		}
	}
	return h, nil
}
