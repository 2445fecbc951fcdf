package shell

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
	"github.com/toolpipe/toolpipe/shell/internal/vars"
)

// A runner is one shell or subshell: what a process would be. Only its own
// goroutine changes it.
//
// Exiting, and abandoning a line after an error, unwind the goroutine by a panic
// with an [unwinding]. break, continue and return set flow instead.
type runner struct {
	sh    *Shell
	run   *run
	proc  *process
	ctx   context.Context // ends when the process is killed
	done  <-chan struct{} // of ctx
	group context.Context // what its background jobs end with

	vars         *vars.Store
	functions    map[string]*function
	aliases      map[string]string
	hashed       map[string]string
	tablesOwner  *vars.Owner // the maps above are shared unless vars has this owner
	options      options
	localOptions *options       // what "local -" has saved in the current function
	traps        map[int]string // never changed in place
	outerTraps   map[int]string // what trap lists in a subshell that has set none

	fds      []*stream.File
	undo     []savedFD
	stdinOf  *tree.Stmt // the innermost statement that has a pipe or a redirection for stdin
	dir, pwd string     // the current folder, without links and as cd was told
	dirStack []string
	umask    fs.FileMode

	name     string
	args     []string // never changed in place
	calls    *frame
	jobs     []*job
	reaped   map[int]int // the statuses of jobs that wait has dropped, by pid
	shellPID int
	lastJob  int
	started  time.Time
	seconds  int64 // what $SECONDS was at started
	random   uint32
	getopts  int // how far getopts has read within one argument

	status      int
	pipeStatus  []int // nil after a lone command, whose status is in loneStatus
	loneStatus  int
	exitStatus  int // what $? was when the EXIT trap began
	lastArg     string
	substituted bool // a command substitution has set status during this command
	line        int
	current     *tree.Stmt
	failed      *tree.Stmt
	processStmt *tree.Stmt // what this job or stage was started for; a "!" does not invert its status

	lineage

	flow       flow
	flowLevels int
	loops      int // the loops that break could leave
	tested     int // above 0 where a failure is tested for, and so no error
	subshells  int
	traceDepth int
	inTrap     map[int]bool

	arithmeticDepth int

	isTop       bool // it is no subshell
	fromFile    bool // its script is a file, and not the string of bash -c
	interactive bool
	dying       bool // a signal has ended it, and only its traps still run
	replaceable bool // a program may take over its process, as after exec
	sharesStdin bool // its background jobs get its stdin; see job_stdin.go

	builtin string               // the name of the builtin that is running
	arrays  map[int][]arrayEntry // the NAME=(…) among its arguments, by position from the end
	spare   []*expansion
	scratch []byte
}

type unwinding int

const (
	exiting unwinding = iota
	abandoning
)

// fork returns a subshell. Unless it is detached, r waits for it and then calls join.
func (r *runner) fork(detached bool) *runner {
	child := *r
	if detached {
		child.vars = r.vars.Detach()
	} else {
		child.vars = r.vars.Fork()
	}
	child.proc = &process{pid: int(r.sh.lastPID.Add(1)), parent: r.proc}
	child.fds = slices.Clone(r.fds)
	for _, file := range child.fds {
		file.Retain()
	}
	child.jobs = slices.Clip(r.jobs)
	child.undo, child.reaped, child.spare, child.scratch, child.inTrap, child.failed = nil, nil, nil, nil, nil, nil
	child.random, child.loops, child.isTop, child.interactive, child.replaceable = 0, 0, false, false, false
	child.arisen, child.outcomeFrom = nil, 0
	child.dying = false
	child.subshells++
	child.resetTraps()
	return &child
}

// join takes the outcome of a subshell that has ended.
func (r *runner) join(child *runner) {
	r.vars.Join()
	if child != r {
		r.arisen = append(r.arisen, child.arisen...)
	}
	r.status = child.status
	if child.status != 0 && child.failed != nil {
		r.failed = child.failed
	}
}

// live runs body as the whole life of a subshell.
func (r *runner) live(body func()) {
	r.guard(body)
	r.finish()
}

// finish does what is left when a shell has run its last command.
func (r *runner) finish() {
	r.flow = flowNone
	if _, set := r.traps[trapExit]; set {
		r.guard(r.runExitTrap)
	}
	r.restoreFDs(0)
	for fd, file := range r.fds {
		r.fds[fd] = nil
		if file != nil {
			_ = file.Release()
		}
	}
}

// guard runs body, and reports whether it ended by unwinding.
func (r *runner) guard(body func()) (unwound bool) {
	defer func() {
		cause := recover()
		if _, expected := cause.(unwinding); cause != nil && !expected {
			r.status = statusInternal
			r.run.end(internalError{cause})
		}
		unwound = cause != nil
	}()
	body()
	return false
}

// exit ends the shell. The EXIT trap runs first, so that it sees the locals.
func (r *runner) exit(status int) {
	r.noteBrokenPipe(status, r.proc.wrote.Load()) // as under set -e
	r.status = status
	if !r.inTrap[trapExit] {
		r.runExitTrap()
	}
	panic(exiting)
}

// abandon reports an error that ends the current line of the script.
func (r *runner) abandon(err error) {
	r.warn(err.Error())
	r.status, r.failed = 1, r.current
	panic(abandoning)
}

// abandonOrExit is abandon for the errors that set -e acts on.
func (r *runner) abandonOrExit(err error) {
	if r.options[optErrExit] && r.tested == 0 {
		r.fatal(err)
	}
	r.abandon(err)
}

// abandonExpansion is abandon for the errors that end a POSIX shell.
func (r *runner) abandonExpansion(err error) {
	if r.options[optPOSIX] {
		r.fatal(err)
	}
	r.abandon(err)
}

// fatal reports an error that ends the shell, such as an unbound variable.
func (r *runner) fatal(err error) {
	if r.interactive {
		r.abandon(err)
	}
	r.warn(err.Error())
	r.failed = r.current
	if r.isTop && !r.fromFile && !r.options[optErrExit] {
		r.exit(statusNotFound)
	}
	r.exit(1)
}

// ownTables makes the tables of functions, aliases and paths safe to change.
func (r *runner) ownTables() {
	if owner := r.vars.Owner(); owner != r.tablesOwner {
		r.functions, r.aliases, r.hashed = cloneMap(r.functions), cloneMap(r.aliases), cloneMap(r.hashed)
		r.tablesOwner = owner
	}
}

func cloneMap[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return maps.Clone(m)
}

func statusOf(success bool) int {
	if success {
		return 0
	}
	return 1
}
