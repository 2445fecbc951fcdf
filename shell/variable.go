package shell

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// A target is where a name leads, through any namerefs.
type target struct {
	name      string
	v         *vars.Var       // nil if there is no such variable
	subscript *tree.Subscript // of a nameref to an element
}

const maxNamerefs = 8

var (
	errBadSubscript = errors.New("bad array subscript")
	errReadOnly     = errors.New("readonly variable")
)

func variableError(name, problem string) error { return errors.New(name + ": " + problem) }
func readOnlyError(name string) error          { return fmt.Errorf("%s: %w", name, errReadOnly) }
func invalidNameError(name string) error {
	return variableError("`"+name+"'", "not a valid identifier")
}

// succeeded reports whether err is nil, and prints it if not.
func (r *runner) succeeded(err error) bool {
	if err != nil {
		r.warn(err.Error())
	}
	return err == nil
}

// failToAssign reports an error of a command that assigns. Bash names the command,
// except for a read-only variable.
func (r *runner) failToAssign(command string, err error) int {
	if errors.Is(err, errReadOnly) {
		r.warn(err.Error())
	} else {
		r.warn(command + ": " + err.Error())
	}
	return 1
}

func attrsOf(v *vars.Var) vars.Attr {
	if v == nil {
		return 0
	}
	return v.Attrs
}

// lookup returns a variable for reading, without following a nameref.
func (r *runner) lookup(name string) *vars.Var {
	v := r.vars.Get(name)
	if v.Is(vars.Dynamic) {
		return r.dynamic(name, v.Attrs&^vars.Assigned)
	}
	return v
}

func (r *runner) resolve(name string) target {
	t := target{name: name, v: r.lookup(name)}
	if t.v.Is(vars.Nameref) {
		return r.follow(t)
	}
	return t
}

func (r *runner) follow(t target) target {
	first := t.name
	for hops := 0; t.v.Is(vars.Nameref) && t.v.Value() != ""; hops++ {
		name, subscript, _, _ := tree.CutAssignment(t.v.Value())
		if name == t.name && t.v.Scope() > 0 {
			r.warn("warning: " + name + ": circular name reference")
			return target{name, r.vars.GetAt(name, 0), subscript}
		}
		if hops == maxNamerefs || name == "" {
			r.warn("warning: " + first + ": circular name reference")
			return target{}
		}
		t = target{name, r.lookup(name), cmp.Or(subscript, t.subscript)}
	}
	return t
}

func (r *runner) value(name string) string { return r.valueOr(name, "") }

func (r *runner) valueOr(name, fallback string) string {
	if v := r.vars.Get(name); v == nil {
		return fallback
	} else if v.IsPlain() {
		return v.Value()
	}
	if text, set := r.resolve(name).v.Get(vars.Key{}); set {
		return text
	}
	return fallback
}

// key evaluates a subscript as the target's kind of array asks.
func (r *runner) key(t target, subscript *tree.Subscript) (vars.Key, error) {
	if t.v.Is(vars.Associative) {
		return textKey(t, r.expandString(subscript.Key()))
	}
	if subscript.Text == "" || subscript.All() {
		return vars.Key{}, fmt.Errorf("%s[%s]: %w", t.name, subscript.Text, errBadSubscript)
	}
	index, err := r.evaluate(subscript.Index())
	if err != nil {
		return vars.Key{}, err
	}
	return indexKey(t, index)
}

func textKey(t target, text string) (vars.Key, error) {
	if text == "" {
		return vars.Key{}, fmt.Errorf("%s[]: %w", t.name, errBadSubscript)
	}
	return vars.Text(text), nil
}

func indexKey(t target, index int64) (vars.Key, error) {
	if index >= 0 {
		return vars.Index(index), nil
	}
	if !t.v.Is(vars.Indexed) || index+t.v.End() < 0 {
		return vars.Key{}, fmt.Errorf("%s[%d]: %w", t.name, index, errBadSubscript)
	}
	return vars.Index(index + t.v.End()), nil
}

// edit returns the target's variable for writing.
func (r *runner) edit(t target) *vars.Var {
	switch {
	case t.v == nil:
		return r.vars.EditAt(t.name, 0)
	case t.v.Is(vars.Dynamic) || !r.vars.Owns(t.v):
		return r.vars.EditAt(t.name, t.v.Scope())
	}
	return t.v
}

func (r *runner) assign(name string, subscript *tree.Subscript, text string, appends bool) error {
	return r.assignTo(r.resolve(name), subscript, text, appends)
}

// assignReference assigns to NAME or NAME[SUBSCRIPT], as read and printf -v do.
func (r *runner) assignReference(reference, text string) error {
	if v := r.vars.Get(reference); r.onlySets(v) && !v.Is(vars.Integer) {
		v.Set(vars.Key{}, text)
		return nil
	}
	name, subscript, operator, _ := tree.CutAssignment(reference)
	if name == "" || operator != "" {
		return invalidNameError(reference)
	}
	return r.assign(name, subscript, text, false)
}

func (r *runner) assignTo(t target, subscript *tree.Subscript, text string, appends bool) (err error) {
	var key vars.Key
	if subscript != nil && t.subscript != nil {
		return invalidNameError(t.name + "[" + t.subscript.Text + "]")
	}
	subscript = cmp.Or(subscript, t.subscript)
	if subscript != nil {
		key, err = r.key(t, subscript)
		if err != nil {
			return err
		}
	}
	return r.store(t, key, text, appends)
}

// store sets an element as the variable's attributes ask.
func (r *runner) store(t target, key vars.Key, text string, appends bool) (err error) {
	if t.name == "" {
		return errors.New("cannot assign through a circular name reference")
	}
	if t.v.Is(vars.ReadOnly | vars.Integer | vars.Lower | vars.Upper | vars.Nameref) {
		text, err = r.conform(t, key, text, appends)
		if err != nil {
			return err
		}
		appends = appends && !t.v.Is(vars.Integer)
	}
	v := r.edit(t)
	if appends {
		v.Append(key, text)
	} else {
		v.Set(key, text)
	}
	if r.fed != nil {
		v.Mark(key, r.fed)
	}
	if r.options[optAllExport] && !v.Is(vars.Array) {
		v.Attrs |= vars.Exported
	}
	if v.Is(vars.Watched) {
		return r.onAssign(t.name, v.Value())
	}
	return nil
}

func (r *runner) conform(t target, key vars.Key, text string, appends bool) (string, error) {
	switch {
	case t.v.Is(vars.ReadOnly):
		return "", readOnlyError(t.name)
	case t.v.Is(vars.Nameref):
		if !isReference(text) {
			return "", invalidNameError(text)
		}
	case t.v.Is(vars.Integer):
		n, err := r.evaluateText(text)
		if old, _ := t.v.Get(key); appends && err == nil {
			var base int64
			r.feed(t.v.Failures(key))
			base, err = r.evaluateText(old)
			n += base
		}
		if err != nil {
			r.abandon(err)
		}
		return strconv.FormatInt(n, 10), nil
	case t.v.Is(vars.Lower):
		return r.convertCase(text, ",,"), nil
	case t.v.Is(vars.Upper):
		return r.convertCase(text, "^^"), nil
	}
	return text, nil
}

// setLoopVariable is assign, except that a nameref is pointed at the value.
func (r *runner) setLoopVariable(name, text string) error {
	return r.store(target{name: name, v: r.lookup(name)}, vars.Key{}, text, false)
}

func isReference(text string) bool {
	name, _, operator, _ := tree.CutAssignment(text)
	return name != "" && operator == ""
}
