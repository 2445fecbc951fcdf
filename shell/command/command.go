// Package command says what a command of the virtual shell is: its flags, help,
// streams and exit status.
//
// A [Command] gets all that it may touch from its [Call], and nothing from the
// process that it runs in. Commands that need the host, such as upstream tools,
// are reached through [Tools] instead.
package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// A Command is one entry in a shell's table of commands.
type Command struct {
	Name    string
	Usage   string // what follows the name, such as "[OPTION]... [FILE]..."
	Summary string // one sentence
	Help    string // more for --help, after the flags

	// Differences lists, a sentence each, where the command knowingly departs
	// from the program of the same name.
	Differences []string

	// FailStatus is the exit status for a returned or reported error. Zero means 1.
	FailStatus int

	// IgnoresBrokenPipe makes the status 0, not 141, when the reader of stdout has gone.
	IgnoresBrokenPipe bool

	// Run does the work. It returns nil for success, an [Exit] for a silent
	// status, or any other error to have it printed after the command's name.
	Run func(*Call) error
}

// Exit is an error that sets the exit status and prints nothing.
type Exit int

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// ExitIf returns Exit(1) if failed is true, and otherwise nil.
func ExitIf(failed bool) error {
	if failed {
		return Exit(1)
	}
	return nil
}

// The statuses that Bash gives a process ended by SIGPIPE and by SIGTERM.
const (
	statusBrokenPipe = 141
	statusTerminated = 143
)

// Invoke runs the command as the process p and returns its exit status.
// p's streams must not be nil; its Dir and Env are the shell's to apply.
func (cmd *Command) Invoke(ctx context.Context, p Process, sh Shell) (status int) {
	c := newCall(ctx, cmd, p, sh)
	defer c.release()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case parseFailure:
			status = c.status(r.err)
		case writeFailure:
			status = c.writeFailed(r.err)
		default:
			panic(r)
		}
	}()
	err := cmd.Run(c)
	c.Stdout.Flush()
	return c.status(err)
}

func (cmd *Command) failStatus() int { return max(cmd.FailStatus, 1) }

func (c *Call) status(err error) int {
	if exit, ok := errors.AsType[Exit](err); ok {
		return int(exit)
	}
	if c.Ctx.Err() != nil && (err != nil || c.failed) {
		return statusTerminated
	}
	if err != nil {
		c.Errorf("%s", Describe(err))
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		c.Shell.Note(c.cmd.Name + ": " + refused.text)
		c.MarkFailure(refused.text)
	}
	if c.failed {
		return c.cmd.failStatus()
	}
	return 0
}

func (c *Call) writeFailed(err error) int {
	switch {
	case errors.Is(err, syscall.EPIPE) && c.cmd.IgnoresBrokenPipe:
		return 0
	case errors.Is(err, syscall.EPIPE):
		return statusBrokenPipe
	case c.Ctx.Err() != nil:
		return statusTerminated
	}
	c.Stdout.release() // what the command wrote as it unwound would only fail again
	c.Errorf("write error: %s", Reason(err))
	return c.cmd.failStatus()
}

type refusal struct{ text string }

func (r *refusal) Error() string { return r.text }

// Unsupported returns the error for something that the real program does and
// this one does not. Returned from Run, it reaches the caller even under
// 2>/dev/null, so that it never reads as "no matches".
func Unsupported(what, instead string) error {
	return &refusal{fmt.Sprintf("%s is not supported; %s", what, instead)}
}

// Reason words the cause of a file error as C's strerror does, without the
// operation or the path: "No such file or directory".
func Reason(err error) string {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return withoutPath(err).Error()
	}
	text := errno.Error()
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
