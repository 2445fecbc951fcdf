// Package engine owns a run from its start to its report: its workspace, dry-run fork,
// limits, questions and pauses. Every front end is a thin caller of it.
//
// [Engine.Stream] runs a script on the caller's own streams. [Engine.Start] captures the
// output instead, and returns a [Run] that can outlive the request that started it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/internal/engine/waiting"
	"github.com/toolpipe/toolpipe/internal/fleet"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

var errStopping = errors.New("toolpipe is shutting down")

// An Engine runs scripts under one config. It is safe for concurrent use.
type Engine struct {
	config     Config                 // with defaults filled in, as at the start
	reloaded   atomic.Pointer[Config] // nil until the config has changed
	broker     *capabilities.Broker
	pool       *worker.Pool
	queue      *queue
	workspaces *workspaces
	replica    *fleet.Replica // nil unless it shares a database
	register   register
	running    sync.WaitGroup

	ended context.Context // by EndRuns
	end   context.CancelFunc

	// mu is never held while a Run's is taken.
	mu       sync.Mutex
	runs     map[string]*Run // by id, until somebody has the report or it has expired
	asking   tally           // runs with a question open
	attended int             // runs that a request is waiting for
	stopping bool
}

// Open starts the config's servers in the background. It waits only for a first try at its database.
func Open(c Config) (*Engine, error) {
	c.Limits = c.Limits.WithDefaults()
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Patience = cmp.Or(c.Patience, 10*time.Minute)
	own := []string{c.Audit, c.StateDir, c.CacheDir, folders.Config(), folders.State(), folders.Cache()}
	c.Private = slices.DeleteFunc(append(own, c.Private...), func(path string) bool { return path == "" })
	e := &Engine{config: c, queue: newQueue(), asking: tally{}, runs: map[string]*Run{}}
	e.ended, e.end = context.WithCancel(context.Background())
	var err error
	if e.workspaces, err = newWorkspaces(c); err != nil {
		return nil, err
	}
	if err := e.openBroker(); err != nil {
		return nil, errors.Join(err, e.workspaces.close(), e.leaveFleet())
	}
	e.pool = worker.NewPool(worker.Config{Limits: c.Limits, Workers: workerPlaces.most, Warm: workerPlaces.own + workerPlaces.shared})
	e.workspaces.sandbox, err = openSandbox(c)
	if err := cmp.Or(err, e.workspaces.checkMounts(), e.addSources()); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// openBroker first joins the other replicas, if there is a database.
func (e *Engine) openBroker() (err error) {
	c := e.config
	config := capabilities.Config{
		Policy: c.Policy, Limits: c.Limits, AuditPath: c.Audit, CacheDir: c.CacheDir, StateDir: c.StateDir, Log: c.Log,
		Callers: c.Callers, RedactionKey: c.RedactionKey,
	}
	e.register = &localRegister{engine: e, folder: waiting.In(c.StateDir), notices: map[string][]string{}}
	if c.Database != "" {
		database, err := c.OpenDatabase()
		if err != nil {
			return err
		}
		e.replica = database.Join(c.Log)
		e.register, config.Shared = fleetRegister{e, e.replica}, e.replica
	}
	e.broker, err = capabilities.New(config)
	return err
}

func (e *Engine) leaveFleet() error {
	if e.replica == nil {
		return nil
	}
	return e.replica.Close()
}

func (e *Engine) addSources() error {
	c := e.config
	errs := []error{e.broker.AllowNetwork(c.Sites...), e.addCLIs()}
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		errs = append(errs, e.broker.AddServer(name, c.Servers[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(c.APIs)) {
		errs = append(errs, e.broker.AddAPI(name, c.APIs[name]))
	}
	for _, f := range c.Funcs {
		errs = append(errs, f.add(e.broker))
	}
	return errors.Join(errs...)
}

// addCLIs refuses a name that the shell would take for something else.
func (e *Engine) addCLIs() error {
	for name := range e.config.CLIs {
		if name != "curl" && slices.Contains(BuiltinNames(), name) || slices.Contains(e.config.Programs.Allow, name) {
			return fmt.Errorf("cli.%s: a builtin or an allowed program has that name; give it another", name)
		}
	}
	return e.broker.AddCLIs(e.config.CLIs)
}

// Reload takes the servers, APIs, sites, policy and callers of c, or fails and changes nothing. Runs and
// workspaces go on; see [capabilities.Broker.Reload]. Calls of it must not overlap.
func (e *Engine) Reload(c Config) (changed bool, err error) {
	changed, err = e.broker.Reload(c.Policy, c.Callers, c.Servers, c.APIs, c.Sites)
	if changed {
		next := e.config
		next.Policy, next.Servers, next.APIs, next.Sites = c.Policy, c.Servers, c.APIs, c.Sites
		next.Callers = c.Callers
		e.reloaded.Store(&next)
	}
	return changed, err
}

// Config returns the config in force, with its defaults filled in.
func (e *Engine) Config() Config { return *cmp.Or(e.reloaded.Load(), &e.config) }

// Catalog returns the engine's tools, to be looked at. Only a run can call one.
func (e *Engine) Catalog() capabilities.View { return e.broker.View }

// CatalogFor returns the tools as one caller has them.
func (e *Engine) CatalogFor(caller string) capabilities.View { return e.broker.For(caller) }

// Protections starts a worker, and reports how it could be confined.
func (e *Engine) Protections() ([]worker.Protection, error) { return e.pool.Protections() }

// BuiltinNames returns every command that is not an upstream tool.
func BuiltinNames() []string {
	return append(shell.New(shell.Config{FS: vfs.New(1 << 20), Commands: builtins.All()}).Names(), "tools", "show", "curl")
}

// Err says why the engine takes no new run, if it does not.
func (e *Engine) Err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stopping {
		return errStopping
	}
	return nil
}

// Drain takes no new run, and gives those that a request waits for their time to end.
func (e *Engine) Drain() {
	deadline := time.Now().Add(e.config.Limits.Timeout() + time.Second)
	for {
		e.mu.Lock()
		e.stopping = true
		idle := e.attended == 0
		e.mu.Unlock()
		if idle || time.Now().After(deadline) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// EndRuns takes no new run, and ends those under way, paused ones too.
func (e *Engine) EndRuns() {
	e.mu.Lock()
	e.stopping = true
	runs := slices.Collect(maps.Values(e.runs))
	e.mu.Unlock()
	e.end()
	for _, r := range runs {
		r.Cancel()
	}
	e.running.Wait()
}

// Close ends every run, and stops every worker and server.
func (e *Engine) Close() error {
	e.EndRuns()
	e.pool.Close()
	err := e.broker.Close()
	return errors.Join(err, e.workspaces.close(), e.Sandbox().Close(), e.leaveFleet())
}
