package shell

import (
	"slices"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// simple runs a simple command. It reports whether the ERR trap is to look at it.
func (r *runner) simple(s *tree.Stmt, c *tree.Simple) bool {
	r.announce(s)
	_, trapped := r.traps[trapErr]
	r.substituted, r.arrays = false, nil
	args := r.expandWords(c.Words)
	if len(args) == 0 {
		r.assignments(s, c)
		return true
	}
	fields := r.fields
	temporaries := r.expandTemporaries(c.Assigns)
	if r.options[optXTrace] {
		r.traceCommand(args)
	}
	mark := len(r.undo)
	if s.Redirects != nil && !r.redirect(s.Redirects) {
		r.conclude(s, 1)
		return true
	}
	if s.Redirects != nil && isBareExec(args) && r.functions[args[0]] == nil {
		r.keepFDs(mark)
	}
	if redirectsStdin(s) {
		defer r.aimStdin(s)()
	}
	before := r.failed
	r.fields = fields
	status := r.withTemporaries(temporaries, args)
	inner := r.failed
	r.conclude(s, status)
	if status != 0 && inner != before && r.isInline(args[0]) {
		r.failed = inner
	}
	if len(r.undo) > mark && r.flushRedirects(mark) != nil && status == 0 {
		r.conclude(s, 1)
	}
	r.line, r.lastArg = s.Line, args[len(args)-1]
	if a := c.Words[len(c.Words)-1].Assign; a != nil && a.Value == nil {
		r.lastArg = a.Name
	}
	if _, trappedNow := r.traps[trapErr]; trappedNow && !trapped {
		return r.options[optErrExit]
	}
	return true
}

// isInline reports whether a command is a function whose lines are the script's own.
func (r *runner) isInline(name string) bool {
	f := r.functions[name]
	return f != nil && (f.source == inlineSource || f.source == r.name)
}

func isBareExec(args []string) bool {
	if args[0] == "command" {
		args = args[1:]
	}
	return len(args) > 0 && args[0] == "exec" && (len(args) == 1 || slices.Equal(args[1:], []string{"--"}))
}

// assignments runs a command that has no name.
func (r *runner) assignments(s *tree.Stmt, c *tree.Simple) {
	for _, a := range c.Assigns {
		r.fed = r.inherited
		if err := r.assignment(a); err != nil {
			if r.options[optPOSIX] {
				r.fatal(err)
			}
			r.abandonOrExit(err)
		}
	}
	switch {
	case s.Redirects != nil && !r.redirect(s.Redirects):
		r.conclude(s, 1)
	case r.substituted:
		r.conclude(s, r.status)
	default:
		r.conclude(s, 0)
	}
	r.lastArg = ""
}

func (r *runner) assignment(a *tree.Assign) error {
	if a.Value == nil {
		if r.options[optXTrace] {
			r.trace(a.Text)
		}
		if a.Subscript != nil {
			return variableError(a.Name+"["+a.Subscript.Text+"]", "cannot assign list to array member")
		}
		target := r.resolve(a.Name)
		return r.assignArray(target, r.expandElements(a.Elements, target.v.Is(vars.Associative)), a.Append)
	}
	if sum := onlyArithmetic(a); sum != nil && !r.options[optXTrace] {
		return (*operands)(r).Store(a.Name, vars.Key{}, r.arithmetic(sum))
	}
	value := r.expandString(a.Value)
	if r.options[optXTrace] {
		r.traceAssignment(assignmentTarget(a), value)
	}
	return r.assign(a.Name, a.Subscript, value, a.Append)
}

// onlyArithmetic returns the expression of NAME=$((…)), or nil.
func onlyArithmetic(a *tree.Assign) *tree.Arith {
	if a.Subscript != nil || a.Append || len(a.Value.Parts) != 1 {
		return nil
	}
	expression, _ := a.Value.Parts[0].(*tree.Arith)
	return expression
}

// A temporary is an assignment in front of a command.
type temporary struct {
	name, value string
	failures    failure.Set
}

// expandTemporaries expands assignments, each of which sees those before it.
func (r *runner) expandTemporaries(assigns []*tree.Assign) (temporaries []temporary) {
	if len(assigns) > 1 {
		r.vars.Push(false)
		defer r.vars.Pop()
	}
	for _, a := range assigns {
		target := r.resolve(a.Name)
		t := temporary{name: target.name}
		fed := r.fed
		r.fed = r.inherited
		if a.Value != nil {
			t.value = r.expandString(a.Value)
		} else {
			_, _, _, t.value = tree.CutAssignment(a.Text)
		}
		t.failures, r.fed = r.fed, fed
		if r.options[optXTrace] {
			r.traceAssignment(assignmentTarget(a), t.value)
		}
		if a.Append && target.v.Is(vars.Integer) {
			t.value, _ = r.conform(target, vars.Key{}, t.value, true)
		} else if a.Append {
			t.value = target.v.Value() + t.value
		}
		switch {
		case a.Subscript != nil:
			r.warn("`" + a.Name + "[" + a.Subscript.Text + "]': not a valid identifier")
		case target.v.Is(vars.ReadOnly):
			r.warn(readOnlyError(t.name).Error())
		default:
			temporaries = append(temporaries, t)
			if len(assigns) > 1 {
				r.setTemporary(t)
			}
		}
	}
	return temporaries
}

func (r *runner) setTemporary(t temporary) *vars.Var {
	v := r.vars.EditAt(t.name, r.vars.Depth())
	v.Attrs |= vars.Exported | vars.Temporary
	v.Set(vars.Key{}, t.value)
	v.Mark(vars.Key{}, t.failures)
	return v
}

func (r *runner) withTemporaries(temporaries []temporary, args []string) int {
	if len(temporaries) == 0 {
		return r.dispatch(args)
	}
	if r.options[optPOSIX] && slices.Contains(specialBuiltins, args[0]) {
		for _, t := range temporaries {
			r.succeeded(r.assign(t.name, nil, t.value, false))
		}
		return r.dispatch(args)
	}
	r.vars.Push(false)
	defer r.vars.Pop()
	for _, t := range temporaries {
		v := r.setTemporary(t)
		if r.functions[args[0]] != nil {
			v.Attrs |= vars.OfCall
		}
	}
	return r.dispatch(args)
}

// dispatch runs a function, a builtin or a program, in that order of preference.
func (r *runner) dispatch(args []string) int {
	if f := r.functions[args[0]]; f != nil {
		if r.stdinOf == r.current && f.onlyCommand() != nil {
			defer r.aimStdin(f.onlyCommand())()
		}
		return r.call(f, args[1:])
	}
	return r.dispatchPastFunctions(args)
}

func (r *runner) dispatchPastFunctions(args []string) int {
	if run := builtins[args[0]]; run != nil {
		return r.runBuiltin(args, run)
	}
	return r.execute(args)
}

// assignmentTarget returns an assignment's text up to and with its "=".
func assignmentTarget(a *tree.Assign) string {
	if a.Value != nil {
		return a.Text[:len(a.Text)-len(a.Value.Text)]
	}
	_, _, _, value := tree.CutAssignment(a.Text)
	return a.Text[:len(a.Text)-len(value)]
}
