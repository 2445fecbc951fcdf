package sed

import (
	"strings"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/regex"
)

type regexFlags struct{ fold, multiline bool }

func (f *regexFlags) set(letter int) {
	f.fold = f.fold || letter|0x20 == 'i'
	f.multiline = f.multiline || letter|0x20 == 'm'
}

func (p *parser) delimiter() int {
	delim := p.next()
	if delim >= utf8.RuneSelf && !p.opts.Bytes {
		p.fail("delimiter character is not a single-byte character")
	}
	return delim
}

// delimited reads through a delimiter, and takes the backslash from each escaped one.
func (p *parser) delimited(delim int, isRegex bool) (text string, closed bool) {
	var out []byte
	for c := p.next(); c != delim || c == eof; c = p.next() {
		switch {
		case c == eof:
			return "", false
		case c == '\n':
			p.pos--
			return "", false
		case c == '\\':
			c = p.next()
			if c != '\n' && (c != delim || c == '&' && !isRegex) {
				out = append(out, '\\')
			}
		case c == '[' && isRegex:
			out = append(out, '[')
			out, c = append(out, p.bracket()...), ']'
		}
		out = append(out, byte(c))
	}
	return string(out), true
}

// bracket reads the inside of a bracket expression, where a delimiter is an ordinary character.
func (p *parser) bracket() string {
	start := p.pos
	p.eat("^")
	p.eat("]")
	for p.peek() != eof && !p.sees("]\n") {
		if p.next() == '[' && p.sees(":.=") {
			if length := strings.Index(p.text[p.pos+1:], p.text[p.pos:p.pos+1]+"]"); length >= 0 {
				p.pos += length + 3
			}
		}
	}
	defer p.eat("]")
	return p.text[start:p.pos]
}

// compile returns nil for the empty pattern.
func (p *parser) compile(pattern string, flags regexFlags) *regex.Regexp {
	if pattern == "" {
		if flags != (regexFlags{}) {
			p.fail("cannot specify modifiers on empty regexp")
		}
		return nil
	}
	opts := regex.Options{Strict: true, FoldCase: flags.fold, Multiline: flags.multiline, Bytes: p.opts.Bytes}
	if p.opts.Extended {
		opts.Syntax = regex.Extended
	}
	re, err := regex.Compile(expandEscapes(pattern, func(text string) string { return `\` + text }), opts)
	if err != nil {
		p.fail("%s", err)
	}
	return re
}

// escapedByte decodes what follows a backslash if it stands for a byte, and returns its length.
func escapedByte(text string) (b byte, length int) {
	if i := strings.IndexByte("afnrtv", text[0]); i >= 0 {
		return "\a\f\n\r\t\v"[i], 1
	}
	if text[0] == 'c' && len(text) > 1 {
		return strings.ToUpper(text[1:2])[0] ^ 0x40, 2
	}
	if i := strings.IndexByte("dox", text[0]); i >= 0 {
		base, most := []int{10, 8, 16}[i], []int{3, 3, 2}[i]
		if n, size := cformat.Digits(text[1:], base, most); size > 0 {
			return byte(n), 1 + size
		}
	}
	return 0, 0
}

// expandEscapes replaces the escapes that stand for bytes, and leaves to other
// what follows any other backslash: one byte, or nothing at the end.
func expandEscapes(text string, other func(string) string) string {
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		if rest == "" {
			return out.String() + other("")
		}
		b, length := escapedByte(rest)
		if length > 0 {
			out.WriteByte(b)
		} else {
			out.WriteString(other(rest[:1]))
		}
		text = rest[max(length, 1):]
	}
}

func unescape(text string) string { return expandEscapes(text, func(c string) string { return c }) }

func (p *parser) substitution() *substitution {
	delim := p.delimiter()
	pattern, closed := p.delimited(delim, true)
	replacement, closedToo := p.delimited(delim, false)
	if !closed || !closedToo {
		p.fail("unterminated `s' command")
	}
	s := &substitution{}
	s.readReplacement(replacement)
	flags := p.substitutionFlags(s)
	s.nth = max(s.nth, 1)
	s.re = p.compile(pattern, flags)
	if s.re != nil && s.highest > s.re.Groups() {
		p.fail("invalid reference \\%d on `s' command's RHS", s.highest)
	}
	return s
}

func (p *parser) substitutionFlags(s *substitution) (flags regexFlags) {
	once := func(given bool, what string) {
		if given {
			p.fail("multiple %s options to `s' command", what)
		}
	}
	for p.skip(blanks); !p.atCommandEnd(); p.skip(blanks) {
		switch {
		case p.sees(digits):
			n := p.number()
			once(s.nth > 0, "number")
			s.nth = n
			if n == 0 {
				p.fail("number option to `s' command may not be zero")
			}
		case p.sees("iImM"):
			flags.set(p.next())
		case p.eat("g"):
			once(s.global, "`g'")
			s.global = true
		case p.eat("p"):
			once(s.print, "`p'")
			s.print, s.printFirst = true, !s.eval
		case p.eat("e"):
			p.checkSandbox()
			s.eval = true
		case p.eat("w"):
			s.file = p.fileName()
		case p.next() != '\r' || !p.sees("\n"):
			p.fail("unknown option to `s'")
		}
	}
	p.eat(";")
	return flags
}

func (s *substitution) readReplacement(text string) {
	var plain []byte
	flush := func() {
		if len(plain) > 0 {
			s.parts, plain = append(s.parts, replacementPart{group: -1, text: string(plain)}), nil
		}
	}
	for i := 0; i < len(text); i++ {
		c, escaped := text[i], text[i] == '\\' && i+1 < len(text)
		if escaped {
			i++
			c = text[i]
		}
		switch {
		case c == '&' && !escaped:
			flush()
			s.parts = append(s.parts, replacementPart{})
		case !escaped:
			plain = append(plain, c)
		case '0' <= c && c <= '9':
			flush()
			s.parts, s.highest = append(s.parts, replacementPart{group: int(c - '0')}), max(s.highest, int(c-'0'))
		case strings.IndexByte("ULulE", c) >= 0:
			flush()
			s.parts, s.changesCase = append(s.parts, replacementPart{letterCase: c}), true
		default:
			if b, length := escapedByte(text[i:]); length > 0 {
				c, i = b, i+length-1
			}
			plain = append(plain, c)
		}
	}
	flush()
}

func (p *parser) translation() *translation {
	delim := p.delimiter()
	var sides [2][]string
	for i := range sides {
		text, closed := p.delimited(delim, false)
		if !closed {
			p.fail("unterminated `y' command")
		}
		text = expandEscapes(text, func(c string) string { return `\` + strings.TrimPrefix(c, `\`) })
		for text != "" {
			size := 1
			if !p.opts.Bytes {
				_, size = utf8.DecodeRuneInString(text)
			}
			sides[i], text = append(sides[i], text[:size]), text[size:]
		}
	}
	if len(sides[0]) != len(sides[1]) {
		p.fail("strings for `y' command are different lengths")
		return nil
	}
	return newTranslation(sides[0], sides[1])
}
