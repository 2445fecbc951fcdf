package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/internal/engine"
)

// callers starts each caller's own sessions, and says what it would have under `serve --http`.
func (c *checker) callers(ctx context.Context, access config.Access, common capabilities.Report) {
	names := slices.Sorted(maps.Keys(access.Callers))
	letsSubjectsIn := slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, capabilities.TokenPrefix) })
	if access.OIDC != nil && !letsSubjectsIn {
		c.problemf(`http.oidc lets nobody in; name subjects, or "*", under http.callers`)
	}
	if len(names) > 0 {
		fmt.Printf("\nCallers\n")
	}
	reached := map[string]bool{}
	for _, name := range names {
		report := c.engine.CatalogFor(name).Inspect(ctx)
		fmt.Printf("  %s\n", name)
		for i, upstream := range report.Servers {
			reached[upstream.Name] = reached[upstream.Name] || !upstream.Withheld
			c.callerServer(name, upstream, common.Servers[i])
		}
		c.callerRules(access.Callers[name], report)
	}
	for _, upstream := range common.Servers {
		if upstream.Withheld && !reached[upstream.Name] {
			c.problemf("%s: %v", upstream.Name, upstream.Err)
		}
	}
}

func (c *checker) callerServer(caller string, upstream, common capabilities.ServerReport) {
	counts := map[string]int{}
	for _, tool := range upstream.Tools {
		counts[tool.Decision]++
	}
	switch {
	case upstream.Withheld:
		fmt.Printf("    %s: none, as %v\n", upstream.Name, upstream.Err)
	case upstream.Err == nil:
		fmt.Printf("    %s: allow %d, ask %d, deny %d\n", upstream.Name, counts["allow"], counts["ask"], counts["deny"])
	case common.Withheld: // any other failure has been told already
		fmt.Printf("    %s: FAILED\n", upstream.Name)
		c.problemf("%s, for %s: %v", upstream.Name, caller, upstream.Err)
	}
}

func (c *checker) callerRules(caller capabilities.Caller, report capabilities.Report) {
	for _, rule := range report.UnmatchedRules {
		// A caller with no policy of its own is told of the common rules.
		if strings.HasPrefix(rule, caller.Key) {
			c.problemf("%s matches no tool; compare it with the names above", rule)
		}
	}
	p := caller.Policy
	c.builtins(caller.Key, p.DeniedBuiltins())
	if p.Default == "" && len(p.Allow)+len(p.Reads) > 0 {
		fmt.Printf("    its allow and reads cannot widen the common policy; to have only what it allows, set its default to \"deny\"\n")
	}
}

func (c *checker) builtins(prefix string, denied []string) {
	known := engine.BuiltinNames()
	for _, name := range denied {
		if !slices.Contains(known, name) {
			c.problemf("%spolicy.deny %q is no builtin, and matches no tool; for a server's tools write \"%s.*\"", prefix, name, name)
		}
	}
}
