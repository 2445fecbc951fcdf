package shell

import (
	"maps"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/shell/internal/escape"
)

func aliasDefinition(name, value string) string { return "alias " + name + "=" + escape.Single(value) }

func runAlias(r *runner, _ flags, operands []string) (status int) {
	if len(operands) == 0 {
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
	r.ownTables()
	if f.has('a') {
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
