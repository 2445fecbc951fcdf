package shell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

func (r *runner) value(name string) string { return r.resolve(name).v.Value() }

func (r *runner) valueOr(name, fallback string) string {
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
	if subscript = cmp.Or(subscript, t.subscript); subscript != nil {
		if key, err = r.key(t, subscript); err != nil {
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
		if text, err = r.conform(t, key, text, appends); err != nil {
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
		if name, _, operator, _ := tree.CutAssignment(text); name == "" || operator != "" {
			return "", invalidNameError(text)
		}
	case t.v.Is(vars.Integer):
		n, err := r.evaluateText(text)
		if old, _ := t.v.Get(key); appends && err == nil {
			var base int64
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

// An arrayEntry is an expanded element of NAME=(…).
type arrayEntry struct {
	key, value     string
	keyed, appends bool
}

func (r *runner) expandElements(elements []tree.Element, associative bool) []arrayEntry {
	entries := make([]arrayEntry, 0, len(elements))
	for _, e := range elements {
		switch {
		case e.Subscript != nil:
			entries = append(entries, arrayEntry{r.expandString(e.Subscript.Key()), r.expandString(e.Value), true, e.Append})
		case associative:
			entries = append(entries, arrayEntry{value: r.expandString(e.Value)})
		default:
			fields := r.expandWords([]*tree.Word{e.Value})
			entries = slices.Grow(entries, len(fields))
			for _, field := range fields {
				entries = append(entries, arrayEntry{value: field})
			}
		}
	}
	return entries
}

// expandArrayArguments expands the NAME=(…) among a builtin's arguments.
func (r *runner) expandArrayArguments(args []string, arrays map[int]*tree.Assign) {
	expanded := map[int][]arrayEntry{}
	associative := false
	for i, arg := range args {
		if a := arrays[i]; a != nil {
			expanded[len(args)-i] = r.expandElements(a.Elements, associative || r.resolve(a.Name).v.Is(vars.Associative) && args[0] != "local")
		} else if strings.HasPrefix(arg, "-") && strings.Contains(arg, "A") {
			associative = true
		}
	}
	r.arrays = expanded
}

func (r *runner) assignArray(t target, entries []arrayEntry, appends bool) error {
	switch {
	case t.v.Is(vars.ReadOnly):
		return readOnlyError(t.name)
	case t.subscript != nil || t.name == "":
		return invalidNameError(t.name)
	}
	if t.v.Is(vars.Associative) && !appends {
		// Here [KEY]+=VALUE adds to what the array held before the assignment.
		for i, e := range entries {
			if old, _ := t.v.Get(vars.Text(e.key)); e.appends && !t.v.Is(vars.Integer) {
				entries[i].value, entries[i].appends = old+e.value, false
			}
		}
	}
	t.v = r.edit(t)
	t.v.Attrs &^= vars.Nameref
	if t.v.MakeArray(vars.Indexed); !appends {
		t.v.Clear()
	}
	if t.v.Attrs |= vars.Assigned; t.v.Is(vars.Associative) {
		return r.fillAssociative(t, entries)
	}
	next := vars.Index(t.v.End())
	for _, e := range entries {
		if e.keyed {
			index, err := r.evaluateText(e.key)
			if err == nil {
				next, err = indexKey(t, index)
			}
			if err != nil {
				return err
			}
		}
		if next.Index < 0 {
			return variableError(t.name, errBadSubscript.Error())
		}
		if err := r.store(t, next, e.value, e.appends); err != nil {
			return err
		}
		next.Index++
	}
	return nil
}

// fillAssociative takes [KEY]=VALUE entries, or else keys and values in turn.
func (r *runner) fillAssociative(t target, entries []arrayEntry) error {
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		if !entries[0].keyed {
			if e, i = (arrayEntry{key: e.value}), i+1; i < len(entries) {
				e.value = entries[i].value
			}
		} else if !e.keyed {
			r.warn(t.name + ": " + e.value + ": must use subscript when assigning associative array")
			continue
		}
		key, err := textKey(t, e.key)
		if err == nil {
			err = r.store(t, key, e.value, e.appends)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// assignList makes a variable an indexed array of values.
func (r *runner) assignList(name string, values []string) error {
	t := r.resolve(name)
	if t.v.Is(vars.Associative) {
		return variableError(name, "not an indexed array")
	}
	entries := make([]arrayEntry, len(values))
	for i, value := range values {
		entries[i].value = value
	}
	return r.assignArray(t, entries, false)
}
