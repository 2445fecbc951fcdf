package rg

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
)

const (
	resetColor  = "\x1b[0m"
	nameColor   = "\x1b[35m"
	numberColor = "\x1b[32m"
	matchColor  = "\x1b[1m\x1b[31m"
)

func (r *searcher) put(text string) {
	r.c.Stdout.WriteString(text)
	r.file.printed += len(text)
}

func (r *searcher) putBytes(text []byte) {
	r.c.Stdout.Write(text)
	r.file.printed += len(text)
}

func (r *searcher) paint(color, text string) {
	if r.color {
		text = resetColor + color + text + resetColor
	}
	r.put(text)
}

func (r *searcher) printName(mark string) {
	r.paint(nameColor, r.name)
	if r.nulAfter {
		mark = "\x00"
	}
	r.put(mark)
}

func (r *searcher) summarize(skipped bool) {
	s := &r.scanner
	switch {
	case r.quiet:
	case r.json:
		r.endJSON()
	case r.printsLines():
		r.reportBinary(skipped)
	case skipped:
	case r.count && (s.Count > 0 || r.zeros):
		count := s.Count
		if r.countMatches || s.Spanning && !r.invert {
			count = r.file.matches
		}
		if r.withName {
			r.printName(":")
		}
		r.put(strconv.Itoa(count) + "\n")
	case !r.count && (s.Count > 0) == r.listMatching:
		r.printName("\n")
	}
	if !r.printsLines() {
		r.file.printed = 0
	}
}

func (r *searcher) reportBinary(stopped bool) {
	what := "binary file matches"
	if stopped && r.started {
		what = "WARNING: stopped searching binary file after match"
	} else if !r.withheld {
		return
	}
	if r.withName {
		r.printName(": ")
	}
	r.put(fmt.Sprintf("%s (found \"\\0\" byte around offset %d)\n", what, r.scanner.NUL))
}

func (r *searcher) printLine(line *search.Line) bool {
	if s := &r.scanner; !line.Selected && s.Count == s.Max && !s.Spanning { // context after the last of -m
		matches, _ := s.Regexp.Match(line.Text)
		line.Selected = matches != s.Invert
	}
	if r.json {
		r.printJSON(line)
		return r.err == nil
	}
	if r.scanner.NUL >= 0 {
		r.withheld = line.Selected
		return !line.Selected
	}
	r.printBreak(line)
	text := line.Text
	r.spans = r.spans[:0]
	if r.stats || r.color || r.columns || r.onlyMatching || r.replacing {
		text = r.findSpans(line)
	}
	if len(r.spans) > 0 && (r.onlyMatching || r.vimgrep) {
		for i := range r.spans {
			r.printMatch(line, text, r.spans[i:i+1])
		}
	} else {
		r.printPart(line, text, extent{0, len(text)}, r.spans)
	}
	return r.err == nil
}

// printBreak prints what goes between files, and between groups of lines.
func (r *searcher) printBreak(line *search.Line) {
	earlier := r.total.printed > 0
	switch {
	case !r.started && r.heading:
		if earlier {
			r.put("\n")
		}
		if r.withName {
			r.printName("\n")
		}
	case line.AfterGap && (r.started || earlier) && r.before+r.after > 0 && !r.noSeparator:
		r.put(r.separator + "\n")
	}
	r.started = true
}

func (r *searcher) printMatch(line *search.Line, text []byte, match []extent) {
	part := extent{min(match[0].start, len(text)), min(match[0].end, len(text))}
	if !r.onlyMatching {
		part.start = bytes.LastIndexByte(text[:part.start], r.delim) + 1
		first, _, _ := bytes.Cut(text[part.start:], []byte{r.delim})
		part.end = part.start + len(first)
	}
	r.printPart(line, text, part, match)
}

// printPart prints each line of a part of a text.
func (r *searcher) printPart(line *search.Line, text []byte, part extent, spans []extent) {
	number := line.Number
	if r.scanner.Spanning {
		number += bytes.Count(text[:part.start], []byte{r.delim})
	}
	for start, more := part.start, true; more; number++ {
		piece := text[start:part.end]
		more = false
		if r.scanner.Spanning {
			piece, _, more = bytes.Cut(piece, []byte{r.delim})
		}
		if len(piece) > 0 || !r.scanner.Spanning || !r.onlyMatching {
			r.printHead(line, number, start, spans)
			r.printText(text, extent{start, start + len(piece)}, spans, line.Selected)
		}
		start += len(piece) + 1
	}
}

func (r *searcher) printHead(line *search.Line, number, start int, spans []extent) {
	mark := r.contextMark
	if line.Selected {
		mark = r.matchMark
	}
	field := func(color string, n int) {
		r.paint(color, strconv.Itoa(n))
		r.put(mark)
	}
	if r.withName && !r.heading {
		r.printName(mark)
	}
	if r.scanner.Numbered {
		field(numberColor, number)
	}
	if r.columns && len(spans) > 0 {
		column := spans[0].start + 1
		if r.vimgrep && !r.onlyMatching {
			column -= start
		}
		field("", column)
	}
	if r.offsets {
		field("", int(line.Offset)+start)
	}
}

func (r *searcher) printText(text []byte, part extent, spans []extent, selected bool) {
	tooLong, ending := r.maxColumns > 0 && part.end-part.start >= r.maxColumns, ""
	if r.onlyMatching && part.end-part.start == r.maxColumns {
		tooLong = false // only a whole line's newline counts
	}
	if r.trim {
		part.start = part.end - len(bytes.TrimLeft(text[part.start:part.end], " \t\v\f\r"))
	}
	if tooLong {
		part.end, ending = r.shorten(text, part, spans, selected)
	}
	for i := 0; r.color && i < len(spans); i++ {
		if start, end := max(spans[i].start, part.start), min(spans[i].end, part.end); start < end {
			r.putBytes(text[part.start:start])
			r.paint(matchColor, string(text[start:end]))
			part.start = end
		}
	}
	r.putBytes(text[part.start:part.end])
	r.put(ending)
	r.c.Stdout.WriteByte(r.delim)
	r.file.printed++
}

// shorten returns where to cut a line that is too long, and what to say in place of the rest.
func (r *searcher) shorten(text []byte, part extent, spans []extent, selected bool) (end int, ending string) {
	end = part.start
	switch {
	case r.preview:
	case !selected:
		return end, "[Omitted long context line]"
	case len(spans) == 0 || r.onlyMatching:
		return end, "[Omitted long matching line]"
	default:
		return end, fmt.Sprintf("[Omitted long line with %d matches]", len(r.spans))
	}
	for range r.maxColumns {
		_, size := utf8.DecodeRune(text[end:part.end])
		end += size
	}
	if len(spans) == 0 {
		return end, " [... omitted end of long line]"
	}
	hidden := 0
	for _, span := range spans {
		if end <= span.start && span.start < part.end {
			hidden++
		}
	}
	if hidden == 1 {
		return end, " [... 1 more match]"
	}
	return end, fmt.Sprintf(" [... %d more matches]", hidden)
}
