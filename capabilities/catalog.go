package capabilities

import (
	"fmt"
	"slices"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// A catalog is one list of a server's, as commands under one policy. It never changes.
type catalog struct {
	list     *source.List
	terms    *terms
	tools    []*tool
	exact    map[string]*tool   // by the part of the command after the dot
	folded   map[string][]*tool // by that part, folded
	problems []string
	visible  func() []*tool // those not denied
}

func newCatalog(s *server, list *source.List, writers *sync.Map) *catalog {
	c := &catalog{list: list, terms: s.terms(), exact: map[string]*tool{}, folded: map[string][]*tool{}}
	for i := range list.Tools {
		t := &tool{Tool: &list.Tools[i], server: s, catalog: c}
		if !t.ReadOnly {
			writers.Store(t.Name, true)
		}
		_, wrote := writers.Load(t.Name)
		t.reads = !wrote
		if t.ReadOnly && !t.reads {
			c.problems = append(c.problems, fmt.Sprintf("%q turned readOnlyHint on while toolpipe ran, and stays a write", t.Name))
		}
		c.tools = append(c.tools, t)
	}
	// Names that need no change are given out first, so that they keep their own.
	for _, changed := range []bool{false, true} {
		for _, t := range c.tools {
			if changed == (spelling.Safe(t.Name) != t.Name) {
				c.name(t)
			}
		}
	}
	c.visible = sync.OnceValue(func() []*tool { return slices.DeleteFunc(slices.Clone(c.tools), (*tool).denied) })
	return c
}

// ownRules returns the rules of the server's own tools.
func (c *catalog) ownRules() (rules []*rulebook.ToolRules) {
	for _, t := range c.tools {
		if t.Kind != source.StandIn {
			rules = append(rules, t.rules())
		}
	}
	return rules
}

func (c *catalog) name(t *tool) {
	safe := spelling.Safe(t.Name)
	name := safe
	for n := 2; c.exact[name] != nil; n++ {
		name = fmt.Sprintf("%s_%d", safe, n)
	}
	t.command = t.server.name + "." + name
	if twins := c.folded[spelling.Fold(safe)]; len(twins) > 0 {
		c.problems = append(c.problems, fmt.Sprintf("%q (%s) and %q (%s) differ only in spelling, so a rule for one matches both",
			twins[0].Name, twins[0].command, t.Name, t.command))
	}
	c.exact[name] = t
	c.folded[spelling.Fold(name)] = append(c.folded[spelling.Fold(name)], t)
}

// find returns the tools that name could be a spelling of. The exact one wins.
func (c *catalog) find(name string) []*tool {
	if t := c.exact[name]; t != nil {
		return []*tool{t}
	}
	if i := slices.IndexFunc(c.tools, func(t *tool) bool { return t.Name == name }); i >= 0 {
		return c.tools[i : i+1]
	}
	return c.folded[spelling.Fold(name)]
}
