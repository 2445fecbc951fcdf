package jq

import (
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

// A scope is a chain of the names that are visible at some place in a program.
type scope struct {
	up    *scope
	frame int // the id of the newest binding in the env here

	name  string
	arity int
	node  *node // what the name stands for, unless it is a function
	fn    *function
}

func (s *scope) lookup(name string, arity int) *scope {
	for s != nil && (s.name != name || s.arity != arity) {
		s = s.up
	}
	return s
}

func (s *scope) with(name string, n *node) *scope {
	return &scope{up: s, frame: s.frame, name: name, node: n}
}

func (s *scope) withVariable(name string, id int) *scope {
	read := &node{one: func(e *env, _ value) (value, error) { return e.find(id).value, nil }}
	return &scope{up: s, frame: id, name: name, node: read}
}

// A closure is a filter argument with the bindings of the place that passed it.
type closure struct {
	*node
	env *env
}

func (s *scope) withClosure(name string, id int) *scope {
	call := &node{many: func(e *env, v value, t *trail, k emit) error {
		arg := e.find(id).value.(closure)
		return arg.run(arg.env, v, t, k)
	}}
	return &scope{up: s, frame: id, name: name, node: call}
}

func (c *compiler) newID() int {
	c.ids++
	return c.ids
}

type function struct {
	frame  int // of the place where it is defined
	params []parameter
	body   *node // nil while it is being compiled, so a call then is recursive
}

// A parameter is a closure and, if it is written with a $, a variable too.
type parameter struct{ closure, variable int }

func (c *compiler) define(def *gojq.FuncDef, s *scope) *scope {
	fn := &function{frame: s.frame}
	s = &scope{up: s, frame: s.frame, name: def.Name, arity: len(def.Args), fn: fn}
	inner := s
	for _, name := range def.Args {
		param := parameter{closure: c.newID()}
		inner = inner.withClosure(strings.TrimPrefix(name, "$"), param.closure)
		if name[0] == '$' {
			param.variable = c.newID()
			inner = inner.withVariable(name, param.variable)
		}
		fn.params = append(fn.params, param)
	}
	fn.body = c.query(def.Body, inner)
	return s
}

// maxCallDepth stops runaway recursion while the Go stack is still of a sane size.
const maxCallDepth = 200_000

var errTooDeep = fmt.Errorf("functions nest more than %d deep; try reduce, until or while for the loop", maxCallDepth)

func (fn *function) call(args []*node) *node {
	var byValue []*node
	for i, param := range fn.params {
		if param.variable != 0 {
			byValue = append(byValue, args[i])
		}
	}
	n := &node{many: func(e *env, v value, t *trail, k emit) error {
		if e.depth >= maxCallDepth {
			return errTooDeep
		}
		err := e.step()
		if err != nil {
			return err
		}
		e.depth++
		if len(byValue) == 0 {
			err = fn.body.run(fn.enter(e, args, nil), v, t, k)
		} else {
			err = combinations(byValue, e, v, func(values []value) error {
				return fn.body.run(fn.enter(e, args, values), v, t, k)
			})
		}
		e.depth--
		return err
	}}
	if fn.body != nil && fn.body.one != nil {
		n.oneIf(byValue, apply(byValue, func(e *env, v value, values []value) (value, error) {
			if err := e.step(); err != nil {
				return nil, err
			}
			return fn.body.one(fn.enter(e, args, values), v)
		}).one)
	}
	return n
}

func (fn *function) enter(caller *env, args []*node, values []value) *env {
	e := caller.find(fn.frame)
	for i, param := range fn.params {
		e = e.bind(param.closure, closure{args[i], caller})
		if param.variable != 0 {
			e, values = e.bind(param.variable, values[0]), values[1:]
		}
	}
	return e
}

// call compiles a use of a function or of a variable.
func (c *compiler) call(name string, args []*node, s *scope) *node {
	if found := s.lookup(name, len(args)); found != nil {
		if found.fn != nil {
			return found.fn.call(args)
		}
		return found.node
	}
	if name[0] == '$' {
		return c.global(name)
	}
	signature := fmt.Sprintf("%s/%d", name, len(args))
	if build := natives()[signature]; build != nil {
		return build(args)
	}
	if def := prelude()[signature]; def != nil {
		return c.inline(def, args, &scope{frame: s.frame})
	}
	return c.undefined(signature, name)
}

// inline compiles a definition of the prelude afresh for one call, so that it
// costs no more than if it had been written out there.
func (c *compiler) inline(def *gojq.FuncDef, args []*node, s *scope) *node {
	for i, name := range def.Args {
		s = s.with(name, args[i])
	}
	return c.query(def.Body, s)
}

var locationShape = jsonval.NewShape("file", "line")

func (c *compiler) global(name string) *node {
	if i := slices.Index(c.Variables, name[1:]); i >= 0 {
		return &node{one: func(e *env, _ value) (value, error) { return e.Variables[i], nil }}
	}
	switch name {
	case "$ENV":
		return &node{one: environment}
	case "$__loc__":
		before, _, _ := strings.Cut(c.source, name)
		return buildShape(locationShape, []*node{constant("<top-level>"), constant(jsonval.Int(1 + strings.Count(before, "\n")))})
	}
	return c.undefined(name, name)
}
