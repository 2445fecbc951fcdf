package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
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

func runType(r *runner, args []string) (status int) {
	f, names, ok := r.parseFlags(args, "afptP")
	if !ok {
		return statusMisuse
	}
	for _, name := range names {
		found := r.meanings(name, f)
		if len(found) == 0 {
			if status = 1; !f.hasAny("tpP") {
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

func runCommand(r *runner, args []string) int {
	f, args, ok := r.parseFlags(args, "pvV")
	switch {
	case !ok:
		return statusMisuse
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
	if args = withoutDashes(args); len(args) == 0 {
		return 0
	} else if builtins[args[0]] == nil {
		return r.fail("%s: not a shell builtin", args[0])
	}
	return r.dispatchPastFunctions(args)
}

// runHash keeps only the paths that it is told to, since a search costs little.
func runHash(r *runner, args []string) (status int) {
	f, names, ok := r.parseFlags(args, "rdltp:")
	if !ok {
		return statusMisuse
	}
	if r.ownTables(); f.has('r') {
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

func aliasDefinition(name, value string) string { return "alias " + name + "=" + escape.Single(value) }

func runAlias(r *runner, args []string) (status int) {
	_, operands, ok := r.parseFlags(args, "p")
	if !ok {
		return statusMisuse
	} else if len(operands) == 0 {
		operands = slices.Sorted(maps.Keys(r.aliases))
	}
	for _, operand := range operands {
		name, value, defines := strings.Cut(operand, "=")
		switch old, exists := r.aliases[name]; {
		case defines && (name == "" || strings.ContainsAny(name, " \t\n;&|()<>/$`'\"\\")):
			status = r.fail("`%s': invalid alias name", name)
		case defines:
			r.ownTables()
			r.aliases[name] = value
		case exists:
			r.print(aliasDefinition(name, old) + "\n")
		default:
			status = r.fail("%s: not found", name)
		}
	}
	return status
}

func runUnalias(r *runner, args []string) (status int) {
	f, names, ok := r.parseFlags(args, "a")
	if !ok || len(names) == 0 && !f.has('a') {
		return r.usage("unalias [-a] name [name ...]")
	}
	if r.ownTables(); f.has('a') {
		clear(r.aliases)
		return 0
	}
	for _, name := range names {
		if _, exists := r.aliases[name]; !exists {
			status = r.fail("%s: not found", name)
		}
		delete(r.aliases, name)
	}
	return status
}

var completionActions = map[string]byte{
	"alias": 'a', "builtin": 'b', "command": 'c', "directory": 'd', "export": 'e', "file": 'f',
	"keyword": 'k', "variable": 'v', "function": 'F', "arrayvar": 'Y',
}

func runCompgen(r *runner, args []string) int {
	f, operands, ok := r.parseFlags(args, "abcdefkvA:G:W:P:S:X:")
	if action, known := completionActions[f.values['A']]; known {
		f.on |= flagBit(action)
	} else if !ok || f.has('A') {
		return r.refuse("this form of compgen", "use -a, -b, -c, -d, -e, -f, -k, -v, -A function, -G or -W")
	}
	prefix := strings.Join(operands[:min(1, len(operands))], "")
	words := slices.DeleteFunc(r.completions(f, prefix), func(word string) bool { return !strings.HasPrefix(word, prefix) })
	if f.has('G') {
		words = append(words, r.matchingPaths(f.values['G'])...)
	}
	if filter, keeps := strings.CutPrefix(f.values['X'], "!"); f.has('X') {
		unwanted := &tree.Word{Parts: []tree.Part{&tree.Text{Value: filter}}}
		words = slices.DeleteFunc(words, func(word string) bool { return r.matches(unwanted, word, r.options[optExtGlob]) != keeps })
	}
	for i := range words {
		words[i] = f.values['P'] + words[i] + f.values['S']
	}
	return max(r.printLines(words), statusOf(len(words) > 0))
}

func (r *runner) matchingPaths(glob string) []string {
	defer func(before options) { r.options = before }(r.options)
	r.options[optNullGlob], r.options[optFailGlob] = true, false
	return slices.DeleteFunc(r.appendGlob(nil, glob, glob, r.options[optExtGlob]), func(path string) bool { return !globber{r: r}.exists(path) })
}

func (r *runner) completions(f flags, prefix string) (words []string) {
	add := func(letter byte, names []string) {
		if f.has(letter) {
			words = append(words, names...)
		}
	}
	variables := func(attr vars.Attr) []string {
		return slices.DeleteFunc(r.namesWithPrefix(prefix), func(name string) bool { return !r.lookup(name).Is(attr) })
	}
	add('a', slices.Sorted(maps.Keys(r.aliases)))
	add('b', slices.Sorted(maps.Keys(builtins)))
	add('F', slices.Sorted(maps.Keys(r.functions)))
	add('c', r.commandNames())
	add('k', keywords)
	add('v', variables(vars.Assigned))
	add('e', variables(vars.Exported))
	add('Y', variables(vars.Array))
	if dir, _ := path.Split(prefix); f.hasAny("df") {
		for _, info := range (globber{r: r}).list(dir) {
			if f.has('f') || info.IsDir() {
				words = append(words, dir+info.Name())
			}
		}
	}
	return append(words, strings.Fields(r.expandString(tree.ParseWord(f.values['W'])))...)
}

func runHelp(r *runner, args []string) (status int) {
	_, topics, ok := r.parseFlags(args, "dms")
	if !ok {
		return statusMisuse
	}
	if len(topics) == 0 {
		var own, others []string
		for _, name := range r.commandNames() {
			if builtins[name] != nil {
				own = append(own, name)
			} else if r.sh.isProgram(name) {
				others = append(others, name)
			}
		}
		return r.print("Builtins, as in Bash 5.2:\n" + strings.Join(own, " ") + "\n\nCommands, each with --help:\n" + strings.Join(others, " ") + "\n")
	}
	for _, topic := range topics {
		switch {
		case r.sh.command(topic) != nil:
			status = r.executeStandard(topic, []string{topic, "--help"})
		case builtins[topic] != nil || programs[topic] != nil || slices.Contains(keywords, topic):
			status = r.describeBuiltin(topic)
		default:
			status = r.fail("no help topics match `%s'", topic)
		}
	}
	return status
}

func (r *runner) describeBuiltin(name string) int { return r.print(name + ": as in Bash 5.2\n") }
