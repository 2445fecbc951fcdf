package shell

import (
	"context"
	"errors"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
)

const (
	programChunk = 64 << 10

	// signalPatience is how long a shell that a signal has ended waits for its program.
	signalPatience = 500 * time.Millisecond
)

// A realProgram is one that the shell has started, with the goroutines that move its streams.
type realProgram struct {
	command.Program
	programs command.Programs

	status     int
	ended      chan struct{} // closed once status is set
	inputs     sync.WaitGroup
	outputs    sync.WaitGroup // each is done when what the program itself wrote has been passed on
	writeError atomic.Pointer[error]
}

// signal reaches the program alone, and signalGroup what it has started too.
func (p *realProgram) signal(number int)      { p.programs.Signal(p.PID(), number) }
func (p *realProgram) signalGroup(number int) { p.programs.Signal(-p.PID(), number) }

// executeReal runs a file in the sandbox.
func (r *runner) executeReal(file string, args []string) int {
	if name := path.Base(file); r.sh.denies(name) {
		return r.denied(name)
	}
	streams, files := r.programStreams()
	started, refusal := r.sh.config.Programs.Start(r.ctx,
		command.Launch{Path: file, Args: args, Env: r.environ(), Dir: r.dir, Umask: r.umask, Streams: streams})
	if refusal != nil {
		r.raise(refusal.Stderr)
		return r.deliver(*refusal)
	}
	p := &realProgram{Program: started, programs: r.sh.config.Programs, ended: make(chan struct{})}
	feeding, stopFeeding := context.WithCancel(r.run.lasting)
	defer stopFeeding()
	for i, s := range streams {
		switch s.Kind { //nolint:exhaustive // /dev/null needs no help
		case command.InputStream:
			p.inputs.Go(func() { p.feed(feeding, i, files[i]) })
		case command.OutputStream:
			p.outputs.Add(1)
			go p.drain(r.run.lasting, i, files[i].Retain())
		}
	}
	go func() {
		p.status = p.Wait()
		close(p.ended)
	}()
	if !r.awaitProgram(p) {
		r.Poll()
		return statusSignalled + sigKILL
	}
	stopFeeding()
	r.awaitStreams(p)
	if err := p.writeError.Load(); err != nil && r.ctx.Err() == nil {
		r.warn(args[0] + ": write error: " + command.Reason(*err))
		return max(p.status, 1)
	}
	return p.status
}

// programStreams describes the open descriptors. Those that share a file share a stream, which keeps 2>&1 in order.
func (r *runner) programStreams() (streams []command.Stream, files []*stream.File) {
	for fd, file := range r.fds[:min(len(r.fds), command.MaxProgramFD+1)] {
		if file == nil {
			continue
		}
		kind := command.InputStream
		if file.IsNull() || r.sh.setup.AtTerminal && file == r.sh.standard[0] {
			kind = command.NullStream
		} else if fd == 1 || fd == 2 || fd > 2 && file.IsOutput() {
			kind = command.OutputStream
		}
		at := slices.Index(files, file)
		if at < 0 || streams[at].Kind != kind {
			at, streams, files = len(files), append(streams, command.Stream{Kind: kind}), append(files, file)
		}
		streams[at].FDs = append(streams[at].FDs, fd)
	}
	return streams, files
}

// feed uses up no more of an input than the program has read.
func (p *realProgram) feed(ctx context.Context, index int, from *stream.File) {
	defer p.Close(index)
	for chunk := make([]byte, programChunk); ; {
		offered, err := from.Peek(ctx, chunk)
		if err != nil {
			return
		}
		taken := p.Feed(index, chunk[:offered])
		from.Skip(chunk[:taken])
		if taken < offered {
			return
		}
	}
}

// drain passes an output on for as long as any process has it, and then releases the file.
func (p *realProgram) drain(ctx context.Context, index int, to *stream.File) {
	caughtUp := sync.OnceFunc(p.outputs.Done)
	defer caughtUp()
	defer to.Release() //nolint:errcheck // the shell's own release reports it
	defer p.Close(index)
	for chunk := make([]byte, programChunk); ; {
		n, err := p.Read(index, chunk)
		if errors.Is(err, command.ErrOutlived) {
			caughtUp()
			continue
		} else if err != nil {
			return
		}
		if _, err := to.Write(ctx, chunk[:n]); errors.Is(err, syscall.EPIPE) {
			return
		} else if err != nil {
			p.writeError.Store(&err)
			return
		}
	}
}

// awaitProgram passes signals on, and reports whether the program has ended. One that
// has taken over a process decides for itself what a signal does.
func (r *runner) awaitProgram(p *realProgram) bool {
	ownsProcess := r.replaceable && r.proc.cancel.Load() != nil
	if ownsProcess {
		r.proc.program.Store(p)
		defer r.proc.program.Store(nil)
	}
	select {
	case <-p.ended:
		return true
	case <-r.done:
	}
	signal := command.SignalOf(context.Cause(r.ctx))
	p.signalGroup(signal.Number)
	if signal.Grace > 0 {
		defer time.AfterFunc(signal.Grace, func() { p.signalGroup(sigKILL) }).Stop()
	}
	var patience <-chan time.Time
	if !ownsProcess {
		patience = time.After(max(signalPatience, 2*signal.Grace))
	}
	select {
	case <-p.ended:
		return true
	case <-patience:
	case <-r.run.ctx.Done():
	}
	return false
}

// awaitStreams waits for the last of an ended program's output. If a signal ended it, its reader may be stuck.
func (r *runner) awaitStreams(p *realProgram) {
	p.inputs.Wait()
	passedOn := make(chan struct{})
	go func() {
		p.outputs.Wait()
		close(passedOn)
	}()
	if p.status != statusSignalled+sigKILL && p.status != statusSignalled+sigTERM {
		select {
		case <-passedOn:
		case <-r.done:
		}
	}
	select {
	case <-passedOn:
	case <-time.After(10 * signalPatience):
	case <-r.run.ctx.Done():
	}
}
