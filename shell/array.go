package shell

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// An arrayEntry is an expanded element of NAME=(…).
type arrayEntry struct {
	key, value     string
	keyed, appends bool
	failures       failure.Set
	vanished       bool // it only holds the failures of a word that gave no element
}

func (r *runner) expandElements(elements []tree.Element, associative bool) []arrayEntry {
	entries := make([]arrayEntry, 0, len(elements))
	fed := r.fed
	for _, e := range elements {
		start := len(entries)
		r.fed = nil
		switch {
		case e.Subscript != nil:
			entries = append(entries, arrayEntry{key: r.expandString(e.Subscript.Key()), value: r.expandString(e.Value), keyed: true, appends: e.Append})
		case associative:
			entries = append(entries, arrayEntry{value: r.expandString(e.Value)})
		default:
			fields := r.expandWords([]*tree.Word{e.Value})
			entries = slices.Grow(entries, len(fields))
			for _, field := range fields {
				entries = append(entries, arrayEntry{value: field})
			}
		}
		if r.fed != nil && len(entries) == start {
			entries = append(entries, arrayEntry{vanished: true})
		}
		for i := start; r.fed != nil && i < len(entries); i++ {
			entries[i].failures = r.fed
		}
	}
	r.fed = fed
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
	t.v.MakeArray(vars.Indexed)
	if !appends {
		t.v.Clear()
	}
	t.v.Attrs |= vars.Assigned
	fed := r.fed
	defer func() { r.fed = fed }()
	if len(entries) == 0 {
		t.v.Mark(vars.Whole, fed)
	}
	if t.v.Is(vars.Associative) {
		return r.fillAssociative(t, entries)
	}
	return r.fillIndexed(t, entries)
}

func (r *runner) fillIndexed(t target, entries []arrayEntry) error {
	next, fed := vars.Index(t.v.End()), r.fed
	for _, e := range entries {
		if e.vanished {
			t.v.Mark(vars.Whole, e.failures)
			continue
		}
		r.fed = fed.With(e.failures)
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
	fed := r.fed
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		r.fed = fed.With(e.failures)
		if !entries[0].keyed {
			e = arrayEntry{key: e.value}
			i++
			if i < len(entries) {
				e.value = entries[i].value
				r.feed(entries[i].failures)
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
