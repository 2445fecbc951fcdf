// Package shell runs Bash scripts over a virtual file system and a table of
// commands. A script reaches nothing that its [Config] does not hold.
//
// Start with [New] and [Shell.Run]. A Shell bounds neither time nor memory;
// package worker runs one in a child process that does.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/dryrun"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

// A Shell keeps its variables, functions and current folder from one run to the
// next. It runs one script at a time.
type Shell struct {
	config Config
	denied []string
	setup  command.ProgramSetup
	main   *runner
	slots  chan struct{} // holds a token for each job that is running

	scriptDir string // where $0 would lie in the workspace

	session  *run            // an interactive shell's, which lasts until it exits
	standard [3]*stream.File // the latest script's own streams

	lastPID   atomic.Int64
	processes sync.Map // from pid to *process, for those that kill can reach
	fifos     sync.Map // from inode number to *namedPipe
}

// A run is what the jobs of one script share.
type run struct {
	ctx  context.Context
	end  context.CancelCauseFunc
	gate stream.Gate

	// lasting is for traps. It ends command.TrapTime after ctx, or once all jobs have.
	lasting context.Context
	expire  context.CancelFunc
	trapped sync.Once

	jobs      sync.WaitGroup
	consumers sync.WaitGroup // the >(…) among the jobs
}

func newRun(parent context.Context) *run {
	r := new(run)
	r.ctx, r.end = context.WithCancelCause(parent)
	r.lasting, r.expire = context.WithCancel(context.WithoutCancel(parent))
	context.AfterFunc(r.ctx, func() {
		select {
		case <-time.After(command.TrapTime):
			r.expire()
		case <-r.lasting.Done():
		}
	})
	return r
}

// An internalError is a panic in the shell or in a command.
type internalError struct{ cause any }

func (e internalError) Error() string {
	text, _, _ := strings.Cut(fmt.Sprint(e.cause), "\n")
	return "internal error: " + text
}

// The statuses that mean the same in every Bash, and ours for an internalError.
const (
	statusMisuse        = 2
	statusInternal      = 70
	statusCannotExecute = 126
	statusNotFound      = 127
	statusSignalled     = 128
)

// New returns a shell that is in /home/agent.
func New(config Config) *Shell {
	config.Limits = config.Limits.WithDefaults()
	if fork := dryrun.Fork(config.FS, config.Tools); fork != nil {
		config.FS = fork
	}
	s := &Shell{config: config, slots: make(chan struct{}, max(config.Limits.Jobs, 1))}
	if config.Tools != nil {
		s.denied = config.Tools.Denied()
	}
	s.config.PID = cmp.Or(config.PID, 1000*(1+rand.IntN(1_000_000)))
	s.lastPID.Store(int64(s.config.PID))
	s.main = &runner{
		sh: s, vars: loginVariables().Copy(), options: defaultOptions, fds: make([]*stream.File, 3),
		dir: home, pwd: home, umask: 0o022, shellPID: s.config.PID, started: time.Now(), isTop: true,
	}
	s.adoptPrograms()
	return s
}

// Run runs a script. Ending ctx stops it, with status 130, after its traps (see
// [command.Signal]). Unless the script is Interactive,
// its background jobs have ended when Run returns.
func (s *Shell) Run(ctx context.Context, script Script) Result {
	r := s.main
	if limit := s.config.Limits.ScriptKB; len(script.Source) > limit<<10 {
		err := &policy.LimitError{Key: "scriptKB", Value: float64(limit), What: "the script is too long"}
		return Result{Status: err.Status(), Limit: err, Dir: r.pwd}
	}
	if ctx.Err() != nil {
		return Result{Status: statusSignalled + sigINT, Dir: r.pwd}
	}
	fresh := s.session == nil
	stop := s.begin(ctx, script)
	defer stop()
	exited := r.guard(func() {
		if fresh {
			r.startIn(script.Dir)
		}
		exportAll(r.vars, script.Env...)
		r.placeScript(script)
		r.runScript(script.Source)
	})
	exited = exited && (!script.Interactive || ctx.Err() == nil)
	if exited || !script.Interactive {
		r.finish()
		r.settle()
	}
	result := s.result(ctx, script)
	result.Exited = script.Interactive && (exited || r.run.ctx.Err() != nil)
	if result.Exited || !script.Interactive {
		s.session = nil
		r.run.end(context.Canceled)
		r.run.jobs.Wait()
		r.run.expire()
	}
	return result
}

func (r *runner) startIn(dir string) {
	if dir == "" {
		return
	}
	if err := r.changeDir(dir, false); err != nil {
		r.sh.note("the script started in " + r.pwd + ", and not in " + dir + ": " + command.Reason(err))
	}
}

// begin points the main shell at a script, and returns what to call after it.
func (s *Shell) begin(ctx context.Context, script Script) (stop func()) {
	r := s.main
	r.run = s.session
	if r.run == nil {
		if script.Interactive {
			r.run = newRun(context.WithoutCancel(ctx))
			s.session = r.run
		} else {
			r.run = newRun(ctx)
		}
		r.proc, r.jobs = &process{pid: s.config.PID, wake: make(chan struct{}, 1)}, nil
		r.proc.adopt(r.traps)
		s.processes.Store(s.config.PID, r.proc)
	}
	r.group, r.dying = r.run.ctx, false
	cancel := r.makeKillable(r.run.ctx)
	s.connect(script)
	r.name, r.interactive, r.failed, r.calls = cmp.Or(script.Name, "bash"), script.Interactive, nil, nil
	r.fromFile = script.FromFile
	if script.Name != "" {
		r.calls = &frame{name: "main", source: script.Name}
	}
	if !script.Interactive || script.Args != nil {
		r.args = script.Args
	}
	if !script.Interactive {
		r.status = 0
		return func() {}
	}
	r.options[optExpandAliases] = true
	unwatch := context.AfterFunc(ctx, func() { cancel(command.Signal{Number: sigINT}) })
	return func() { unwatch(); cancel(nil) }
}

// connect gives the shell the script's streams, except where exec has put others.
func (s *Shell) connect(script Script) {
	r := s.main
	files := [3]*stream.File{stream.Device("null")}
	if script.Stdin != nil {
		files[0] = stream.OnDemand(script.Stdin)
	}
	for fd, w := range []io.Writer{script.Stdout, script.Stderr} {
		if w == nil {
			w = io.Discard
		}
		files[fd+1] = r.run.gate.File(w, nil)
	}
	for fd, file := range files {
		if r.fd(fd) == nil || r.fd(fd) == s.standard[fd] {
			_ = r.replaceFD(fd, file).Release()
		}
	}
	s.standard, r.sharesStdin = files, false
}

func (s *Shell) result(ctx context.Context, script Script) Result {
	r := s.main
	result := Result{Status: r.status, Dir: r.pwd}
	cause := context.Cause(r.run.ctx)
	if limit, ok := errors.AsType[*policy.LimitError](cause); ok && ctx.Err() == nil {
		result.Status, result.Limit = limit.Status(), limit
	} else if ctx.Err() != nil {
		result.Status = statusSignalled + sigINT
	} else if errors.Is(cause, policy.ErrEnded) {
		result.Status = statusCannotExecute
	} else if cause != nil {
		result.Status = statusInternal
		message := "bash: " + cause.Error()
		_, _ = s.standard[2].Write(ctx, []byte(message+"\n"))
		s.note(message)
	} else if r.status != 0 && r.failed != nil {
		result.Line, result.Command = r.failed.Line, r.failed.Text
	}
	if script.Interactive {
		r.status = result.Status
	}
	return result
}

func (s *Shell) note(text string) {
	if s.config.Note != nil {
		s.config.Note(text)
	}
}

// Names returns, sorted, the name of every builtin, command, function and alias.
func (s *Shell) Names() []string { return s.main.commandNames() }

func (r *runner) commandNames() []string {
	names := slices.Collect(maps.Keys(builtins))
	names = slices.AppendSeq(names, maps.Keys(programs))
	for i := range r.sh.config.Commands {
		names = append(names, r.sh.config.Commands[i].Name)
	}
	names = slices.DeleteFunc(names, r.sh.denies)
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(r.functions)), maps.Keys(r.aliases))
	slices.Sort(names)
	return slices.Compact(names)
}

// Incomplete reports whether source stops in the middle of a command, so that a
// prompt should ask for another line.
func Incomplete(source string) bool {
	line := strings.TrimSuffix(source, "\n")
	if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
		return true
	}
	err := tree.Parse(line+"\n", 1).Err
	return err != nil && err.Incomplete
}
