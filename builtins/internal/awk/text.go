package awk

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// measured remembers the last long text whose characters were counted, and a
// place in it, so that a loop of substr over one text takes linear time.
type measured struct {
	text              string
	length            int
	character, offset int
}

func (in *interp) countCharacters(text string) int {
	if in.bytes {
		return len(text)
	}
	return utf8.RuneCountInString(text)
}

func (in *interp) measure(text string) *measured {
	if text != in.measured.text {
		in.measured = measured{text: text, length: in.countCharacters(text)}
	}
	return &in.measured
}

// substring takes count characters after skipping some.
func (in *interp) substring(text string, skip, count int) string {
	const near = 32
	if count <= 0 || skip >= len(text) {
		return ""
	}
	var start int
	if skip < near {
		start = in.skipCharacters(text, 0, skip)
	} else {
		start = in.offsetOf(text, skip)
	}
	if count >= len(text)-start {
		return text[start:]
	}
	return text[start:in.skipCharacters(text, start, count)]
}

func (in *interp) offsetOf(text string, character int) int {
	m := in.measure(text)
	if m.length == len(text) {
		return character
	}
	for character = min(character, m.length); m.character > character; m.character-- {
		_, size := utf8.DecodeLastRuneInString(text[:m.offset])
		m.offset -= size
	}
	m.offset, m.character = in.skipCharacters(text, m.offset, character-m.character), character
	return m.offset
}

func (c *compiler) substr(n *node) expr {
	in, source, from := c.interp, c.text(n.args[0]), c.number(n.args[1])
	count := optional(n.arg(2), c.number, anyNumber)
	return textual(func() string { return in.substring(source(), max(toInt(from()), 1)-1, toInt(count())) })
}

func (c *compiler) length(n *node) expr {
	in, operand := c.interp, cmp.Or(n.arg(0), wholeRecordNode)
	if !c.hasCell(operand) {
		text := c.text(operand)
		return numeric(func() float64 { return float64(in.measure(text()).length) })
	}
	locate := c.cell(operand)
	return numeric(func() float64 {
		source := locate()
		if source.isArray() {
			return float64(source.array.size())
		}
		return float64(in.measure(in.toText(source.value)).length)
	})
}

func (c *compiler) index(n *node) expr {
	in, haystack, needle := c.interp, c.text(n.args[0]), c.text(n.args[1])
	if n.args[1].op == regexOp {
		c.reject(n, "index: regexp constant as second argument is not allowed")
	}
	return numeric(func() float64 {
		text, wanted := haystack(), needle()
		if in.ignoreCase {
			text, wanted = in.mapCase(text, unicode.ToLower), in.mapCase(wanted, unicode.ToLower)
		}
		at := strings.Index(text, wanted)
		if at < 0 {
			return 0
		}
		return float64(in.countCharacters(text[:at]) + 1)
	})
}

func (c *compiler) changeCase(n *node, change func(rune) rune) expr {
	in, text := c.interp, c.text(n.args[0])
	return textual(func() string { return in.mapCase(text(), change) })
}

// mapCase leaves bytes that are no character as they are.
func (in *interp) mapCase(text string, change func(rune) rune) string {
	start := len(in.scratch)
	out := in.scratch
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == utf8.RuneError || in.bytes && size > 1 {
			out = append(out, text[at:at+size]...)
		} else {
			out = utf8.AppendRune(out, change(r))
		}
		at += size
	}
	in.scratch = out[:start]
	if string(out[start:]) == text {
		return text
	}
	return string(out[start:])
}
