package jq

import (
	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

// A binder takes a value apart into the variables of the patterns after "as".
type binder struct {
	whole int // the id under which the value itself is bound

	// alternatives holds the steps of each pattern between ?// marks. It is empty
	// for a lone variable.
	alternatives [][]bindStep
	variables    []int
}

// A bindStep binds id to a part of the value that is bound to from.
type bindStep struct {
	id, from int
	part     *node
}

type patternCompiler struct {
	*compiler
	ids   map[string]int
	steps []bindStep
	scope *scope
}

// patterns returns a binder, and the scope in which its variables are visible.
func (c *compiler) patterns(patterns []*gojq.Pattern, s *scope) (*binder, *scope) {
	b := &binder{whole: c.newID()}
	if len(patterns) == 1 && patterns[0].Name != "" {
		return b, s.withVariable(patterns[0].Name, b.whole)
	}
	p := patternCompiler{compiler: c, ids: map[string]int{}}
	for _, pattern := range patterns {
		p.steps, p.scope = nil, s
		p.match(pattern, b.whole, identity)
		b.alternatives = append(b.alternatives, p.steps)
	}
	for name, id := range p.ids {
		s = s.withVariable(name, id)
		b.variables = append(b.variables, id)
	}
	return b, s.withVariable("", b.whole)
}

func (p *patternCompiler) match(pattern *gojq.Pattern, from int, part *node) {
	id := p.bind(pattern.Name, from, part)
	for i, item := range pattern.Array {
		p.match(item, id, indexBy(identity, constant(jsonval.Int(i)), false))
	}
	for _, entry := range pattern.Object {
		var key *node
		switch {
		case entry.KeyQuery != nil:
			key = p.query(entry.KeyQuery, p.scope)
		case entry.KeyString != nil:
			key = p.text(entry.KeyString, "@text", p.scope)
		case entry.Key[0] == '$':
			key = constant(entry.Key[1:])
			p.bind(entry.Key, id, indexBy(identity, key, false))
		default:
			key = constant(entry.Key)
		}
		if entry.Val != nil {
			p.match(entry.Val, id, indexBy(identity, key, false))
		}
	}
}

func (p *patternCompiler) bind(name string, from int, part *node) int {
	id, known := p.ids[name]
	if !known {
		id = p.newID()
	}
	if name != "" {
		p.ids[name] = id
	}
	p.steps = append(p.steps, bindStep{id, from, part})
	p.scope = p.scope.withVariable(name, id)
	return id
}

func (b *binder) isSimple() bool { return len(b.alternatives) == 0 }

// isOne reports whether there is only one way to bind a value.
func (b *binder) isOne() bool {
	for i, steps := range b.alternatives {
		for _, step := range steps {
			if i > 0 || step.part.one == nil {
				return false
			}
		}
	}
	return true
}

// each calls k with each way to bind v. An error, even k's, moves on to the next
// alternative.
func (b *binder) each(e *env, v value, k func(*env) error) (err error) {
	e = e.bind(b.whole, v)
	if b.isSimple() {
		return k(e)
	}
	if len(b.alternatives) > 1 {
		for _, id := range b.variables {
			e = e.bind(id, nil)
		}
	}
	for _, steps := range b.alternatives {
		err = b.follow(steps, e, k)
		if _, failed := caught(err); !failed {
			break
		}
	}
	return err
}

func (b *binder) follow(steps []bindStep, e *env, k func(*env) error) error {
	if len(steps) == 0 {
		return k(e.bind(b.whole, nil)) // the frame that the scope inside expects
	}
	step := steps[0]
	return step.part.each(e, e.find(step.from).value, func(part value) error {
		return b.follow(steps[1:], e.bind(step.id, part), k)
	})
}

// bindEach is "source as patterns | body".
func bindEach(source *node, b *binder, body *node) *node {
	n := &node{many: func(e *env, v value, t *trail, k emit) error {
		return source.each(e, v, func(x value) error {
			return b.each(e, x, func(e *env) error { return body.run(e, v, t, k) })
		})
	}}
	if !b.isOne() {
		return n
	}
	return n.oneIf([]*node{source, body}, func(e *env, v value) (value, error) {
		x, err := source.one(e, v)
		if err != nil {
			return nil, err
		}
		var inner *env
		err = b.each(e, x, func(e *env) error { inner = e; return nil })
		if err != nil {
			return nil, err
		} else if inner == nil {
			return nil, errEmpty
		}
		return body.one(inner, v)
	})
}

// fold runs update for each output of source, and hands every new state to k.
// An update without output leaves null.
func fold(source *node, b *binder, update *node, e *env, v, state value, t *trail, k func(*env, value, *trail) error) (value, error) {
	err := source.run(e, v, t, func(x value, t *trail) error {
		return b.each(e, x, func(e *env) error {
			before := state
			state = nil
			if update.one != nil && k == nil {
				next, err := update.one(e, before)
				if err == nil {
					state = next
				}
				return skipEmpty(err)
			}
			return update.each(e, before, func(next value) error {
				state = next
				if k == nil {
					return nil
				}
				return k(e, next, t)
			})
		})
	})
	return state, err
}

func reduce(source *node, b *binder, start, update *node) *node {
	return apply([]*node{start}, func(e *env, v value, start []value) (value, error) {
		return fold(source, b, update, e, v, start[0], nil, nil)
	})
}

func foreach(source *node, b *binder, start, update, extract *node) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) error {
		return start.each(e, v, func(state value) error {
			_, err := fold(source, b, update, e, v, state, t, func(e *env, state value, t *trail) error {
				return extract.run(e, state, t, k)
			})
			return err
		})
	}}
}
