package regex

import (
	"slices"
	"strconv"
	"strings"
)

// A reference names a group that may come later in the pattern.
type reference struct {
	from *node
	name string
}

func (p *parser) perlPattern() *node {
	for p.eat("(*UTF8)") || p.eat("(*UTF)") {
	}
	tree := p.perlAlternatives()
	if p.rest != "" {
		return p.fail("unmatched closing parenthesis")
	}
	if p.Rust && tree.find(func(n *node) bool { return n.kind >= nodeKeep }) != nil {
		return p.fail("look-around, back-references and \\K are not supported; -P allows them")
	}
	for _, ref := range p.refs {
		if ref.name != "" {
			ref.from.group = slices.Index(p.names, ref.name)
		}
		if g := ref.from.group; g < 0 || g >= len(p.names) || g == 0 && ref.from.kind == nodeBackref {
			return p.fail("reference to non-existent subpattern")
		}
	}
	return tree
}

func (p *parser) perlAlternatives() *node {
	branches := []*node{p.perlBranch()}
	for p.eat("|") {
		branches = append(branches, p.perlBranch())
	}
	return join(nodeAlternate, branches...)
}

func (p *parser) perlBranch() *node {
	var parts []*node
	for p.skipComments(); p.rest != "" && !p.sees("|") && !p.sees(")"); p.skipComments() {
		if p.eat(`\Q`) {
			quoted, _, _ := strings.Cut(p.rest, `\E`)
			if quoted != "" {
				_, last := decodeLast(view(quoted), p.Bytes)
				parts = append(parts, p.literal(len(quoted)-last), p.perlRepeats(p.literal(last)))
			}
			continue
		}
		parts = append(parts, p.perlRepeats(p.perlAtom()))
	}
	return join(nodeConcat, parts...)
}

func (p *parser) skipComments() {
	for {
		switch {
		case p.eat(`\E`):
		case p.eat("(?#"):
			if _, closed := p.until(")"); !closed {
				p.fail("missing ) after (?# comment")
			}
		case p.FreeSpacing && p.eat("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.FreeSpacing && p.rest != "" && isSpace(rune(p.rest[0])):
			p.next()
		default:
			return
		}
	}
}

func (p *parser) perlRepeats(atom *node) *node {
	for {
		p.skipComments()
		least, most, found := p.perlRepeat()
		if !found {
			return atom
		}
		atom = p.repeat(atom, least, most)
		if !p.Rust && p.eat("+") {
			return wrap(nodeAtomic, atom)
		}
		atom.lazy = p.eat("?") != p.ungreedy
	}
}

func (p *parser) perlRepeat() (least, most int, found bool) {
	start := p.rest
	switch {
	case p.eat("*"):
		return 0, unbounded, true
	case p.eat("+"):
		return 1, unbounded, true
	case p.eat("?"):
		return 0, 1, true
	case p.sees("{,") || !p.eat("{"):
		return 0, 0, false
	}
	least, most, found = p.interval("}")
	if !found {
		p.rest = start
	} else if most != unbounded && most < least {
		p.fail("numbers out of order in {} quantifier")
	}
	return least, most, found
}

func (p *parser) perlAtom() *node {
	if _, _, found := p.perlRepeat(); found || p.err != nil {
		return p.fail("quantifier does not follow a repeatable item")
	}
	if p.Rust && p.sees("{") {
		return p.fail(`{ does not start a counted repetition; write \{ to match it`)
	}
	switch r := p.next(); r {
	case '.':
		return p.anyChar(p.DotAll)
	case '^':
		return p.caret()
	case '$':
		return p.dollar()
	case '[':
		return p.perlBracket()
	case '(':
		return p.perlGroup()
	case '\\':
		return p.perlEscape()
	default:
		return p.char(r)
	}
}

// perlInside reads through a group's closing parenthesis, where inline flags end.
func (p *parser) perlInside() *node {
	opts, ungreedy := p.Options, p.ungreedy
	inside := p.perlAlternatives()
	p.Options, p.ungreedy = opts, ungreedy
	if !p.eat(")") {
		return p.fail("missing closing parenthesis")
	}
	return inside
}

func (p *parser) perlGroup() *node {
	switch {
	case p.sees("*"):
		return p.fail("verbs such as (*SKIP) are not supported; use lookaround")
	case !p.eat("?"):
		return p.capture("", p.perlInside)
	case p.eat(">"):
		return wrap(nodeAtomic, p.nested(p.perlInside))
	case p.eat("="):
		return p.lookaround(nodeAhead, false)
	case p.eat("!"):
		return p.lookaround(nodeAhead, true)
	case p.eat("<="):
		return p.lookaround(nodeBehind, false)
	case p.eat("<!"):
		return p.lookaround(nodeBehind, true)
	case p.eat("<") || p.eat("P<"):
		return p.capture(p.groupName(">"), p.perlInside)
	case p.eat("'"):
		return p.capture(p.groupName("'"), p.perlInside)
	case p.eat("P="):
		return p.refer(nodeBackref, p.groupName(")"))
	case p.eat("R)"):
		return p.refer(nodeCall, "0")
	case p.eat("&") || p.eat("P>") || p.rest != "" && isDigit(rune(p.rest[0])):
		return p.refer(nodeCall, p.groupName(")"))
	case p.sees("(") || p.sees("|"):
		return p.fail("conditional and branch-reset groups are not supported; use plain alternatives")
	}
	return p.perlFlags()
}

func (p *parser) lookaround(kind nodeKind, negated bool) *node {
	return &node{kind: kind, negated: negated, parts: []*node{p.nested(p.perlInside)}}
}

func (p *parser) groupName(closing string) string {
	name, closed := p.until(closing)
	if !closed || name == "" || strings.ContainsFunc(strings.TrimPrefix(name, "-"), not(isWord)) {
		p.fail("subpattern name expected")
	}
	return name
}

// refer returns a node that points at a group by its name, its number, or its distance back.
func (p *parser) refer(kind nodeKind, name string) *node {
	from := &node{kind: kind, fold: p.FoldCase}
	if number, err := strconv.Atoi(name); err == nil {
		name, from.group = "", p.base+number
		if number < 0 {
			from.group = len(p.names) + number
		}
	}
	p.refs = append(p.refs, reference{from, name})
	return from
}

func (p *parser) perlFlags() *node {
	opts, ungreedy := p.Options, p.ungreedy
	for on := true; p.rest != ""; {
		switch p.next() {
		case 'i':
			p.FoldCase = on
		case 'm':
			p.Multiline = on
		case 's':
			p.DotAll = on
		case 'x':
			p.FreeSpacing = on
		case 'U':
			p.ungreedy = on
		case 'u':
			p.ASCII = !on
		case '-':
			on = false
		case ')':
			return &node{}
		case ':':
			inside := p.nested(p.perlInside)
			p.Options, p.ungreedy = opts, ungreedy
			return inside
		default:
			return p.fail("unrecognized character after (? or (?-")
		}
	}
	return p.fail("missing closing parenthesis")
}
