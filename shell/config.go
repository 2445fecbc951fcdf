package shell

import (
	"io"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Config is all that a [Shell] can reach.
type Config struct {
	// FS is given absolute paths, and must hold /home/agent, where scripts start.
	FS       command.FS
	Commands []command.Command
	Tools    command.Tools    // may be nil
	Programs command.Programs // may be nil
	Limits   policy.Limits    // a Shell holds Jobs and ScriptKB; time and memory need a worker

	// Note, if set, gets the lines that no redirection hides, from any goroutine.
	Note func(text string)

	// OnTrap, if set, is called when a run first sets a trap that its end would run.
	OnTrap func()

	// PID is $$, and subshells count on from it; zero picks one at random. Running,
	// if set, tells kill whether an id that is not this shell's is in use.
	PID     int
	Running func(pid int) bool
}

// A Script is one run's input.
type Script struct {
	Source string
	Name   string   // $0; "bash" if empty
	Args   []string // $1 and on
	Env    []string // NAME=VALUE for more exported variables
	Dir    string   // where it starts, if not where the shell is

	// A nil Stdin is /dev/null. Stdout and Stderr are written from any goroutine,
	// one write at a time; an EPIPE from them acts as SIGPIPE.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// FromFile runs Source as `bash FILE` would, and not as `bash -c`: an unset
	// variable under set -u then ends it with status 1, and not 127.
	FromFile bool

	// Interactive runs Source as a line typed at a prompt: the EXIT trap waits for
	// exit, and an error ends the line and not the shell.
	Interactive bool
}

// A Result says how a run ended.
type Result struct {
	Status int

	// Line and Command name what failed, when Status is not 0 and that is known.
	Line    int
	Command string

	Limit  *policy.LimitError // the limit that ended the run, if one did; not yet printed
	Exited bool               // an interactive shell is over
	Dir    string             // the current folder at the end
}
