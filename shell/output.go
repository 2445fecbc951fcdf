package shell

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
)

func (r *runner) printError(text string) { _, _ = r.fd(2).Write(r.ctx, []byte(text)) }

// warn prints a message after the script's name and line.
func (r *runner) warn(message string) {
	r.Poll()
	if r.interactive {
		r.printError(r.name + ": " + message + "\n")
		return
	}
	name := r.name
	if r.calls != nil && r.calls.source != inlineSource {
		name = r.calls.source
	}
	r.printError(name + ": line " + strconv.Itoa(r.line) + ": " + message + "\n")
}

// warnAndNote is warn for what must reach the caller even under 2>/dev/null.
func (r *runner) warnAndNote(message string) {
	r.warn(message)
	r.sh.note(message)
	r.raise(message)
}

// refuse reports a feature of Bash that this shell lacks.
func (r *runner) refuse(what, instead string) int {
	r.warnAndNote(command.Unsupported(what, instead).Error())
	return statusMisuse
}

// refusal is refuse for a caller that prints the error. It only reads the runner.
func (r *runner) refusal(what, instead string) error {
	err := command.Unsupported(what, instead)
	r.sh.note(err.Error())
	return err
}

// fail reports a builtin's error, and returns its status.
func (r *runner) fail(format string, args ...any) int {
	r.warn(r.builtin + ": " + fmt.Sprintf(format, args...))
	return 1
}

// misuse is fail for wrong arguments.
func (r *runner) misuse(format string, args ...any) int {
	r.fail(format, args...)
	return statusMisuse
}

func (r *runner) usage(synopsis string) int {
	r.printError(r.builtin + ": usage: " + synopsis + "\n")
	return statusMisuse
}

// write sends a builtin's output in one piece, and returns the builtin's status.
func (r *runner) write(output []byte) int {
	r.markOutput(r.fed)
	if len(output) == 0 {
		return 0
	}
	_, err := r.fd(1).Write(r.ctx, output)
	if err == nil {
		return 0
	}
	if errors.Is(err, syscall.EPIPE) {
		r.proc.signal(sigPIPE)
		r.checkpoint()
	}
	return r.fail("write error: %s", command.Reason(err))
}

func (r *runner) print(text string) int { return r.write([]byte(text)) }

func (r *runner) printLines(lines []string) int {
	var output []byte
	for _, line := range lines {
		output = append(append(output, line...), '\n')
	}
	return r.write(output)
}
