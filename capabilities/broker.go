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

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/auditlog"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var errClosed = errors.New("the broker is closed")

// Config sets up a [Broker]. Files and folders are made when first needed.
type Config struct {
	Policy    policy.Policy
	Limits    policy.Limits
	AuditPath string       // the audit log; none if empty
	CacheDir  string       // for tool lists and result shapes; none are kept if empty
	StateDir  string       // for logins and the redaction key; none are kept if empty
	Log       *slog.Logger // may be nil
}

// A Broker holds the tools and the policy that all runs share. It is safe for
// concurrent use.
type Broker struct {
	config   Config // with defaults filled in
	rulebook *rulebook.Rulebook
	audit    *auditlog.Log  // may be nil
	ledger   *ledger.Ledger // for the results of all runs

	redactKinds redact.Kinds
	maskedIn    atomic.Pointer[string] // the last tool whose result had a credential masked

	// curl, if set before the first run, serves the command of that name.
	curl func(context.Context, *Run, command.Request) command.Reply

	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	watchers sync.WaitGroup

	mu      sync.Mutex
	servers []*server // by name; replaced, never changed

	addingFunc sync.Mutex
	redactors  redactors
	index      searchIndex
}

// New returns a Broker with no tools. It fails if the policy is not valid.
func New(config Config) (*Broker, error) {
	rules, err := rulebook.New(config.Policy)
	if err != nil {
		return nil, err
	}
	kinds, err := redact.Compile(config.Policy.Redact)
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
	b := &Broker{config: config, rulebook: rules, redactKinds: kinds, ledger: ledger.New()}
	if config.AuditPath != "" {
		b.audit = &auditlog.Log{Path: config.AuditPath}
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b, nil
}

// add makes src's tools the commands of the server name. include and exclude are globs
// over the tools' own names. The broker owns src from here on, even if add fails.
func (b *Broker) add(name string, src source.Source, include, exclude []string) error {
	s, err := newServer(b, name, src, include, exclude)
	if err == nil {
		err = b.insert(s)
	}
	if err != nil {
		return errors.Join(err, src.Close())
	}
	return nil
}

func (b *Broker) insert(s *server) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return errClosed
	}
	at, taken := slices.BinarySearchFunc(b.servers, s, func(a, b *server) int { return strings.Compare(a.name, b.name) })
	if taken {
		return fmt.Errorf("two servers are named %q", s.name)
	}
	b.servers = slices.Insert(slices.Clone(b.servers), at, s)
	b.watchers.Go(s.awaitStart)
	return nil
}

func (b *Broker) allServers() []*server {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.servers
}

// server finds a server by any spelling of its name. The exact one wins.
func (b *Broker) server(name string) *server {
	var found []*server
	folded := spelling.Fold(name)
	for _, s := range b.allServers() {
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
		closing.Go(func() {
			errs[i] = s.source.Close()
			s.saveSummaries()
			s.saveShapes()
		})
	}
	closing.Wait()
	b.watchers.Wait()
	return errors.Join(errs...)
}
