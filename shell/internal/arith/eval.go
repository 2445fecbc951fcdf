package arith

import "github.com/toolpipe/toolpipe/shell/internal/vars"

// Env gives an expression its variables.
type Env interface {
	// Counter returns a variable if it holds only a number that may be changed in place, or else nil.
	Counter(name string) *vars.Var
	// Key evaluates what the [SubscriptParser] returned.
	Key(name string, subscript any) (vars.Key, error)
	// Load returns a variable's value, itself evaluated as an expression.
	Load(name string, key vars.Key) (int64, error)
	Store(name string, key vars.Key, value int64) error
}

// Eval returns the expression's value.
func (e *Expr) Eval(env Env) (int64, error) {
	if e.err != nil {
		return 0, e.err
	}
	run := evaluation{text: e.text, env: env}
	value := run.eval(e.root)
	return value, run.err
}

// An evaluation touches no variable after its first error.
type evaluation struct {
	text string
	env  Env
	err  error
}

func (e *evaluation) eval(n *node) int64 {
	switch n.op {
	case opNumber:
		return n.number
	case opVariable:
		if v := e.counter(n); v != nil {
			return v.Number()
		}
		return e.load(n, e.key(n))
	case opNegate:
		return -e.eval(n.x)
	case opNot:
		return truth(e.eval(n.x) == 0)
	case opComplement:
		return ^e.eval(n.x)
	case opAssign:
		return e.assign(n)
	case opPostStep:
		if v := e.counter(n.x); v != nil {
			old := v.Number()
			v.SetNumber(old + n.number)
			return old
		}
		key := e.key(n.x)
		old := e.load(n.x, key)
		e.store(n.x, key, old+n.number)
		return old
	case opChoose:
		if e.eval(n.x) != 0 {
			return e.eval(n.y)
		}
		return e.eval(n.z)
	case opOr:
		return truth(e.eval(n.x) != 0 || e.eval(n.y) != 0)
	case opAnd:
		return truth(e.eval(n.x) != 0 && e.eval(n.y) != 0)
	}
	return e.apply(n, n.op, e.operand(n.x), e.operand(n.y))
}

// operand is eval, without a call for a number.
func (e *evaluation) operand(n *node) int64 {
	if n.op == opNumber {
		return n.number
	}
	return e.eval(n)
}

func (e *evaluation) assign(n *node) (value int64) {
	var key vars.Key
	if n.combine == 0 {
		value = e.eval(n.y)
		key = e.key(n.x)
	} else {
		key = e.key(n.x)
		value = e.apply(n, n.combine, e.load(n.x, key), e.eval(n.y))
	}
	e.store(n.x, key, value)
	return value
}

func (e *evaluation) counter(n *node) *vars.Var {
	if n.subscript != nil || e.err != nil {
		return nil
	}
	return e.env.Counter(n.name)
}

func (e *evaluation) key(n *node) (key vars.Key) {
	if n.subscript != nil && e.err == nil {
		key, e.err = e.env.Key(n.name, n.subscript)
	}
	return key
}

func (e *evaluation) load(n *node, key vars.Key) (value int64) {
	if e.err == nil {
		value, e.err = e.env.Load(n.name, key)
	}
	return value
}

func (e *evaluation) store(n *node, key vars.Key, value int64) {
	if e.err == nil {
		e.err = e.env.Store(n.name, key, value)
	}
}

func (e *evaluation) fail(n *node, problem string) int64 {
	if e.err == nil {
		e.err = &Error{e.text, problem, e.text[n.at:]}
	}
	return 0
}

func (e *evaluation) apply(n *node, op operator, x, y int64) int64 {
	switch op {
	case opAdd:
		return x + y
	case opSubtract:
		return x - y
	case opMultiply:
		return x * y
	case opDivide, opRemainder:
		if y == 0 {
			return e.fail(n, "division by 0")
		} else if op == opDivide {
			return x / y
		}
		return x % y
	case opPower:
		if y < 0 {
			return e.fail(n, "exponent less than 0")
		}
		return power(x, y)
	case opBitOr:
		return x | y
	case opBitXor:
		return x ^ y
	case opBitAnd:
		return x & y
	case opShiftLeft:
		return x << (y & 63)
	case opShiftRight:
		return x >> (y & 63)
	case opEqual:
		return truth(x == y)
	case opUnequal:
		return truth(x != y)
	case opLess:
		return truth(x < y)
	case opLessOrEqual:
		return truth(x <= y)
	case opGreater:
		return truth(x > y)
	case opGreaterOrEqual:
		return truth(x >= y)
	}
	return y // of a comma
}

func power(base, exponent int64) int64 {
	result := int64(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
