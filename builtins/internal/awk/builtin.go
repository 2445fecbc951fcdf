package awk

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"unicode"
)

func (c *compiler) builtin(n *node) expr {
	switch n.text {
	case "length":
		return c.length(n)
	case "substr":
		return c.substr(n)
	case "index":
		return c.index(n)
	case "split", "patsplit":
		return c.split(n)
	case "sub", "gsub":
		return c.substitute(n)
	case "gensub":
		return c.gensub(n)
	case "match":
		return c.matchFunction(n)
	case "sprintf":
		return textual(c.collected(c.formatter(n.args)))
	case "tolower":
		return c.changeCase(n, unicode.ToLower)
	case "toupper":
		return c.changeCase(n, unicode.ToUpper)
	case "strtonum":
		return c.strtonum(n)
	case "asort", "asorti":
		return c.asort(n)
	case "typeof":
		return textual(c.typeOf(n.args[0]))
	case "isarray":
		name := c.typeOf(n.args[0])
		return logical(func() bool { return name() == "array" })
	case "system", "close", "fflush":
		return c.streamFunction(n)
	case "systime":
		return numeric(c.numberOrNow(nil))
	case "strftime":
		return c.strftime(n)
	case "mktime":
		return c.mktime(n)
	case "rand", "srand":
		return c.randomFunction(n)
	case "and", "or", "xor", "compl", "lshift", "rshift":
		return c.bitwise(n)
	}
	return c.mathFunction(n)
}

var mathFunctions = map[string]func(float64) float64{
	"sin": math.Sin, "cos": math.Cos, "exp": math.Exp, "log": math.Log, "sqrt": math.Sqrt, "int": math.Trunc,
}

func (c *compiler) mathFunction(n *node) expr {
	x := c.number(n.args[0])
	if n.text == "atan2" {
		y := c.number(n.args[1])
		return numeric(func() float64 { return math.Atan2(x(), y()) })
	}
	apply := mathFunctions[n.text]
	return numeric(func() float64 { return negativeIfNaN(apply(x())) })
}

func (c *compiler) randomFunction(n *node) expr {
	in := c.interp
	if n.text == "rand" {
		return numeric(func() float64 {
			if in.random == nil {
				in.random = rand.New(rand.NewPCG(math.Float64bits(in.seed), 0))
			}
			return in.random.Float64()
		})
	}
	seed := c.numberOrNow(n.arg(0))
	return numeric(func() float64 {
		previous := in.seed
		in.seed, in.random = math.Trunc(seed()), nil
		return previous
	})
}

var bitwiseFunctions = map[string]func(a, b uint64) uint64{
	"and": func(a, b uint64) uint64 { return a & b }, "or": func(a, b uint64) uint64 { return a | b },
	"xor": func(a, b uint64) uint64 { return a ^ b }, "compl": func(a, b uint64) uint64 { return ^b },
	"lshift": func(a, b uint64) uint64 { return a << b }, "rshift": func(a, b uint64) uint64 { return a >> b },
}

func (c *compiler) bitwise(n *node) expr {
	in, apply, args := c.interp, bitwiseFunctions[n.text], compileEach(n.args, c.number)
	return numeric(func() float64 {
		var result uint64
		for i, arg := range args {
			f := arg()
			if f < 0 {
				in.fatalf("%s: argument %d negative value %g is not allowed", n.text, i+1, f)
			}
			if i == 0 && len(args) > 1 {
				result = uint64(f)
			} else {
				result = apply(result, uint64(f))
			}
		}
		// The high bits that a float64 has no room for are dropped.
		const mantissaBits = 53
		return float64(result & (1<<(mantissaBits+bits.TrailingZeros64(result)) - 1))
	})
}

func (c *compiler) strtonum(n *node) expr {
	operand := c.value(n.args[0])
	return numeric(func() float64 {
		v := operand()
		if f, ok := v.numeric(); ok || v.kind == indexKind {
			return f
		}
		if f, size := scanLiteral(v.text); size > 0 {
			return f
		}
		return v.toNumber()
	})
}

var typeNames = [...]string{
	untyped: "untyped", unassigned: "unassigned", numberKind: "number", indexKind: "string",
	stringKind: "string", inputKind: "string", regexKind: "regexp", arrayKind: "array",
}

func (c *compiler) typeOf(n *node) func() string {
	in, pass := c.interp, c.argument(n)
	if n.op == fieldOp {
		index := c.number(n.args[0])
		pass = func(operand *cell) {
			if i := toInt(index()); i > in.fieldCount() {
				operand.kind = unassigned
			} else {
				operand.value = in.field(i)
			}
		}
	}
	return func() string {
		var operand cell
		pass(&operand)
		if operand.isArray() {
			return "array"
		}
		if _, numeric := operand.numeric(); numeric && operand.kind == inputKind {
			return "strnum"
		}
		return typeNames[operand.kind]
	}
}

func (c *compiler) streamFunction(n *node) expr {
	in, name := c.interp, optional(n.arg(0), c.text, "")
	action := in.flushNamed
	switch n.text {
	case "system":
		action, in.hasEffects = in.system, true
	case "close":
		action = in.close
	}
	return numeric(func() float64 { return float64(action(name())) })
}
