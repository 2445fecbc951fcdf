package regex

import (
	"strings"
	"unicode/utf8"
)

const (
	badBracket    = "Unmatched [, [^, [:, [., or [="
	badInterval   = `Invalid content of \{\}`
	nothingBefore = "Invalid preceding regular expression"
)

// operator returns an operator's spelling, given the one that it has in Basic.
func (p *parser) operator(basic string) string {
	if p.Syntax == Basic && (!p.Emacs || basic != `\+` && basic != `\?`) {
		return basic
	}
	return basic[1:]
}

func (p *parser) posixAlternatives() *node {
	branches := []*node{p.posixBranch()}
	for p.eat(p.operator(`\|`)) {
		branches = append(branches, p.posixBranch())
	}
	return join(nodeAlternate, branches...)
}

func (p *parser) atBranchEnd() bool {
	return p.rest == "" || p.sees(p.operator(`\|`)) || p.depth > 0 && p.sees(p.operator(`\)`))
}

func (p *parser) posixBranch() *node {
	var parts []*node
	for !p.atBranchEnd() {
		atom := p.posixAtom(len(parts) == 0)
		if atom.kind != nodeAssert || p.Syntax == Extended && !p.Strict {
			atom = p.posixRepeats(atom)
		}
		parts = append(parts, atom)
	}
	return join(nodeConcat, parts...)
}

func (p *parser) posixRepeats(atom *node) *node {
	for {
		least, most, found := p.posixRepeat()
		if !found {
			return atom
		}
		if atom.kind == nodeRepeat && atom.min == 0 && atom.max == unbounded && most != 0 {
			continue // a** is a*
		}
		atom = p.repeat(atom, least, most)
	}
}

func (p *parser) posixRepeat() (least, most int, found bool) {
	start := p.rest
	switch {
	case p.eat("*"):
		return 0, unbounded, true
	case p.eat(p.operator(`\+`)):
		return 1, unbounded, true
	case p.eat(p.operator(`\?`)):
		return 0, 1, true
	case p.Emacs || !p.eat(p.operator(`\{`)):
		return 0, 0, false
	}
	closing := p.operator(`\}`)
	least, most, found = p.interval(closing)
	switch {
	case found && most != unbounded && most < least:
		p.fail(badInterval)
	case found:
	case p.Syntax == Extended && isMalformedInterval(p.rest):
		p.fail(badInterval)
	case p.Syntax != Basic && !p.Strict:
		p.rest = start
	case strings.Contains(p.rest, closing):
		p.fail(badInterval)
	default:
		p.fail(`Unmatched \{`)
	}
	return least, most, found
}

// isMalformedInterval reports whether what follows a brace is too near an interval to be taken as text.
func isMalformedInterval(text string) bool {
	numbers := text[:len(text)-len(strings.TrimLeft(text, "0123456789,"))]
	return strings.HasPrefix(text, "}") || strings.Count(numbers, ",") > 1
}

func (p *parser) posixAtom(first bool) *node {
	basic := p.Syntax == Basic
	switch {
	case p.eat(p.operator(`\(`)):
		return p.posixGroup()
	case p.sees(p.operator(`\)`)) && (basic || p.Strict && !p.Bash):
		return p.fail(`Unmatched ) or \)`)
	case p.Strict && (p.sees(p.operator(`\{`)) || !basic && strings.IndexByte("*+?", p.rest[0]) >= 0):
		return p.fail(nothingBefore)
	case p.Syntax == Extended && p.seesRepeat():
		return &node{}
	}
	switch r := p.next(); {
	case r == '.':
		return p.anyChar(!p.Multiline)
	case r == '[':
		return p.posixBracket()
	case r == '^' && (first || !basic):
		return p.caret()
	case r == '$' && (!basic || p.atBranchEnd()):
		return p.dollar()
	case r == '\\':
		return p.posixEscape()
	default:
		return p.char(r)
	}
}

func (p *parser) seesRepeat() bool {
	ahead := *p
	_, _, found := ahead.posixRepeat()
	return found
}

func (p *parser) posixGroup() *node {
	group := p.capture("", p.posixAlternatives)
	if !p.eat(p.operator(`\)`)) {
		return p.fail(`Unmatched ( or \(`)
	}
	p.closed |= 1 << (group.group - p.base)
	return group
}

var posixAssertions = map[rune]assertion{
	'<': atWordStart, '>': atWordEnd, 'b': atBoundary, 'B': notAtBoundary, '`': atTextStart, '\'': atTextEnd,
}

func (p *parser) posixEscape() *node {
	if p.rest == "" {
		return p.fail("Trailing backslash")
	}
	if p.Syntax == Awk {
		if r, found := p.awkEscape(); found {
			return p.char(r)
		}
		if p.eat("y") {
			return asserting(atBoundary)
		}
	}
	r := p.next()
	if a, found := posixAssertions[r]; found {
		return asserting(a)
	}
	switch {
	case r == 'w':
		return p.class(isWord)
	case r == 'W':
		return p.class(not(isWord))
	case r == 's':
		return p.class(isSpace)
	case r == 'S':
		return p.class(not(isSpace))
	case '1' <= r && r <= '9' && p.Syntax != Awk:
		if p.closed&(1<<(r-'0')) == 0 {
			return p.fail("Invalid back reference")
		}
		return &node{kind: nodeBackref, group: p.base + int(r-'0'), fold: p.FoldCase}
	}
	return p.char(r)
}

// awkEscape reads what follows a backslash, if it is one of C's escapes.
// Escaped bytes that together spell a character are that character.
func (p *parser) awkEscape() (rune, bool) {
	if r, found := controlEscape(rune(p.rest[0])); found {
		p.next()
		return r, true
	}
	first := p.escapedByte()
	if first < 0 {
		return 0, false
	}
	spelt, ahead := []byte{byte(first)}, *p
	for !utf8.FullRune(spelt) && ahead.eat(`\`) {
		spelt = append(spelt, byte(max(ahead.escapedByte(), 0)))
	}
	r, size := decode(spelt, p.Bytes)
	if size > 1 {
		p.rest = ahead.rest
	}
	return r, true
}

func (p *parser) escapedByte() int {
	if len(p.rest) > 1 && isHex(rune(p.rest[1])) && p.eat("x") {
		return p.number(16, 2)
	}
	return p.number(8, 3)
}

func (p *parser) posixBracket() *node {
	set := p.newSet()
	set.negated = p.eat("^")
	if set.negated && p.Multiline && !p.Emacs {
		set.add('\n', '\n')
	}
	if p.rest == "" {
		return p.fail("Invalid regular expression")
	}
	if inside, _, closed := strings.Cut(p.rest, "]"); closed && p.Syntax != Awk && !p.Bash && looksLikeClass(inside) {
		return p.fail("character class syntax is [[:space:]], not [:space:]")
	}
	for first := true; p.err == nil && (first || !p.eat("]")); first = false {
		if p.eat("[:") {
			p.posixClass(set)
			continue
		}
		low := p.posixMember()
		high := low
		if !p.sees("-]") && p.rest != "-" && p.eat("-") {
			if p.sees("[:") {
				return p.fail("Invalid range end")
			}
			high = p.posixMember()
			if high < low || p.Syntax != Awk && p.sees("-") && !p.sees("-]") {
				return p.fail("Invalid range end")
			}
		}
		set.add(low, high)
	}
	return setNode(set)
}

// EndsInBracket reports whether the start of an extended pattern ends inside a
// bracket expression, where a backslash quotes nothing.
func EndsInBracket(start string) bool {
	p := parser{Options: Options{Syntax: Extended, Bash: true}, rest: start}
	for p.rest != "" {
		if r := p.next(); r == '[' {
			p.posixBracket()
		} else if r == '\\' && p.rest != "" {
			p.next()
		}
	}
	return p.err != nil
}

func looksLikeClass(inside string) bool {
	return strings.HasPrefix(inside, ":") && strings.HasSuffix(inside, ":") &&
		strings.Trim(inside, ":") != "" && !strings.ContainsAny(inside, "-[")
}

func (p *parser) posixClass(set *charSet) {
	name, closed := p.until(":]")
	switch class := Class(name); {
	case !closed:
		p.fail(badBracket)
	case class == nil:
		p.fail("Invalid character class name")
	case p.Syntax != Awk && p.sees("-") && !p.sees("-]"):
		p.fail("Invalid range end")
	default:
		set.classes = append(set.classes, class)
	}
}

func (p *parser) posixMember() rune {
	switch {
	case p.rest == "":
		p.fail(badBracket)
		return 0
	case p.sees("[.") || p.sees("[="):
		closing := p.rest[1:2] + "]"
		p.rest = p.rest[2:]
		name, closed := p.until(closing)
		if !closed {
			p.fail(badBracket)
		} else if utf8.RuneCountInString(name) != 1 {
			p.fail("Invalid collation character")
		}
		r, _ := utf8.DecodeRuneInString(name)
		return r
	case p.Syntax == Awk && len(p.rest) > 1 && p.eat(`\`):
		if r, found := p.awkEscape(); found {
			return r
		}
	}
	return p.next()
}
