package bc

import (
	"maps"
	"math"
	"strings"
)

// execute runs a statement, and returns the keyword of the jump that left it, if one did.
func (m *Machine) execute(n *node) (jump string) {
	if n == nil {
		return ""
	}
	switch n.op {
	case blockOp:
		for i := 0; i < len(n.args) && jump == ""; i++ {
			jump = m.execute(n.args[i])
		}
	case "if":
		if m.holds(n.args[0]) {
			return m.execute(n.args[1])
		}
		return m.execute(n.args[2])
	case "for":
		return m.loop(n.args[0], n.args[1], n.args[2], n.args[3])
	case stringOp:
		m.write(n.text)
	case "print":
		for _, item := range n.args {
			if item.op == stringOp {
				m.write(item.text)
			} else {
				m.show(m.evaluate(item))
			}
		}
	case showOp:
		e := n.args[0]
		void := e.op == callOp && m.functions[e.text] != nil && m.functions[e.text].void
		if x := m.evaluate(e); e.op != assignOp && !void {
			m.show(x)
			m.write("\n")
		}
	case "halt":
		panic(quit{})
	case "return":
		m.result = m.evaluate(n.args[0])
		return n.op
	default:
		return n.op
	}
	return jump
}

func (m *Machine) holds(n *node) bool { return n == nil || !m.evaluate(n).isZero() }

func (m *Machine) loop(start, condition, step, body *node) (jump string) {
	for m.holds(start); m.holds(condition); m.holds(step) {
		m.checkContext()
		switch jump := m.execute(body); jump {
		case "break":
			return ""
		case "return":
			return jump
		}
	}
	return ""
}

func (m *Machine) evaluate(n *node) number {
	switch n.op {
	case numberOp:
		if m.running != mainProgram {
			return parseNumber(n.text, m.literalBase)
		}
		return parseNumber(n.text, m.inputBase)
	case variableOp, elementOp:
		current, _ := m.locate(n)
		return current
	case arrayOp:
		m.fail("%s[] is an array, not a number", n.text)
	case assignOp:
		_, after := m.assign(n)
		return after
	case postfixOp:
		before, _ := m.assign(n.args[0])
		return before
	case callOp:
		return m.callFunction(n)
	case "read":
		return m.read()
	case "&&":
		return truth(m.holds(n.args[0]) && m.holds(n.args[1]))
	case "||":
		return truth(m.holds(n.args[0]) || m.holds(n.args[1]))
	}
	if len(n.args) == 1 {
		return m.unary(n.op, m.evaluate(n.args[0]))
	}
	return m.binary(n.op, m.evaluate(n.args[0]), m.evaluate(n.args[1]))
}

func (m *Machine) unary(op string, x number) number {
	switch op {
	case negateOp:
		return x.negated()
	case "!":
		return truth(x.isZero())
	case "length":
		return whole(x.length())
	case scaleOfOp:
		return whole(x.scale)
	case "sqrt":
		if x.units.Sign() < 0 {
			m.fail("Square root of a negative number")
		}
		return x.squareRoot(m.scale)
	}
	return x
}

func (m *Machine) binary(op string, x, y number) number {
	m.checkContext()
	switch op {
	case "+":
		return x.plus(y)
	case "-":
		return x.minus(y)
	case "*":
		checkDigits(x.magnitude() + y.magnitude())
		return x.times(y, m.scale)
	case "/":
		if y.isZero() {
			m.fail("Divide by zero")
		}
		return x.over(y, m.scale)
	case "%":
		if y.isZero() {
			m.fail("Modulo by zero")
		}
		return x.modulo(y, m.scale)
	case "^":
		return m.power(x, y)
	case "!=":
		return truth(x.compare(y) != 0)
	}
	return truth(strings.IndexByte(op, "<=>"[x.compare(y)+1]) >= 0)
}

func (m *Machine) power(x, y number) number {
	if y.scale > 0 {
		m.warn("non-zero scale in exponent")
	}
	n := y.toInt()
	if max(n, -n) == math.MaxInt32 {
		m.fail("exponent too large in raise")
	}
	if n < 0 && x.isZero() {
		m.fail("divide by zero")
	}
	checkDigits(x.magnitude() * math.Abs(float64(n)))
	return x.power(n, m.scale)
}

func (m *Machine) assign(n *node) (before, after number) {
	before, store := m.locate(n.args[0])
	after = m.evaluate(n.args[1])
	if n.text != "" {
		after = m.binary(n.text, before, after)
	}
	store(after)
	return before, after
}

func orZero(x number) number {
	if x.units == nil {
		return zero
	}
	return x
}

// locate returns the value of a variable or an element, and how to change it.
func (m *Machine) locate(n *node) (number, func(number)) {
	if n.op == elementOp {
		const maxIndex = 1<<24 - 1
		index, elements := m.evaluate(n.args[0]).toInt(), m.array(n.text)
		if index < 0 || index > maxIndex {
			m.fail("Array %s subscript out of bounds.", n.text)
		}
		return orZero(elements[index]), func(x number) { elements[index] = x }
	}
	switch n.text {
	case "scale":
		return m.setting(n.text, &m.scale, 0, math.MaxInt32)
	case "ibase":
		return m.setting(n.text, &m.inputBase, 2, 36)
	case "obase":
		return m.setting(n.text, &m.outputBase, 2, math.MaxInt32)
	}
	return orZero(m.variables[n.text]), func(x number) { m.variables[n.text] = x }
}

func (m *Machine) setting(name string, field *int, lowest, highest int) (number, func(number)) {
	return whole(*field), func(x number) {
		*field = min(max(x.toInt(), lowest), highest)
		if *field != x.toInt() {
			m.warn(name + " out of range, set to " + whole(*field).text(10))
		}
		checkScale(m.scale)
	}
}

func (m *Machine) array(name string) array {
	if m.arrays[name] == nil {
		m.arrays[name] = array{}
	}
	return m.arrays[name]
}

// A binding is the value of a local, or of the outer name that it hides.
type binding struct {
	local
	scalar   number
	elements array
}

func (m *Machine) swap(b *binding) {
	if b.array {
		m.arrays[b.name], b.elements = b.elements, m.arrays[b.name]
	} else {
		m.variables[b.name], b.scalar = b.scalar, m.variables[b.name]
	}
}

func (m *Machine) callFunction(n *node) number {
	m.checkContext()
	f := m.functions[n.text]
	if f == nil {
		return m.callLibrary(n)
	}
	bindings := m.bind(f, n.args)
	for i := range bindings {
		m.swap(&bindings[i])
	}
	caller, callerBase := m.running, m.literalBase
	m.running, m.literalBase = n.text, m.inputBase
	defer func() {
		m.running, m.literalBase = caller, callerBase
		for i := len(bindings) - 1; i >= 0; i-- {
			m.swap(&bindings[i])
		}
	}()
	if m.execute(f.body) == "return" {
		return m.result
	}
	return zero
}

func (m *Machine) bind(f *function, args []*node) (bindings []binding) {
	if len(args) != len(f.parameters) {
		m.fail("Parameter number mismatch")
	}
	for i, arg := range args {
		b := binding{local: f.parameters[i]}
		switch {
		case b.array != (arg.op == arrayOp):
			m.fail("Parameter type mismatch, parameter %s.", b.name)
		case !b.array:
			b.scalar = m.evaluate(arg)
		case b.byReference:
			b.elements = m.array(arg.text)
		default:
			b.elements = maps.Clone(m.array(arg.text))
		}
		bindings = append(bindings, b)
	}
	for _, auto := range f.autos {
		bindings = append(bindings, binding{local: auto})
	}
	return bindings
}

func (m *Machine) callLibrary(n *node) number {
	f, known := library[n.text]
	if !known || !m.mathLibrary {
		m.fail("Function %s not defined.", n.text)
	}
	if len(n.args) != f.arity {
		m.fail("Parameter number mismatch")
	}
	var args []number
	for _, arg := range n.args {
		args = append(args, m.evaluate(arg))
	}
	if n.text == "l" && args[0].units.Sign() <= 0 { // bc's stand-in for minus infinity
		return one.minus(number{units: powerOfTen(m.scale)}).at(m.scale)
	}
	return f.compute(working{2*m.scale + guardPlaces, m.checkContext}, args).at(m.scale)
}
