package shell

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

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
