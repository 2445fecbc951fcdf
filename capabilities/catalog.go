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

// An entry is what a config says of a server.
type entry struct {
	config           any      // all of it, to tell whether it has changed; nil for functions
	include, exclude []string // globs over the tools' own names
	lazy             bool
}

// A server is a source under the name that its commands begin with.
type server struct {
	broker           *Broker
	name, folded     string
	source           source.Source
	entry            entry
	include, exclude []toolPattern

	added time.Time
	awake context.Context // ends at the first use, or when it is closed
	wake  context.CancelFunc
	calls sync.RWMutex // read-locked by each call in flight
	told  atomic.Bool  // a search has said that it is not available

	building sync.Mutex
	writers  map[string]bool // the tools that any list has had as writes; guarded by building
	latest   atomic.Pointer[catalog]
	earlier  atomic.Pointer[catalog] // made from cached
	cached   func() *savedList       // as an earlier start saw it, or nil
	saved    atomic.Pointer[source.List]
	learners sync.Map // *shape.Learner by the tool's own name
}

type toolPattern struct {
	text  string
	match func(string) bool
}

func newServer(b *Broker, name string, src source.Source, entry entry) (s *server, err error) {
	if name == "" {
		return nil, errors.New("a server needs a name")
	}
	s = &server{broker: b, name: spelling.Safe(name), folded: spelling.Fold(name), source: src, entry: entry, added: time.Now(), writers: map[string]bool{}}
	s.awake, s.wake = context.WithCancel(context.Background())
	s.cached = sync.OnceValue(s.loadList)
	if s.include, err = compileToolPatterns(entry.include); err != nil {
		return nil, fmt.Errorf("%s: includeTools: %w", name, err)
	}
	if s.exclude, err = compileToolPatterns(entry.exclude); err != nil {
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
func (s *server) leavesOut(t *source.Tool) string {
	matches := func(p toolPattern) bool { return p.match(spelling.Safe(t.Name)) }
	switch {
	case slices.ContainsFunc(s.exclude, matches):
		return "excludeTools"
	case len(s.include) > 0 && t.Kind != source.StandIn && !slices.ContainsFunc(s.include, matches):
		return "includeTools"
	}
	return ""
}

func (s *server) asleep() bool { return s.entry.lazy && s.awake.Err() == nil }

func (s *server) awaitStart() {
	if s.entry.lazy {
		<-s.awake.Done()
	}
	if _, err := s.catalog(s.broker.ctx); err == nil {
		s.saveList()
	}
}

func (s *server) close() error {
	err := s.source.Close()
	s.wake()
	s.saveList()
	s.saveShapes()
	return err
}

// catalog returns the server's present tools. It waits while the server starts.
func (s *server) catalog(ctx context.Context) (*catalog, error) {
	s.wake()
	list, err := s.source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	return s.catalogFor(list), nil
}

// catalogFor returns one of the source's lists under the present policy.
func (s *server) catalogFor(list *source.List) *catalog {
	s.building.Lock()
	defer s.building.Unlock()
	return s.renew(&s.latest, list, s.writers)
}

func (s *server) renew(kept *atomic.Pointer[catalog], list *source.List, writers map[string]bool) *catalog {
	c := kept.Load()
	if c == nil || c.list != list || c.terms != s.broker.terms.Load() {
		c = newCatalog(s, list, writers)
		kept.Store(c)
	}
	return c
}

// known returns the last tools that the server gave, at this start or else an earlier one, or nil. It never waits.
func (s *server) known() *catalog {
	if c := s.latest.Load(); c != nil {
		return s.catalogFor(c.list)
	} else if cached := s.cached(); cached != nil {
		return s.renew(&s.earlier, &cached.List, map[string]bool{})
	}
	return nil
}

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

func newCatalog(s *server, list *source.List, writers map[string]bool) *catalog {
	c := &catalog{list: list, terms: s.broker.terms.Load(), exact: map[string]*tool{}, folded: map[string][]*tool{}}
	for i := range list.Tools {
		t := &tool{Tool: &list.Tools[i], server: s, catalog: c}
		writers[t.Name] = writers[t.Name] || !t.ReadOnly
		t.reads = !writers[t.Name]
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
