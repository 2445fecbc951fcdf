package jq

import (
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
)

// A compiler turns syntax into nodes. It keeps its first error and carries on.
type compiler struct {
	Options
	source         string
	err            error
	ids            int
	depth, imports int
}

func (c *compiler) fail(err error) *node {
	if c.err == nil {
		c.err = err
	}
	return nothing
}

// undefined reports a name at its first use; the tree has no positions.
func (c *compiler) undefined(what, spelling string) *node {
	return c.fail(pointAt(what+" is not defined", c.source, strings.Index(c.source, spelling), len(spelling)))
}

func (c *compiler) query(q *gojq.Query, s *scope) *node {
	const deepest = 10000
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > deepest {
		return c.fail(fmt.Errorf("the program nests more than %d deep", deepest))
	}
	for _, def := range q.FuncDefs {
		s = c.define(def, s)
	}
	switch {
	case q.Term != nil:
		return c.term(q.Term, s)
	case q.Op == gojq.OpComma:
		return comma(c.queries(commaParts(q), s))
	case len(q.Patterns) > 0:
		source := c.query(q.Left, s)
		binder, inner := c.patterns(q.Patterns, s)
		return bindEach(source, binder, c.query(q.Right, inner))
	}
	return operate(q.Op, c.query(q.Left, s), c.query(q.Right, s))
}

func commaParts(q *gojq.Query) []*gojq.Query {
	parts := []*gojq.Query{q.Right}
	for q = q.Left; q.Op == gojq.OpComma && len(q.FuncDefs) == 0; q = q.Left {
		parts = append(parts, q.Right)
	}
	parts = append(parts, q)
	slices.Reverse(parts)
	return parts
}

func (c *compiler) queries(queries []*gojq.Query, s *scope) []*node {
	nodes := make([]*node, len(queries))
	for i, q := range queries {
		nodes[i] = c.query(q, s)
	}
	return nodes
}

func (c *compiler) queryOr(q *gojq.Query, s *scope, absent *node) *node {
	if q == nil {
		return absent
	}
	return c.query(q, s)
}

// term compiles a term and its suffixes. A ? straight after an index forgives only
// that index; anywhere else it is a try.
func (c *compiler) term(t *gojq.Term, s *scope) *node {
	n, suffixes := identity, t.SuffixList
	if t.Type == gojq.TermTypeIndex {
		suffixes = append([]*gojq.Suffix{{Index: t.Index}}, suffixes...)
	} else {
		n = c.bareTerm(t, s)
	}
	for i := 0; i < len(suffixes); i++ {
		suffix := suffixes[i]
		if suffix.Optional {
			n = try(n, nothing)
			continue
		}
		optional := i+1 < len(suffixes) && suffixes[i+1].Optional
		if optional {
			i++
		}
		if suffix.Iter {
			n = pipe(n, iterate(optional))
		} else {
			n = indexBy(n, c.key(suffix.Index, s), optional)
		}
	}
	return n
}

func (c *compiler) key(index *gojq.Index, s *scope) *node {
	switch {
	case index.Name != "":
		return constant(index.Name)
	case index.Str != nil:
		return c.text(index.Str, "@text", s)
	case !index.IsSlice:
		return c.query(index.Start, s)
	}
	null := constant(nil)
	return buildShape(sliceShape, []*node{c.queryOr(index.Start, s, null), c.queryOr(index.End, s, null)})
}

func (c *compiler) bareTerm(t *gojq.Term, s *scope) *node {
	switch t.Type {
	case gojq.TermTypeIdentity:
		return identity
	case gojq.TermTypeRecurse:
		return descend
	case gojq.TermTypeNull:
		return constant(nil)
	case gojq.TermTypeTrue, gojq.TermTypeFalse:
		return constant(t.Type == gojq.TermTypeTrue)
	case gojq.TermTypeNumber:
		number, _ := jsonval.ParseNumber([]byte(t.Number))
		return constant(number)
	case gojq.TermTypeUnary:
		return unary(t.Unary.Op, c.term(t.Unary.Term, s))
	case gojq.TermTypeString:
		return c.text(t.Str, "@text", s)
	case gojq.TermTypeFormat:
		if t.Str == nil {
			return formatter(t.Format)
		}
		return c.text(t.Str, t.Format, s)
	case gojq.TermTypeFunc:
		return c.call(t.Func.Name, c.queries(t.Func.Args, s), s)
	case gojq.TermTypeArray:
		return collect(c.queryOr(t.Array.Query, s, nothing))
	case gojq.TermTypeObject:
		return c.object(t.Object, s)
	case gojq.TermTypeIf:
		return c.conditional(t.If, s)
	case gojq.TermTypeTry:
		return try(c.query(t.Try.Body, s), c.queryOr(t.Try.Catch, s, nothing))
	case gojq.TermTypeReduce:
		r := t.Reduce
		binder, inner := c.patterns(r.Patterns, s)
		return reduce(c.query(r.Query, s), binder, c.query(r.Start, s), c.query(r.Update, inner))
	case gojq.TermTypeForeach:
		f := t.Foreach
		binder, inner := c.patterns(f.Patterns, s)
		return foreach(c.query(f.Query, s), binder, c.query(f.Start, s), c.query(f.Update, inner), c.queryOr(f.Extract, inner, identity))
	case gojq.TermTypeLabel:
		inner := s.withVariable(labelName(t.Label.Ident), c.newID())
		return label(inner.frame, c.query(t.Label.Body, inner))
	case gojq.TermTypeBreak:
		if found := s.lookup(labelName(t.Break), 0); found != nil {
			return pipe(found.node, raise)
		}
		return c.undefined(labelName(t.Break), "break "+t.Break)
	}
	return c.query(t.Query, s)
}

func labelName(variable string) string { return "$*label-" + variable[1:] }

func (c *compiler) conditional(cond *gojq.If, s *scope) *node {
	otherwise := c.queryOr(cond.Else, s, identity)
	for _, elif := range slices.Backward(cond.Elif) {
		otherwise = branch(c.query(elif.Cond, s), c.query(elif.Then, s), otherwise)
	}
	return branch(c.query(cond.Cond, s), c.query(cond.Then, s), otherwise)
}

// text compiles a string, whose last interpolation varies slowest.
func (c *compiler) text(str *gojq.String, format string, s *scope) *node {
	if len(str.Queries) == 0 {
		return constant(str.Str)
	}
	var parts []*node
	for _, q := range slices.Backward(str.Queries) {
		part := c.query(q, s)
		if q.Term.Type == gojq.TermTypeQuery && format != "@text" {
			part = pipe(part, formatter(format))
		}
		parts = append(parts, part)
	}
	return apply(parts, func(_ *env, _ value, parts []value) (value, error) {
		var scratch [128]byte
		out := scratch[:0]
		for _, part := range slices.Backward(parts) {
			if text, ok := part.(string); ok {
				out = append(out, text...)
			} else {
				out = jsonval.Append(out, part)
			}
		}
		return string(out), nil
	})
}

func (c *compiler) object(o *gojq.Object, s *scope) *node {
	var pairs, values []*node
	var fixed []string
	seen := map[string]bool{}
	for _, entry := range o.KeyVals {
		key, val := c.entry(entry, s)
		pairs, values = append(pairs, key, val), append(values, val)
		if name, ok := key.constant.(string); ok && !seen[name] {
			fixed, seen[name] = append(fixed, name), true
		} else if key.isConstant && !ok {
			c.fail(keyError(key.constant))
		}
	}
	if len(fixed) == len(values) {
		return buildShape(jsonval.NewShape(fixed...), values)
	}
	return apply(pairs, buildPairs)
}

// sameKey stands for the input's own value in {"\(key)"}, whose key is computed once.
type sameKey struct{}

func buildPairs(_ *env, v value, pairs []value) (_ value, err error) {
	out := jsonval.NewObject(len(pairs) / 2)
	for pair := range slices.Chunk(pairs, 2) {
		key, ok := pair[0].(string)
		if !ok {
			return nil, keyError(pair[0])
		}
		if _, ok := pair[1].(sameKey); ok {
			pair[1], err = index(v, key)
			if err != nil {
				return nil, err
			}
		}
		out.Set(key, pair[1])
	}
	return out, nil
}

func keyError(key value) error { return errorf("Cannot use %s as object key", describe(key)) }

func (c *compiler) entry(entry *gojq.ObjectKeyVal, s *scope) (key, val *node) {
	switch {
	case entry.KeyQuery != nil:
		key = c.query(entry.KeyQuery, s)
	case entry.KeyString != nil:
		key = c.text(entry.KeyString, "@text", s)
	case entry.Key[0] != '$':
		key = constant(entry.Key)
	case entry.Val == nil:
		return constant(entry.Key[1:]), c.call(entry.Key, nil, s)
	default:
		key = c.call(entry.Key, nil, s)
	}
	if entry.Val == nil && key.isConstant {
		return key, indexBy(identity, key, false)
	}
	return key, c.queryOr(entry.Val, s, constant(sameKey{}))
}

func buildShape(shape *jsonval.Shape, values []*node) *node {
	return apply(values, func(_ *env, _ value, values []value) (value, error) { return shape.Object(values...), nil })
}

func collect(items *node) *node {
	return &node{one: func(e *env, v value) (value, error) {
		all, err := items.collect(e, v, nil)
		return jsonval.NewArray(all...), err
	}}
}
