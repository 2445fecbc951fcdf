package jq

import (
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

type operation = func(e *env, a, b value) (value, error)

var operations = map[gojq.Operator]operation{
	gojq.OpAdd: add,
	gojq.OpSub: subtract,
	gojq.OpMul: multiply,
	gojq.OpDiv: divide,
	gojq.OpMod: remainder,
	gojq.OpEq:  func(_ *env, a, b value) (value, error) { return jsonval.Equal(a, b), nil },
	gojq.OpNe:  func(_ *env, a, b value) (value, error) { return !jsonval.Equal(a, b), nil },
	gojq.OpLt:  func(_ *env, a, b value) (value, error) { return jsonval.Compare(a, b) < 0, nil },
	gojq.OpLe:  func(_ *env, a, b value) (value, error) { return jsonval.Compare(a, b) <= 0, nil },
	gojq.OpGt:  func(_ *env, a, b value) (value, error) { return jsonval.Compare(a, b) > 0, nil },
	gojq.OpGe:  func(_ *env, a, b value) (value, error) { return jsonval.Compare(a, b) >= 0, nil },
}

var assignments = map[gojq.Operator]operation{
	gojq.OpAssign:    func(_ *env, _, b value) (value, error) { return b, nil },
	gojq.OpUpdateAdd: add,
	gojq.OpUpdateSub: subtract,
	gojq.OpUpdateMul: multiply,
	gojq.OpUpdateDiv: divide,
	gojq.OpUpdateMod: remainder,
	gojq.OpUpdateAlt: func(_ *env, a, b value) (value, error) {
		if jsonval.Truthy(a) {
			return a, nil
		}
		return b, nil
	},
}

func operate(op gojq.Operator, left, right *node) *node {
	switch op {
	case gojq.OpPipe:
		return pipe(left, right)
	case gojq.OpAlt:
		return alternative(left, right)
	case gojq.OpAnd:
		return branch(left, branch(right, constant(true), constant(false)), constant(false))
	case gojq.OpOr:
		return branch(left, constant(true), branch(right, constant(true), constant(false)))
	case gojq.OpModify:
		return update(left, right)
	}
	if combine, ok := assignments[op]; ok {
		return assign(left, right, combine)
	}
	return binary(left, right, operations[op])
}

func unary(op gojq.Operator, operand *node) *node {
	switch {
	case op == gojq.OpAdd:
		return operand
	case jsonval.KindOf(operand.constant) == jsonval.KindNumber:
		return constant(jsonval.Negate(operand.constant))
	}
	return pipe(operand, pure(negate))
}

func negate(v value) (value, error) {
	if jsonval.KindOf(v) != jsonval.KindNumber {
		return nil, typeError(v, "cannot be negated")
	}
	return jsonval.Negate(v), nil
}

func not(v value) (value, error) { return !jsonval.Truthy(v), nil }

func numbers(a, b value) (x, y float64, ok bool) {
	x, ok = jsonval.Float(a)
	if ok {
		y, ok = jsonval.Float(b)
	}
	return x, y, ok
}

func both[T any](a, b value) (x, y T, ok bool) {
	x, ok = a.(T)
	if ok {
		y, ok = b.(T)
	}
	return x, y, ok
}

func add(e *env, a, b value) (value, error) {
	if x, y, ok := numbers(a, b); ok {
		return x + y, nil
	}
	if x, y, ok := both[string](a, b); ok {
		return e.concat(x, y), nil
	}
	if x, y, ok := both[*array](a, b); ok {
		return x.Concat(y), nil
	}
	if x, y, ok := both[*object](a, b); ok {
		return x.Merge(y), nil
	}
	switch {
	case a == nil:
		return b, nil
	case b == nil:
		return a, nil
	}
	return nil, pairError(a, b, "cannot be added")
}

// concat makes a run of additions to one long string take linear time. It keeps
// the buffer behind the last result, and only ever writes past that result's end.
func (m *machine) concat(a, b string) string {
	const long = 512
	if len(a) < long {
		return a + b
	}
	if len(a) != len(m.joined) || unsafe.StringData(a) != unsafe.SliceData(m.joined) {
		m.joined = append(make([]byte, 0, len(a)+len(b)), a...)
	}
	m.joined = append(m.joined, b...)
	return unsafe.String(unsafe.SliceData(m.joined), len(m.joined))
}

func subtract(_ *env, a, b value) (value, error) {
	if x, y, ok := numbers(a, b); ok {
		return x - y, nil
	}
	x, y, ok := both[*array](a, b)
	if !ok {
		return nil, pairError(a, b, "cannot be subtracted")
	}
	unwanted := slices.SortedFunc(slices.Values(y.Items()), jsonval.Compare)
	return jsonval.NewArray(slices.DeleteFunc(slices.Clone(x.Items()), func(item value) bool {
		_, found := slices.BinarySearchFunc(unwanted, item, jsonval.Compare)
		return found
	})...), nil
}

func multiply(_ *env, a, b value) (value, error) {
	if x, y, ok := numbers(a, b); ok {
		return x * y, nil
	}
	if x, y, ok := both[*object](a, b); ok {
		return mergeDeep(x, y), nil
	}
	text, count := a, b
	if _, ok := b.(string); ok {
		text, count = b, a
	}
	s, isText := text.(string)
	n, isNumber := jsonval.Float(count)
	switch {
	case !isText || !isNumber:
		return nil, pairError(a, b, "cannot be multiplied")
	case n < 0 || math.IsNaN(n):
		return nil, nil
	case n*float64(len(s)) >= math.MaxInt32:
		return nil, errorf("Repeat string result too long")
	}
	return strings.Repeat(s, int(min(n, math.MaxInt32))), nil
}

func mergeDeep(a, b *object) *object {
	for i, v := range b.Values() {
		key := b.Keys()[i]
		if x, y, ok := both[*object](a.Get(key), v); ok {
			v = mergeDeep(x, y)
		}
		a = a.With(key, v)
	}
	return a
}

func divide(_ *env, a, b value) (value, error) {
	if text, separator, ok := both[string](a, b); ok {
		return splitText(text, separator), nil
	}
	x, y, ok := numbers(a, b)
	switch {
	case !ok:
		return nil, pairError(a, b, "cannot be divided")
	case y == 0:
		return nil, pairError(a, b, "cannot be divided because the divisor is zero")
	}
	return x / y, nil
}

func remainder(_ *env, a, b value) (value, error) {
	x, y, ok := numbers(a, b)
	switch {
	case !ok:
		return nil, pairError(a, b, "cannot be divided (remainder)")
	case math.IsNaN(x) || math.IsNaN(y):
		return math.NaN(), nil
	case saturate(y) == 0:
		return nil, pairError(a, b, "cannot be divided (remainder) because the divisor is zero")
	}
	return float64(saturate(x) % saturate(y)), nil
}

func saturate(f float64) int64 {
	if f >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(max(f, math.MinInt64))
}
