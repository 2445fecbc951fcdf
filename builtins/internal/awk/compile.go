package awk

import (
	"fmt"
	"slices"
)

// A flow is how a statement ends.
type flow uint8

const (
	onward flow = iota
	continueFlow
	breakFlow
	returnFlow
	nextFlow
	nextFileFlow
	exitFlow
)

var jumps = map[string]flow{"continue": continueFlow, "break": breakFlow, "next": nextFlow, "nextfile": nextFileFlow}

type statement func() flow

type compiled struct {
	begin, rules, end statement
	readsInput        bool
}

type compiler struct {
	*interp
	locals []string
}

func compile(in *interp, source string) (_ *compiled, err error) {
	defer catch(&err)
	prog := parse(programText{source, in.origin})
	for name, d := range prog.functions {
		in.functions[name] = &function{name: name, locals: len(d.parameters)}
	}
	for name, d := range prog.functions {
		in.functions[name].body = (&compiler{in, d.parameters}).statement(d.body)
	}
	c := &compiler{interp: in}
	if actions := prog.special["BEGINFILE"]; actions != nil {
		in.beginFileAction = c.block(actions)
	}
	if actions := prog.special["ENDFILE"]; actions != nil {
		in.endFileAction = c.block(actions)
	}
	var rules []*node
	for _, r := range prog.rules {
		rules = append(rules, r.asStatement())
	}
	return &compiled{
		begin: c.block(prog.special["BEGIN"]), rules: c.block(rules), end: c.block(prog.special["END"]),
		readsInput: rules != nil || prog.special["END"] != nil || in.beginFileAction != nil || in.endFileAction != nil,
	}, nil
}

func (r rule) asStatement() *node {
	if r.pattern == nil {
		return r.action
	}
	test := r.pattern
	if r.until != nil {
		test = &node{op: rangeOp, args: []*node{r.pattern, r.until}}
	}
	return &node{op: ifOp, line: r.pattern.line, args: []*node{test, r.action, nil}}
}

// reject ends the compilation.
func (c *compiler) reject(n *node, format string, args ...any) {
	panic(failure{badProgram{fmt.Errorf("%s:%d: error: %s", c.origin, n.line, fmt.Sprintf(format, args...))}})
}

func compileEach[T any](nodes []*node, compile func(*node) T) []T {
	all := make([]T, len(nodes))
	for i, n := range nodes {
		all[i] = compile(n)
	}
	return all
}

// optional compiles a node that may be left out, and then gives otherwise.
func optional[T any](n *node, compile func(*node) func() T, otherwise T) func() T {
	if n == nil {
		return func() T { return otherwise }
	}
	return compile(n)
}

func (c *compiler) statement(n *node) statement {
	if n == nil {
		return func() flow { return onward }
	}
	switch n.op {
	case blockOp:
		return c.block(n.args)
	case printOp, printfOp:
		return c.print(n)
	case ifOp:
		return c.ifStatement(n)
	case loopOp:
		return c.loop(c.statement(n.args[0]), n.args[1], c.statement(n.args[2]), n.args[3])
	case doOp:
		return c.doLoop(n)
	case forInOp:
		return c.forIn(n)
	case switchOp:
		return c.switchStatement(n)
	case deleteOp:
		return c.delete(n.args[0])
	case exitOp:
		return c.exit(n.args[0])
	case returnOp:
		return c.returnStatement(n.args[0])
	case jumpOp:
		jump := jumps[n.text]
		return func() flow { return jump }
	}
	return c.expr(n.args[0]).asStatement()
}

func (c *compiler) block(nodes []*node) statement {
	in := c.interp
	if len(nodes) == 1 && nodes[0].op == blockOp {
		return c.block(nodes[0].args)
	}
	type step struct {
		run  statement
		line int
	}
	steps := compileEach(nodes, func(n *node) step { return step{c.statement(n), n.line} })
	return func() flow {
		for _, s := range steps {
			in.line = s.line
			if outcome := s.run(); outcome != onward {
				return outcome
			}
		}
		return onward
	}
}

func (c *compiler) ifStatement(n *node) statement {
	test, then := c.test(n.args[0]), c.statement(n.args[1])
	if n.args[2] == nil {
		return func() flow {
			if test() {
				return then()
			}
			return onward
		}
	}
	otherwise := c.statement(n.args[2])
	return func() flow {
		if test() {
			return then()
		}
		return otherwise()
	}
}

// afterLoop is the flow of a loop or a switch that its body has left.
func afterLoop(outcome flow) flow {
	if outcome == breakFlow {
		return onward
	}
	return outcome
}

func (c *compiler) loop(start statement, condition *node, step statement, bodyNode *node) statement {
	in, body, test := c.interp, c.statement(bodyNode), optional(condition, c.test, true)
	return func() flow {
		for start(); test(); step() {
			in.checkContext()
			if outcome := body(); outcome > continueFlow {
				return afterLoop(outcome)
			}
		}
		return onward
	}
}

func (c *compiler) doLoop(n *node) statement {
	in, body, test := c.interp, c.statement(n.args[0]), c.test(n.args[1])
	return func() flow {
		for again := true; again; again = test() {
			in.checkContext()
			if outcome := body(); outcome > continueFlow {
				return afterLoop(outcome)
			}
		}
		return onward
	}
}

func (c *compiler) forIn(n *node) statement {
	in, assign, source, body := c.interp, c.setter(n.args[0]), c.array(n.args[1]), c.statement(n.args[2])
	return func() flow {
		for _, index := range in.visitOrder(source()) {
			in.checkContext()
			assign(index)
			if outcome := body(); outcome > continueFlow {
				return afterLoop(outcome)
			}
		}
		return onward
	}
}

func (c *compiler) switchStatement(n *node) statement {
	subject, cases := c.value(n.args[0]), n.args[1:]
	labels := compileEach(cases, func(n *node) func(value) bool { return c.caseLabel(n.args[0]) })
	bodies := compileEach(cases, func(n *node) statement { return c.statement(n.args[1]) })
	fallback := slices.IndexFunc(cases, func(n *node) bool { return n.args[0] == nil })
	return func() flow {
		v := subject()
		first := slices.IndexFunc(labels, func(matches func(value) bool) bool { return matches(v) })
		if first < 0 {
			first = fallback
		}
		for i := first; i >= 0 && i < len(bodies); i++ {
			if outcome := bodies[i](); outcome != onward {
				return afterLoop(outcome)
			}
		}
		return onward
	}
}

func (c *compiler) caseLabel(n *node) func(value) bool {
	in := c.interp
	switch {
	case n == nil:
		return func(value) bool { return false }
	case n.op == regexOp || n.op == typedRegexOp:
		re := c.regex(n)
		return func(v value) bool { return in.matches(re(), in.toText(v)) }
	}
	label := c.value(n)
	return func(v value) bool { return in.relate(v, label()) == equal }
}

func (c *compiler) delete(n *node) statement {
	if n.op == variableOp {
		target := c.array(n)
		return func() flow {
			target().clear()
			return onward
		}
	}
	target, subscript := c.array(n.args[0]), c.key(n.args[1])
	return func() flow {
		k := subscript()
		target().remove(k)
		return onward
	}
}

func (c *compiler) exit(n *node) statement {
	if n == nil {
		return func() flow { return exitFlow }
	}
	in, status := c.interp, c.number(n)
	return func() flow {
		in.status = toInt(status())
		return exitFlow
	}
}

func (c *compiler) returnStatement(n *node) statement {
	in, result := c.interp, optional(n, c.value, value{kind: unassigned})
	return func() flow {
		in.result = result()
		return returnFlow
	}
}
