package shell

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// A value is what a parameter holds: a text, or a list for @ and *.
type value struct {
	text         string
	list         []string // not to be changed
	isList, star bool
	set          bool
	target       target // the variable that it came from, if any
}

func listValue(items []string, star bool) value {
	return value{list: items, isList: true, star: star, set: len(items) > 0}
}

// fetch returns a parameter's value, before any operator.
func (r *runner) fetch(p *tree.Param) value {
	if c := p.Name[0]; c < 'A' {
		return r.fetchSpecial(p)
	}
	t := r.resolve(p.Name)
	subscript := cmp.Or(p.Subscript, t.subscript)
	if subscript.All() {
		v := listValue(t.v.Values(), subscript.Text == "*")
		v.target = t
		r.feed(t.v.Failures(vars.Whole))
		return v
	}
	var key vars.Key
	if subscript != nil {
		var err error
		key, err = r.key(t, subscript)
		if errors.Is(err, errBadSubscript) {
			r.warn(t.name + ": " + errBadSubscript.Error())
			return value{}
		} else if err != nil {
			r.abandon(err)
		}
	}
	text, set := t.v.Get(key)
	r.feed(t.v.Failures(key))
	return value{text: text, set: set, target: t}
}

func (r *runner) fetchSpecial(p *tree.Param) value {
	v := value{set: true}
	switch p.Name {
	case "@", "*":
		r.feed(r.params.within(len(r.args), len(r.args)+1))
		return listValue(r.args, p.Name == "*")
	case "#":
		v.text = strconv.Itoa(len(r.args))
	case "?":
		r.testStatus()
		v.text = strconv.Itoa(r.status)
	case "-":
		v.text = r.optionLetters()
	case "$":
		v.text = strconv.Itoa(r.shellPID)
	case "!":
		v.set = r.lastJob != 0
		if v.set {
			v.text = strconv.Itoa(r.lastJob)
		}
	default:
		v.set = p.Position <= len(r.args)
		if p.Position == 0 {
			v.text = r.name
		} else if v.set {
			v.text = r.args[p.Position-1]
		}
		if r.params != nil && p.Position > 0 {
			r.feed(r.params.at(len(r.args) - p.Position + 1))
		}
	}
	return v
}

// fetchIndirect returns the value of ${!…}, and the parameter that holds it.
func (r *runner) fetchIndirect(p *tree.Param) (value, *tree.Param) {
	if p.Subscript.All() && p.Op == "" {
		return listValue(r.resolve(p.Name).v.Keys(), p.Subscript.Text == "*"), p
	}
	if r.lookup(p.Name).Is(vars.Nameref) && p.Subscript == nil {
		return value{text: r.resolve(p.Name).name, set: true}, p
	}
	v := r.fetch(p)
	if v.isList {
		v.text = r.joinList(v.list, false)
	}
	if !v.set && (v.target.v != nil || v.target.name == "") {
		return value{}, p
	} else if !v.set {
		r.abandon(variableError(p.Name, "invalid indirect expansion"))
	}
	named := tree.ParseReference(v.text)
	if named == nil {
		r.abandon(variableError(v.text, "invalid variable name"))
	}
	return r.fetch(named), named
}

func (r *runner) namesWithPrefix(prefix string) []string {
	return slices.DeleteFunc(r.vars.Names(), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || !r.lookup(name).Is(vars.Assigned)
	})
}

func describe(p *tree.Param) string {
	switch {
	case p.Subscript != nil:
		return p.Name + "[" + p.Subscript.Text + "]"
	case p.Name[0] < 'A' && p.Text[1] != '{':
		return "$" + p.Name
	}
	return p.Name
}

func (x *expansion) param(p *tree.Param, quoted bool) {
	if p.Name[0] >= 'A' && p.Op == "" && p.Subscript == nil && p.Prefix == 0 && !p.Length && !p.Indirect {
		if v := x.r.vars.Get(p.Name); v.IsPlain() {
			x.addValue(v.Value(), quoted)
			return
		}
	}
	x.anyParam(p, quoted)
}

func (x *expansion) anyParam(p *tree.Param, quoted bool) {
	r, holder, fed := x.r, p, x.r.fed
	var v value
	switch {
	case p.Prefix != 0:
		v = listValue(r.namesWithPrefix(p.Name), false)
		if p.Prefix == '*' {
			v = value{text: r.joinList(v.list, true), set: true}
		}
	case p.Length && p.Subscript.All():
		x.addValue(r.arrayLength(p.Name), quoted)
		return
	case p.Indirect:
		v, holder = r.fetchIndirect(p)
	default:
		v = r.fetch(p)
	}
	if p.Arg != nil && strings.IndexByte("-=?+", p.Op[len(p.Op)-1]) >= 0 {
		x.alternative(p, holder, v, quoted, fed)
		return
	}
	if !v.set && !v.isList && r.options[optNoUnset] {
		r.fatal(variableError(describe(holder), "unbound variable"))
	}
	if p.Length && v.isList {
		v = value{text: strconv.Itoa(len(v.list))}
	} else if p.Length {
		v.text = strconv.Itoa(r.charCount(v.text))
	} else if p.Op != "" {
		r.operate(p, &v)
	}
	x.addParam(&v, quoted)
}

func (r *runner) arrayLength(name string) string {
	v := r.resolve(name).v
	r.feed(v.Failures(vars.Whole))
	if !v.Is(vars.Assigned) && r.options[optNoUnset] {
		r.abandon(variableError(name, "unbound variable"))
	}
	return strconv.Itoa(v.Len())
}

func (x *expansion) addParam(v *value, quoted bool) {
	if v.isList {
		x.addList(v.list, v.star, quoted)
	} else {
		x.addValue(v.text, quoted)
	}
}

// alternative does ${x-word}, ${x=word}, ${x?word} and ${x+word}, with or without ":".
// fed is what had reached the command before v, which counts only if it is used.
func (x *expansion) alternative(p, holder *tree.Param, v value, quoted bool, fed failure.Set) {
	r, missing, checksEmpty := x.r, !v.set, p.Op[0] == ':'
	if p.Indirect && v.isList && v.target.v.Is(vars.Array) {
		checksEmpty = false // of an array that it reaches by name, Bash asks only for elements
	}
	if checksEmpty && v.isList {
		missing = !slices.ContainsFunc(v.list, func(item string) bool { return item != "" }) &&
			r.joinList(v.list, v.star && quoted) == ""
	} else if checksEmpty {
		missing = v.text == ""
	}
	if missing {
		r.fed = fed
	}
	switch op := p.Op[len(p.Op)-1]; {
	case op == '+' && missing:
		if v.isList && len(v.list) == 0 {
			x.addParam(&v, quoted)
		}
	case op != '+' && !missing:
		x.addParam(&v, quoted)
	case op == '+' || op == '-':
		x.parts(p.Arg.Parts, quoted, true)
		x.emptyList = false
	case op == '=':
		if !tree.IsName(holder.Name) {
			r.abandon(variableError("$"+holder.Name, "cannot assign in this way"))
		}
		if err := r.assign(holder.Name, holder.Subscript, r.expandString(p.Arg), false); err != nil {
			r.abandon(err)
		}
		v = r.fetch(holder)
		x.addParam(&v, quoted)
	case len(p.Arg.Parts) > 0:
		r.fatal(variableError(describe(p), r.expandString(p.Arg)))
	case checksEmpty:
		r.fatal(variableError(describe(p), "parameter null or not set"))
	default:
		r.fatal(variableError(describe(p), "parameter not set"))
	}
}
