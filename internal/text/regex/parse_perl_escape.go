package regex

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var perlAssertions = map[byte]assertion{
	'b': atBoundary, 'B': notAtBoundary, 'A': atTextStart, 'z': atTextEnd, 'Z': atLastLineEnd,
}

func (p *parser) perlEscape() *node {
	if p.rest == "" {
		return p.fail(`\ at end of pattern`)
	}
	if a, found := perlAssertions[p.rest[0]]; found {
		p.next()
		return asserting(a)
	}
	if class := p.perlClass(); class != nil {
		return p.class(class)
	}
	switch {
	case p.err != nil:
		return &node{}
	case p.Rust && p.eat("<"):
		return asserting(atWordStart)
	case p.Rust && p.eat(">"):
		return asserting(atWordEnd)
	case p.eat("K"):
		return &node{kind: nodeKeep}
	case p.eat("N"):
		return p.anyChar(false)
	case p.eat("R"):
		return join(nodeAlternate, join(nodeConcat, p.char('\r'), p.char('\n')), p.class(isVerticalSpace))
	case p.eat("k<"):
		return p.refer(nodeBackref, p.groupName(">"))
	case p.eat("k'"):
		return p.refer(nodeBackref, p.groupName("'"))
	case p.eat("k{") || p.eat("g{"):
		return p.refer(nodeBackref, p.groupName("}"))
	case p.eat("g<"):
		return p.refer(nodeCall, p.groupName(">"))
	case p.eat("g"):
		return p.refer(nodeBackref, strconv.Itoa(max(p.number(10, 3), 0)))
	}
	// \12 is a group if there are that many, and otherwise octal.
	start := p.rest
	if n := p.number(10, 3); n > 0 && start[0] != '0' && (n < 10 || n < len(p.names)-p.base) {
		return p.refer(nodeBackref, strconv.Itoa(n))
	}
	p.rest = start
	return p.char(p.perlChar())
}

func isVerticalSpace(r rune) bool {
	return '\n' <= r && r <= '\r' || r == 0x85 || r == 0x2028 || r == 0x2029
}

func (p *parser) narrowed(class func(rune) bool) func(rune) bool {
	if p.ASCII {
		return onlyASCII(class)
	}
	return class
}

// perlClass reads what follows a backslash if it names a class, and otherwise returns nil.
func (p *parser) perlClass() (class func(rune) bool) {
	if strings.IndexByte("dDwWsShHvVpP", p.rest[0]) < 0 {
		return nil
	}
	letter := p.next()
	switch unicode.ToLower(letter) {
	case 'd':
		class = p.narrowed(unicode.IsDigit)
	case 'w':
		class = wordClass(p.Options)
	case 's':
		class = p.narrowed(unicode.IsSpace)
	case 'h':
		class = func(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }
	case 'v':
		class = isVerticalSpace
	default:
		class = p.perlProperty()
	}
	if unicode.IsUpper(letter) {
		return not(class)
	}
	return class
}

func (p *parser) perlProperty() func(rune) bool {
	var name string
	closed := p.rest != ""
	if p.eat("{") {
		name, closed = p.until("}")
	} else if closed {
		name = string(p.next())
	}
	name, negated := strings.CutPrefix(name, "^")
	class := property(name)
	switch {
	case class == nil || !closed:
		p.fail(`unknown property after \P or \p`)
		return isASCII
	case negated:
		return not(class)
	}
	return class
}

// perlChar reads what follows a backslash as one character.
func (p *parser) perlChar() rune {
	if code := p.number(8, 3); code >= 0 {
		return p.codePoint(code)
	}
	switch {
	case p.eat("x{") || p.eat("u{"):
		code := p.number(16, 8)
		if !p.eat("}") {
			p.fail(`non-hex character in \x{} (closing brace missing?)`)
		}
		return p.codePoint(code)
	case p.eat("x"):
		return p.codePoint(max(p.number(16, 2), 0))
	case p.eat("u"):
		return p.codePoint(p.number(16, 4))
	case p.eat("e"):
		return 0x1b
	case len(p.rest) > 1 && p.eat("c"):
		return unicode.ToUpper(p.next()) ^ 0x40
	}
	r, found := controlEscape(p.next())
	if !found && isASCII(r) && unicode.IsLetter(r) {
		p.fail(`unrecognized character follows \`)
	}
	return r
}

func (p *parser) codePoint(code int) rune {
	switch {
	case code < 0 || code > unicode.MaxRune || p.Bytes && code > 0xff:
		p.fail(`character code point value in \x{} or \o{} is too large`)
		return 0
	case p.Bytes && code >= utf8.RuneSelf:
		return rawByte + rune(code)
	}
	return rune(code)
}

func (p *parser) perlBracket() *node {
	set := p.newSet()
	set.negated = p.eat("^")
	for first := true; p.err == nil && (first || !p.eat("]")); first = false {
		low, class := p.perlMember()
		high := low
		if class != nil {
			set.classes = append(set.classes, class)
			continue
		}
		if !p.sees("-]") && p.eat("-") {
			high, class = p.perlMember()
			if class != nil {
				return p.fail("invalid range in character class")
			} else if high < low {
				return p.fail("range out of order in character class")
			}
		}
		set.add(low, high)
	}
	return setNode(set)
}

// perlMember reads a character or a class within brackets.
func (p *parser) perlMember() (rune, func(rune) bool) {
	if len(p.rest) < 2 {
		p.fail("missing terminating ] for character class")
		return 0, nil
	}
	if p.eat(`\`) {
		if class := p.perlClass(); class != nil {
			return 0, class
		}
		return p.perlChar(), nil
	}
	if p.sees("[:") {
		if name, rest, closed := strings.Cut(p.rest[2:], ":]"); closed && !strings.Contains(name, "]") {
			p.rest = rest
			return 0, p.perlNamedClass(name)
		}
	}
	if p.Rust && (p.sees("[") || p.sees("&&") || p.sees("--") && !p.sees("--]") || p.sees("~~")) {
		p.fail(`nested classes and set operations are not supported; write \[ to match a bracket`)
		return 0, nil
	}
	return p.next(), nil
}

func (p *parser) perlNamedClass(name string) func(rune) bool {
	name, negated := strings.CutPrefix(name, "^")
	class := ExtendedClass(name)
	if class == nil {
		p.fail("unknown POSIX class name")
		return isASCII
	}
	if negated {
		return not(p.narrowed(class))
	}
	return p.narrowed(class)
}
