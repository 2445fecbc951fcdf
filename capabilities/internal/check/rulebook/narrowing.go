package rulebook

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/policy"
)

// Narrowed reports whether the policy holds the tool back more than the usual default would.
func (t *ToolRules) Narrowed() bool {
	byDefault := t.Decision != policy.Allow && t.rulebook.fallback != "ask-writes"
	return byDefault || t.corrected || len(t.rates) > 0 || slices.ContainsFunc(t.rules, (*rule).narrows)
}

// NarrowsServer reports whether such a rule names the server outright, though it may match none of its present tools.
func (book *Rulebook) NarrowsServer(name string) bool {
	return slices.ContainsFunc(book.rules, func(r *rule) bool {
		server, _, dotted := strings.Cut(r.pattern, ".")
		if !dotted || strings.Trim(server, "*") == "" || !r.narrows() {
			return false
		}
		match, err := policy.Glob(server + ".x")
		return err == nil && match(name+".x")
	})
}

// Guard makes a call that would be allowed ask, unless a rule allows it by its exact name.
// It must come before any other use of t.
func (t *ToolRules) Guard() {
	t.guarded = true
	if t.Decision == policy.Allow && !slices.ContainsFunc(t.rules, func(r *rule) bool { return r.allowsByName() && r.when == nil }) {
		t.Decision = policy.Ask
	}
}

func (r *rule) narrows() bool { return r.when != nil || r.list != "allow" && r.list != "reads" }

func (r *rule) allowsByName() bool {
	return r.list == "allow" && !strings.ContainsAny(r.pattern, "*?[")
}
