package shell

import (
	"fmt"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// leavesLoop takes a break or continue that is meant for the innermost loop, and
// reports whether that loop is over.
func (r *runner) leavesLoop() bool {
	if r.flow == flowNone || r.flow == flowReturn {
		return r.flow == flowReturn
	}
	r.flowLevels--
	if r.flowLevels > 0 {
		return true
	}
	leaves := r.flow == flowBreak
	r.flow = flowNone
	return leaves
}

// loop runs body for as long as next says. Its status is the last pass's, or 0.
func (r *runner) loop(body []*tree.Stmt, next func() bool) {
	status := 0
	r.loops++
	for {
		if !next() && r.flow != flowReturn {
			r.leavesLoop() // it is over anyway, even if its condition ran continue
			break
		}
		r.list(body)
		status = r.status
		if r.leavesLoop() {
			break
		}
	}
	r.loops--
	r.status = status
}

func (r *runner) while(c *tree.While) {
	r.loop(c.Body, func() bool { return r.condition(c.Cond...) != c.Until })
}

func (r *runner) forEach(s *tree.Stmt, c *tree.For) {
	if !tree.IsName(c.Name) {
		r.warn("`" + c.Name + "': not a valid identifier")
		r.conclude(s, 1)
		return
	}
	items := r.expandWords(c.Words)
	fields, failed, first := r.fields, false, true
	r.loop(c.Body, func() bool {
		if len(items) == 0 {
			return false
		}
		r.line = s.Line
		r.announce(s)
		if r.options[optXTrace] {
			r.trace(c.Header())
		}
		item := items[0]
		r.fed = r.inherited.With(fields.at(len(items)))
		if c.Select {
			item, failed = r.choose(items, first)
			if failed {
				return false
			}
			first = false
		} else {
			items = items[1:]
		}
		failed = !r.succeeded(r.setLoopVariable(c.Name, item))
		return !failed
	})
	if failed {
		r.conclude(s, 1)
	}
}

func (r *runner) arithmeticFor(s *tree.Stmt, c *tree.ArithFor) {
	ok := true
	evaluate := func(a *tree.Arith) (value int64) {
		r.line = s.Line
		if ok {
			if len(r.traps) > 0 {
				r.announce(&tree.Stmt{Cmd: a, Line: s.Line, Text: a.Text})
			} else {
				r.announce(s)
			}
			r.fed = r.inherited
			value, ok = r.arithmeticCommand(a)
		}
		return value
	}
	before := c.Init
	r.loop(c.Body, func() bool {
		evaluate(before)
		before = c.Step
		return evaluate(c.Cond) != 0 && ok
	})
	if !ok {
		r.conclude(s, 1)
	}
}

// choose reads select's choice. The menu is shown at first, and after an empty reply.
func (r *runner) choose(items []string, first bool) (item string, ended bool) {
	for show := first || r.value("REPLY") == ""; ; show = true {
		if show {
			for i, item := range items {
				r.printError(fmt.Sprintf("%d) %s\n", i+1, item))
			}
		}
		r.printError(r.valueOr("PS3", "#? "))
		if r.runBuiltin([]string{"read"}, builtins["read"]) != 0 {
			r.print("\n")
			return "", true
		}
		reply := r.value("REPLY")
		if n, ok := parseInteger(reply); ok && n >= 1 && n <= int64(len(items)) {
			return items[n-1], false
		} else if reply != "" {
			return "", false
		}
	}
}
