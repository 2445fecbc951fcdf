package capabilities

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/policy"
)

// callerIdleTime is how long a caller's own sessions and catalogs outlast its last use of the broker.
const callerIdleTime = 10 * time.Minute

// A View is the tools as one caller has them, under its policy and with its variables.
// It follows each reload. A [Broker]'s own View is that of a caller with neither.
type View struct {
	broker *Broker
	caller string
}

// For returns the view of the caller that [RunOptions].Caller names.
func (b *Broker) For(caller string) View { return View{b, caller} }

func (r *Run) view() View { return r.broker.For(r.options.Caller) }

// A seat is what the broker keeps for a caller that cannot share the common catalog. Its terms stay
// for good, as they hold the counts of its rates; its servers go when it is idle. The broker's mu guards it.
type seat struct {
	caller string
	terms  atomic.Pointer[terms] // may be read without the lock
	common *terms                // what terms was made from
	index  *searchIndex

	servers []*server // nil while it is idle; replaced, never changed
	from    []*server // the broker's, of which servers has one each
	watched bool      // by closeWhenIdle
	used    time.Time
	busy    int // commands under way

	writers map[string]*sync.Map // those of its own links, by server, so that they outlast a session
}

// seat returns the caller's seat under the present terms, or nil if it needs none. The caller holds mu.
func (v View) seat() *seat {
	b, common := v.broker, v.broker.terms.Load()
	s := b.seats[v.caller]
	if s == nil && v.caller != "" && (b.hasPersonal || common.callers.hasPolicy(v.caller)) {
		s = &seat{caller: v.caller, index: new(searchIndex), writers: map[string]*sync.Map{}}
		b.seats[v.caller] = s
	}
	if s != nil && s.common != common {
		s.terms.Store(common.forCaller(v.caller, s.terms.Load()))
		s.common, s.from = common, nil
	}
	return s
}

func (v View) currentTerms() *terms {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	if s := v.seat(); s != nil {
		return s.terms.Load()
	}
	return v.broker.terms.Load()
}

func (v View) searchIndex() *searchIndex {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	if s := v.seat(); s != nil {
		return s.index
	}
	return &v.broker.index
}

// namedServers returns every server that a command can name.
func (v View) namedServers() []*server {
	b := v.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	s := v.seat()
	if s == nil || b.ctx.Err() != nil {
		return b.servers
	}
	s.used = time.Now()
	b.furnish(s)
	return s.servers
}

// allServers returns those that show in listings: not the ones for which the caller lacks a variable.
func (v View) allServers() []*server {
	return slices.DeleteFunc(slices.Clone(v.namedServers()), func(s *server) bool { return s.withheld })
}

// server finds a server by any spelling of its name. The exact one wins.
func (v View) server(name string) *server {
	var found []*server
	folded := spelling.Fold(name)
	for _, s := range v.namedServers() {
		if s.name == name {
			return s
		}
		if s.folded == folded && folded != "" {
			found = append(found, s)
		}
	}
	if len(found) != 1 || spelling.Safe(name) != name {
		return nil
	}
	return found[0]
}

// furnish gives a seat one server for each of the broker's, and retires those that are out of date. The caller holds mu.
func (b *Broker) furnish(s *seat) {
	if slices.Equal(s.from, b.servers) && len(s.servers) == len(b.servers) {
		return
	}
	vars := s.common.callers.of(s.caller).Vars
	var servers []*server
	for _, common := range b.servers {
		i := slices.IndexFunc(s.servers, func(own *server) bool { return own.standsFor(common, vars) })
		if i >= 0 {
			servers = append(servers, s.servers[i])
		} else {
			servers = append(servers, s.newServer(common, vars))
		}
	}
	b.retire(without(s.servers, servers))
	s.servers, s.from = servers, b.servers
	if !s.watched {
		s.watched = true
		b.watchers.Go(func() { b.closeWhenIdle(s) })
	}
}

func (b *Broker) closeWhenIdle(s *seat) {
	for watching := true; watching; {
		select {
		case <-time.After(b.callerIdleTime / 10):
		case <-b.ctx.Done():
		}
		b.mu.Lock()
		if b.ctx.Err() != nil || s.busy == 0 && time.Since(s.used) > b.callerIdleTime {
			b.retire(s.servers)
			s.servers, s.from, s.index, s.watched = nil, nil, new(searchIndex), false
		}
		watching = s.watched
		b.mu.Unlock()
	}
}

// hold keeps the caller's sessions open while a command waits, for the person or for its turn.
func (v View) hold() (release func()) {
	b := v.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	s := v.seat()
	if s == nil {
		return func() {}
	}
	s.busy++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		s.busy--
		s.used = time.Now()
	}
}

// HasOwnSessions reports whether a look at the caller's tools may open a session for it, or keep one open.
func (v View) HasOwnSessions() bool {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	return v.caller != "" && v.broker.hasPersonal
}

// ApprovesOutside reports whether the caller's MCP client may not ask for approvals.
func (v View) ApprovesOutside() bool { return v.currentTerms().outside }

// DeniesProgram reports whether the policy refuses every start of a real program.
func (v View) DeniesProgram(name string) bool {
	return v.currentTerms().book.Program(rulebook.ProgramPrefix+spelling.Safe(name)).Decision == policy.Deny
}

// DeniesCLI reports whether the policy refuses every call of a CLI.
func (v View) DeniesCLI(name string) bool {
	return v.currentTerms().book.Tool(false, cliServer+"."+name).Decision == policy.Deny
}
