package capabilities

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// terms is a policy with what is compiled from it. It never changes once a broker has it.
type terms struct {
	policy policy.Policy
	book   *rulebook.Rulebook
	kinds  redact.Kinds
}

func newTerms(p policy.Policy) (t *terms, err error) {
	t = &terms{policy: p}
	if t.book, err = rulebook.New(p); err == nil {
		t.kinds, err = redact.Compile(p.Redact)
	}
	return t, err
}

// Reload puts a policy, servers, APIs and sites in the place of the present ones, or fails and changes
// nothing. What is described as before keeps running, and so do functions. What is gone stops when its
// calls have ended. The policy holds for every call that has not been sent yet, and what has been
// counted against a rate, like every redaction token, is kept.
func (b *Broker) Reload(p policy.Policy, servers map[string]Server, apis map[string]API, sites []Site) (changed bool, err error) {
	b.changing.Lock()
	defer b.changing.Unlock()
	next, err := newTerms(p)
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
	if changed = err == nil && !reflect.DeepEqual(old.policy, p); changed {
		next.book.Succeed(old.book)
		b.terms.Store(next)
		b.redactors.use(next.kinds)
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
		want(name, s.entry(), func() source.Source { return orBroken(b.startServer(name, s)) })
	}
	for name, a := range apis {
		want(name, a.entry(), func() source.Source { return orBroken(b.startAPI(a)) })
	}
	if len(sites) > 0 {
		allowed, err := b.openNetwork(sites)
		failure = errors.Join(failure, err)
		want(networkServer, entry{config: sites}, func() source.Source { return orBroken(allowed, err) })
	}
	return after, failure
}

// retire stops a server that the config no longer has, once its calls have ended.
func (s *server) retire() {
	idle, done := context.WithCancel(s.broker.ctx)
	go func() {
		s.calls.Lock() // for good
		done()
	}()
	<-idle.Done()
	_ = s.close()
}

// enter keeps the call's server from being retired until leave is called. A call may have waited long,
// for the person or for its turn, so it is refused if the config has since come to hold it back more.
func (c *call) enter(ctx context.Context) (leave func(), refusal *command.Reply) {
	const stale = "not sent: the config changed while the call waited; call it again"
	t, s := c.tool, c.tool.server
	if !slices.Contains(s.broker.allServers(), s) || !s.calls.TryRLock() {
		return nil, c.refuse(decisionRefused, stale)
	}
	if t.catalog.terms == s.broker.terms.Load() {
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
