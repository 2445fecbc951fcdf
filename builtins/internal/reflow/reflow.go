// Package reflow is the engine of fmt: it gathers lines into paragraphs, and breaks
// each where that costs least.
package reflow

import (
	"bytes"
	"strings"
)

// Options are the flags of fmt.
type Options struct {
	Width, Goal int
	Prefix      string // only lines that start with it are filled
	Crown       bool   // the first line may be indented unlike the rest
	Tagged      bool   // it must be
	SplitOnly   bool
	Uniform     bool // one space after a word, two after a sentence
}

// A Filler takes the lines of one file and gives out their new form.
type Filler struct {
	Options
	emit func(line []byte)

	mark                  string // Prefix without its spaces
	markIndent, markWidth int    // the least indent of the mark, and its width with the spaces after it
	tabs                  bool   // the input has had a tab, so the output may

	text       []byte // of the paragraph's words
	words      []word
	lines      int // in the paragraph
	margin     margin
	restIndent int // of the lines after the first
	lastWidth  int // of the line before, where a long paragraph is done in parts
	out        []byte
	column     int
}

// A margin is the columns at which a line's prefix and its text start.
type margin struct{ mark, text int }

// New returns a Filler that hands its output to emit.
func New(options Options, emit func(line []byte)) *Filler {
	trimmed := strings.TrimLeft(options.Prefix, " ")
	return &Filler{
		Options: options, emit: emit,
		mark: strings.TrimRight(trimmed, " "), markIndent: len(options.Prefix) - len(trimmed), markWidth: len(trimmed),
	}
}

// Add takes a line; ended is false for a last line without a newline.
func (f *Filler) Add(line []byte, ended bool) {
	at, rest := f.skipBlanks(0, line)
	m, matched := margin{mark: min(at, f.markIndent), text: at}, 0
	if f.mark != "" {
		for m.mark = at; matched < min(len(f.mark), len(rest)) && rest[matched] == f.mark[matched]; {
			matched++
		}
		m.text, rest = at+matched, rest[matched:]
		if matched == len(f.mark) {
			m.text, rest = f.skipBlanks(m.text, rest)
		}
	}
	if len(rest) == 0 || matched < len(f.mark) || m.mark < f.markIndent || m.text < m.mark+f.markWidth {
		f.Flush()
		f.copyLine(m, matched, rest, ended)
		return
	}
	if f.lines > 0 && !f.continues(m) {
		f.Flush()
	}
	f.lines++
	if f.lines == 1 {
		f.margin = m
	} else {
		f.restIndent = m.text
	}
	f.addWords(m.text, rest, ended)
}

func (f *Filler) skipBlanks(column int, text []byte) (int, []byte) {
	for ; len(text) > 0 && (text[0] == ' ' || text[0] == '\t'); text = text[1:] {
		column++
		if text[0] == '\t' {
			column, f.tabs = (column+7)/8*8, true
		}
	}
	return column, text
}

// continues reports whether a line belongs to the open paragraph.
func (f *Filler) continues(m margin) bool {
	switch {
	case f.SplitOnly || m.mark != f.margin.mark:
		return false
	case f.lines > 1:
		return m.text == f.restIndent
	case f.Crown:
		return true
	}
	return f.Tagged != (m.text == f.margin.text)
}

// copyLine gives out a line that is not part of a paragraph.
func (f *Filler) copyLine(m margin, matched int, rest []byte, ended bool) {
	if m.text > m.mark || len(rest) > 0 {
		f.space(m.mark)
		f.write([]byte(f.mark[:matched]))
		if len(rest) > 0 {
			f.space(m.text - f.column)
		}
		ended = ended || len(rest) == 0 && m.text >= m.mark+len(f.mark)
	}
	f.write(rest)
	if ended {
		f.out = append(f.out, '\n')
	}
	f.endLine()
}

func (f *Filler) addWords(column int, text []byte, ended bool) {
	for len(text) > 0 {
		length := 1
		for length < len(text) && text[length] != ' ' && (text[length] < '\t' || text[length] > '\r') {
			length++
		}
		if len(f.text)+length > maxBytes {
			f.flushStart()
		}
		w := newWord(text[:length], len(f.text))
		f.text = append(f.text, text[:length]...)
		start := column + length
		column, text = f.skipBlanks(start, text[length:])
		w.space = column - start
		w.final = len(text) == 0 && !ended || w.period && (len(text) == 0 || w.space > 1)
		if len(text) == 0 || f.Uniform {
			w.space = 1
			if w.final {
				w.space = 2
			}
		}
		if len(f.words) == maxWords {
			w.start -= f.flushStart()
		}
		f.words = append(f.words, w)
	}
}

func newWord(text []byte, start int) word {
	last, core := text[len(text)-1], bytes.TrimRight(text, `)]'"`)
	return word{
		start: start, length: len(text),
		opens:       strings.IndexByte("(['`\"", text[0]) >= 0,
		punctuation: last > ' ' && last < 0x7f && last-'0' > 9 && last|0x20-'a' > 25,
		period:      len(core) > 0 && strings.IndexByte(".?!", core[len(core)-1]) >= 0,
	}
}

// Flush ends the open paragraph.
func (f *Filler) Flush() {
	if len(f.words) > 0 {
		last := &f.words[len(f.words)-1]
		last.period, last.final = true, true
		f.plan()
		f.print(len(f.words))
	}
	f.words, f.text, f.lines, f.lastWidth = f.words[:0], f.text[:0], 0, 0
}

// settleIndent decides the indent after the first line, if there is no second to show it.
func (f *Filler) settleIndent() {
	const taggedIndent = 3
	switch {
	case f.lines > 1:
	case !f.Tagged || f.Crown || f.SplitOnly:
		f.restIndent = f.margin.text
	case f.restIndent == f.margin.text && f.restIndent == 0:
		f.restIndent = taggedIndent
	case f.restIndent == f.margin.text:
		f.restIndent = 0
	}
}

// print gives out the planned lines that hold the first count words.
func (f *Filler) print(count int) {
	indent := f.margin.text
	for first := 0; first < count; first, indent = f.words[first].next, f.restIndent {
		f.space(f.margin.mark)
		f.write([]byte(f.mark))
		f.space(indent - f.column)
		for i := first; i < f.words[first].next; i++ {
			if i > first {
				f.space(f.words[i-1].space)
			}
			f.write(f.text[f.words[i].start:][:f.words[i].length])
		}
		f.lastWidth, f.out = f.column, append(f.out, '\n')
		f.endLine()
	}
}

func (f *Filler) write(text []byte) { f.out, f.column = append(f.out, text...), f.column+len(text) }

func (f *Filler) space(width int) {
	target := f.column + width
	if stop := target / 8 * 8; f.tabs && f.column+1 < stop {
		for f.column < stop {
			f.out, f.column = append(f.out, '\t'), f.column/8*8+8
		}
	}
	for ; f.column < target; f.column++ {
		f.out = append(f.out, ' ')
	}
}

func (f *Filler) endLine() {
	f.emit(f.out)
	f.out, f.column = f.out[:0], 0
}
