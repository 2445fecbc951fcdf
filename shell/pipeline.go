package shell

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// pipeline runs its last stage on this goroutine, and each other on one of its own.
func (r *runner) pipeline(c *tree.Pipeline) {
	last := len(c.Stages) - 1
	inShell := r.options[optLastPipe] && !r.options[optMonitor]
	for _, s := range c.Stages {
		if _, simple := s.Cmd.(*tree.Simple); simple && len(r.traps) > 0 && (!inShell || s != c.Stages[last]) {
			r.line = s.Line
			r.announce(s)
		}
	}
	r.takeSlots(last)
	stages := make([]*runner, len(c.Stages))
	var running sync.WaitGroup
	var input *stream.File
	for i, s := range c.Stages[:last] {
		stage := r.forkStage(inShell, input)
		reader, writer := stream.NewPipe()
		_ = stage.replaceFD(1, writer).Release()
		stages[i], input = stage, reader
		running.Add(1)
		r.run.jobs.Go(func() {
			defer running.Done()
			defer r.sh.freeSlot()
			stage.live(func() { stage.runAsProcess(s) })
		})
	}
	if inShell {
		stages[last] = r.lastStageInShell(c.Stages[last], input)
	} else {
		stage := r.forkStage(false, input)
		stage.live(func() { stage.runAsProcess(c.Stages[last]) })
		stages[last] = stage
	}
	running.Wait()
	r.concludePipeline(stages)
}

func (r *runner) forkStage(detached bool, input *stream.File) *runner {
	stage := r.fork(detached)
	if input != nil {
		_ = stage.replaceFD(0, input).Release()
	}
	return stage
}

func (r *runner) lastStageInShell(s *tree.Stmt, input *stream.File) *runner {
	defer r.restoreFDs(len(r.undo))
	r.redirectFD(0, input)
	r.redirected(s)
	return r
}

// runAsProcess runs a statement as all that a new subshell is for, so that
// parentheses or a program need no further process.
func (r *runner) runAsProcess(s *tree.Stmt) {
	r.line = s.Line
	switch c := s.Cmd.(type) {
	case *tree.Subshell:
		if !s.Negated {
			if r.redirect(s.Redirects) {
				r.keepFDs(0)
				r.list(c.Body)
			}
			return
		}
	case *tree.Simple:
		r.replaceable = true
		r.subshells--
		r.setTrap(trapDebug, nil)
		r.setTrap(trapErr, r.inheritedErrTrap(c))
	}
	r.stmt(s)
}

// inheritedErrTrap returns the ERR trap for a simple command in a process of its
// own: the parent answers for the command itself, but not for a function's lines.
func (r *runner) inheritedErrTrap(c *tree.Simple) *string {
	if action, set := r.traps[trapErr]; set && len(c.Words) > 0 && r.functions[c.Words[0].Value] != nil {
		return &action
	}
	return nil
}

func (r *runner) concludePipeline(stages []*runner) {
	statuses := make([]int, len(stages))
	decisive := stages[len(stages)-1]
	for i, stage := range stages {
		if statuses[i] = stage.status; stage.status != 0 && r.options[optPipeFail] {
			decisive = stage
		}
	}
	r.join(decisive)
	r.pipeStatus = statuses
}

// commandSubstitution runs on this goroutine, into a pipe that never fills.
func (r *runner) commandSubstitution(program *tree.Program) string {
	capture, writer := stream.NewCapture()
	child := r.fork(false)
	_ = child.replaceFD(1, writer).Release()
	child.traceDepth++
	child.options[optErrExit] = r.options[optErrExit] && (r.options[optInheritErrExit] || r.options[optPOSIX])
	child.live(func() {
		if redirects := onlyInput(program); redirects != nil {
			child.copyInput(redirects)
		} else {
			child.runSubstituted(program)
		}
	})
	r.join(child)
	r.substituted = true
	output, _ := capture.Drain(r.ctx)
	if r.Poll(); bytes.IndexByte(output, 0) >= 0 {
		r.warn("warning: command substitution: ignored null byte in input")
		output = bytes.ReplaceAll(output, []byte{0}, nil)
	}
	return string(bytes.TrimRight(output, "\n"))
}

// onlyInput returns the redirection of $(< file).
func onlyInput(program *tree.Program) []*tree.Redirect {
	if len(program.Lines) != 1 || len(program.Lines[0].Stmts) != 1 {
		return nil
	}
	s := program.Lines[0].Stmts[0]
	c, simple := s.Cmd.(*tree.Simple)
	if !simple || len(c.Words)+len(c.Assigns) > 0 || len(s.Redirects) != 1 || s.Redirects[0].Op != "<" || s.Redirects[0].FD != 0 {
		return nil
	}
	return s.Redirects
}

func (r *runner) copyInput(redirects []*tree.Redirect) {
	if !r.redirect(redirects) {
		return
	}
	r.status = 0
	err := r.fd(0).Scan(r.ctx, func(available []byte) (int, bool) {
		r.write(available)
		return len(available), false
	})
	if err != io.EOF { //nolint:errorlint // EOF is never wrapped
		r.warn(redirects[0].Word.Text + ": " + command.Reason(err))
		r.status = 1
	}
}

// highFD is where Bash starts to look, downwards, for a descriptor of its own.
const highFD = 63

func (r *runner) freeHighFD() int {
	for fd := highFD; fd > 2; fd-- {
		if r.fd(fd) == nil {
			return fd
		}
	}
	return r.freeFD(highFD)
}

// processSubstitution starts <(…) or >(…), and returns its path.
func (r *runner) processSubstitution(s *tree.Substitution) string {
	r.takeSlots(1)
	child := r.fork(true)
	child.traceDepth++
	ours, theirs := stream.NewPipe()
	fd := 1
	if s.Kind == '>' {
		ours, theirs, fd = theirs, ours, 0
		r.run.consumers.Add(1)
	}
	_ = child.replaceFD(fd, theirs).Release()
	started := r.start(child, "", func() {
		if s.Kind == '>' {
			defer r.run.consumers.Done()
		}
		child.live(func() { child.runSubstituted(s.Program()) })
	})
	started.consumes = s.Kind == '>'
	fd = r.freeHighFD()
	r.redirectFD(fd, ours)
	r.undo[len(r.undo)-1].substitution = started
	return "/dev/fd/" + strconv.Itoa(fd)
}

func (r *runner) coproc(c *tree.Coproc) {
	r.takeSlots(1)
	child := r.fork(true)
	fromChild, childOutput := stream.NewPipe()
	childInput, toChild := stream.NewPipe()
	_, _ = child.replaceFD(0, childInput).Release(), child.replaceFD(1, childOutput).Release()
	started := r.start(child, "coproc "+c.Stmt.Text, func() { child.live(func() { child.runAsProcess(c.Stmt) }) })
	var entries []arrayEntry
	for _, file := range []*stream.File{fromChild, toChild} {
		fd := r.freeHighFD()
		r.replaceFD(fd, file)
		entries = append(entries, arrayEntry{value: strconv.Itoa(fd)})
	}
	r.status = statusOf(r.succeeded(r.assignArray(r.resolve(c.Name), entries, false)) &&
		r.succeeded(r.assign(c.Name+"_PID", nil, strconv.Itoa(started.proc.pid), false)))
}

func (r *runner) timed(c *tree.Timed) {
	start := time.Now()
	if r.status = 0; c.Stmt != nil {
		r.stmt(c.Stmt)
	}
	format := r.valueOr("TIMEFORMAT", "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS")
	if c.POSIX {
		format = "real %2R\nuser %2U\nsys %2S"
	}
	if format != "" {
		r.printError(formatTimes(format, time.Since(start)) + "\n")
	}
}

// formatTimes fills in a TIMEFORMAT. Processor time is not known, and shows as 0.
func formatTimes(format string, elapsed time.Duration) (text string) {
	for {
		before, spec, _ := strings.Cut(format, "%")
		text += before
		precision := 3
		if spec != "" && '0' <= spec[0] && spec[0] <= '9' {
			precision, spec = min(int(spec[0]-'0'), precision), spec[1:]
		}
		spec, long := strings.CutPrefix(spec, "l")
		if spec == "" {
			return text
		}
		var shown time.Duration
		if format = spec[1:]; spec[0] == 'R' {
			shown = elapsed.Truncate([]time.Duration{1000, 100, 10, 1}[precision] * time.Millisecond)
		}
		switch {
		case spec[0] == '%':
			text += "%"
		case long:
			text += fmt.Sprintf("%dm%.*fs", shown/time.Minute, precision, (shown % time.Minute).Seconds())
		default:
			text += fmt.Sprintf("%.*f", precision, shown.Seconds())
		}
	}
}
