// Package capabilities turns tools into shell commands, and stands between a script
// and those tools.
//
// Make a [Broker] with [New], give it tools, and call [Broker.Begin] for each run of
// a script. The [Run] is what a shell takes as its tools. Every call through it is
// checked against the tool's schema, decided by the policy, logged and redacted.
package capabilities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/auditlog"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/cli"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/policy"
)

var errClosed = errors.New("the broker is closed")

// Config sets up a [Broker]. Files and folders are made when first needed.
type Config struct {
	Policy    policy.Policy
	Callers   Callers // may be nil
	Limits    policy.Limits
	AuditPath string       // the audit log; none if empty
	CacheDir  string       // for tool lists and result shapes; none are kept if empty
	StateDir  string       // for logins and the redaction key; none are kept if empty
	Log       *slog.Logger // may be nil

	RedactionKey string // in place of the one in StateDir
	Shared       Shared // nil unless the broker is one replica's
}

// A Broker holds the tools and the policy that all runs share. It is safe for
// concurrent use.
type Broker struct {
	View

	config Config // with defaults filled in; its policy is only the first
	terms  atomic.Pointer[terms]
	audit  *auditlog.Log  // may be nil
	ledger *ledger.Ledger // for the results of all runs

	maskedIn atomic.Pointer[string] // the last tool whose result had a credential masked
	clis     map[string]cli.Program // set before the first run
	job      job

	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	watchers sync.WaitGroup

	mu      sync.Mutex
	servers []*server     // by name; replaced, never changed
	secrets []*secret.Set // of every source that it has had

	seats          map[string]*seat // by caller; guarded by mu
	hasPersonal    bool             // a server's headers take a caller's variables; guarded by mu
	callerSecrets  secret.Set       // the callers' variables, and the credentials of their sessions
	callerIdleTime time.Duration

	changing  sync.Mutex // held to add a function, and to reload
	redactors redactors
	index     searchIndex
}

// New returns a Broker with no tools. It fails if the policy is not valid.
func New(config Config) (*Broker, error) {
	first, err := newTerms(config.Policy, config.Callers)
	if err != nil {
		return nil, err
	}
	config.Limits = config.Limits.WithDefaults()
	if l := config.Limits; min(l.ToolCalls, l.ParallelCalls, l.ResultMB, l.MemoryMB) < 0 {
		return nil, errors.New("limits.toolCalls, parallelCalls, resultMB and memoryMB cannot be negative")
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	b := &Broker{config: config, ledger: ledger.New(), seats: map[string]*seat{}, callerIdleTime: callerIdleTime}
	b.View, b.secrets = b.For(""), []*secret.Set{&b.callerSecrets}
	b.maskCallers(config.Callers)
	b.terms.Store(first)
	b.config.Log = slog.New(maskingHandler{config.Log.Handler(), b.mask})
	if config.AuditPath != "" {
		b.audit = &auditlog.Log{Path: config.AuditPath}
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b, nil
}

// add makes src's tools the commands of the server name. The broker owns src from here on, even if add fails.
func (b *Broker) add(name string, src source.Source, entry entry) error {
	s, err := newServer(b, name, src, entry)
	if err == nil {
		b.mu.Lock()
		err = b.setServers(append(slices.Clone(b.servers), s))
		if entry.personal() {
			b.maskCallers(b.terms.Load().callers)
		}
		b.mu.Unlock()
	}
	if err != nil {
		return errors.Join(err, src.Close())
	}
	return nil
}

// setServers starts the servers that are new, and retires those that are gone. The caller holds mu.
func (b *Broker) setServers(servers []*server) error {
	if b.ctx.Err() != nil {
		return errClosed
	}
	slices.SortFunc(servers, func(a, b *server) int { return strings.Compare(a.name, b.name) })
	for i, s := range servers {
		if i > 0 && s.name == servers[i-1].name {
			return fmt.Errorf("two servers are named %q", s.name)
		}
	}
	for _, s := range without(servers, b.servers) {
		if guarded, ok := s.source.(source.Guarded); ok {
			b.secrets = append(b.secrets, guarded.Secrets())
		}
		b.watchers.Go(s.awaitStart)
	}
	b.retire(without(b.servers, servers))
	b.servers = servers
	b.hasPersonal = slices.ContainsFunc(servers, func(s *server) bool { return s.entry.personal() })
	return nil
}

func (b *Broker) retire(servers []*server) {
	for _, s := range servers {
		b.watchers.Go(s.retire)
	}
}

func without(servers, others []*server) []*server {
	return slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return slices.Contains(others, s) })
}

// Close stops every server that the broker started, and waits for them.
func (b *Broker) Close() error {
	b.mu.Lock()
	servers := b.servers
	b.servers = nil
	b.cancel()
	b.mu.Unlock()
	errs := make([]error, len(servers))
	var closing sync.WaitGroup
	for i, s := range servers {
		closing.Go(func() { errs[i] = s.close() })
	}
	closing.Wait()
	b.watchers.Wait()
	return errors.Join(errs...)
}
