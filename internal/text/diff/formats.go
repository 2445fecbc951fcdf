package diff

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// The kinds of group, of which the first three are also kinds of line.
const (
	Old = iota
	New
	Unchanged
	Changed
)

// Formats are the values of diff's --…-line-format and --…-group-format flags, by kind.
type Formats struct {
	Line  [3]*string
	Group [4]*string
}

func firstSet(fallback string, choices ...*string) string {
	for _, choice := range choices {
		if choice != nil {
			return *choice
		}
	}
	return fallback
}

// A group is being printed by a format.
type group struct {
	*Printer
	script *Script
	spans  [2]span
}

// Formatted prints both texts merged, by p.Formats.
func (p *Printer) Formatted(s *Script) {
	set := p.Formats.Group
	removed, added := firstSet("%<", set[Old], set[Changed]), firstSet("%>", set[New], set[Changed])
	for spans, changed := range s.groups() {
		format := firstSet(removed+added, set[Changed])
		switch {
		case spans[0].len()+spans[1].len() == 0:
			continue
		case !changed:
			format = firstSet("%=", set[Unchanged])
		case spans[1].len() == 0:
			format = removed
		case spans[0].len() == 0:
			format = added
		}
		group{p, s, spans}.print(format, "", true)
	}
}

// print expands format up to a byte of stop, and returns the rest. If it is not
// shown, it is only passed over.
func (g group) print(format, stop string, shown bool) (rest string) {
	for format != "" && format[:1] != stop {
		text, after := format[:1], format[1:]
		switch {
		case text != "%" || after == "":
		case strings.Contains("<>=", after[:1]):
			if shown {
				g.printLines(strings.Index("<>=", after[:1]))
			}
			text, after = "", after[1:]
		case after[0] == '(':
			if equal, branches, ok := g.condition(after[1:]); ok {
				branches = strings.TrimPrefix(g.print(branches, ":", shown && equal), ":")
				text, after = "", strings.TrimPrefix(g.print(branches, ")", shown && !equal), ")")
			}
		default:
			text, after = directive(after, g.number)
		}
		format = after
		if shown {
			g.Out.WriteString(text)
		}
	}
	return format
}

// condition reads "A=B?", where each is a number or one of the group's letters.
func (g group) condition(format string) (equal bool, rest string, ok bool) {
	test, rest, ok := strings.Cut(format, "?")
	left, right, _ := strings.Cut(test, "=")
	var values [2]int
	for i, text := range [2]string{left, right} {
		var err error
		if values[i], err = strconv.Atoi(text); err != nil {
			known := false
			if len(text) == 1 {
				values[i], known = g.number(text[0])
			}
			ok = ok && known
		}
	}
	return values[0] == values[1], rest, ok
}

func (g group) number(letter byte) (int, bool) {
	at := strings.IndexByte("eflmnEFLMN", letter)
	if at < 0 {
		return 0, false
	}
	s := g.spans[at/5]
	return [...]int{s.start, s.start + 1, s.end, s.end + 1, s.len()}[at%5], true
}

func (g group) printLines(kind int) {
	side := kind % 2
	for i, line := range g.script.text(side, g.spans[side]) {
		number := func(letter byte) (int, bool) { return g.spans[side].start + i + 1, letter == 'n' }
		for format := firstSet("%l\n", g.Formats.Line[kind]); format != ""; {
			text, after, found := strings.Cut(format, "%")
			g.Out.WriteString(text)
			switch {
			case !found:
				format = ""
			case strings.HasPrefix(after, "l"):
				g.text(bytes.TrimSuffix(line, newline))
				format = after[1:]
			case strings.HasPrefix(after, "L"):
				g.text(line)
				format = after[1:]
			default:
				text, format = directive(after, number)
				g.Out.WriteString(text)
			}
		}
	}
}

// directive expands what follows a percent sign: %, c'C', c'\OOO', or a printf
// conversion and a letter for its number. Anything else leaves the sign as it is.
func directive(format string, number func(letter byte) (int, bool)) (text, rest string) {
	if rest, ok := strings.CutPrefix(format, "%"); ok {
		return "%", rest
	}
	if quoted, ok := strings.CutPrefix(format, "c'"); ok {
		char, rest, closed := strings.Cut(quoted, "'")
		if code, err := strconv.ParseUint(strings.TrimPrefix(char, `\`), 8, 8); closed && err == nil && char[0] == '\\' {
			return string([]byte{byte(code)}), rest
		} else if closed && len(char) == 1 {
			return char, rest
		}
	}
	rest = strings.TrimLeft(format, "-0123456789.")
	if len(rest) >= 2 && strings.Contains("doxX", rest[:1]) {
		if n, ok := number(rest[1]); ok {
			return fmt.Sprintf("%"+format[:len(format)-len(rest)+1], n), rest[2:]
		}
	}
	return "%", format
}
