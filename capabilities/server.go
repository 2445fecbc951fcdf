package capabilities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

// An entry is what a config says of a server.
type entry struct {
	config           any      // all of it, to tell whether it has changed; nil for functions
	include, exclude []string // globs over the tools' own names
	lazy             bool
}

// A profile is a server's entry, compiled, with the name that its commands begin with.
type profile struct {
	name, folded     string
	entry            entry
	include, exclude []toolPattern
}

// A link is a source with what is known of it, whoever asks. All callers share it, unless it has an owner.
type link struct {
	profile
	broker *Broker
	source source.Source

	owner    string            // the caller whose variables it was opened with
	vars     map[string]string // those variables
	withheld bool              // the owner lacks one that it needs

	added time.Time
	awake context.Context // ends at the first use, or when it is closed
	wake  context.CancelFunc
	calls sync.RWMutex // read-locked by each call in flight

	writers *sync.Map                   // the tools that any list has had as writes
	last    atomic.Pointer[source.List] // nil until the source has given one
	cached  func() *savedList           // as an earlier start saw it, or nil
	saved   atomic.Pointer[source.List]
}

// A server is a link under one policy: the common one, or that of a caller with a seat.
type server struct {
	*link
	seat   *seat // may be nil
	common *link // the broker's, of this name

	told     atomic.Bool // a search has said that it is not available
	building sync.Mutex
	latest   atomic.Pointer[catalog]
	earlier  atomic.Pointer[catalog] // made from cached
	learners sync.Map                // *shape.Learner by the tool's own name
}

type toolPattern struct {
	text  string
	match func(string) bool
}

func newServer(b *Broker, name string, src source.Source, entry entry) (s *server, err error) {
	if name == "" {
		return nil, errors.New("a server needs a name")
	}
	p := profile{name: spelling.Safe(name), folded: spelling.Fold(name), entry: entry}
	if p.include, err = compileToolPatterns(entry.include); err != nil {
		return nil, fmt.Errorf("%s: includeTools: %w", name, err)
	}
	if p.exclude, err = compileToolPatterns(entry.exclude); err != nil {
		return nil, fmt.Errorf("%s: excludeTools: %w", name, err)
	}
	l := newLink(b, p, src)
	return &server{link: l, common: l}, nil
}

func newLink(b *Broker, p profile, src source.Source) *link {
	l := &link{profile: p, broker: b, source: src, added: time.Now(), writers: new(sync.Map)}
	l.awake, l.wake = context.WithCancel(context.Background())
	l.cached = sync.OnceValue(l.loadList)
	return l
}

// borrowed reports whether the link is the broker's, and only the catalog a caller's own.
func (s *server) borrowed() bool { return s.seat != nil && s.owner == "" }

func (s *server) terms() *terms {
	if s.seat != nil {
		return s.seat.terms.Load()
	}
	return s.broker.terms.Load()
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
	defer s.saveShapes()
	if s.borrowed() {
		return nil
	}
	err := s.source.Close()
	s.wake()
	s.saveList()
	return err
}

// catalog returns the server's present tools. It waits while the server starts.
func (s *server) catalog(ctx context.Context) (*catalog, error) {
	s.wake()
	list, err := s.source.Tools(ctx)
	if err != nil { // the source has masked only its own credentials
		return nil, secret.MaskedError(s.broker.mask(err.Error()), err)
	}
	s.last.Store(list)
	return s.catalogFor(list), nil
}

// catalogFor returns one of the source's lists under the present policy.
func (s *server) catalogFor(list *source.List) *catalog {
	s.building.Lock()
	defer s.building.Unlock()
	return s.renew(&s.latest, list, s.writers)
}

func (s *server) renew(kept *atomic.Pointer[catalog], list *source.List, writers *sync.Map) *catalog {
	c := kept.Load()
	if c == nil || c.list != list || c.terms != s.terms() {
		c = newCatalog(s, list, writers)
		kept.Store(c)
	}
	return c
}

// known returns the last tools that the server gave, at this start or else an earlier one, or nil. It never waits.
func (s *server) known() *catalog {
	if list := s.last.Load(); list != nil {
		return s.catalogFor(list)
	} else if cached := s.cached(); cached != nil {
		return s.renew(&s.earlier, &cached.List, new(sync.Map))
	}
	return nil
}
