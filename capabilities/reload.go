package capabilities

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Reload puts a policy, callers, servers, APIs and sites in the place of the present ones, or fails and changes
// nothing. What is described as before keeps running, and so do functions. What is gone stops when its
// calls have ended. The policy holds for every call that has not been sent yet, and what has been
// counted against a rate, like every redaction token, is kept.
func (b *Broker) Reload(p policy.Policy, callers Callers, servers map[string]Server, apis map[string]API, sites []Site) (changed bool, err error) {
	b.changing.Lock()
	defer b.changing.Unlock()
	next, err := newTerms(p, callers)
	if err != nil {
		return false, err
	}
	before := b.allServers()
	after, err := b.successors(before, servers, apis, sites)
	fresh := without(after, before)
	b.mu.Lock()
	if err == nil {
		err = b.setServers(after)
	}
	old := b.terms.Load()
	changed = err == nil && !next.sameAs(old)
	if changed {
		next.book.Succeed(old.book)
		b.terms.Store(next)
	}
	if err == nil {
		b.maskCallers(callers)
		b.renewSeats()
	}
	b.mu.Unlock()
	if err != nil {
		for _, s := range fresh {
			err = errors.Join(err, s.source.Close())
		}
		return false, err
	}
	return changed || !slices.Equal(before, after), nil
}

// renewSeats has no session go on with a credential that the config no longer gives. The caller holds mu.
func (b *Broker) renewSeats() {
	for caller, s := range b.seats {
		if s.watched {
			b.furnish(b.For(caller).seat())
		}
	}
}

// successors returns the servers for a new config. With an error, they are those that could be made.
func (b *Broker) successors(before []*server, servers map[string]Server, apis map[string]API, sites []Site) (after []*server, failure error) {
	after = slices.DeleteFunc(slices.Clone(before), func(s *server) bool { return s.entry.config != nil })
	want := func(name string, entry entry, open func() source.Source) {
		same := func(s *server) bool { return s.name == spelling.Safe(name) && reflect.DeepEqual(s.entry, entry) }
		if i := slices.IndexFunc(before, same); i >= 0 {
			after = append(after, before[i])
			return
		}
		src := open()
		if s, err := newServer(b, name, src, entry); err != nil {
			failure = errors.Join(failure, err, src.Close())
		} else {
			after = append(after, s)
		}
	}
	for name, s := range servers {
		want(name, s.entry(), func() source.Source { return orBroken(b.startServer(name, s, nil)) })
	}
	for name, a := range apis {
		want(name, a.entry(), func() source.Source { return orBroken(b.startAPI(a, nil)) })
	}
	if len(sites) > 0 {
		allowed, err := b.openNetwork(sites, nil)
		failure = errors.Join(failure, err)
		want(networkServer, entry{config: sites}, func() source.Source { return orBroken(allowed, err) })
	}
	return after, failure
}

// retire stops a server that the config no longer has, once its calls have ended.
func (s *server) retire() {
	if !s.borrowed() {
		idle, done := context.WithCancel(s.broker.ctx)
		go func() {
			s.calls.Lock() // for good
			done()
		}()
		<-idle.Done()
	}
	_ = s.close()
}

// enter keeps the call's server from being retired until leave is called. A call may have waited long,
// for the person or for its turn, so it is refused if the config has since come to hold it back more.
func (c *call) enter(ctx context.Context) (leave func(), refusal *command.Reply) {
	const stale = "not sent: the config changed while the call waited; call it again"
	t, servers := c.tool, c.run.view().namedServers()
	i := slices.IndexFunc(servers, func(s *server) bool { return s.link == t.server.link })
	if i < 0 || !t.server.calls.TryRLock() {
		return nil, c.refuse(decisionRefused, stale)
	}
	s := servers[i]
	if t.catalog.terms == s.terms() {
		return s.calls.RUnlock, nil
	}
	present := s.catalogFor(t.catalog.list).tools[slices.Index(t.catalog.tools, t)]
	decision, by, _ := present.rules().ForCall(ctx, c.sent).Decide(ctx, c.sent) // a broken test denies
	if decision == policy.Allow || decision == policy.Ask && c.record.Decision == decisionApproved {
		return s.calls.RUnlock, nil
	}
	s.calls.RUnlock()
	if decision == policy.Deny {
		return nil, c.refuse(decisionDeny, "denied by "+by)
	}
	return nil, c.refuse(decisionRefused, stale)
}
