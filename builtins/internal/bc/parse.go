package bc

import "slices"

// A node's op is its keyword or operator, or one of the constants below.
type node struct {
	op   string
	text string
	args []*node // nil stands for one left out
}

const (
	numberOp   = "number"
	stringOp   = "string"
	variableOp = "variable"
	elementOp  = "element"
	arrayOp    = "array"
	callOp     = "call"
	assignOp   = "assign"  // text is the operator before "=", if any
	postfixOp  = "postfix" // around the assignment that x++ makes
	negateOp   = "negate"
	groupOp    = "group"
	scaleOfOp  = "scale of"
	blockOp    = "block"
	showOp     = "show" // an expression as a statement
)

type function struct {
	parameters, autos []local
	body              *node
	void              bool
}

type local struct {
	name               string
	array, byReference bool
}

// quit unwinds everything as soon as it is read.
type quit struct{}

type parser struct {
	lexer
	ahead      *token
	loops      int
	inFunction bool
}

func (p *parser) look() token {
	if p.ahead == nil {
		t := p.scan()
		p.ahead = &t
	}
	return *p.ahead
}

func (p *parser) take() token {
	t := p.look()
	p.ahead = nil
	return t
}

func (p *parser) at(symbols ...string) bool {
	return p.look().kind == symbolToken && slices.Contains(symbols, p.look().text)
}

func (p *parser) accept(symbol string) bool { return p.at(symbol) && p.take().kind == symbolToken }

func (p *parser) expect(symbol string) { require(p.accept(symbol)) }

func require(condition bool) {
	if !condition {
		panic(syntaxError("syntax error"))
	}
}

func (p *parser) name() string {
	require(p.look().kind == nameToken)
	return p.take().text
}

func (p *parser) skip(symbols ...string) {
	for p.at(symbols...) {
		p.take()
	}
}

func (p *parser) definition() (name string, f *function) {
	f = &function{}
	name = p.name()
	if name == "void" && !p.at("(") {
		f.void, name = true, p.name()
	}
	p.expect("(")
	if !p.at(")") {
		f.parameters = p.locals()
	}
	p.expect(")")
	p.skip("\n")
	p.expect("{")
	p.skip("\n")
	if p.accept("auto") {
		f.autos = p.locals()
	}
	p.inFunction = true
	f.body = p.statements("}", ";", "\n")
	p.inFunction = false
	return name, f
}

func (p *parser) locals() (list []local) {
	for more := true; more; more = p.accept(",") {
		l := local{byReference: p.accept("*"), name: p.name(), array: p.accept("[")}
		if l.array {
			p.expect("]")
		}
		list = append(list, l)
	}
	return list
}

func (p *parser) statements(end string, separators ...string) *node {
	block := &node{op: blockOp}
	for p.skip(separators...); !p.accept(end); p.skip(separators...) {
		block.args = append(block.args, p.statement())
		require(p.at(separators...) || p.at(end))
	}
	return block
}

func (p *parser) statement() *node {
	if p.look().kind == stringToken {
		return &node{op: stringOp, text: p.take().text}
	}
	if !p.at("{", "if", "while", "for", "print", "return", "break", "continue", "halt", "quit") {
		return &node{op: showOp, args: []*node{p.expression()}}
	}
	n := &node{op: p.take().text}
	switch n.op {
	case "{":
		return p.statements("}", ";", "\n")
	case "if":
		n.args = []*node{p.parenthesised(), p.body(), nil}
		if p.accept("else") {
			n.args[2] = p.body()
		}
	case "while":
		n.op, n.args = "for", []*node{nil, p.parenthesised(), nil, p.loopBody()}
	case "for":
		p.expect("(")
		n.args = []*node{p.optionalBefore(";"), p.optionalBefore(";"), p.optionalBefore(")"), p.loopBody()}
	case "print":
		n.args = p.printItems()
	case "return":
		require(p.inFunction)
		n.args = []*node{p.result()}
	case "break", "continue":
		require(p.loops > 0)
	case "quit":
		panic(quit{})
	}
	return n
}

func (p *parser) body() *node {
	p.skip("\n")
	return p.statement()
}

func (p *parser) loopBody() *node {
	p.loops++
	defer func() { p.loops-- }()
	return p.body()
}

func (p *parser) parenthesised() *node {
	p.expect("(")
	n := p.expression()
	p.expect(")")
	return n
}

func (p *parser) optionalBefore(end string) (n *node) {
	if !p.at(end) {
		n = p.expression()
	}
	p.expect(end)
	return n
}

func (p *parser) result() *node {
	if p.at(";", "\n", "}", "else") {
		return &node{op: numberOp, text: "0"}
	}
	return p.expression()
}

func (p *parser) printItems() (items []*node) {
	for more := true; more; more = p.accept(",") {
		if p.look().kind == stringToken {
			items = append(items, &node{op: stringOp, text: unescape(p.take().text)})
		} else {
			items = append(items, p.expression())
		}
	}
	return items
}

var escapes = map[byte]string{'a': "\a", 'b': "\b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t", 'q': `"`, '\\': `\`}

func unescape(s string) string {
	var out []byte
	for i := 0; i < len(s); i++ {
		if s[i] != '\\' {
			out = append(out, s[i])
		} else if i+1 < len(s) {
			i++
			out = append(out, escapes[s[i]]...)
		}
	}
	return string(out)
}

// The operators' levels, from the loosest. As POSIX has it, a = 1 < 2 assigns 1.
const (
	orLevel = iota + 1
	andLevel
	compareLevel
	sumLevel
	productLevel
	powerLevel
)

var levels = map[string]int{
	"||": orLevel, "&&": andLevel, "+": sumLevel, "-": sumLevel, "^": powerLevel,
	"*": productLevel, "/": productLevel, "%": productLevel,
	"<": compareLevel, "<=": compareLevel, "==": compareLevel, "!=": compareLevel, ">=": compareLevel, ">": compareLevel,
}

func (p *parser) expression() *node { return p.binary(orLevel) }

func (p *parser) binary(loosest int) *node {
	left := p.unary()
	for p.look().kind == symbolToken && levels[p.look().text] >= loosest {
		operator := p.take().text
		left = &node{op: operator, args: []*node{left, p.binary(min(levels[operator]+1, powerLevel))}}
	}
	return left
}

func (p *parser) unary() *node {
	switch {
	case p.accept("!"):
		return &node{op: "!", args: []*node{p.binary(compareLevel)}}
	case p.accept("-"):
		return &node{op: negateOp, args: []*node{p.unary()}}
	case p.at("++", "--"):
		operator := p.take().text
		return &node{op: groupOp, args: []*node{step(operator, p.primary())}}
	}
	n := p.primary()
	switch {
	case n.op != variableOp && n.op != elementOp:
	case p.at("++", "--"):
		return &node{op: postfixOp, args: []*node{step(p.take().text, n)}}
	case p.at("=", "+=", "-=", "*=", "/=", "%=", "^="):
		operator := p.take().text
		return &node{op: assignOp, text: operator[:len(operator)-1], args: []*node{n, p.binary(sumLevel)}}
	}
	return n
}

func step(operator string, target *node) *node {
	require(target.op == variableOp || target.op == elementOp)
	return &node{op: assignOp, text: operator[:1], args: []*node{target, {op: numberOp, text: "1"}}}
}

func (p *parser) primary() *node {
	switch {
	case p.look().kind == numberToken:
		return &node{op: numberOp, text: p.take().text}
	case p.at("("):
		return &node{op: groupOp, args: []*node{p.parenthesised()}}
	case p.at("length", "sqrt"):
		return &node{op: p.take().text, args: []*node{p.parenthesised()}}
	case p.accept("read"):
		p.expect("(")
		p.expect(")")
		return &node{op: "read"}
	case p.accept("scale"):
		if p.at("(") {
			return &node{op: scaleOfOp, args: []*node{p.parenthesised()}}
		}
		return &node{op: variableOp, text: "scale"}
	}
	n := &node{op: variableOp, text: p.name()}
	switch {
	case p.accept("["):
		n.op, n.args = elementOp, []*node{p.optionalBefore("]")}
		if n.args[0] == nil {
			n.op = arrayOp
		}
	case p.accept("("):
		for n.op = callOp; !p.accept(")"); n.args = append(n.args, p.expression()) {
			require(len(n.args) == 0 || p.accept(","))
		}
	}
	return n
}
