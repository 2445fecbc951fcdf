package shell

import (
	"context"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/failure"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

func (r *runner) handle(fd int) *stream.Handle { return &stream.Handle{Ctx: r.ctx, File: r.fd(fd)} }

// invoke runs one of the table's commands.
func (r *runner) invoke(cmd *command.Command, args []string) int {
	call := r.newInvocation(args)
	defer call.end()
	status := cmd.Invoke(r.ctx, command.Process{Args: args, Stdin: call.stdin(), Stdout: r.handle(1), Stderr: r.handle(2)}, call)
	switch {
	case cmd.Name == "xargs" && call.childBroke.Load(): // it stops there, with a status of its own
		r.noteBrokenPipe(statusSignalled+sigPIPE, call.childWrote.Load())
	case cmd.Name != "each" && !call.childBroke.Load(): // each has a note of its own, and a wrapper only passes on a status
		r.noteBrokenPipe(status, call.childWrote.Load())
	}
	return status
}

// An invocation is the [command.Shell] of a running command. The runner waits
// meanwhile, so that any of the command's goroutines may read it.
type invocation struct {
	r    *runner
	args []string

	errorLines atomic.Bool

	mu                     sync.Mutex
	streams                []io.Closer
	fed, arisen            failure.Set // as in a lineage
	streamed               failure.Set // the part of fed that came through pipes
	childWrote, childBroke atomic.Bool // a spawned process sent a write; one met a closed pipe
}

func (r *runner) newInvocation(args []string) *invocation {
	call := &invocation{r: r, args: args}
	call.feed(r.fed)
	return call
}

func (i *invocation) stdin() *stream.Handle {
	handle := i.r.handle(0)
	handle.Feed = i.feedStream
	return handle
}

// commandView closes the streams that a command leaves open, as its end would
// close a process's, so that nothing waits at their other end for ever.
type commandView struct {
	view
	call *invocation
}

func (v commandView) track(file afero.File, err error) (afero.File, error) {
	if handle, ok := file.(*stream.Handle); ok {
		handle.Feed = v.call.feedStream
		v.call.mu.Lock()
		defer v.call.mu.Unlock()
		v.call.streams = append(v.call.streams, handle)
	}
	return file, err
}

func (v commandView) Open(name string) (afero.File, error)   { return v.track(v.view.Open(name)) }
func (v commandView) Create(name string) (afero.File, error) { return v.track(v.view.Create(name)) }

func (v commandView) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	return v.track(v.view.OpenFile(name, flag, perm))
}

func (i *invocation) end() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, s := range i.streams {
		_ = s.Close()
	}
	i.r.arisen = append(i.r.arisen, i.arisen...)
	i.r.vars.Join()
}

func (i *invocation) FS() command.FS     { return commandView{i.r.files(), i} }
func (i *invocation) Dir() string        { return i.r.dir }
func (i *invocation) Umask() fs.FileMode { return i.r.umask }
func (i *invocation) Note(text string)   { i.r.sh.note(text) }

func (i *invocation) LookupEnv(name string) (string, bool) {
	text, found := i.r.getenv(name)
	if found {
		i.feed(i.r.vars.Get(name).Failures(vars.Key{}))
	}
	return text, found
}

func (i *invocation) Environ() []string {
	i.feedNamedVariables()
	return i.r.environ()
}

func (i *invocation) NeedsGrace() {
	if onTrap := i.r.sh.config.OnTrap; onTrap != nil {
		i.r.run.trapped.Do(onTrap)
	}
}

func (i *invocation) LookPath(name string) (string, bool) {
	if files := i.r.locate(name, false); len(files) > 0 {
		return files[0], true
	}
	return "", false
}

func (i *invocation) Parallelism() (jobs, calls int) {
	sh := i.r.sh
	return cap(sh.slots) - len(sh.slots), sh.config.Limits.ParallelCalls
}

func (i *invocation) Spawn(ctx context.Context, p command.Process) int {
	r := i.r
	if len(p.Args) == 0 {
		return statusNotFound
	}
	if r.takeSlot() != nil {
		return statusSignalled + sigTERM
	}
	defer r.sh.freeSlot()
	child := r.fork(false)
	child.proc.wake = make(chan struct{}, 1)
	child.replaceable, child.hashed, child.fed = true, nil, i.failures()
	cancel := child.makeKillable(ctx)
	defer cancel(nil)
	if ctx != r.ctx {
		child.group = ctx
		defer context.AfterFunc(r.ctx, func() { cancel(context.Cause(r.ctx)) })()
	}
	child.adoptSurroundings(p)
	drain := child.adoptStreams(p)
	child.live(func() { child.status = child.execute(p.Args) })
	drain()
	i.childWrote.CompareAndSwap(false, child.proc.wrote.Load())
	i.childBroke.CompareAndSwap(false, child.status == statusSignalled+sigPIPE)
	if p.Stdout == nil {
		i.adopt(child.arisen)
	} else {
		i.adoptCaptured(child.arisen)
	}
	return child.status
}

func (r *runner) adoptSurroundings(p command.Process) {
	if p.Env != nil {
		outer := r.vars
		r.vars, r.functions = new(vars.Store), nil
		exportAll(r.vars, p.Env...)
		r.inheritFailures(outer)
	}
	if p.Dir != "" {
		r.dir = r.files().abs(p.Dir)
		r.pwd = r.dir
	}
}

// adoptStreams connects the process's own streams. It returns what waits, as the
// reader of a pipe would, until no job is left that could write to them.
func (r *runner) adoptStreams(p command.Process) (drain func()) {
	if handle, ok := p.Stdin.(*stream.Handle); ok {
		_ = r.replaceFD(0, handle.File.Retain()).Release()
	} else if p.Stdin != nil {
		_ = r.replaceFD(0, stream.FromReader(p.Stdin)).Release()
		r.stdinOf = nil
	}
	var gate stream.Gate
	var open []chan struct{}
	for i, w := range []io.Writer{p.Stdout, p.Stderr} {
		if w != nil {
			closed := make(chan struct{})
			open = append(open, closed)
			_ = r.replaceFD(i+1, gate.File(w, func() { close(closed) })).Release()
		}
	}
	done := r.done
	return func() {
		for _, closed := range open {
			select {
			case <-closed:
			case <-done:
			}
		}
		gate.Shut()
	}
}
