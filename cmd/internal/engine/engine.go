// Package engine puts a config's parts together: the broker, the workers and the
// workspaces. Every way of running a script goes through it.
package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

// MaxWorkers is how many runs go on at once. Others wait their turn.
const MaxWorkers = 24

// An Engine runs scripts under one config. It is safe for concurrent use.
type Engine struct {
	Config *config.Config
	Broker *capabilities.Broker
	Pool   *worker.Pool

	workspaces *workspaces
}

// Open starts the config's servers in the background, and returns at once.
func Open(c *config.Config, log *slog.Logger) (*Engine, error) {
	if err := c.CheckNotNested(); err != nil {
		return nil, err
	}
	broker, err := capabilities.New(capabilities.Config{Policy: c.Policy, Limits: c.Limits,
		AuditPath: c.Audit, CacheDir: c.Folders.Cache, StateDir: c.Folders.State, Log: log})
	if err != nil {
		return nil, err
	}
	e := &Engine{Config: c, Broker: broker,
		Pool: worker.NewPool(worker.Config{Limits: c.Limits, Workers: MaxWorkers})}
	e.workspaces = newWorkspaces(c)
	if err := cmp.Or(e.workspaces.checkMounts(), e.addSources()); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Engine) addSources() error {
	c := e.Config
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		errs = append(errs, e.Broker.AddServer(name, c.Servers[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(c.APIs)) {
		errs = append(errs, e.Broker.AddAPI(name, c.APIs[name]))
	}
	if len(c.Sites) > 0 {
		errs = append(errs, e.Broker.AllowNetwork(c.Sites...))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(c.Path, "config"), err)
	}
	return nil
}

// BuiltinNames returns every command that is not an upstream tool.
func BuiltinNames() []string {
	return append(shell.New(shell.Config{FS: vfs.New(1 << 20), Commands: builtins.All()}).Names(), "tools", "show", "curl")
}

// Close stops every worker and server.
func (e *Engine) Close() {
	e.Pool.Close()
	_ = e.Broker.Close()
	e.workspaces.close()
}

// A Request is a script with who runs it, where and how.
type Request struct {
	shell.Script
	Caller    string // workspaces and redaction tokens are kept apart by it
	Workspace string
	Timeout   time.Duration // as in worker.Job
	DryRun    bool

	// Ask and Elicit reach the person, if anything can. The run's clock stops meanwhile.
	Ask    func(context.Context, policy.Question) (policy.Answer, error)
	Elicit func(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error)
	OnCall func(capabilities.Call)
}

// An Outcome is what a run did.
type Outcome struct {
	worker.Result
	Err error // the run was cancelled, or could not start or finish

	ID       string
	DryRun   bool
	Calls    []capabilities.Call
	Images   []capabilities.Image
	Duration time.Duration
}

func failedToStart(err error) Outcome {
	return Outcome{Result: worker.Result{Result: shell.Result{Status: 2}}, Err: err}
}

// A run holds its workspace from begin to end.
type run struct {
	engine    *Engine
	req       Request
	id        string
	started   time.Time
	workspace *workspace
}

func (e *Engine) begin(req Request) (*run, error) {
	w, err := e.workspaces.acquire(req.Caller, req.Workspace)
	if err != nil {
		return nil, err
	}
	return &run{engine: e, req: req, id: strings.ToLower(rand.Text()[:8]), started: time.Now(), workspace: w}, nil
}

func (r *run) keep(name string, content []byte) (string, error) {
	return r.workspace.kept.save(r.id, name, content)
}

func (r *run) end() { r.engine.workspaces.release(r.workspace) }

func (r *run) tools() *capabilities.Run {
	options := capabilities.RunOptions{ID: r.id, Caller: r.req.Caller, DryRun: r.req.DryRun, Keep: r.keep, OnCall: r.req.OnCall}
	options.Ask, options.Elicit = r.req.Ask, r.req.Elicit
	return r.engine.Broker.Begin(options)
}

func (r *run) runScript(ctx context.Context) Outcome {
	files := r.workspace.files
	if r.req.DryRun {
		files = files.Fork()
		defer files.Close()
	}
	tools := r.tools()
	result, err := r.engine.Pool.Run(ctx, worker.Job{Script: r.req.Script, FS: files, Tools: tools, Timeout: r.req.Timeout})
	return r.outcome(tools, result, err)
}

func (r *run) outcome(tools *capabilities.Run, result worker.Result, err error) Outcome {
	return Outcome{Result: result, Err: err, ID: r.id, DryRun: r.req.DryRun,
		Calls: tools.Calls(), Images: tools.Images(), Duration: time.Since(r.started)}
}
