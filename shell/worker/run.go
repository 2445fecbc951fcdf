package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/internal/budget"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/pids"
	"github.com/toolpipe/toolpipe/shell/worker/internal/usage"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

// A run is one job on one process, as the parent sees it.
type run struct {
	ctx    context.Context // the caller's
	proc   *process
	job    Job
	config Config
	clock  *clock
	tools  *toolServer
	done   chan ending

	readingStdin atomic.Bool
	trapped      atomic.Bool
	interruption sync.Once

	mu      sync.Mutex
	notes   notes
	stopped error // why the parent ended the run, if it did
	worn    bool
}

// An ending is the worker's own account of how a script ended.
type ending struct {
	shell.Result
	worn bool // it has grown so large that the next run had better start afresh
}

const (
	watchInterval = 100 * time.Millisecond
	interruptWait = time.Second
	trapWait      = command.TrapTime + 250*time.Millisecond // the shell ends the traps itself, if it can

	statusRefused     = 126
	statusNotFound    = 127
	statusSignalled   = 128
	statusInterrupted = 130
	statusKilled      = 137
	statusBrokenPipe  = 141
)

func newRun(ctx context.Context, proc *process, job Job, config Config) *run {
	job.Timeout = cmp.Or(job.Timeout, config.Limits.Timeout())
	r := &run{ctx: ctx, proc: proc, job: job, config: config, clock: newClock(job.Tools, job.Spent), done: make(chan ending, 1)}
	r.tools = newToolServer(ctx, r)
	return r
}

// start hands the script to the worker, and reports whether it was there to take it.
func (r *run) start() bool {
	job := r.job
	r.proc.run.Store(r)
	var denied, clis []string
	if tools, has := job.Tools.(command.CLIs); has {
		clis = tools.CLIs()
	}
	if job.Tools != nil {
		denied = job.Tools.Denied()
	}
	fields := wire.Fields{}.Text(job.Source).Text(job.Name).Texts(job.Args).Texts(job.Env).Text(job.Dir).
		Bool(job.FromFile).Bool(job.Interactive).Bool(job.Stdin != nil).Bool(job.Tools != nil).Texts(denied).
		Int(int64(r.config.Limits.Jobs)).Int(int64(r.config.Limits.ParallelCalls)).Int(int64(r.config.Limits.ScriptKB)).
		Int(int64(r.proc.pid)).Bool(job.Programs != nil).Setup(programSetup(job)).Texts(clis)
	return r.proc.conn.Send(wire.Run, 0, fields, nil) == nil
}

func (r *run) wait(ctx context.Context) (Result, error) {
	end, finished := r.watch(ctx)
	if !finished || !r.job.Interactive {
		r.tools.shutDown()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	result, err := Result{Result: end.Result}, error(nil)
	switch {
	case r.stopped != nil:
		result, err = Ended(r.stopped)
	case !finished:
		result, err = Ended(r.proc.causeOfDeath())
	}
	r.worn = end.worn || !finished || r.stopped != nil
	result.Notes = r.notes.take()
	return result, err
}

// watch enforces the limits on time and memory until the script or its worker ends.
func (r *run) watch(ctx context.Context) (end ending, finished bool) {
	tick := time.NewTimer(r.nextLook())
	defer tick.Stop()
	cancelled, ignored := ctx.Done(), (<-chan time.Time)(nil)
	for {
		select {
		case end := <-r.done:
			return end, true
		case <-r.proc.gone:
			if len(r.done) == 0 {
				return ending{}, false
			}
		case <-cancelled:
			cancelled = nil
			if r.job.Interactive {
				r.interrupt(int(syscall.SIGINT))
				ignored = time.After(interruptWait)
			} else {
				r.end(context.Cause(ctx))
			}
		case <-ignored:
			r.stop(context.Cause(ctx))
		case <-tick.C:
			r.checkLimits()
			tick.Reset(r.nextLook())
		}
	}
}

func (r *run) nextLook() time.Duration {
	if left := r.job.Timeout - r.clock.spent(); left > 0 {
		return min(max(left, time.Millisecond), watchInterval)
	}
	return watchInterval
}

func (r *run) checkLimits() {
	if used, err := usage.Of(r.proc.cmd.Process.Pid); err == nil {
		r.clock.observe(used.CPU)
		if used.Memory > int64(r.config.Limits.MemoryMB)<<20 {
			r.stop(r.proc.outOfMemory())
		}
	}
	if r.job.Timeout > 0 && r.clock.spent() >= r.job.Timeout {
		r.end(&policy.LimitError{Key: "timeoutSeconds", Value: r.job.Timeout.Seconds(), What: "the run took too long"})
	}
}

// stop ends the run for the first reason given. What the worker had already sent
// is still written, but starts no tool call.
func (r *run) stop(why error) {
	r.record(why)
	r.tools.cancel()
	r.proc.kill()
}

// end is stop that lets the script's traps run first, if it has any. It is not for a
// write to a file that failed, after which nothing may be carried out.
func (r *run) end(why error) {
	if !r.trapped.Load() || r.job.Interactive {
		r.stop(why)
	} else if r.record(why) {
		r.tools.cancel()
		time.AfterFunc(trapWait, r.proc.kill)
		go r.interruptIfStopped() // a worker that does not listen must not hold up the caller
	}
}

func (r *run) record(why error) (first bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first = r.stopped == nil
	r.stopped = cmp.Or(r.stopped, why)
	return first
}

// interruptIfStopped returns once the worker has been sent the signal, so that no
// answer which would let the script go on comes before it.
func (r *run) interruptIfStopped() {
	if r.ctx.Err() != nil && !r.job.Interactive && r.proc.run.Load() == r { // the worker may have gone on to another
		r.end(context.Cause(r.ctx))
	}
	r.mu.Lock()
	why := r.stopped
	r.mu.Unlock()
	if why == nil {
		return
	}
	signal := command.SignalOf(why).Number
	if errors.Is(why, syscall.EPIPE) {
		signal = statusBrokenPipe - statusSignalled
	}
	r.interruption.Do(func() { r.interrupt(signal) })
}

func (r *run) interrupt(signal int) {
	_ = r.proc.conn.Send(wire.Interrupt, 0, wire.Fields{}.Int(int64(signal)), nil)
}

func (r *run) reusable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.worn
}

// Ended is the result of a run that something other than its script ended.
func Ended(why error) (Result, error) {
	var result Result
	limit, isLimit := errors.AsType[*policy.LimitError](why)
	switch {
	case isLimit:
		result.Status, result.Limit, why = limit.Status(), limit, nil
	case errors.Is(why, syscall.EPIPE):
		result.Status, why = statusBrokenPipe, nil
	case errors.Is(why, policy.ErrEnded):
		result.Status = statusRefused
	case errors.Is(why, context.Canceled):
		result.Status = statusInterrupted
	case errors.As(why, new(command.Signal)):
		result.Status = statusSignalled + command.SignalOf(why).Number
	default:
		result.Status = statusKilled
	}
	return result, why
}

func (r *run) overQuota(err error) error {
	if !errors.Is(err, vfs.ErrQuota) {
		return err
	}
	what := "the workspace is full; remove files to make room"
	if errors.Is(err, budget.ErrFull) {
		what = "all workspaces together are full; remove files from any of them"
	}
	return &policy.LimitError{Key: "filesMB", Value: float64(r.config.Limits.FilesMB), What: what}
}

// handle deals with a message about the run's streams or its end.
func (r *run) handle(h wire.Header, in *wire.Reader) error {
	switch h.Op {
	case wire.Stdout:
		return r.write(r.job.Stdout, in.Tail())
	case wire.Stderr:
		return r.write(r.job.Stderr, in.Tail())
	case wire.Stdin:
		return r.readStdin(h.ID, in.Count(wire.MaxChunk))
	case wire.Note:
		r.note(in.ShortText(wire.MaxText))
		return nil
	case wire.Trapped:
		r.trapped.Store(true)
		return nil
	case wire.Running:
		_ = r.proc.conn.Send(wire.Reply, h.ID, wire.Fields{}.Cause(nil).Bool(pids.Running(int(in.Int()))), nil)
		return nil
	case wire.Program:
		return r.proc.programs.handle(r, h.ID, in)
	case wire.Done:
		return r.finish(in)
	}
	return errBadMessage
}

func (r *run) write(w io.Writer, p []byte) error {
	if w == nil {
		return nil
	}
	if _, err := w.Write(p); err != nil {
		err = fmt.Errorf("cannot write the script's output: %w", err)
		if !r.trapped.Load() {
			return err
		}
		r.end(err)
	}
	return nil
}

func (r *run) readStdin(id uint32, size int) error {
	if r.job.Stdin == nil || !r.readingStdin.CompareAndSwap(false, true) {
		return errBadMessage
	}
	go func() {
		chunk := make([]byte, size)
		n, err := r.job.Stdin.Read(chunk)
		r.readingStdin.Store(false)
		sendRead(r.proc.conn, id, chunk[:n], err)
	}()
	return nil
}

// sendRead answers a read. An error that came with bytes will come again.
func sendRead(conn *wire.Conn, id uint32, data []byte, err error) {
	if len(data) > 0 || err == nil {
		_ = conn.Send(wire.Data, id, nil, data)
	} else {
		_ = conn.Send(wire.Reply, id, wire.Fields{}.Cause(err), nil)
	}
}

func (r *run) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes.add(text)
}

func (r *run) finish(in *wire.Reader) error {
	end := ending{worn: in.Bool(), Result: shell.Result{
		Status: in.Count(255), Line: int(in.Int()), Command: in.ShortText(wire.MaxText),
		Exited: in.Bool(), Dir: in.ShortText(wire.MaxPath),
	}}
	if key := in.ShortText(wire.MaxText); key != "" {
		end.Limit = &policy.LimitError{Key: key, Value: float64(in.Int()), What: in.ShortText(wire.MaxText)}
	}
	if in.Malformed() {
		return errBadMessage
	}
	if !r.job.Interactive { // a prompt's jobs and descriptors outlast its lines
		r.proc.run.Store(nil)
		r.proc.files.closeAll()
		r.proc.programs.closeAll()
	}
	select {
	case r.done <- end:
		return nil
	default:
		return errBadMessage
	}
}
