package shell

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// A declarer applies one command line of declare, local, export or readonly.
type declarer struct {
	r       *runner
	on, off vars.Attr
	scope   int // where the variables go, or anyScope
	inherit bool
}

// anyScope means the variable that is visible, or else a new global.
const anyScope = -1

func attrsFrom(letters uint64) (attrs vars.Attr) {
	for i := 0; letters != 0 && i < len(vars.Letters); i++ {
		if letters&flagBit(vars.Letters[i]) != 0 {
			attrs |= 1 << i
		}
	}
	return attrs
}

func runDeclare(r *runner, f flags, operands []string) int {
	d := declarer{r, attrsFrom(f.on), attrsFrom(f.off), r.vars.Function(), f.has('I') || r.options[optLocalVarInherit]}
	switch {
	case r.builtin == "local" && d.scope == 0:
		return r.fail("can only be used in a function")
	case f.has('f') || f.has('F'):
		return d.functions(operands, f.has('F'), f.has('p'))
	case len(operands) == 0 && r.builtin == "local":
		return d.list(func(v *vars.Var) bool { return v.Scope() == d.scope })
	case len(operands) == 0 && f.on == 0:
		return r.listVariables()
	case len(operands) == 0:
		return d.list(func(*vars.Var) bool { return true })
	case f.has('p'):
		return d.show(operands)
	case f.has('g'):
		d.scope = 0
	case d.scope == 0:
		d.scope = anyScope
	}
	return d.declareAll(operands)
}

func runExport(r *runner, f flags, operands []string) int {
	attr := vars.Exported
	if r.builtin == "readonly" {
		attr = vars.ReadOnly
	}
	d := declarer{r: r, on: attr | attrsFrom(f.on)&vars.Array, scope: anyScope}
	if f.has('n') {
		d.on, d.off = 0, attr&vars.Exported
	}
	switch {
	case f.has('f'):
		return d.functions(operands, false, false)
	case len(operands) == 0:
		return d.list(func(v *vars.Var) bool { return v.Is(attr) })
	}
	return d.declareAll(operands)
}

func (d declarer) declareAll(operands []string) (status int) {
	arrays, fields, builtin := d.r.arrays, d.r.fields, d.r.builtin
	for i, operand := range operands {
		entries, isArray := arrays[len(operands)-i]
		d.r.fed = d.r.inherited.With(fields.at(len(operands) - i))
		if err := d.declare(operand, entries, isArray); err != nil && (builtin == "export" || builtin == "readonly") {
			status = d.r.failToAssign(builtin, err)
		} else if err != nil {
			d.r.builtin = builtin
			status = d.r.fail("%s", err)
		}
	}
	return status
}

func (d declarer) declare(operand string, entries []arrayEntry, isArray bool) error {
	r := d.r
	name, subscript, operator, text := tree.CutAssignment(operand)
	if operand == "-" && r.builtin == "local" {
		r.localOptions = new(r.options)
		return nil
	}
	if name == "" || subscript != nil && (r.builtin == "export" || r.builtin == "readonly") {
		return invalidNameError(operand)
	}
	if r.options[optXTrace] && operator != "" && !isArray && (r.builtin == "export" || r.builtin == "readonly") {
		r.traceAssignment(name+operator, text)
	}
	if r.builtin == "export" && d.off != 0 && operator == "" && r.vars.Get(name) == nil {
		return nil // -n makes no variable
	}
	if d.on&vars.Nameref != 0 && operator != "" {
		if err := d.checkNameref(name, text); err != nil {
			return err
		}
	}
	t, err := d.locate(name, operator != "")
	if err == nil {
		err = d.applyAttrs(t, subscript != nil, operator != "")
	}
	if err != nil {
		return err
	}
	if !isArray && subscript == nil && t.v.Is(vars.Array) && strings.HasPrefix(text, "(") {
		var elements []tree.Element
		elements, isArray = tree.ParseElements(text)
		if isArray {
			entries = r.expandElements(elements, t.v.Is(vars.Associative))
		}
	}
	if isArray {
		err = r.assignArray(t, entries, operator == "+=")
	} else if operator != "" && (text != "" || d.on&vars.Nameref == 0) {
		err = r.assignTo(t, subscript, text, operator == "+=")
	}
	if d.on&vars.ReadOnly != 0 {
		r.edit(t).Attrs |= vars.ReadOnly
	}
	return err
}

func (d declarer) checkNameref(name, text string) error {
	if text == name && d.scope <= 0 {
		return variableError(name, "nameref variable self references not allowed")
	}
	if !isReference(text) {
		return variableError("`"+text+"'", "invalid variable name for name reference")
	}
	return nil
}

// locate returns for writing, and makes if need be, the variable to be declared.
func (d declarer) locate(name string, assigns bool) (target, error) {
	r := d.r
	t := target{name: name, v: r.vars.Get(name)}
	if d.scope != anyScope {
		t.v = r.vars.GetAt(name, d.scope)
	}
	if outer := r.vars.Get(name); d.scope > 0 && (t.v == nil || t.v.Scope() < d.scope) {
		if t.v.Is(vars.ReadOnly) && t.v.Scope() == 0 {
			return t, readOnlyError(name)
		}
		kept := attrsOf(outer) & vars.Exported
		if outer.Is(vars.OfCall) && outer.Scope() == d.scope-1 {
			kept |= outer.Attrs & (vars.Temporary | vars.Lasting)
			r.vars.Remove(name)
		}
		t.v = r.vars.EditAt(name, d.scope)
		if outer != nil && (d.inherit || outer.Is(vars.Temporary)) {
			t.v.CopyFrom(outer)
		}
		t.v.Attrs = t.v.Attrs&^(vars.Temporary|vars.OfCall|vars.Lasting|vars.Dynamic) | kept
		if name == "OPTIND" {
			t.v.Attrs |= vars.Watched
			r.getopts = 0
		}
		return t, nil
	}
	if t.v.Is(vars.Nameref) && (d.on|d.off)&vars.Nameref == 0 {
		t = r.follow(t)
		if t.name == "" {
			return t, variableError(name, "circular name reference")
		}
	}
	if t.v.Is(vars.ReadOnly) && (assigns || d.off&vars.ReadOnly != 0) {
		return t, readOnlyError(t.name)
	}
	if t.v.Is(vars.Temporary) && d.scope == anyScope && d.on&(vars.Exported|vars.ReadOnly) != 0 && t.v.Scope() == r.vars.Depth() && t.v.Scope() > r.vars.Function() {
		// In "x=1 export x", the value outlives the command.
		outer := target{name: t.name, v: r.vars.GetAt(t.name, t.v.Scope()-1)}
		outer.v = r.edit(outer)
		outer.v.Set(vars.Key{}, t.v.Value())
		return outer, nil
	}
	t.v = r.edit(t)
	if t.v.Is(vars.Temporary) && (r.builtin == "export" && d.on != 0 || r.builtin == "readonly") {
		t.v.Attrs |= vars.Lasting
	}
	return t, nil
}

func (d declarer) applyAttrs(t target, subscripted, assigns bool) error {
	v := t.v
	switch {
	case d.off&v.Attrs&vars.Array != 0:
		return variableError(t.name, "cannot destroy array variables in this way")
	case d.on&vars.Associative != 0 && v.Is(vars.Indexed):
		return variableError(t.name, "cannot convert indexed to associative array")
	case d.on&vars.Indexed != 0 && v.Is(vars.Associative):
		return variableError(t.name, "cannot convert associative to indexed array")
	case d.on&vars.Nameref != 0 && v.Is(vars.Array):
		return variableError(t.name, "reference variable cannot be an array")
	case d.on&vars.Nameref != 0 && v.Value() != "" && !assigns && !isReference(v.Value()):
		return d.checkNameref(t.name, v.Value())
	case d.on&vars.Array != 0 && !assigns && (d.r.builtin == "readonly" || d.r.builtin == "export"):
	case d.on&vars.Associative != 0:
		v.MakeArray(vars.Associative)
	case d.on&vars.Indexed != 0 || subscripted:
		v.MakeArray(vars.Indexed)
	}
	if d.on&(vars.Lower|vars.Upper) != 0 {
		v.Attrs &^= vars.Lower | vars.Upper
	}
	v.Attrs = (v.Attrs | d.on&^(vars.Array|vars.ReadOnly)) &^ d.off
	return nil
}

// declaration returns the command that would declare a variable as it is.
func declaration(name string, v *vars.Var) string {
	text := "declare -" + cmp.Or(v.Attrs.String(), "-") + " " + name
	switch {
	case !v.Is(vars.Assigned):
		return text
	case v.Is(vars.Array):
		return text + "=" + arrayLiteral(v)
	}
	return text + "=" + escape.Double(v.Value())
}

func arrayLiteral(v *vars.Var) string {
	var entries []string
	for pair := range slices.Chunk(keysAndValues(v, escape.Key, escape.Double), 2) {
		entries = append(entries, "["+pair[0]+"]="+pair[1])
	}
	if v.Is(vars.Associative) && len(entries) > 0 {
		entries = append(entries, "")
	}
	return "(" + strings.Join(entries, " ") + ")"
}

func (d declarer) show(names []string) (status int) {
	for _, name := range names {
		if v := d.r.lookup(name); v != nil {
			status = max(status, d.r.print(declaration(name, v)+"\n"))
		} else {
			status = d.r.fail("%s: not found", name)
		}
	}
	return status
}

func (d declarer) list(wanted func(*vars.Var) bool) int {
	var lines []string
	kind, others := d.on&vars.Array, d.on&^vars.Array
	for _, name := range d.r.vars.Names() {
		if v := d.r.lookup(name); wanted(v) && (kind == 0 || v.Is(kind)) && (others == 0 || v.Is(others)) {
			lines = append(lines, declaration(name, v))
		}
	}
	return d.r.printLines(lines)
}

// listVariables is set without arguments.
func (r *runner) listVariables() int {
	var lines []string
	for _, name := range r.vars.Names() {
		switch v := r.lookup(name); {
		case !v.Is(vars.Assigned) || name == "BASH_COMMAND":
		case v.Is(vars.Array):
			lines = append(lines, name+"="+arrayLiteral(v))
		default:
			lines = append(lines, name+"="+escape.Listed(v.Value()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.functions)) {
		lines = append(lines, r.functions[name].String())
	}
	return r.printLines(lines)
}

// functions lists functions, or changes their attributes.
func (d declarer) functions(names []string, onlyNames, shows bool) (status int) {
	r, all := d.r, len(names) == 0
	if all {
		names = slices.Sorted(maps.Keys(r.functions))
	}
	for _, name := range names {
		switch f := r.functions[name]; {
		case f == nil && shows:
			status = r.fail("%s: not found", name)
		case f == nil && d.on != 0:
			status = r.fail("%s: not a function", name)
		case f == nil:
			status = 1
		case !all && d.on|d.off != 0:
			changed := *f
			changed.attrs = (f.attrs | d.on) &^ d.off
			r.ownTables()
			r.functions[name] = &changed
		case f.attrs&d.on != d.on:
		case onlyNames && !all && !shows:
			r.print(name + "\n")
		default:
			if !onlyNames {
				r.print(f.String() + "\n")
			}
			if onlyNames || f.attrs != 0 && (all || shows) {
				r.print("declare -f" + f.attrs.String() + " " + name + "\n")
			}
		}
	}
	return status
}
