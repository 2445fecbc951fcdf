package rulebook

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/policy"
)

// Narrowed reports whether the policy holds the tool back more than the usual default would.
func (t *ToolRules) Narrowed() bool {
	return slices.ContainsFunc(t.layers, func(l layer) bool { return l.narrowed() })
}

func (l *layer) narrowed() bool {
	byDefault := l.usual() != policy.Allow && l.book.fallback != "ask-writes"
	return byDefault || l.corrected || len(l.rates) > 0 || slices.ContainsFunc(l.rules, (*rule).narrows)
}

// narrowsServer reports whether such a rule names the server outright, though it may match none of its present tools.
func (book *Rulebook) narrowsServer(name string) bool {
	return slices.ContainsFunc(book.rules, func(r *rule) bool {
		server, _, dotted := strings.Cut(r.pattern, ".")
		if !dotted || strings.Trim(server, "*") == "" || !r.narrows() {
			return false
		}
		match, err := policy.Glob(server + ".x")
		return err == nil && match(name+".x")
	})
}

// Guard is for a tool that may reach what a server's own tools do. Where a policy narrows those, a call that
// it would allow asks, unless it allows the tool by its exact name. filtered says that the server's entry
// leaves tools out, which counts as the common policy's doing. Guard must come before any other use of t.
func (t *ToolRules) Guard(server string, tools []*ToolRules, filtered bool) {
	for i := range t.layers {
		l := &t.layers[i]
		l.guarded = filtered && i == 0 || l.book.narrowsServer(server) ||
			slices.ContainsFunc(tools, func(tool *ToolRules) bool { return tool.layers[i].narrowed() })
	}
	t.settle()
}

func (book *Rulebook) narrower() string {
	if book.common == nil {
		return "the config"
	}
	return book.prefix + "policy"
}

func (r *rule) narrows() bool { return r.when != nil || r.list != "allow" && r.list != "reads" }

func (r *rule) allowsByName() bool {
	return r.list == "allow" && !strings.ContainsAny(r.pattern, "*?[")
}
