package regex

import (
	"errors"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

const (
	maxRepeat  = 32767
	maxNesting = 1000
)

var errTooBig = errors.New("Regular expression too big")

// A parser holds what the dialects share. After an error it reads as if at the end.
type parser struct {
	Options         // inline flags change these as they go
	rest     string // what is still to be read
	err      error
	names    []string // of the groups so far, from group 0
	base     int      // the number of groups in earlier patterns
	depth    int
	closed   uint16 // POSIX: bit n is set once group n may be referred to
	ungreedy bool
	refs     []reference
	chars    map[setKey]*node // shared, which keeps a long list of patterns small
}

func parse(patterns []string, opts Options) (tree *node, names []string, err error) {
	names = []string{""}
	branches, chars := make([]*node, len(patterns)), map[setKey]*node{}
	for i, pattern := range patterns {
		p := parser{Options: opts, rest: pattern, names: names, base: len(names) - 1, chars: chars}
		branches[i] = p.pattern()
		if p.err != nil {
			return nil, nil, p.err
		}
		names = p.names
	}
	tree = factor(branches, opts.FoldCase)
	switch p := (parser{Options: opts}); {
	case opts.WholeLine:
		tree = join(nodeConcat, p.caret(), tree, p.dollar())
	case opts.WholeWord:
		tree = join(nodeConcat, asserting(notAfterWord), tree, asserting(notBeforeWord))
	}
	return tree, names, nil
}

func (p *parser) pattern() *node {
	switch p.Syntax {
	case Fixed:
		return p.literal(len(p.rest))
	case Perl:
		return p.perlPattern()
	}
	return p.posixAlternatives()
}

// fail records the first error, and returns a node for the caller to go on with.
func (p *parser) fail(message string) *node {
	if p.err == nil {
		p.err = errors.New(message)
	}
	p.rest = ""
	return &node{}
}

func (p *parser) sees(prefix string) bool { return strings.HasPrefix(p.rest, prefix) }

func (p *parser) eat(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// next reads a character. There must be one.
func (p *parser) next() rune {
	r, size := decode(view(p.rest), p.Bytes)
	p.rest = p.rest[size:]
	return r
}

// until reads up to and through a closing mark, and returns what came before it.
func (p *parser) until(mark string) (text string, found bool) {
	text, rest, found := strings.Cut(p.rest, mark)
	if found {
		p.rest = rest
	}
	return text, found
}

// number reads up to limit digits. It returns -1 if there is none.
func (p *parser) number(base, limit int) int {
	n, length := cformat.Digits(p.rest, base, limit)
	if length == 0 {
		return -1
	}
	p.rest = p.rest[length:]
	return int(min(n, 1<<24))
}

// literal reads size bytes as they stand.
func (p *parser) literal(size int) *node {
	var parts []*node
	for left := len(p.rest) - size; len(p.rest) > left; {
		parts = append(parts, p.char(p.next()))
	}
	return join(nodeConcat, parts...)
}

func (p *parser) char(r rune) *node {
	if r == '\n' && p.OneLine {
		return p.fail(`the literal "\n" is not allowed in a regex; -U lets a match span lines`)
	}
	key := setKey{r, p.FoldCase && otherCase(r) != r}
	if p.chars[key] == nil {
		p.chars[key] = &node{kind: nodeChar, r: r, fold: key.fold, set: key.set()}
	}
	return p.chars[key]
}

func (p *parser) newSet() *charSet { return &charSet{fold: p.FoldCase, byBytes: p.Bytes} }

func setNode(set *charSet) *node { return &node{kind: nodeSet, set: set.seal()} }

func (p *parser) class(class func(rune) bool) *node {
	return setNode(&charSet{classes: []func(rune) bool{class}, byBytes: p.Bytes})
}

func (p *parser) anyChar(newline bool) *node {
	set := &charSet{negated: true, byBytes: p.Bytes}
	if !newline {
		set.add('\n', '\n')
	}
	return setNode(set)
}

func (p *parser) caret() *node {
	if p.Multiline {
		return asserting(atLineStart)
	}
	return asserting(atTextStart)
}

func (p *parser) dollar() *node {
	switch {
	case p.Multiline:
		return asserting(atLineEnd)
	case p.Syntax == Perl && !p.EndOnly:
		return asserting(atLastLineEnd)
	}
	return asserting(atTextEnd)
}

// nested parses the inside of a group.
func (p *parser) nested(inside func() *node) *node {
	p.depth++
	if p.depth > maxNesting {
		return p.fail(errTooBig.Error())
	}
	defer func() { p.depth-- }()
	return inside()
}

func (p *parser) capture(name string, inside func() *node) *node {
	group := len(p.names)
	p.names = append(p.names, name)
	return &node{kind: nodeGroup, group: group, parts: []*node{p.nested(inside)}}
}

// interval reads "MIN,MAX" in its four forms and the closing mark, or reads nothing.
func (p *parser) interval(closing string) (least, most int, ok bool) {
	start := p.rest
	least = p.number(10, len(p.rest))
	most, ok = least, least >= 0
	if p.eat(",") {
		most, ok = p.number(10, len(p.rest)), true
	}
	if !ok || !p.eat(closing) {
		p.rest = start
		return 0, 0, false
	}
	return max(least, 0), most, true
}

func (p *parser) repeat(part *node, least, most int) *node {
	stacked := 0
	for n := part; n.kind == nodeRepeat; n = n.parts[0] {
		stacked++
	}
	if max(least, most) > maxRepeat || stacked > 8 {
		return p.fail(errTooBig.Error())
	}
	return &node{kind: nodeRepeat, min: least, max: most, parts: []*node{part}}
}

// controlEscape returns the character that a letter after a backslash stands for in C.
func controlEscape(letter rune) (rune, bool) {
	if i := strings.IndexRune("abfnrtv", letter); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i]), true
	}
	return letter, false
}
