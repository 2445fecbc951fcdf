package shell

import (
	"maps"
	"slices"
	"strings"
)

var keywords = strings.Fields("if then else elif fi case esac for select while until do done in function time { } ! [[ ]] coproc")

// A meaning is one thing that a command's name stands for.
type meaning struct {
	kind  string // as type -t prints it
	short string // as command -v prints it
	long  string // as type prints it
}

// meanings lists what a name stands for, best first. It takes the flags of type.
func (r *runner) meanings(name string, f flags) (found []meaning) {
	if value, ok := r.aliases[name]; ok && r.options[optExpandAliases] {
		found = append(found, meaning{"alias", aliasDefinition(name, value), "aliased to `" + value + "'"})
	}
	if slices.Contains(keywords, name) {
		found = append(found, meaning{"keyword", name, "a shell keyword"})
	}
	if function := r.functions[name]; function != nil && !f.has('f') {
		found = append(found, meaning{"function", name, "a function\n" + function.String()})
	}
	if builtins[name] != nil && !r.sh.denies(name) {
		found = append(found, meaning{"builtin", name, "a shell builtin"})
	}
	if f.has('P') {
		found = nil
	}
	if len(found) > 0 && !f.has('a') {
		return found[:1]
	}
	for _, file := range r.locate(name, f.has('a')) {
		if strings.Contains(file, "/") {
			found = append(found, meaning{"file", file, file})
		} else {
			found = append(found, meaning{"file", file, "a tool"})
		}
	}
	return found
}

func runType(r *runner, f flags, names []string) (status int) {
	for _, name := range names {
		found := r.meanings(name, f)
		if len(found) == 0 {
			status = 1
			if !f.hasAny("tpP") {
				r.fail("%s: not found", name)
			}
		}
		for _, m := range found {
			switch {
			case f.has('t'):
				r.print(m.kind + "\n")
			case !f.hasAny("pP"):
				r.print(name + " is " + m.long + "\n")
			case m.kind == "file":
				r.print(m.short + "\n")
			}
		}
	}
	return status
}

func runCommand(r *runner, f flags, args []string) int {
	switch {
	case len(args) == 0:
		return 0
	case f.has('p') && !f.hasAny("vV") && builtins[args[0]] == nil && r.sh.isProgram(args[0]):
		return r.executeStandard(args[0], args)
	case !f.hasAny("vV"):
		return r.dispatchPastFunctions(args)
	}
	status := 1
	for _, name := range args {
		switch found := r.meanings(name, flags{}); {
		case len(found) > 0 && f.has('V'):
			status = r.print(name + " is " + found[0].long + "\n")
		case len(found) > 0:
			status = r.print(found[0].short + "\n")
		case f.has('V'):
			r.fail("%s: not found", name)
		}
	}
	return status
}

func runBuiltinOnly(r *runner, args []string) int {
	args = withoutDashes(args)
	if len(args) == 0 {
		return 0
	} else if builtins[args[0]] == nil {
		return r.fail("%s: not a shell builtin", args[0])
	}
	return r.dispatchPastFunctions(args)
}

// runHash keeps only the paths that it is told to, since a search costs little.
func runHash(r *runner, f flags, names []string) (status int) {
	r.ownTables()
	if f.has('r') {
		clear(r.hashed)
	} else if len(names) == 0 && len(r.hashed) == 0 {
		return r.print("hash: hash table empty\n")
	} else if len(names) == 0 {
		return r.print("hits\tcommand\n   0\t" + strings.Join(slices.Sorted(maps.Values(r.hashed)), "\n   0\t") + "\n")
	}
	for _, name := range names {
		switch files := r.locate(name, false); {
		case f.has('p'):
			r.hashed[name] = f.values['p']
		case f.has('d') && r.hashed[name] != "":
			delete(r.hashed, name)
		case !f.hasAny("dt") && (builtins[name] != nil || r.functions[name] != nil):
		case len(files) == 0 || f.has('d'):
			status = r.fail("%s: not found", name)
		case f.has('t'):
			r.print(files[0] + "\n")
		case files[0] != name:
			r.hashed[name] = files[0]
		}
	}
	return status
}
