package jq

import (
	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

var controlNatives = map[string]native{
	"empty/0":   fixed(nothing),
	"error/0":   fixed(raise),
	"error/1":   func(args []*node) *node { return pipe(args[0], raise) },
	"select/1":  func(args []*node) *node { return branch(args[0], identity, nothing) },
	"first/1":   func(args []*node) *node { return firstOf(args[0]) },
	"limit/2":   func(args []*node) *node { return counted("limit", args[0], args[1], limit) },
	"skip/2":    func(args []*node) *node { return counted("skip", args[0], args[1], skip) },
	"range/3":   numberRange,
	"repeat/1":  func(args []*node) *node { return repeat(args[0]) },
	"recurse/0": fixed(descend),
	"recurse/1": func(args []*node) *node { return loop(constant(true), identity, args[0], nothing) },
	"while/2":   func(args []*node) *node { return loop(args[0], identity, args[1], nothing) },
	"until/2":   func(args []*node) *node { return loop(pipe(args[0], pure(not)), nothing, args[1], identity) },
}

var raise = &node{one: func(_ *env, v value) (value, error) { return nil, &Error{v} }}

func pipe(left, right *node) *node {
	if left == identity {
		return right
	}
	n := &node{many: func(e *env, v value, t *trail, k emit) error {
		if left.one == nil || t != nil {
			return left.run(e, v, t, func(x value, t *trail) error { return right.run(e, x, t, k) })
		}
		x, err := left.one(e, v)
		if err != nil {
			return skipEmpty(err)
		}
		return right.run(e, x, nil, k)
	}}
	return n.oneIf([]*node{left, right}, func(e *env, v value) (value, error) {
		x, err := left.one(e, v)
		if err != nil {
			return nil, err
		}
		return right.one(e, x)
	})
}

func comma(parts []*node) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) error {
		if err := e.step(); err != nil {
			return err
		}
		for _, part := range parts {
			if err := part.run(e, v, t, k); err != nil {
				return err
			}
		}
		return nil
	}}
}

func branch(cond, then, otherwise *node) *node {
	pick := func(test value) *node {
		if jsonval.Truthy(test) {
			return then
		}
		return otherwise
	}
	n := &node{many: func(e *env, v value, t *trail, k emit) error {
		if cond.one == nil {
			return cond.each(e, v, func(test value) error { return pick(test).run(e, v, t, k) })
		}
		test, err := cond.one(e, v)
		if err != nil {
			return skipEmpty(err)
		}
		return pick(test).run(e, v, t, k)
	}}
	return n.oneIf([]*node{cond, then, otherwise}, func(e *env, v value) (value, error) {
		test, err := cond.one(e, v)
		if err != nil {
			return nil, err
		}
		return pick(test).one(e, v)
	})
}

// alternative is "left // right".
func alternative(left, right *node) *node {
	n := &node{many: func(e *env, v value, t *trail, k emit) error {
		found := false
		err := left.run(e, v, t, func(x value, t *trail) error {
			if !jsonval.Truthy(x) {
				return nil
			}
			found = true
			return k(x, t)
		})
		if err != nil || found {
			return err
		}
		return right.run(e, v, t, k)
	}}
	return n.oneIf([]*node{left, right}, func(e *env, v value) (value, error) {
		x, err := left.one(e, v)
		if isEmpty(err) || err == nil && !jsonval.Truthy(x) {
			return right.one(e, v)
		}
		return x, err
	})
}

func try(body, handler *node) *node {
	n := &node{many: func(e *env, v value, t *trail, k emit) error {
		var downstream error
		err := body.run(e, v, t, func(x value, t *trail) error {
			downstream = k(x, t)
			return downstream
		})
		if problem, failed := caught(err); failed && downstream == nil {
			return handler.run(e, problem, t, k)
		}
		return err
	}}
	return n.oneIf([]*node{body, handler}, func(e *env, v value) (value, error) {
		x, err := body.one(e, v)
		if problem, failed := caught(err); failed {
			return handler.one(e, problem)
		}
		return x, err
	})
}

var labelShape = jsonval.NewShape("__jq")

// label binds id to a token, which break raises as an error.
func label(id int, body *node) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) error {
		token := labelShape.Object(jsonval.Int(e.labels))
		e.labels++
		err := body.run(e.bind(id, token), v, t, k)
		if problem, _ := caught(err); problem == value(token) {
			return nil
		}
		return err
	}}
}

func firstOf(source *node) *node {
	return &node{one: source.first, many: func(e *env, v value, t *trail, k emit) error {
		return limit(1, source, e, v, t, k)
	}}
}

func counted(name string, count, source *node, run func(float64, *node, *env, value, *trail, emit) error) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) error {
		return count.each(e, v, func(count value) error {
			n, ok := jsonval.Float(count)
			switch {
			case jsonval.Compare(count, 0.0) < 0:
				return errorf("%s doesn't support negative count", name)
			case !ok:
				return pairError(count, 1.0, "cannot be subtracted")
			}
			return run(n, source, e, v, t, k)
		})
	}}
}

func limit(n float64, source *node, e *env, v value, t *trail, k emit) error {
	if n == 0 {
		return nil
	}
	return source.while(e, v, t, func(x value, t *trail) (bool, error) {
		n--
		return n > 0, k(x, t)
	})
}

func skip(n float64, source *node, e *env, v value, t *trail, k emit) error {
	return source.run(e, v, t, func(x value, t *trail) error {
		n--
		if n >= 0 {
			return nil
		}
		return k(x, t)
	})
}

func numberRange(args []*node) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) error {
		return combinations(args, e, v, func(bounds []value) error {
			from, ok1 := jsonval.Float(bounds[0])
			upto, ok2 := jsonval.Float(bounds[1])
			by, ok3 := jsonval.Float(bounds[2])
			if !ok1 || !ok2 || !ok3 {
				return errorf("Range bounds must be numeric")
			}
			for x := bounds[0]; by > 0 && from < upto || by < 0 && from > upto; x = from {
				if err := e.step(); err != nil {
					return err
				}
				if err := k(x, t); err != nil {
					return err
				}
				from += by
			}
			return nil
		})
	}}
}

func repeat(body *node) *node {
	return &node{many: func(e *env, v value, t *trail, k emit) (err error) {
		for err == nil {
			err = e.step()
			if err == nil {
				err = body.run(e, v, t, k)
			}
		}
		return err
	}}
}

// loop is "def l: if cond then visit, (next | l) else finish end; l". It takes no
// stack for each turn where cond and next have one output.
func loop(cond, visit, next, finish *node) *node {
	self := new(node)
	deeper := &node{many: func(e *env, v value, t *trail, k emit) error {
		if e.depth >= maxCallDepth {
			return errTooDeep
		}
		e.depth++
		defer func() { e.depth-- }()
		return self.many(e, v, t, k)
	}}
	recursive := branch(cond, comma([]*node{visit, pipe(next, deeper)}), finish)
	flat := allOne([]*node{cond, next})
	self.many = func(e *env, v value, t *trail, k emit) error {
		if !flat || t != nil {
			return recursive.run(e, v, t, k)
		}
		for {
			test, err := cond.one(e, v)
			if err == nil && !jsonval.Truthy(test) {
				return finish.run(e, v, nil, k)
			}
			if err == nil {
				err = visit.run(e, v, nil, k)
			}
			if err == nil {
				v, err = next.one(e, v)
			}
			if err == nil {
				err = e.step()
			}
			if err != nil {
				return skipEmpty(err)
			}
		}
	}
	return self
}
