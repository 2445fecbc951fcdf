package shell

import (
	"context"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
)

// The signals that the shell treats specially, then the conditions that only trap knows.
const (
	trapExit = 0
	sigINT   = 2
	sigQUIT  = 3
	sigKILL  = 9
	sigPIPE  = 13
	sigTERM  = 15
	sigCHLD  = 17
	sigCONT  = 18
	sigSTOP  = 19
	sigTTOU  = 22
	sigURG   = 23
	sigWINCH = 28

	trapDebug  = 32
	trapErr    = 33
	trapReturn = 34
)

var signalNames = strings.Fields(`EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
	CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS DEBUG ERR RETURN`)

// parseSignal reads a signal's name or number, or a condition's name.
func parseSignal(text string) (signal int, ok bool) {
	if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
		return n, n >= 0 && n < trapDebug
	}
	signal = slices.Index(signalNames, strings.TrimPrefix(strings.ToUpper(text), "SIG"))
	return signal, signal >= 0
}

// A process is the part of a runner that other goroutines may touch.
type process struct {
	pid    int
	parent *process

	// cancel is nil for a subshell that shares its parent's context. A fatal signal
	// then waits in pending for its next command.
	cancel  atomic.Pointer[context.CancelCauseFunc]
	wake    chan struct{} // tells wait of a signal or a job's end; made with the first job
	caught  atomic.Uint64
	ignored atomic.Uint64
	pending atomic.Uint64
	wrote   atomic.Bool // it has sent a write, or a process below it has

	program atomic.Pointer[realProgram] // the one that has taken over the process, if any
}

// adopt sets what each signal does.
func (p *process) adopt(traps map[int]string) {
	var caught, ignored uint64
	for signal, action := range traps {
		if action == "" {
			ignored |= 1 << signal
		} else {
			caught |= 1 << signal
		}
	}
	p.caught.Store(caught)
	p.ignored.Store(ignored)
}

func (p *process) signal(signal int) {
	bit := uint64(1) << signal &^ (1 << sigKILL)
	if program := p.program.Load(); program != nil && p.ignored.Load()&bit == 0 {
		program.signal(signal)
		return
	}
	caught := p.caught.Load()&bit != 0
	harmless := signal == 0 || signal == sigCHLD || signal == sigCONT || signal == sigURG || signal == sigWINCH
	if signal == 0 || p.ignored.Load()&bit != 0 || harmless && !caught {
		return
	}
	cancel := p.cancel.Load()
	if !caught && cancel != nil && signal != sigPIPE {
		(*cancel)(command.Signal{Number: signal})
		return
	}
	p.pending.Or(1 << signal)
	if cancel != nil {
		p.poke()
	}
}

func (p *process) poke() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// makeKillable gives the runner a context of its own.
func (r *runner) makeKillable(parent context.Context) context.CancelCauseFunc {
	ctx, cancel := context.WithCancelCause(parent)
	r.setContext(ctx)
	r.proc.cancel.Store(&cancel)
	return cancel
}

func (r *runner) setContext(ctx context.Context) { r.ctx, r.done = ctx, ctx.Done() }

// Poll ends the shell if it has been killed. All long work calls it.
func (r *runner) Poll() {
	select {
	case <-r.done:
		r.die(command.SignalOf(context.Cause(r.ctx)))
	default:
	}
}

// die ends the shell for a signal, after its trap for that and its EXIT trap. Its
// own context may have ended, so they get another.
func (r *runner) die(signal command.Signal) {
	r.status = statusSignalled + signal.Number
	r.noteBrokenPipe(r.status, r.proc.wrote.Load())
	if r.inTrap[trapExit] && (r.dying && r.ctx.Err() != nil || r.run.lasting.Err() != nil) {
		r.sh.note("the EXIT trap was cut off before its end; once a run has been ended, its traps get one second")
	}
	if signal.Number == sigKILL || r.interactive || r.dying || r.run.lasting.Err() != nil {
		r.setTrap(trapExit, nil)
		panic(exiting)
	}
	if len(r.traps) == 0 {
		panic(exiting)
	}
	r.dying, r.group = true, r.run.lasting
	cancel := r.makeKillable(r.run.lasting)
	defer cancel(nil)
	if signal.Grace > 0 {
		defer time.AfterFunc(signal.Grace, func() { cancel(nil) }).Stop()
	}
	exited := r.guard(func() { r.runTrap(signal.Number) })
	status := r.status
	if !exited {
		r.guard(r.runExitTrap)
	}
	r.status = status
	panic(exiting)
}

// noteBrokenPipe is for the end of something that may have had more writes to send.
func (r *runner) noteBrokenPipe(status int, wrote bool) {
	if status == statusSignalled+sigPIPE && wrote {
		r.sh.note(command.BrokenPipeNote)
	}
}

// checkpoint acts on signals, between commands.
func (r *runner) checkpoint() {
	r.Poll()
	for r.proc.pending.Load() != 0 {
		signal := bits.TrailingZeros64(r.proc.pending.Load())
		r.proc.pending.And(^(1 << signal))
		if _, set := r.traps[signal]; !set || signal == sigKILL {
			r.die(command.Signal{Number: signal})
		}
		r.runTrap(signal)
	}
}
