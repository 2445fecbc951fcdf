package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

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
