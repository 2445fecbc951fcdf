package jq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

// A node is a compiled expression. It has either form or both.
type node struct {
	// one is set if there is never more than one output, as is usual. It is the
	// quick form, and returns errEmpty for no output.
	one oneFunc

	// many is set if there may be more, or if the expression can lead along a path.
	many manyFunc

	constant   value
	isConstant bool
}

type (
	oneFunc  func(e *env, v value) (value, error)
	manyFunc func(e *env, v value, t *trail, k emit) error

	// An emit takes one output. An error from it ends the expression, and is not
	// the expression's to catch.
	emit func(v value, t *trail) error
)

// These two steer evaluation, are never wrapped, and never leave the package.
var (
	errEmpty  = errors.New("no output")
	errEnough = errors.New("no more outputs wanted")
)

func isEmpty(err error) bool { return err == errEmpty } //nolint:errorlint // never wrapped

func skipEmpty(err error) error {
	if isEmpty(err) {
		return nil
	}
	return err
}

// run hands each output to k. t is nil unless paths are being followed.
func (n *node) run(e *env, v value, t *trail, k emit) error {
	if n.one == nil || t != nil && n.many != nil {
		return n.many(e, v, t, k)
	}
	out, err := n.one(e, v)
	if err != nil {
		return skipEmpty(err)
	}
	return k(out, t)
}

// each is run for callers that want only values.
func (n *node) each(e *env, v value, k func(value) error) error {
	if n.one == nil {
		return n.many(e, v, nil, func(out value, _ *trail) error { return k(out) })
	}
	out, err := n.one(e, v)
	if err != nil {
		return skipEmpty(err)
	}
	return k(out)
}

// while is run for as long as k asks for more.
func (n *node) while(e *env, v value, t *trail, k func(value, *trail) (more bool, err error)) error {
	stopped := false
	err := n.run(e, v, t, func(out value, t *trail) error {
		more, err := k(out, t)
		stopped = err == nil && !more
		if stopped {
			return errEnough
		}
		return err
	})
	if stopped {
		return nil
	}
	return err
}

// first returns the first output, or errEmpty.
func (n *node) first(e *env, v value) (value, error) {
	if n.one != nil {
		return n.one(e, v)
	}
	var first value
	missing := errEmpty
	if err := n.while(e, v, nil, func(out value, _ *trail) (bool, error) {
		first, missing = out, nil
		return false, nil
	}); err != nil {
		return nil, err
	}
	return first, missing
}

// collect appends all the outputs to all.
func (n *node) collect(e *env, v value, all []value) ([]value, error) {
	if n.one != nil {
		out, err := n.one(e, v)
		if err != nil {
			return all, skipEmpty(err)
		}
		return append(all, out), nil
	}
	outs := all
	err := n.many(e, v, nil, func(out value, _ *trail) error {
		outs = append(outs, out)
		return nil
	})
	return outs, err
}

// oneIf gives n the quick form if all the parts that it calls have theirs.
func (n *node) oneIf(parts []*node, one oneFunc) *node {
	if allOne(parts) {
		n.one = one
	}
	return n
}

func allOne(nodes []*node) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return n.one == nil })
}

var (
	identity = &node{one: func(_ *env, v value) (value, error) { return v, nil }}
	nothing  = &node{one: func(*env, value) (value, error) { return nil, errEmpty }}
)

// constant is for scalars only: programs are shared, and containers cannot be.
func constant(c value) *node {
	return &node{one: func(*env, value) (value, error) { return c, nil }, constant: c, isConstant: true}
}

// combinations calls k with each choice of one output from every node. The first
// node varies slowest. k must not keep the slice.
func combinations(nodes []*node, e *env, v value, k func([]value) error) error {
	return choose(nodes, make([]value, 0, len(nodes)), e, v, k)
}

func choose(nodes []*node, chosen []value, e *env, v value, k func([]value) error) error {
	for len(chosen) < len(nodes) {
		next := nodes[len(chosen)]
		if next.one == nil {
			before := chosen
			return next.many(e, v, nil, func(out value, _ *trail) error {
				return choose(nodes, append(before, out), e, v, k)
			})
		}
		out, err := next.one(e, v)
		if err != nil {
			return skipEmpty(err)
		}
		chosen = append(chosen, out)
	}
	return k(chosen)
}

// apply computes one output from each combination of args. Where all args have
// the quick form, f owns the slice.
func apply(args []*node, f func(e *env, v value, args []value) (value, error)) *node {
	if !allOne(args) {
		return &node{many: func(e *env, v value, t *trail, k emit) error {
			return combinations(args, e, v, func(chosen []value) error {
				out, err := f(e, v, slices.Clone(chosen))
				if err != nil {
					return skipEmpty(err)
				}
				return k(out, t)
			})
		}}
	}
	return &node{one: func(e *env, v value) (_ value, err error) {
		chosen := make([]value, len(args))
		for i, arg := range args {
			chosen[i], err = arg.one(e, v)
			if err != nil {
				return nil, err
			}
		}
		return f(e, v, chosen)
	}}
}

// binary is apply for two operands, of which the right varies slowest.
func binary(left, right *node, f func(e *env, a, b value) (value, error)) *node {
	if left.one == nil || right.one == nil {
		return apply([]*node{right, left}, func(e *env, _ value, args []value) (value, error) {
			return f(e, args[1], args[0])
		})
	}
	return &node{one: func(e *env, v value) (value, error) {
		b, err := right.one(e, v)
		if err != nil {
			return nil, err
		}
		a, err := left.one(e, v)
		if err != nil {
			return nil, err
		}
		return f(e, a, b)
	}}
}

// An env is a chain of bindings, the newest first. Each place in the program that
// binds a name has its own id.
type env struct {
	*machine
	up    *env
	id    int
	value value // or a closure, for a filter argument
}

func (e *env) bind(id int, v value) *env { return &env{e.machine, e, id, v} }

func (e *env) find(id int) *env {
	for e.id != id {
		e = e.up
	}
	return e
}

// A machine is the state of one Runner.
type machine struct {
	Host
	ctx         context.Context
	steps       uint
	depth       int
	labels      int
	environment *object
	joined      []byte // see concat
}

// step is called in every loop, so that none outlives the context.
func (m *machine) step() error {
	m.steps++
	if m.steps%1024 != 0 {
		return nil
	}
	return m.ctx.Err()
}

func errorf(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

func typeError(v value, problem string) error { return errorf("%s %s", describe(v), problem) }

func pairError(a, b value, problem string) error {
	return errorf("%s and %s %s", describe(a), describe(b), problem)
}

// caught returns the value of an error that a program may catch.
func caught(err error) (value, bool) {
	if failure, ok := err.(*Error); ok { //nolint:errorlint // never wrapped
		return failure.Value, true
	}
	return nil, false
}

func describe(v value) string { return jsonval.KindOf(v).String() + " (" + abridge(v) + ")" }

// abridge returns v's JSON with its middle left out if it is long.
func abridge(v value) string {
	const longest = 29
	text := jsonval.Text(v)
	if len(text) <= longest {
		return text
	}
	tail := "..."
	if jsonval.KindOf(v) != jsonval.KindNumber {
		tail += text[len(text)-1:]
	}
	end := longest - len(tail)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + tail
}

func toText(v value) string {
	if text, ok := v.(string); ok {
		return text
	}
	return jsonval.Text(v)
}
