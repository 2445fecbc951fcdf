// Package arith parses and evaluates Bash's integer arithmetic.
package arith

import (
	"strings"
)

type operator uint8

const (
	opNumber operator = iota
	opVariable
	opNegate
	opNot
	opComplement
	opAssign   // with an operator in combine, as in +=
	opPostStep // x++ and x--
	opChoose
	opComma
	opOr
	opAnd
	opBitOr
	opBitXor
	opBitAnd
	opEqual
	opUnequal
	opLess
	opLessOrEqual
	opGreater
	opGreaterOrEqual
	opShiftLeft
	opShiftRight
	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder
	opPower
)

type node struct {
	op, combine operator
	at          int32 // where the last operand starts, for messages
	number      int64
	name        string
	subscript   any
	x, y, z     *node
}

// An Expr is a parsed expression, safe for concurrent use. One that did not
// parse fails when it is evaluated.
type Expr struct {
	text string
	root *node
	err  *Error
}

// An Error is a fault in an expression.
type Error struct{ Expr, Problem, Token string }

func (e *Error) Error() string {
	return strings.TrimLeft(e.Expr, blanks) + ": " + e.Problem + ` (error token is "` + e.Token + `")`
}

// A SubscriptParser is given the text from a subscript's "[" on. It returns what
// [Env.Key] will get, and the length up to and with the "]", or 0 if there is none.
type SubscriptParser func(text string) (subscript any, length int)

const (
	blanks   = " \t\n"
	maxDepth = 1024
)

type parser struct {
	text      string
	pos, last int // last is where the latest token started
	depth     int
	subscript SubscriptParser
	err       *Error
}

// Parse parses an expression whose $ expansions have been made.
func Parse(text string, subscript SubscriptParser) *Expr {
	p := parser{text: text, subscript: subscript}
	p.peek()
	if p.pos == len(text) {
		return &Expr{root: &node{}}
	}
	root := p.sequence()
	if c := p.peek(); isNameByte(c) || c == '(' || c == ')' || c == ':' {
		p.fail("syntax error in expression")
	} else if p.pos < len(text) {
		p.fail("syntax error: invalid arithmetic operator")
	}
	return &Expr{text, root, p.err}
}

// fail records the first error, and ends the input.
func (p *parser) fail(problem string) *node {
	if p.err == nil {
		if p.pos == len(p.text) {
			p.pos = p.last
		}
		p.err = &Error{p.text, problem, p.text[p.pos:]}
	}
	p.pos = len(p.text)
	return &node{}
}

func (p *parser) peek() byte {
	for ; p.pos < len(p.text); p.pos++ {
		if c := p.text[p.pos]; c != ' ' && c != '\t' && c != '\n' {
			return c
		}
	}
	return 0
}

func (p *parser) advance(n int) { p.last, p.pos = p.pos, p.pos+n }

func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.advance(1)
	return true
}

func (p *parser) sequence() *node {
	x := p.assignment()
	for p.accept(',') {
		x = &node{op: opComma, x: x, y: p.assignment()}
	}
	return x
}

func (p *parser) assignment() *node {
	x := p.conditional()
	op, _, size := p.peekBinary()
	if size == 0 && p.peek() != '=' || size > 0 && !p.assignsAfter(op, size) {
		return x
	}
	if x.op != opVariable {
		return p.fail("attempted assignment to non-variable")
	}
	p.advance(size + 1)
	p.peek()
	return &node{op: opAssign, combine: op, at: int32(p.pos), x: x, y: p.nested((*parser).assignment)}
}

func (p *parser) assignsAfter(op operator, size int) bool {
	combines := op >= opBitOr && op <= opBitAnd || op >= opShiftLeft && op < opPower
	return combines && strings.HasPrefix(p.text[p.pos+size:], "=")
}

func (p *parser) nested(parse func(*parser) *node) *node {
	p.depth++
	if p.depth > maxDepth {
		return p.fail("expression recursion level exceeded")
	}
	x := parse(p)
	p.depth--
	return x
}

func (p *parser) conditional() *node {
	x := p.binary(1)
	if !p.accept('?') {
		return x
	}
	y := p.nested((*parser).sequence)
	if !p.accept(':') {
		return p.fail("`:' expected for conditional expression")
	}
	return &node{op: opChoose, x: x, y: y, z: p.nested((*parser).conditional)}
}

// binaries lists the longer spellings first.
var binaries = []struct {
	text       string
	op         operator
	precedence int
}{
	{"||", opOr, 1}, {"&&", opAnd, 2}, {"==", opEqual, 6}, {"!=", opUnequal, 6},
	{"<=", opLessOrEqual, 7}, {">=", opGreaterOrEqual, 7}, {"<<", opShiftLeft, 8}, {">>", opShiftRight, 8},
	{"**", opPower, 11}, {"+", opAdd, 9}, {"-", opSubtract, 9}, {"*", opMultiply, 10}, {"/", opDivide, 10},
	{"%", opRemainder, 10}, {"<", opLess, 7}, {">", opGreater, 7}, {"|", opBitOr, 3}, {"^", opBitXor, 4}, {"&", opBitAnd, 5},
}

func (p *parser) peekBinary() (op operator, precedence, size int) {
	if c := p.peek(); c != 0 && c != ')' {
		for _, b := range binaries {
			if b.text[0] == c && strings.HasPrefix(p.text[p.pos:], b.text) {
				return b.op, b.precedence, len(b.text)
			}
		}
	}
	return 0, 0, 0
}

func (p *parser) binary(lowest int) *node {
	x := p.unary()
	for {
		op, precedence, size := p.peekBinary()
		if precedence < lowest || p.assignsAfter(op, size) {
			return x
		}
		p.advance(size)
		p.peek()
		x = &node{op: op, at: int32(p.pos), x: x}
		if op == opPower {
			x.y = p.nested(func(p *parser) *node { return p.binary(precedence) })
		} else {
			x.y = p.binary(precedence + 1)
		}
	}
}

// peekStep returns 1 at "++", -1 at "--", and otherwise 0.
func (p *parser) peekStep() int64 {
	if c := p.peek(); (c == '+' || c == '-') && p.pos+1 < len(p.text) && p.text[p.pos+1] == c {
		return ',' - int64(c)
	}
	return 0
}

func (p *parser) unary() *node {
	if step := p.peekStep(); step != 0 {
		if rest := strings.TrimLeft(p.text[p.pos+2:], blanks); rest != "" && isNameStart(rest[0]) {
			p.advance(2)
			p.peek()
			return &node{op: opAssign, combine: opAdd, x: p.variable(), y: &node{number: step}}
		}
	}
	switch c := p.peek(); {
	case isNameStart(c):
		x := p.variable()
		if step := p.peekStep(); step != 0 {
			p.advance(2)
			return &node{op: opPostStep, x: x, number: step}
		}
		return x
	case isNameByte(c):
		return p.number()
	case p.accept('('):
		x := p.nested((*parser).sequence)
		if !p.accept(')') {
			return p.fail("missing `)'")
		}
		return asValue(x)
	case p.accept('+'):
		return asValue(p.nested((*parser).unary))
	case p.accept('-'):
		return &node{op: opNegate, x: p.nested((*parser).unary)}
	case p.accept('!'):
		return &node{op: opNot, x: p.nested((*parser).unary)}
	case p.accept('~'):
		return &node{op: opComplement, x: p.nested((*parser).unary)}
	}
	return p.fail("syntax error: operand expected")
}

// asValue keeps a variable from being assigned to.
func asValue(x *node) *node {
	if x.op != opVariable {
		return x
	}
	return &node{op: opAdd, x: x, y: &node{}}
}

func (p *parser) variable() *node {
	end := p.pos
	for end < len(p.text) && isNameByte(p.text[end]) {
		end++
	}
	x := &node{op: opVariable, name: p.text[p.pos:end]}
	if strings.HasPrefix(p.text[end:], "[") {
		var length int
		x.subscript, length = p.subscript(p.text[end:])
		if length == 0 {
			return p.fail("bad array subscript")
		}
		end += length
	}
	p.advance(end - p.pos)
	return x
}

func (p *parser) number() *node {
	end := p.pos
	for end < len(p.text) && (isNameByte(p.text[end]) || p.text[end] == '#' || p.text[end] == '@') {
		end++
	}
	value, problem := constant(p.text[p.pos:end])
	if problem != "" {
		p.text = p.text[:end]
		return p.fail(problem)
	}
	p.advance(end - p.pos)
	return &node{number: value}
}

func constant(digits string) (value int64, problem string) {
	base := int64(10)
	if prefix, rest, found := strings.Cut(digits, "#"); found {
		var plain bool
		base, plain = Decimal(prefix)
		if prefix[0] == '0' || strings.Contains(rest, "#") {
			return 0, "invalid number"
		} else if !plain || base < 2 || base > 64 {
			return 0, "invalid arithmetic base"
		}
		digits = rest
		if digits == "" {
			return 0, "invalid integer constant"
		}
	} else if strings.HasPrefix(digits, "0x") || strings.HasPrefix(digits, "0X") {
		base, digits = 16, digits[2:]
	} else if digits[0] == '0' {
		base = 8
	}
	for i := range len(digits) {
		digit := int64(strings.IndexByte("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_", digits[i]))
		if base <= 36 && digit >= 36 && digit < 62 {
			digit -= 26
		}
		if digit >= base {
			return 0, "value too great for base"
		}
		value = value*base + digit
	}
	return value, ""
}

// Decimal returns the value of text that is no more than a decimal number.
func Decimal(text string) (value int64, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	if digits == "" || digits[0] == '0' && len(digits) > 1 {
		return 0, false
	}
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		value = value*10 + int64(digit)
	}
	if negative {
		value = -value
	}
	return value, true
}

func isNameStart(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isNameByte(c byte) bool  { return isNameStart(c) || '0' <= c && c <= '9' }
