package shell

import (
	"errors"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

func runUnset(r *runner, f flags, names []string) (status int) {
	if f.has('f') && f.has('v') {
		return r.fail("cannot simultaneously unset a function and a variable")
	}
	for _, operand := range names {
		var err error
		switch name, subscript, operator, _ := tree.CutAssignment(operand); {
		case f.has('v') && (name == "" || operator != ""):
			err = invalidNameError(operand)
		case f.has('f') || !f.hasAny("vn") && (operator != "" || r.vars.Get(name) == nil):
			err = r.unsetFunction(operand)
		case f.has('n'):
			if v := r.lookup(name); v.Is(vars.Nameref) {
				err = r.unset(target{name: name, v: v}, nil)
			}
		default:
			err = r.unset(r.resolve(name), subscript)
		}
		if err != nil {
			status = r.fail("%s", err)
		}
	}
	return status
}

func (r *runner) unsetFunction(name string) error {
	if f := r.functions[name]; f != nil {
		if f.attrs&vars.ReadOnly != 0 {
			return variableError(name, "cannot unset: readonly function")
		}
		r.ownTables()
		delete(r.functions, name)
	}
	return nil
}

func (r *runner) unset(t target, subscript *tree.Subscript) error {
	if subscript == nil {
		subscript = t.subscript
	}
	switch {
	case t.v == nil:
	case t.v.Is(vars.ReadOnly):
		return variableError(t.name, "cannot unset: readonly variable")
	case subscript == nil:
		r.unsetVariable(t.name)
	case subscript.All() && t.v.Is(vars.Indexed):
		r.edit(t).Clear()
	default:
		key, err := r.key(t, subscript)
		switch {
		case err != nil && !errors.Is(err, errBadSubscript):
			r.abandon(err)
		case err != nil:
			return err
		case t.v.Is(vars.Array):
			r.edit(t).Remove(key)
		case key.Index == 0:
			r.unsetVariable(t.name)
		default:
			return variableError(t.name, "not an array variable")
		}
	}
	return nil
}

// unsetVariable leaves a local of the current function in place, without a value.
func (r *runner) unsetVariable(name string) {
	if v := r.vars.Get(name); v != nil && v.Scope() > 0 && v.Scope() == r.vars.Function() {
		empty := new(vars.Var)
		if v.Is(vars.Temporary) {
			empty.Attrs = v.Attrs & vars.Exported
		}
		r.vars.Edit(name).CopyFrom(empty)
	} else {
		r.vars.Remove(name)
	}
}
