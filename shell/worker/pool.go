// Package worker runs scripts in child processes, so that no script can take its
// host down or reach what the host holds.
//
// A worker is this same program, started again with an empty environment and one
// connection to its parent. It holds the shell and its commands. Files and tools
// stay in the parent, which checks every message and enforces the limits.
//
// Call [Main] first in main, then run scripts on a [Pool].
package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/dryrun"
	"github.com/toolpipe/toolpipe/shell/worker/internal/pids"
)

// Config holds for every run of a [Pool]. Its zero value is ready to use.
type Config struct {
	Limits  policy.Limits
	Workers int // how many processes there may be; 16 if zero
	Warm    int // past this many, a new process takes the place of an idle one; Workers if zero
}

// A Job is a script with all that it may reach.
type Job struct {
	// A nil Stdout or Stderr discards. If either fails, the run ends: with status 141
	// for EPIPE, and as by a limit for a *policy.LimitError.
	shell.Script

	// FS is the workspace. A worker is reused only with the same one, and an
	// Interactive script goes on in the shell that the last one left.
	FS       command.FS
	Tools    command.Tools // may be nil
	Programs Programs      // may be nil

	// Timeout stands in for Limits.TimeoutSeconds if it is not zero. A negative one
	// means no time limit.
	Timeout time.Duration
	Spent   time.Duration // how much of that time went by before the job came here
}

// A Result says how a run ended. Its Limit has not been written to Stderr.
type Result struct {
	shell.Result
	Notes []string // lines for the caller that no redirection hides
}

// A Pool keeps workers warm, and makes runs wait their turn when all are busy.
// It is safe for concurrent use.
type Pool struct {
	config Config
	turns  chan struct{}

	mu     sync.Mutex
	idle   []*process // the longest idle first
	closed bool
}

// NewPool returns a pool that starts workers as they are needed.
func NewPool(config Config) *Pool {
	config.Limits = config.Limits.WithDefaults()
	return &Pool{config: config, turns: make(chan struct{}, cmp.Or(config.Workers, 16))}
}

// Run runs one job to its end. A script that fails or passes a limit is a Result.
// An error means that ctx ended, or that the worker did not start or was lost; the
// Result's status is then not 0. What the script had written stays written.
func (p *Pool) Run(ctx context.Context, job Job) (Result, error) {
	limits := p.config.Limits
	if len(job.Source) > limits.ScriptKB<<10 {
		return Ended(&policy.LimitError{Key: "scriptKB", Value: float64(limits.ScriptKB),
			What: "the script is too long, and nothing was run"})
	}
	if job.FS == nil {
		return Ended(errors.New("worker: the job has no FS"))
	}
	if fork := dryrun.Fork(job.FS, job.Tools); fork != nil {
		defer fork.Close()
		job.FS = fork
	}
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return Ended(ctx.Err())
	}
	for {
		proc, warm, err := p.take(job.FS)
		if err != nil {
			return Ended(err)
		}
		if !proc.interactive {
			proc.pid, proc.releasePID = pids.Claim()
		}
		r := newRun(ctx, proc, job, p.config)
		if !r.start() && warm {
			proc.releasePID()
			continue // it died while idle, and never saw the script
		}
		result, err := r.wait(ctx)
		if !job.Interactive {
			proc.releasePID()
		} else if !proc.interactive {
			go func(release func()) { <-proc.gone; release() }(proc.releasePID)
		}
		p.giveBack(proc, r.reusable() && !dryrun.Is(job.Tools), job.Interactive)
		return result, err
	}
}

func (p *Pool) take(fs command.FS) (proc *process, warm bool, err error) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, false, errors.New("worker: the pool is closed")
	}
	for i, proc := range slices.Backward(p.idle) {
		if proc.fs == fs {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.mu.Unlock()
			return proc, true, nil
		}
	}
	if len(p.idle) > 0 && len(p.idle)+len(p.turns) > cmp.Or(p.config.Warm, cap(p.turns)) {
		p.idle[0].kill()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	proc, err = startProcess(fs, p.config.Limits)
	return proc, false, err
}

// An idle worker is let go after this long, unless it is the last or holds a prompt's shell.
const idleTime = 30 * time.Second

func (p *Pool) giveBack(proc *process, reusable, interactive bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !reusable || p.closed {
		proc.kill()
		return
	}
	proc.idleSince, proc.interactive = time.Now(), interactive
	p.idle = append(p.idle, proc)
	if len(p.idle) > 1 {
		time.AfterFunc(idleTime, p.retireIdle)
	}
}

func (p *Pool) retireIdle() {
	p.drop(func(proc *process) bool {
		return time.Since(proc.idleSince) >= idleTime && !proc.interactive && proc != p.idle[len(p.idle)-1]
	})
}

func (p *Pool) drop(unwanted func(*process) bool) (dropped []*process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var kept []*process
	for _, proc := range p.idle {
		if unwanted(proc) {
			proc.kill()
			dropped = append(dropped, proc)
		} else {
			kept = append(kept, proc)
		}
	}
	p.idle = kept
	return dropped
}

// Close ends the idle workers now, and the others as their runs end.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for _, proc := range p.drop(func(*process) bool { return true }) {
		<-proc.gone
	}
}

// A Protection is one thing that the operating system does to confine a worker.
type Protection struct {
	Name    string
	Missing string // why it is not in force; empty if it is
}

// Protections starts a worker, and reports how it could be confined.
func (p *Pool) Protections() ([]Protection, error) {
	proc, err := startProcess(nil, p.config.Limits)
	if err != nil {
		return nil, err
	}
	defer proc.kill()
	select {
	case protections := <-proc.hello:
		return protections, nil
	case <-proc.gone:
		return nil, proc.causeOfDeath()
	}
}
