package awk

import (
	"slices"
	"strings"
)

func (c *compiler) isGlobal(n *node) bool {
	return n.op == variableOp && !slices.Contains(c.locals, n.text)
}

func (c *compiler) isFieldCount(n *node) bool { return n.text == "NF" && c.isGlobal(n) }

// hasCell reports whether n is a variable or an element that could be an array.
func (c *compiler) hasCell(n *node) bool {
	return n.op == elementOp || n.op == variableOp && !c.isFieldCount(n)
}

func nameOf(n *node) string {
	if n.op == elementOp {
		return nameOf(n.args[0]) + "[...]"
	}
	return n.text
}

func (c *compiler) globalCell(n *node) *cell {
	if c.functions[n.text] != nil {
		c.reject(n, "function `%s' called with space between name and `(', or used as a variable or an array", n.text)
	}
	return c.global(n.text)
}

// cell compiles the way to a variable or an element.
func (c *compiler) cell(n *node) func() *cell {
	in := c.interp
	if n.op == elementOp {
		source, subscript := c.array(n.args[0]), c.key(n.args[1])
		return func() *cell {
			k := subscript()
			return source().element(k)
		}
	}
	if slot := slices.Index(c.locals, n.text); slot >= 0 {
		return func() *cell { return &in.frame[slot] }
	}
	global := c.globalCell(n)
	return func() *cell { return global }
}

func (c *compiler) key(n *node) func() key {
	in := c.interp
	if n.op == groupOp {
		var parts []*node
		for _, part := range n.args {
			parts = append(parts, part, &node{op: variableOp, text: "SUBSEP"})
		}
		n = &node{op: concatOp, args: parts[:len(parts)-1]}
	}
	switch e := c.expr(n); {
	case n.op == numberOp && n.number == float64(int32(n.number)):
		constant := integerKey(int(n.number))
		return func() key { return constant }
	case e.isNumber():
		number := e.asNumber()
		return func() key { return in.numberKey(number()) }
	default:
		v := e.asValue()
		return func() key { return in.toKey(v()) }
	}
}

func (c *compiler) array(n *node) func() *array {
	in, name := c.interp, nameOf(n)
	if !c.hasCell(n) {
		return func() *array {
			in.fatalf("attempt to use a scalar value as array")
			return nil
		}
	}
	if c.isGlobal(n) {
		global := c.globalCell(n)
		return func() *array { return in.arrayIn(global, name) }
	}
	locate := c.cell(n)
	return func() *array { return in.arrayIn(locate(), name) }
}

func (in *interp) arrayIn(c *cell, name string) *array {
	if c.kind != arrayKind {
		in.makeArray(c, name)
	}
	return c.array
}

func (in *interp) makeArray(c *cell, name string) {
	if kind := c.settledKind(); kind != untyped && kind != arrayKind {
		in.fatalf("attempt to use scalar `%s' as an array", name)
	}
	if c.array == nil {
		c.array = &array{}
	}
	c.kind, c.array.usedAsArray = arrayKind, true
}

// settledKind also knows what a function has made of an untyped variable through its parameter.
func (c *cell) settledKind() kind {
	switch {
	case c.kind != untyped || c.array == nil:
	case c.array.usedAsArray:
		c.kind = arrayKind
	case c.array.usedAsScalar:
		c.kind = unassigned
	}
	return c.kind
}

func (c *cell) isArray() bool { return c.settledKind() == arrayKind }

// scalar returns c, which from now on cannot become an array.
func (in *interp) scalar(c *cell, name string) *cell {
	if c.kind == untyped || c.kind == arrayKind {
		in.makeScalar(c, name)
	}
	return c
}

func (in *interp) makeScalar(c *cell, name string) {
	if c.isArray() {
		in.fatalf("attempt to use array `%s' in a scalar context", name)
	}
	c.kind = unassigned
	if c.array != nil {
		c.array.usedAsScalar = true
	}
}

func (c *compiler) load(n *node) expr {
	in, name := c.interp, nameOf(n)
	if c.isFieldCount(n) {
		return numeric(func() float64 { return float64(in.fieldCount()) })
	}
	if c.isGlobal(n) {
		global := c.globalCell(n)
		return expr{
			value: func() value { return in.scalar(global, name).value },
			number: func() float64 {
				if global.kind == numberKind {
					return global.number
				}
				return in.scalar(global, name).toNumber()
			},
		}
	}
	locate := c.cell(n)
	return expr{
		value:  func() value { return in.scalar(locate(), name).value },
		number: func() float64 { return in.scalar(locate(), name).toNumber() },
	}
}

// A place is something to assign to. The caller changes the cell that open gives,
// with nothing evaluated meanwhile, and then calls commit if there is one.
type place struct {
	open   func() *cell
	commit func()
}

func (c *compiler) place(n *node) place {
	in, name := c.interp, nameOf(n)
	switch {
	case n.op == fieldOp:
		var standIn cell
		var i int
		index := c.number(n.args[0])
		return place{
			func() *cell {
				i = toInt(index())
				standIn.value = in.field(i)
				return &standIn
			},
			func() { in.setField(i, standIn.value) },
		}
	case c.isFieldCount(n):
		var standIn cell
		return place{
			func() *cell {
				standIn.value = numberValue(float64(in.fieldCount()))
				return &standIn
			},
			func() { in.setFieldCount(toInt(standIn.toNumber())) },
		}
	case c.isGlobal(n):
		global := c.globalCell(n)
		return place{func() *cell { return in.scalar(global, name) }, in.reaction(name)}
	}
	locate := c.cell(n)
	return place{open: func() *cell { return in.scalar(locate(), name) }}
}

func (p place) store(target *cell, v value) {
	target.value = v
	if p.commit != nil {
		p.commit()
	}
}

func (c *compiler) setter(n *node) func(value) {
	p := c.place(n)
	return func(v value) { p.store(p.open(), v) }
}

func (c *compiler) assignment(n *node) expr {
	target, sourceNode := n.args[0], n.args[1]
	if n.text != "" {
		return c.update(n)
	}
	if sourceNode.op == concatOp && c.hasCell(target) && sameVariable(target, sourceNode.args[0]) {
		return c.appendTo(target, sourceNode.args[1:])
	}
	p, source := c.place(target), c.expr(sourceNode)
	if source.isNumber() {
		number := source.asNumber()
		return numeric(func() float64 {
			f := number()
			p.store(p.open(), numberValue(f))
			return f
		})
	}
	// An element gets a copy of a slice of input, or it would keep the whole block alive.
	detach := target.op == elementOp && sourceNode.op != concatOp && sourceNode.op != stringOp
	evaluate := source.asValue()
	return dynamic(func() value {
		v := evaluate()
		if detach && len(v.text) < readSize {
			v.text = strings.Clone(v.text)
		}
		p.store(p.open(), v)
		return v
	})
}

// sameVariable reports whether a and b are written alike, and without side effects.
func sameVariable(a, b *node) bool {
	switch a.op {
	case numberOp, stringOp, variableOp, elementOp, fieldOp, groupOp:
		return a.op == b.op && a.text == b.text && a.number == b.number && slices.EqualFunc(a.args, b.args, sameVariable)
	}
	return false
}

// appendTo compiles s = s x, so that it does not copy s each time.
func (c *compiler) appendTo(target *node, parts []*node) expr {
	const worthABuilder = 128
	in, p, current, produce := c.interp, c.place(target), c.text(target), c.appender(parts)
	return textual(func() string {
		text, start := current(), len(in.scratch)
		produce()
		to := p.open()
		if len(text) < worthABuilder {
			text += string(in.scratch[start:])
		} else {
			if to.builder == nil || to.builder.String() != text {
				to.builder = &strings.Builder{}
				to.builder.Grow(len(text) + len(in.scratch) - start)
				to.builder.WriteString(text)
			}
			to.builder.Write(in.scratch[start:])
			text = to.builder.String()
		}
		in.scratch = in.scratch[:start]
		p.store(to, stringValue(text))
		return text
	})
}

// update compiles += and its kin.
func (c *compiler) update(n *node) expr {
	p, operand, apply := c.place(n.args[0]), c.number(n.args[1]), c.operator(n.text)
	return numeric(func() float64 {
		f := operand()
		target := p.open()
		f = apply(target.toNumber(), f)
		p.store(target, numberValue(f))
		return f
	})
}

func (c *compiler) increment(n *node) expr {
	p, step, seen := c.place(n.args[0]), n.number, n.number
	if n.op == postfixOp {
		seen = 0
	}
	return numeric(func() float64 {
		target := p.open()
		f := target.toNumber()
		p.store(target, numberValue(f+step))
		return f + seen
	})
}
