package capabilities

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/shape"
	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/schema"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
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

// A tool works out its rules and its command line when they are first needed.
type tool struct {
	*source.Tool
	server  *server
	catalog *catalog
	command string
	reads   bool // its server says so, and always has

	ruled     sync.Once
	ruling    *rulebook.ToolRules
	leftOut   string // the config key that takes it away
	compiled  sync.Once
	parser    *schema.Command
	listed    sync.Once
	usageLine string
}

func (t *tool) rules() *rulebook.ToolRules {
	t.ruled.Do(func() {
		t.leftOut = t.server.leavesOut(t.Tool)
		t.ruling = t.catalog.terms.book.Tool(t.reads, t.command, t.server.name+"."+spelling.Safe(t.Name))
		// A resource may be the very thing that a rule on the server's tools keeps from a script.
		if s := t.server; t.Kind == source.StandIn {
			t.ruling.Guard(s.name, t.catalog.ownRules(), len(s.include)+len(s.exclude) > 0)
		}
	})
	return t.ruling
}

// denied reports whether no call of the tool can be sent.
func (t *tool) denied() bool { return t.rules().Decision == policy.Deny || t.leftOut != "" }

func (t *tool) schemas() (input, output json.RawMessage) {
	if t.Schemas != nil {
		return t.Schemas()
	}
	return t.InputSchema, t.OutputSchema
}

func (t *tool) line() *schema.Command {
	t.compiled.Do(func() { t.parser = t.compile() })
	return t.parser
}

// compile is for listings, which would otherwise keep the schemas of thousands of tools.
func (t *tool) compile() *schema.Command {
	input, _ := t.schemas()
	return schema.NewCommand(t.command, input, t.Paginates)
}

func (t *tool) usage() string {
	if t.isCLI() {
		return t.Name + " [ARG...]"
	}
	t.listed.Do(func() { t.usageLine = t.compile().Usage() })
	return t.usageLine
}

func (t *tool) learner() *shape.Learner {
	learner, ok := t.server.learners.Load(t.Name)
	if !ok {
		learner, _ = t.server.learners.LoadOrStore(t.Name, new(shape.Learner))
	}
	return learner.(*shape.Learner)
}
