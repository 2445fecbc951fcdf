package awk

import "math"

// An expr is a compiled expression. It has the closures that come naturally to
// it, and its methods make the others. Only one whose type varies has a value.
type expr struct {
	number func() float64
	text   func() string
	test   func() bool
	value  func() value
}

func numeric(f func() float64) expr { return expr{number: f} }
func textual(f func() string) expr  { return expr{text: f} }
func logical(f func() bool) expr    { return expr{test: f} }
func dynamic(f func() value) expr   { return expr{value: f} }

func (e expr) isNumber() bool { return e.value == nil && e.text == nil }
func (e expr) isText() bool   { return e.value == nil && e.text != nil }

func (e expr) asNumber() func() float64 {
	switch number, text, test, v := e.number, e.text, e.test, e.value; {
	case number != nil:
		return number
	case v != nil:
		return func() float64 { return v().toNumber() }
	case text != nil:
		return func() float64 { return parseNumber(text()) }
	default:
		return func() float64 { return truth(test()) }
	}
}

func (e expr) asText(in *interp) func() string {
	switch v := e.value; {
	case e.text != nil:
		return e.text
	case v != nil:
		return func() string { return in.toText(v()) }
	}
	number := e.asNumber()
	return func() string { return in.numberText(number()) }
}

func (e expr) asTest() func() bool {
	switch number, text, v := e.number, e.text, e.value; {
	case e.test != nil:
		return e.test
	case v != nil:
		return func() bool { return v().toBool() }
	case text != nil:
		return func() bool { return text() != "" }
	default:
		return func() bool { return number() != 0 }
	}
}

func (e expr) asValue() func() value {
	switch text := e.text; {
	case e.value != nil:
		return e.value
	case text != nil:
		return func() value { return stringValue(text()) }
	}
	number := e.asNumber()
	return func() value { return numberValue(number()) }
}

func (e expr) asStatement() statement {
	if e.isNumber() {
		number := e.asNumber()
		return func() flow { number(); return onward }
	}
	v := e.asValue()
	return func() flow { v(); return onward }
}

func (c *compiler) number(n *node) func() float64 { return c.expr(n).asNumber() }
func (c *compiler) text(n *node) func() string    { return c.expr(n).asText(c.interp) }
func (c *compiler) test(n *node) func() bool      { return c.expr(n).asTest() }
func (c *compiler) value(n *node) func() value    { return c.expr(n).asValue() }

var wholeRecordNode = &node{op: fieldOp, args: []*node{{op: numberOp}}}

func (c *compiler) expr(n *node) expr {
	switch n.op {
	case numberOp:
		constant := n.number
		return numeric(func() float64 { return constant })
	case stringOp:
		constant := n.text
		return textual(func() string { return constant })
	case typedRegexOp:
		return dynamic(func() value { return value{text: n.text, kind: regexKind} })
	case regexOp:
		return c.match(wholeRecordNode, n)
	case matchOp:
		return c.match(n.args[0], n.args[1])
	case variableOp, elementOp:
		return c.load(n)
	case fieldOp:
		return c.fieldValue(n.args[0])
	case assignOp:
		return c.assignment(n)
	case prefixOp, postfixOp:
		return c.increment(n)
	case choiceOp:
		return c.choice(n)
	case orOp, andOp, notOp, inOp, rangeOp:
		return logical(c.logic(n))
	case compareOp:
		return logical(c.comparison(n))
	case concatOp:
		return textual(c.collected(c.appender(n.args)))
	case arithmeticOp:
		return numeric(c.arithmetic(n))
	case negateOp:
		operand := c.number(n.args[0])
		return numeric(func() float64 { return -operand() })
	case plusOp:
		return numeric(c.number(n.args[0]))
	case callOp, indirectOp:
		return c.userCall(n)
	case builtinOp:
		return c.builtin(n)
	case getlineOp:
		return c.getline(n)
	}
	c.reject(n, "a list in parentheses can stand only before `in' or after print")
	return expr{}
}

func (c *compiler) fieldValue(indexNode *node) expr {
	in := c.interp
	if indexNode.op != numberOp {
		index := c.number(indexNode)
		return dynamic(func() value { return in.field(toInt(index())) })
	}
	i := toInt(indexNode.number)
	return expr{
		value:  func() value { return in.field(i) },
		number: func() float64 { return in.field(i).toNumber() },
		text:   func() string { return in.toText(in.field(i)) },
	}
}

func (c *compiler) choice(n *node) expr {
	test, then, otherwise := c.test(n.args[0]), c.expr(n.args[1]), c.expr(n.args[2])
	switch {
	case then.isNumber() && otherwise.isNumber():
		return numeric(choose(test, then.asNumber(), otherwise.asNumber()))
	case then.isText() && otherwise.isText():
		return textual(choose(test, then.text, otherwise.text))
	}
	return dynamic(choose(test, then.asValue(), otherwise.asValue()))
}

func choose[T any](test func() bool, then, otherwise func() T) func() T {
	return func() T {
		if test() {
			return then()
		}
		return otherwise()
	}
}

func (c *compiler) logic(n *node) func() bool {
	if n.op == inOp {
		subscript, source := c.key(n.args[0]), c.array(n.args[1])
		return func() bool {
			k := subscript()
			return source().find(k) != nil
		}
	}
	left := c.test(n.args[0])
	if n.op == notOp {
		return func() bool { return !left() }
	}
	right := c.test(n.args[1])
	switch n.op {
	case orOp:
		return func() bool { return left() || right() }
	case andOp:
		return func() bool { return left() && right() }
	}
	inside := false
	return func() bool {
		if !inside && !left() {
			return false
		}
		inside = !right()
		return true
	}
}

func (c *compiler) comparison(n *node) func() bool {
	in, wanted := c.interp, relations[n.text]
	left, right := c.expr(n.args[0]), c.expr(n.args[1])
	switch {
	case left.isNumber() && right.isNumber():
		a, b := left.asNumber(), right.asNumber()
		return func() bool { return relateNumbers(a(), b())&wanted != 0 }
	case left.isText() || right.isText():
		a, b := left.asText(in), right.asText(in)
		return func() bool { return in.relateTexts(a(), b())&wanted != 0 }
	case right.isNumber():
		a, b := left.value, right.asNumber()
		return func() bool {
			x, y := a(), b()
			if x.kind == numberKind {
				return relateNumbers(x.number, y)&wanted != 0
			}
			return in.relate(x, numberValue(y))&wanted != 0
		}
	}
	a, b := left.asValue(), right.value
	return func() bool {
		x, y := a(), b()
		if x.kind == numberKind && y.kind == numberKind {
			return relateNumbers(x.number, y.number)&wanted != 0
		}
		return in.relate(x, y)&wanted != 0
	}
}

// appender compiles parts into a function that appends them to the scratch buffer.
func (c *compiler) appender(nodes []*node) func() {
	in, parts := c.interp, compileEach(nodes, c.value)
	return func() {
		for _, part := range parts {
			v := part()
			in.scratch = in.appendValue(in.scratch, v, in.conversionFormat)
		}
	}
}

// collected returns the text that produce appends to the scratch buffer.
func (c *compiler) collected(produce func()) func() string {
	in := c.interp
	return func() string {
		start := len(in.scratch)
		produce()
		return in.takeScratch(start)
	}
}

func (c *compiler) arithmetic(n *node) func() float64 {
	a, b := c.number(n.args[0]), c.number(n.args[1])
	switch divisor := n.args[1]; n.text {
	case "+":
		return func() float64 { return a() + b() }
	case "-":
		return func() float64 { return a() - b() }
	case "*":
		return func() float64 { return a() * b() }
	case "/", "%":
		if divisor.op == numberOp && divisor.number == 0 && !divisor.parenthesised {
			c.reject(n, "division by zero attempted")
		}
	}
	apply := c.operator(n.text)
	return func() float64 { return apply(a(), b()) }
}

func (in *interp) operator(symbol string) func(a, b float64) float64 {
	switch symbol {
	case "+":
		return func(a, b float64) float64 { return a + b }
	case "-":
		return func(a, b float64) float64 { return a - b }
	case "*":
		return func(a, b float64) float64 { return a * b }
	case "/":
		return in.divide
	case "%":
		return in.remainder
	}
	return power
}

func (in *interp) divide(a, b float64) float64 {
	if b == 0 {
		in.fatalf("division by zero attempted")
	}
	return a / b
}

func (in *interp) remainder(a, b float64) float64 {
	if b == 0 {
		in.fatalf("division by zero attempted in `%%'")
	}
	x, xWhole := smallInteger(a)
	y, yWhole := smallInteger(b)
	if xWhole && yWhole && x > 0 {
		return float64(x % y)
	}
	return math.Mod(a, b)
}

// power multiplies out whole exponents, which gives gawk's last digits.
func power(base, exponent float64) float64 {
	n, whole := smallInteger(math.Abs(exponent))
	if !whole {
		return negativeIfNaN(math.Pow(base, exponent))
	}
	result := 1.0
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			result *= base
		}
		base *= base
	}
	if exponent < 0 {
		return 1 / result
	}
	return result
}

// negativeIfNaN gives the NaN of an invalid operation the sign that it has in C.
func negativeIfNaN(f float64) float64 {
	if math.IsNaN(f) {
		return math.Copysign(f, -1)
	}
	return f
}
