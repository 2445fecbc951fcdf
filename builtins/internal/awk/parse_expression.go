package awk

import (
	"slices"
	"strings"
)

// The binary operators' levels, from the loosest.
const (
	choiceLevel = iota + 1
	orLevel
	andLevel
	inLevel
	matchLevel
	compareLevel
	getlineLevel
	concatLevel
	sumLevel
	productLevel
)

func (p *parser) expression() *node { return p.binary(choiceLevel) }

func (p *parser) list() []*node {
	items := []*node{p.expression()}
	for p.accept(",") {
		p.skipNewlines()
		items = append(items, p.expression())
	}
	return items
}

// enclosed reads a list, perhaps empty, and its closing bracket.
func (p *parser) enclosed(closer string) (items []*node) {
	outer := p.greaterRedirects
	p.greaterRedirects = false
	if !p.at(closer) {
		items = p.list()
	}
	p.expect(closer)
	p.greaterRedirects = outer
	return items
}

// level returns that of the operator that comes next, or 0.
func (p *parser) level() int {
	if kind := p.peek().kind; kind != symbolToken && kind != endToken {
		return concatLevel
	}
	switch p.symbolAt(0) {
	case "?":
		return choiceLevel
	case "||":
		return orLevel
	case "&&":
		return andLevel
	case "in":
		return inLevel
	case "~", "!~":
		return matchLevel
	case "<", "<=", "==", "!=", ">=":
		return compareLevel
	case ">":
		if !p.greaterRedirects {
			return compareLevel
		}
	case "|":
		if p.symbolAt(1) == "getline" {
			return getlineLevel
		}
	case "|&":
		refuse("|&", "print to a file, then read with \"COMMAND < FILE\" | getline")
	case "$", "(", "!", "++", "--", "@", "getline":
		return concatLevel
	case "+", "-":
		return sumLevel
	case "*", "/", "%":
		return productLevel
	}
	return 0
}

func (p *parser) binary(loosest int) *node {
	left := p.unary()
	for level := p.level(); level >= loosest; level = p.level() {
		left = p.infix(left, level)
	}
	return left
}

func (p *parser) infix(left *node, level int) *node {
	if level == concatLevel {
		if left.op != concatOp {
			left = p.node(concatOp, "", left)
		}
		left.args = append(left.args, p.binary(sumLevel))
		return left
	}
	operator := p.advance().text
	switch level {
	case choiceLevel:
		p.skipNewlines()
		then := p.expression()
		p.expect(":")
		p.skipNewlines()
		return p.node(choiceOp, "", left, then, p.expression())
	case orLevel:
		p.skipNewlines()
		return p.node(orOp, "", left, p.binary(level+1))
	case andLevel:
		p.skipNewlines()
		return p.node(andOp, "", left, p.binary(level+1))
	case inLevel:
		return p.node(inOp, "", left, p.variable())
	case matchLevel:
		match := p.node(matchOp, "", left, p.binary(level+1))
		if operator == "!~" {
			return p.node(notOp, "", match)
		}
		return match
	case compareLevel:
		comparison := p.node(compareOp, operator, left, p.binary(level+1))
		p.require(p.level() != compareLevel)
		return comparison
	case getlineLevel:
		p.advance()
		return p.node(getlineOp, "|", p.getlineTarget(), left)
	}
	return p.node(arithmeticOp, operator, left, p.binary(level+1))
}

func (p *parser) unary() *node { return p.signed(p.power) }

// signed reads any prefix operators, and then an operand.
func (p *parser) signed(operand func() *node) *node {
	switch {
	case p.accept("!"):
		return p.node(notOp, "", p.signed(operand))
	case p.accept("-"):
		return p.node(negateOp, "", p.signed(operand))
	case p.accept("+"):
		return p.node(plusOp, "", p.signed(operand))
	}
	return operand()
}

func (p *parser) power() *node { return p.raised(p.assignment()) }

func (p *parser) raised(base *node) *node {
	if p.accept("^") {
		return p.node(arithmeticOp, "^", base, p.unary())
	}
	return base
}

// assignment reads an operand too, since one may stand wherever its target can: a && b = c.
func (p *parser) assignment() *node {
	operand := p.postfix()
	if operand.assignable() && p.at("=", "+=", "-=", "*=", "/=", "%=", "^=") {
		return p.node(assignOp, strings.TrimSuffix(p.advance().text, "="), operand, p.expression())
	}
	return operand
}

func (p *parser) postfix() *node {
	operand := p.primary()
	if operand.assignable() && p.at("++", "--") {
		return p.increment(postfixOp, p.advance().text, operand)
	}
	return operand
}

// fieldIndex reads what follows a $. $k++ steps the field, but $+k++ and $$k++ step the index.
func (p *parser) fieldIndex() *node {
	switch {
	case p.at("+", "-", "!"):
		return p.signed(func() *node { return p.raised(p.postfix()) })
	case p.at("$"):
		return p.postfix()
	}
	return p.primary()
}

func (p *parser) increment(o op, symbol string, target *node) *node {
	p.require(target.assignable())
	n := p.node(o, "", target)
	n.number = 1
	if symbol == "--" {
		n.number = -1
	}
	return n
}

func (p *parser) primary() *node {
	switch t := p.peek(); t.kind {
	case numberToken:
		n := p.node(numberOp, "")
		n.number = p.advance().number
		return n
	case stringToken:
		return p.node(stringOp, p.advance().text)
	case regexToken:
		return p.node(regexOp, p.advance().text)
	case nameToken:
		return p.variable()
	case callToken:
		if p.globals[t.text] || slices.Contains(p.parameters, t.text) {
			p.fail("attempt to use non-function `%s' in function call", t.text)
		}
		return p.call()
	case builtinToken:
		return p.builtin()
	}
	return p.symbolic()
}

func (p *parser) call() *node {
	name := p.advance().text
	p.expect("(")
	return p.node(callOp, name, p.enclosed(")")...)
}

func (p *parser) symbolic() *node {
	p.require(p.at("$", "++", "--", "(", "getline", "@"))
	switch symbol := p.advance().text; symbol {
	case "$":
		return p.node(fieldOp, "", p.fieldIndex())
	case "(":
		n := p.group(")")
		n.parenthesised = true
		return n
	case "getline":
		target := p.getlineTarget()
		if p.accept("<") {
			return p.node(getlineOp, "<", target, p.binary(sumLevel))
		}
		return p.node(getlineOp, "", target, nil)
	case "@":
		if p.peek().kind == regexToken {
			return p.node(typedRegexOp, p.advance().text)
		}
		p.require(p.peek().kind == callToken)
		call := p.call()
		return p.node(indirectOp, "", append([]*node{p.node(variableOp, call.text)}, call.args...)...)
	default:
		return p.increment(prefixOp, symbol, p.primary())
	}
}

func (p *parser) group(closer string) *node {
	p.require(!p.at(closer))
	items := p.enclosed(closer)
	if len(items) == 1 {
		return items[0]
	}
	return p.node(groupOp, "", items...)
}

func (p *parser) variable() *node {
	p.require(p.peek().kind == nameToken)
	n := p.node(variableOp, p.advance().text)
	if !slices.Contains(p.parameters, n.text) {
		p.globals[n.text] = true
	}
	for p.accept("[") {
		subscript := p.group("]")
		if n.text == "PROCINFO" {
			checkSetting(subscript)
		}
		n = p.node(elementOp, "", n, subscript)
	}
	return n
}

func (p *parser) getlineTarget() *node {
	if p.peek().kind == nameToken || p.at("$") {
		return p.primary()
	}
	return nil
}

func (p *parser) builtin() *node {
	n := p.node(builtinOp, p.advance().text)
	if n.text == "length" && !p.at("(") {
		return n
	}
	p.expect("(")
	n.args = p.enclosed(")")
	if arity := arities[n.text]; len(n.args) < arity[0] || len(n.args) > arity[1] {
		p.fail("%d is invalid as number of arguments for %s", len(n.args), n.text)
	}
	return n
}
