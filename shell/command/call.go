package command

import (
	"context"
	"fmt"
	"io"
	"io/fs"
)

// A Call is one invocation of a command.
type Call struct {
	// Ctx ends when the job is killed. Reads fail after that; a loop that does not
	// read has to check it.
	Ctx    context.Context
	Args   []string // without the command's name
	Stdin  *Input
	Stdout *Output
	Stderr io.Writer // flushes Stdout first, so that 2>&1 keeps their order
	Shell  Shell

	// FS is Shell.FS(): it takes paths relative to the current folder, applies the
	// umask, and knows /dev/null, /dev/stdin, /dev/fd/N and named pipes.
	FS FS

	cmd    *Command
	flags  *Flags // the last that were made
	open   *openInputs
	failed bool
	marked bool
}

// A Process is a command line with its surroundings.
type Process struct {
	Args           []string // with the command's name first
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Dir            string   // empty keeps the current folder
	Env            []string // NAME=VALUE; nil keeps the environment
}

// Shell is what a command may ask of the shell that runs it. Its methods are
// safe for concurrent use while the command runs.
type Shell interface {
	FS() FS
	Dir() string
	Umask() fs.FileMode

	// LookupEnv and Environ see exported variables only.
	LookupEnv(name string) (string, bool)
	Environ() []string

	// Spawn runs p as execvp would: a command, a tool, a script or the likes of
	// echo and test, but no function. A nil stream is the calling command's own,
	// so flush [Call.Stdout] first. Ending ctx kills p. It returns 127, and says
	// so on p's stderr, if there is no such command.
	Spawn(ctx context.Context, p Process) (status int)

	// LookPath returns the path at which Spawn finds a name. A tool's is its name.
	LookPath(name string) (path string, found bool)

	// Note gives the caller of the script a line that no redirection hides.
	Note(text string)

	// NeedsGrace says that the command has something to tell if the run is ended under
	// it. It then gets the moment that a trap does, with its context ended.
	NeedsGrace()

	// Parallelism returns how many more jobs may start now, and how many tool
	// calls may be in flight.
	Parallelism() (jobs, calls int)
}

func newCall(ctx context.Context, cmd *Command, p Process, sh Shell) *Call {
	out := &Output{to: p.Stdout}
	return &Call{
		Ctx: ctx, Args: p.Args[1:], Shell: sh, FS: sh.FS(), cmd: cmd, open: new(openInputs),
		Stdin:  &Input{ctx: ctx, from: p.Stdin, out: out},
		Stdout: out,
		Stderr: afterOutput{out, p.Stderr},
	}
}

func (c *Call) release() {
	c.Stdout.release()
	c.flags.release()
	c.open.closeAll()
}

// Warnf prints a line on stderr after the command's name.
func (c *Call) Warnf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.Stderr, "%s: %s\n", c.cmd.Name, fmt.Sprintf(format, args...))
}

// Errorf is Warnf for a failure that the command goes on after: its exit status
// will be FailStatus, unless Run returns an [Exit].
func (c *Call) Errorf(format string, args ...any) {
	c.failed = true
	if c.Ctx.Err() == nil {
		c.Warnf(format, args...)
	}
}

// Report is Errorf for a file's error, as "NAME: Reason". It does nothing if err is nil.
func (c *Call) Report(name string, err error) {
	if err != nil {
		c.Errorf("%s: %s", name, Reason(err))
	}
}

// MarkFailure says that the command's output is not to be trusted, so that no write
// carries it unless the script tests the status. Call it before the error is
// printed, which flushes the output. An answer such as "no match" is no failure.
func (c *Call) MarkFailure(reason string) {
	if tracker, tracks := c.Shell.(interface{ MarkFailure(text string) }); tracks && !c.marked {
		c.marked = true
		tracker.MarkFailure(c.cmd.Name + ": " + reason)
	}
}

// MarkCut says that the command's output ends early, so that it replaces no host file
// unless the script tests the status.
func (c *Call) MarkCut(reason string) {
	if tracker, tracks := c.Shell.(interface{ MarkCut(text string) }); tracks {
		tracker.MarkCut(c.cmd.Name + ": " + reason)
	}
}

// InputFailure describes an untested failure or cut that has fed what the command read from pipes, or returns "".
func (c *Call) InputFailure() string {
	if tracker, tracks := c.Shell.(interface{ InputFailure() string }); tracks {
		return tracker.InputFailure()
	}
	return ""
}

// Failed reports whether Errorf has been called.
func (c *Call) Failed() bool { return c.failed }
