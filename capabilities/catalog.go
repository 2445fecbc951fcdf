package capabilities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/shape"
	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/schema"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

const (
	startWait = 3 * time.Second  // how long a listing waits for servers that are starting
	patience  = 20 * time.Second // after which such a server no longer holds up each one
)

var errStarting = errors.New("still starting")

// A server is a source under the name that its commands begin with.
type server struct {
	broker           *Broker
	name, folded     string
	source           source.Source
	include, exclude []toolPattern

	added    time.Time
	building sync.Mutex
	writers  map[string]bool // the tools that any list has had as writes; guarded by building
	latest   atomic.Pointer[catalog]
	cached   atomic.Pointer[catalog] // the last one saved
	learners sync.Map                // *shape.Learner by the tool's own name
}

type toolPattern struct {
	text  string
	match func(string) bool
}

func newServer(b *Broker, name string, src source.Source, include, exclude []string) (s *server, err error) {
	if name == "" {
		return nil, errors.New("a server needs a name")
	}
	s = &server{broker: b, name: spelling.Safe(name), folded: spelling.Fold(name), source: src, added: time.Now(), writers: map[string]bool{}}
	if s.include, err = compileToolPatterns(include); err != nil {
		return nil, fmt.Errorf("%s: includeTools: %w", name, err)
	}
	if s.exclude, err = compileToolPatterns(exclude); err != nil {
		return nil, fmt.Errorf("%s: excludeTools: %w", name, err)
	}
	return s, nil
}

func compileToolPatterns(texts []string) ([]toolPattern, error) {
	patterns := make([]toolPattern, len(texts))
	for i, text := range texts {
		match, err := policy.Glob(strings.ReplaceAll(text, ".", "_"))
		if err != nil {
			return nil, err
		}
		patterns[i] = toolPattern{text, match}
	}
	return patterns, nil
}

// leavesOut returns the config key that takes a tool away, or "".
func (s *server) leavesOut(toolName string) string {
	matches := func(p toolPattern) bool { return p.match(spelling.Safe(toolName)) }
	switch {
	case slices.ContainsFunc(s.exclude, matches):
		return "excludeTools"
	case len(s.include) > 0 && !slices.ContainsFunc(s.include, matches):
		return "includeTools"
	}
	return ""
}

func (s *server) awaitStart() {
	if _, err := s.catalog(s.broker.ctx); err == nil {
		s.saveSummaries()
	}
}

// catalog returns the server's present tools. It waits while the server starts.
func (s *server) catalog(ctx context.Context) (*catalog, error) {
	list, err := s.source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	s.building.Lock()
	defer s.building.Unlock()
	c := s.latest.Load()
	if c == nil || c.list != list {
		c = newCatalog(s, list)
		s.latest.Store(c)
	}
	return c, nil
}

// A listing is one server's catalog, or why there is none.
type listing struct {
	server  *server
	catalog *catalog
	err     error
}

// listAll waits for the servers, all at once, for as long as ctx allows.
func listAll(ctx context.Context, servers []*server) []listing {
	listings := make([]listing, len(servers))
	var waiting sync.WaitGroup
	for i, s := range servers {
		list := func() {
			c, err := s.catalog(ctx)
			if err != nil && ctx.Err() != nil {
				if c, err = s.latest.Load(), nil; c == nil {
					err = errStarting
				}
			}
			listings[i] = listing{s, c, err}
		}
		if s.latest.Load() == nil {
			waiting.Go(list)
		} else {
			list()
		}
	}
	waiting.Wait()
	return listings
}

// briefly bounds the wait for a listing that need not be whole.
func (b *Broker) briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	wait := startWait / 30
	if slices.ContainsFunc(b.allServers(), func(s *server) bool { return time.Since(s.added) < patience }) {
		wait = startWait
	}
	return context.WithTimeout(ctx, wait)
}

func (b *Broker) listSoon(ctx context.Context) []listing {
	ctx, cancel := b.briefly(ctx)
	defer cancel()
	return listAll(ctx, b.allServers())
}

// missing says which servers' tools the listings lack, a line each.
func missing(listings []listing) string {
	const most = 10
	var starting, lines []string
	for _, l := range listings {
		if errors.Is(l.err, errStarting) {
			starting = append(starting, l.server.name)
		} else if l.err != nil && len(lines) < most {
			lines = append(lines, fmt.Sprintf("%s is not available: %s\n", l.server.name, spelling.Clip(spelling.OneLine(l.err.Error()), 300)))
		}
	}
	if len(starting) > 0 {
		lines = append(lines, fmt.Sprintf("Still starting, so not included: %s\n", spelling.Clip(strings.Join(starting, ", "), 500)))
	}
	return strings.Join(lines, "")
}

// A catalog is one list of a server's, as commands. It never changes.
type catalog struct {
	list     *source.List
	tools    []*tool
	exact    map[string]*tool   // by the part of the command after the dot
	folded   map[string][]*tool // by that part, folded
	problems []string
	visible  func() []*tool // those not denied
}

func newCatalog(s *server, list *source.List) *catalog {
	c := &catalog{list: list, exact: map[string]*tool{}, folded: map[string][]*tool{}}
	for i := range list.Tools {
		t := &tool{Tool: &list.Tools[i], server: s}
		s.writers[t.Name] = s.writers[t.Name] || !t.ReadOnly
		t.reads = !s.writers[t.Name]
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
		t.leftOut = t.server.leavesOut(t.Name)
		t.ruling = t.server.broker.rulebook.Tool(t.reads, t.command, t.server.name+"."+spelling.Safe(t.Name))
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
