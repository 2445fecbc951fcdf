package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// RunOptions sets up a [Run]. None may be nil, and the functions are called concurrently.
type RunOptions struct {
	Files *vfs.FS // the Space's workspace, by the run's handle
	Gate  Gate

	// End is told why the run cannot go on: a *policy.LimitError, or the sandbox's loss.
	End func(error)

	// Note gets the lines that no redirection hides.
	Note func(string)
}

// A Gate decides on what programs may do, and keeps the record of it.
type Gate interface {
	// AdmitProgram returns what to tell the program's exit status, or else the refusal.
	AdmitProgram(ctx context.Context, name string, args []string, dir string) (ended func(status int), refusal *command.Reply)

	// AdmitConnection is told of each connection that a program asks for, with the
	// reason if it is refused already. It returns why it may not be made, or nil.
	AdmitConnection(address string, refused error) error
}

// A Run is the programs of one run of a script. It implements [command.Programs].
type Run struct {
	space   *Space
	options RunOptions
	ctx     context.Context
	cancel  context.CancelFunc

	box         atomic.Pointer[box] // nil until the first start, and after Close
	entered     chan struct{}       // closed at the first start
	hostChanged atomic.Bool
	stopping    sync.Once

	mu      sync.Mutex     // held while the sandbox is brought up or taken away
	working sync.WaitGroup // all that ends with ctx or with the programs
}

const (
	statusCannotExecute = 126
	statusNotFound      = 127
	statusKilled        = 137
)

var errUnsupported = errors.New("real programs need the sandbox, which only Linux has; run toolpipe in a Linux virtual machine or under WSL 2")

// Begin starts a run, which takes no sandbox until its first program.
func (s *Space) Begin(options RunOptions) *Run {
	r := &Run{space: s, options: options, entered: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// Setup implements [command.Programs].
func (r *Run) Setup() command.ProgramSetup { return r.space.setup }

func refusal(status int, name string, why any) *command.Reply {
	text := fmt.Sprintf("%s: %v", name, why)
	return &command.Reply{Status: status, Stderr: text, Note: text}
}

// Start implements [command.Programs].
func (r *Run) Start(ctx context.Context, launch command.Launch) (command.Program, *command.Reply) {
	if launch.IsRelay() {
		return r.relay(ctx, launch)
	}
	name := path.Base(launch.Path)
	if !supported {
		return nil, refusal(statusCannotExecute, name, errUnsupported)
	}
	if setup := r.Setup(); setup.Holds(path.Clean(launch.Path)) && !setup.Allows(name) {
		return nil, refusal(statusCannotExecute, launch.Path, "not in programs.allow; the person can add it with --program "+name)
	}
	ended, refused := r.options.Gate.AdmitProgram(ctx, name, launch.Args[1:], launch.Dir)
	if refused != nil {
		return nil, refused
	}
	program, err := r.start(launch, ended)
	if err == nil {
		return program, nil
	}
	switch errno, isErrno := err.(syscall.Errno); { //nolint:errorlint // only exec's own is bare
	case errno == syscall.ENOENT:
		refused = refusal(statusNotFound, launch.Args[0], "cannot execute: required file not found (its interpreter may lie outside programs.paths)")
	case isErrno:
		refused = refusal(statusCannotExecute, launch.Args[0], command.Reason(errno))
	default:
		refused = refusal(statusCannotExecute, launch.Args[0], err)
	}
	ended(refused.Status)
	return nil, refused
}

// relay waits for the run's first program, so that a pipe between builtins needs no sandbox.
func (r *Run) relay(ctx context.Context, launch command.Launch) (command.Program, *command.Reply) {
	select {
	case <-r.entered:
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if b := r.box.Load(); b != nil && ctx.Err() == nil {
		b.catchUp()
		if relay, err := b.relay(launch); err == nil {
			return relay, nil
		}
	}
	return nil, &command.Reply{Status: statusCannotExecute}
}

func (r *Run) start(launch command.Launch, ended func(int)) (command.Program, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, errors.New("the run has ended")
	}
	b := r.box.Load()
	if b == nil {
		var err error
		if b, err = r.enter(); err != nil {
			return nil, err
		}
		r.box.Store(b)
		close(r.entered)
		b.refresh()
	} else if r.hostChanged.Swap(false) && len(b.processes()) == 0 {
		b.refresh()
	}
	b.catchUp()
	return b.start(r, launch, ended)
}

// Settle returns once programs can see all the changes that have been made to the workspace.
func (r *Run) Settle() {
	if b := r.box.Load(); b != nil {
		b.settle()
	}
}

// HostChanged says that something else, such as a tool, may have changed a mounted folder.
func (r *Run) HostChanged() { r.hostChanged.Store(r.box.Load() != nil) }

// Processes implements [command.Programs].
func (r *Run) Processes() []command.ProcessInfo {
	if b := r.box.Load(); b != nil {
		return b.describeProcesses()
	}
	return nil
}

// Signal implements [command.Programs].
func (r *Run) Signal(pid, signal int) bool {
	b := r.box.Load()
	return b != nil && max(pid, -pid) > 1 && b.signal(pid, signal)
}

// stop ends the run and its programs, for the first reason given.
func (r *Run) stop(b *box, why error) {
	r.stopping.Do(func() {
		r.options.End(why)
		b.kill()
	})
}

// refused passes on why the workspace refused a program, which itself hears only an errno.
func (r *Run) refused(b *box, err error) {
	if errors.Is(err, vfs.ErrQuota) {
		r.stop(b, &policy.LimitError{Key: "filesMB", Value: float64(r.space.host.config.Limits.FilesMB),
			What: "a program filled the workspace; remove files to make room, or have it write under $XDG_CACHE_HOME"})
	} else if refusal, ok := errors.AsType[*vfs.Refusal](err); ok {
		r.options.Note(refusal.Path + ": " + refusal.Why)
	}
}

// Close ends the run's programs, and returns once they are gone.
func (r *Run) Close() {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.box.Swap(nil)
	if b == nil {
		return
	}
	for _, p := range b.describeProcesses() {
		dying := p.Args[0] == "["+p.Name+"]"
		if p.Parent == 1 && !dying && !b.isProgram(p.PID) && b.alive() {
			r.options.Note(fmt.Sprintf("a process was ended with the script, as none outlives its run: %.100s", strings.Join(p.Args, " ")))
		}
	}
	reusable := b.sweep()
	if !reusable {
		b.kill()
	}
	r.working.Wait()
	if !reusable || !b.alive() {
		b.destroy()
		return
	}
	b.leave()
	r.space.giveBack(b)
}
