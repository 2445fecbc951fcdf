package shell

import (
	"bytes"
	"io"
	"strconv"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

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
	r.feed(capture.Failures())
	if len(output) == 0 && child.gaveUp() {
		r.passOn(child.arisen[len(child.arisen)-1])
	}
	r.Poll()
	if bytes.IndexByte(output, 0) >= 0 {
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
	r.markOutput(r.fd(0).Failures())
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
	child.sharesStdin = true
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
