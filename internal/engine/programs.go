package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

// openSandbox returns nil if no program is allowed.
func openSandbox(c Config) (*sandbox.Host, error) {
	programs := c.Programs
	if len(programs.Allow) == 0 {
		return nil, nil //nolint:nilnil // there is nothing to open
	}
	programs.Limits, programs.Hide = c.Limits, c.Private
	programs.Reserved = append([]string{"tools", "show"}, programs.Reserved...)
	programs.Reserved = slices.AppendSeq(programs.Reserved, maps.Keys(c.CLIs))
	if len(c.Sites) > 0 {
		programs.Reserved = append(programs.Reserved, "curl")
	}
	return sandbox.New(programs)
}

// Sandbox returns what the config allows of the host's programs, or nil if that is nothing.
func (e *Engine) Sandbox() *sandbox.Host { return e.workspaces.sandbox }

// workspacePrograms is a workspace's share of the sandbox. A nil one stands for no programs.
type workspacePrograms struct {
	space  *sandbox.Space
	prompt atomic.Pointer[programRun] // between the lines of a prompt, whose jobs go on
}

// openPrograms shows a workspace that has all its mounts the folders in which programs lie.
func (ws *workspaces) openPrograms(files *vfs.FS, caller, name string) (*workspacePrograms, error) {
	if ws.sandbox == nil {
		return nil, nil //nolint:nilnil // see the type
	}
	key := []string{caller, name}
	for _, mount := range ws.config.Mounts {
		key = append(key, mount.Host, mount.Guest)
	}
	space, err := ws.sandbox.Open(files, fmt.Sprintf("%q", key))
	if err != nil {
		return nil, err
	}
	return &workspacePrograms{space: space}, nil
}

func (w *workspacePrograms) close() {
	if w == nil {
		return
	}
	if p := w.prompt.Swap(nil); p != nil {
		p.Close()
	}
	w.space.Close()
}

// A programRun is the programs of one run, or of all the lines of a prompt.
type programRun struct {
	*sandbox.Run
	current atomic.Pointer[Run]

	mu    sync.Mutex
	notes []string
	ended error // why the sandbox ended the run, if it did
}

// runWithPrograms runs a script on a worker, with the real programs that the config allows.
func (r *Run) runWithPrograms(job worker.Job, files *vfs.FS) (worker.Result, error) {
	w := r.workspace.programs
	if w == nil {
		return r.engine.pool.Run(r.ctx, job)
	}
	space := w.space
	if r.req.DryRun {
		var err error
		if space, err = space.Fork(); err != nil {
			return worker.Result{}, err
		}
		defer space.Close()
	} else {
		space.Prepare(files)
	}
	var p *programRun
	lasts := job.Interactive && !r.req.DryRun
	if lasts {
		p = w.prompt.Swap(nil)
	}
	if p == nil {
		p = new(programRun)
		p.Run = space.Begin(sandbox.RunOptions{Files: files, Gate: p, End: p.end, Note: p.note})
	}
	p.current.Store(r)
	job.Programs = p
	result, err := r.engine.pool.Run(r.ctx, job)
	if lasts && err == nil && result.Limit == nil && !result.Exited && p.ending() == nil {
		w.prompt.Store(p)
	} else {
		p.Close()
	}
	return p.amend(result, err)
}

func (p *programRun) AdmitProgram(ctx context.Context, name string, args []string, dir string) (func(int), *command.Reply) {
	return p.current.Load().tools.AdmitProgram(ctx, name, args, dir)
}

func (p *programRun) AdmitConnection(address string, refused error) error {
	return p.current.Load().tools.AdmitConnection(address, refused)
}

func (p *programRun) end(why error) {
	p.mu.Lock()
	p.ended = why
	p.mu.Unlock()
	p.current.Load().cancel(why)
}

func (p *programRun) ending() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ended
}

func (p *programRun) note(text string) {
	const most = 5
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.notes) < most && !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// amend adds what the sandbox has to say. A script may have reached its end before it heard of a limit.
func (p *programRun) amend(result worker.Result, err error) (worker.Result, error) {
	const statusKilled = 137
	p.mu.Lock()
	defer p.mu.Unlock()
	result.Notes, p.notes = append(result.Notes, p.notes...), nil
	if p.ended == nil || result.Limit != nil {
		return result, err
	}
	result.Status = statusKilled
	if limit, ok := errors.AsType[*policy.LimitError](p.ended); ok {
		result.Limit = limit
		return result, nil
	}
	return result, p.ended
}
