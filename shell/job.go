package shell

import (
	"errors"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/failure"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// Starting a goroutine is much faster than starting a process, so where a script
// counts on a job's being quick, the shell gives it a moment.
const (
	slotPatience     = 200 * time.Millisecond // for a job to end, when there are too many
	consumerPatience = 50 * time.Millisecond  // for >(…), after the command that fed it
	exitPatience     = 50 * time.Millisecond  // for background jobs, at the script's end
)

// A job is a subshell that runs beside its parent.
type job struct {
	id       int    // 0 for a process substitution, which jobs does not list
	text     string // as jobs shows it
	proc     *process
	consumes bool // it is a >(…)

	done   chan struct{}
	status int // this and what follows are set before done is closed
	ended  time.Time
	arisen failure.Set
}

func (j *job) isSubstitution() bool { return j.id == 0 }

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

var errKilled = errors.New("killed")

// takeSlot counts one more job, or ends the run if that is too many.
func (r *runner) takeSlot() error {
	select {
	case r.sh.slots <- struct{}{}:
		return nil
	default:
	}
	select {
	case r.sh.slots <- struct{}{}:
		return nil
	case <-r.done:
	case <-time.After(slotPatience):
		r.run.end(&policy.LimitError{Key: "jobs", Value: float64(cap(r.sh.slots)), What: "the script ran too many jobs at once"})
	}
	return errKilled
}

func (r *runner) takeSlots(count int) {
	for taken := range count {
		if r.takeSlot() != nil {
			for range taken {
				r.sh.freeSlot()
			}
			r.Poll()
			panic(exiting)
		}
	}
}

func (s *Shell) freeSlot() { <-s.slots }

// start runs life on a new goroutine as the job of a child that has a slot.
func (r *runner) start(child *runner, text string, life func()) *job {
	if r.proc.wake == nil {
		r.proc.wake = make(chan struct{}, 1)
	}
	child.proc.wake = make(chan struct{}, 1)
	cancel := child.makeKillable(r.group)
	j := &job{text: text, proc: child.proc, done: make(chan struct{})}
	if text == "" {
		r.dropFinishedSubstitution()
	} else if latest := r.currentJob(0); latest != nil {
		j.id = latest.id + 1
	} else {
		j.id = 1
	}
	r.jobs, r.lastJob = append(r.jobs, j), j.proc.pid
	sh, parent := r.sh, r.proc
	sh.processes.Store(j.proc.pid, j.proc)
	r.run.jobs.Go(func() {
		life()
		cancel(nil)
		sh.processes.Delete(j.proc.pid)
		sh.freeSlot()
		j.status, j.ended, j.arisen = child.status, time.Now(), child.arisen
		close(j.done)
		parent.poke()
	})
	return j
}

// dropFinishedSubstitution keeps a loop of <(…) from filling the table of jobs.
func (r *runner) dropFinishedSubstitution() {
	if slices.ContainsFunc(r.jobs, (*job).isSubstitution) {
		r.jobs = slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return j.isSubstitution() && j.isDone() })
	}
}

func (r *runner) listedJobs() []*job {
	if !slices.ContainsFunc(r.jobs, (*job).isSubstitution) {
		return r.jobs
	}
	return slices.DeleteFunc(slices.Clone(r.jobs), (*job).isSubstitution)
}

// currentJob returns the latest job, or the one so many before it, or nil.
func (r *runner) currentJob(back int) *job {
	if listed := r.listedJobs(); back < len(listed) {
		return listed[len(listed)-1-back]
	}
	return nil
}

func (r *runner) background(s *tree.Stmt) {
	r.takeSlots(1)
	child := r.fork(true)
	if !r.givesStdinTo(s) {
		_ = child.replaceFD(0, stream.Device("null")).Release()
	}
	if !r.interactive && !r.options[optMonitor] {
		child.proc.ignored.Or(1<<sigINT | 1<<sigQUIT)
	}
	r.start(child, s.Text, func() { child.live(func() { child.runAsProcess(s) }) })
	r.status = 0
}

// settle lets the jobs that a script has left behind deliver their output, and ends them.
func (r *runner) settle() {
	var deadline <-chan time.Time
	for _, j := range r.listedJobs() {
		if deadline == nil && !j.isDone() {
			deadline = time.After(exitPatience)
		}
		select {
		case <-j.done:
		case <-r.run.ctx.Done():
		case <-deadline:
			r.sh.note("a background job was ended with the script: " + j.text + " (use wait to let it finish)")
			r.killJobs()
			r.run.consumers.Wait()
			return
		}
	}
	r.run.consumers.Wait()
}

func (r *runner) killJobs() {
	for _, j := range r.listedJobs() {
		(*j.proc.cancel.Load())(command.Signal{Number: sigTERM, Grace: command.TrapTime})
	}
}
