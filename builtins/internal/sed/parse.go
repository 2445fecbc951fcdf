package sed

import (
	"errors"
	"fmt"
	"strings"
)

const eof = -1

// A parser reads all the pieces as one text, with a newline between each two.
// After an error it reads as if at the end.
type parser struct {
	Script
	pieces []Piece
	text   string
	pos    int
	err    error
	blocks []int // the steps whose { is open
	labels map[string]int
}

// Parse reads a script.
func Parse(pieces []Piece, opts Options) (*Script, error) {
	texts := make([]string, len(pieces))
	for i, piece := range pieces {
		texts[i] = piece.Text
	}
	p := parser{Script: Script{opts: opts}, pieces: pieces, text: strings.Join(texts, "\n"), labels: map[string]int{}}
	if p.text == "#n" || strings.HasPrefix(p.text, "#n\n") {
		p.opts.Quiet = true
	}
	for p.skip(" \t\n\r\v\f;"); p.peek() != eof; p.skip(" \t\n\r\v\f;") {
		p.step()
	}
	if len(p.blocks) > 0 {
		p.pos = 0
		p.fail("unmatched `{'")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.Script, p.resolveLabels()
}

func (p *parser) resolveLabels() error {
	for i := range p.steps {
		s := &p.steps[i]
		if s.name != 'b' && s.name != 't' && s.name != 'T' {
			continue
		}
		target, found := p.labels[s.text]
		if s.text == "" {
			target = len(p.steps)
		} else if !found {
			return fatalf("can't find label for jump to `%s'", s.text)
		}
		s.number = target
	}
	return nil
}

// locate returns the piece being read, its number among those from -e, and the offset in it.
func (p *parser) locate() (piece Piece, expression, offset int) {
	offset = p.pos
	for _, piece = range p.pieces {
		if piece.File == "" {
			expression++
		}
		if offset <= len(piece.Text)+1 {
			break
		}
		offset -= len(piece.Text) + 1
	}
	return piece, expression, min(offset, len(piece.Text))
}

func (p *parser) fail(format string, args ...any) {
	if p.err != nil {
		return
	}
	piece, expression, offset := p.locate()
	place := fmt.Sprintf("-e expression #%d, char %d", expression, offset)
	if piece.File != "" {
		place = fmt.Sprintf("file %s line %d", piece.File, 1+strings.Count(piece.Text[:offset], "\n"))
	}
	p.err = errors.New(place + ": " + fmt.Sprintf(format, args...))
}

func (p *parser) peek() int {
	if p.pos == len(p.text) || p.err != nil {
		return eof
	}
	return int(p.text[p.pos])
}

func (p *parser) next() int {
	c := p.peek()
	if c != eof {
		p.pos++
	}
	return c
}

func (p *parser) sees(set string) bool {
	return p.peek() != eof && strings.IndexByte(set, p.text[p.pos]) >= 0
}

func (p *parser) eat(set string) bool { return p.sees(set) && p.next() != eof }

func (p *parser) skip(set string) {
	for p.eat(set) {
	}
}

const (
	blanks = " \t"
	digits = "0123456789"
)

// upTo skips blanks, and reads until one of the stops or the end.
func (p *parser) upTo(stops string) string {
	p.skip(blanks)
	start := p.pos
	for p.peek() != eof && !p.sees(stops) {
		p.pos++
	}
	return p.text[start:p.pos]
}

func (p *parser) number() (n int) {
	for p.skip(blanks); p.sees(digits); {
		n = min(n*10+p.next()-'0', 1<<53)
	}
	return n
}

func (p *parser) step() {
	s := step{first: p.address()}
	if s.first != nil && s.first.kind >= atDistance {
		p.fail("invalid usage of +N or ~N as first address")
	}
	p.skip(blanks)
	if s.first != nil && p.eat(",") {
		p.skip(blanks)
		s.last = p.address()
		if s.last == nil {
			p.next()
			p.fail("unexpected `,'")
		}
	}
	p.skip(blanks)
	s.negated = p.eat("!")
	p.skip(blanks)
	name := p.next()
	if s.startsAtZero() && (s.last == nil && name != 'r' || s.last != nil && s.last.kind != atMatch) {
		p.fail("invalid usage of line address 0")
	}
	if name == eof {
		p.fail("missing command")
	}
	s.name = byte(name)
	if p.arguments(&s) {
		p.steps = append(p.steps, s)
	}
}

func (s *step) startsAtZero() bool {
	return s.first != nil && s.first.kind == atLine && s.first.line == 0
}

func (p *parser) address() *address {
	switch {
	case p.sees(digits):
		a := &address{line: p.number()}
		p.skip(blanks)
		if p.eat("~") {
			a.step = p.number()
			if a.step > 0 {
				a.kind = atEvery
			}
		}
		return a
	case p.eat("$"):
		return &address{kind: atLast}
	case p.eat("+"):
		return &address{kind: atDistance, step: p.number()}
	case p.eat("~"):
		return &address{kind: atMultiple, step: p.number()}
	case p.eat(`\`) || p.sees("/"):
		pattern, closed := p.delimited(p.delimiter(), true)
		if !closed {
			p.fail("unterminated address regex")
		}
		var flags regexFlags
		for p.skip(blanks); p.sees("IM"); p.skip(blanks) {
			flags.set(p.next())
		}
		return &address{kind: atMatch, re: p.compile(pattern, flags)}
	}
	return nil
}

// arguments reads what follows a command's letter, and reports whether there is anything to run.
func (p *parser) arguments(s *step) bool {
	switch s.name {
	case '#', ':', '}', 'v':
		p.marker(s)
		return false
	case '{':
		p.blocks = append(p.blocks, len(p.steps))
	case 'a', 'i', 'c':
		s.text = p.textArgument()
	case 'b', 't', 'T':
		s.text = p.label()
	case 'e':
		p.checkSandbox()
		s.text = p.upTo("\n")
	case 'r', 'R', 'w', 'W':
		s.text = p.fileName()
	case 's':
		s.subst = p.substitution()
	case 'y':
		s.chars = p.translation()
		p.endCommand()
	case 'q', 'Q':
		if s.last != nil {
			p.fail("command only uses one address")
		}
		s.number = p.number()
		p.endCommand()
	case 'l':
		s.number = p.opts.Width
		p.skip(blanks)
		if p.sees(digits) {
			s.number = p.number()
		}
		p.endCommand()
	case '=', 'd', 'D', 'F', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
		p.endCommand()
	case '!':
		p.fail("multiple `!'s")
	default:
		p.fail("unknown command: `%s'", []byte{s.name})
	}
	return true
}

// marker reads one of the commands that do nothing when the script runs.
func (p *parser) marker(s *step) {
	addressed := s.first != nil
	switch {
	case s.name == '#' && addressed:
		p.fail("comments don't accept any addresses")
	case s.name == '#':
		p.upTo("\n")
	case s.name == 'v':
		if p.label() > "4.9" {
			p.fail("expected newer version of sed")
		}
	case s.name == ':' && addressed:
		p.fail(": doesn't want any addresses")
	case s.name == ':':
		label := p.label()
		p.labels[label] = len(p.steps)
		if label == "" {
			p.fail(`":" lacks a label`)
		}
	case len(p.blocks) == 0:
		p.fail("unexpected `}'")
	case addressed:
		p.fail("`}' doesn't want any addresses")
	default:
		last := len(p.blocks) - 1
		p.steps[p.blocks[last]].number, p.blocks = len(p.steps), p.blocks[:last]
		p.endCommand()
	}
}

func (p *parser) label() string { return p.upTo(" \t\r\n;}#") }

func (p *parser) atCommandEnd() bool { return p.peek() == eof || p.sees("\n;}#") }

func (p *parser) endCommand() {
	p.skip(blanks)
	if !p.atCommandEnd() {
		p.next()
		p.fail("extra characters after command")
	}
}

func (p *parser) checkSandbox() {
	if p.opts.Sandbox {
		p.fail("e/r/w commands disabled in sandbox mode")
	}
}

func (p *parser) fileName() string {
	p.checkSandbox()
	name := p.upTo("\n")
	if name == "" {
		p.fail("missing filename in r/R/w/W commands")
	}
	return name
}

// textArgument reads the text of a, i or c, on the same line or after a backslash.
func (p *parser) textArgument() string {
	p.skip(blanks)
	if piece, _, offset := p.locate(); offset == len(piece.Text) {
		p.fail("expected \\ after `a', `c' or `i'")
	}
	if p.eat(`\`) && !p.eat("\n") && p.peek() == eof {
		return ""
	}
	start := p.pos
	for p.peek() != eof && !p.sees("\n") {
		p.eat(`\`)
		p.next()
	}
	return unescape(p.text[start:p.pos]) + "\n"
}
