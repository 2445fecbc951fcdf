package command

import (
	"context"
	"time"
)

// Tools is the commands that run on the host's side, for one run of a script.
// A shell asks it about every name that is not one of its own. Its methods are
// called concurrently, with whatever a script wrote.
type Tools interface {
	// Has reports whether name is a command that may be run.
	Has(ctx context.Context, name string) bool

	// Denied returns the shell's own commands and builtins that must answer 126.
	Denied() []string

	// Run carries out one command line. It is also given the names that are not
	// commands, and answers those with status 127 and, if it has a better one than
	// "command not found", a message.
	Run(ctx context.Context, req Request) Reply
}

// Attended is [Tools] that a person watches over. Whatever runs the script heeds both methods.
type Attended interface {
	// Waited returns for how long calls have waited for the person, and whether one does
	// now. That time does not count against the run's limit.
	Waited() (total time.Duration, waiting bool)

	// DryRun reports whether writes are held back. The script's changes to a *vfs.FS are
	// then made in a fork, and thrown away.
	DryRun() bool
}

// Beside is a name that [Tools] may have. It prints the file of a relative path in the folder of the script.
const Beside = "source:beside"

// CLIs is [Tools] some of whose commands are programs of the host's, which take stdin as a whole.
type CLIs interface {
	CLIs() []string
}

// A Request is one command line for [Tools].
type Request struct {
	Args []string // with the command's name first

	// Stdin says that the command is one of the [CLIs], and has a pipe or a redirection of its own.
	Stdin bool

	// ReadFile and WriteFile reach files as the script sees them. The name "-"
	// makes ReadFile read stdin, which is otherwise left alone.
	ReadFile  func(name string) ([]byte, error)
	WriteFile func(name string, content []byte) error

	// FedBy, if not nil, describes a failure whose output has reached the arguments
	// or what ReadFile has read so far, and which the script has not tested. It
	// returns "" if there is none. A write must not be sent otherwise.
	FedBy func() string
}

// A Reply is the outcome of a [Request]. The shell writes Stdout in one piece,
// so that parallel calls never mix their output.
type Reply struct {
	Stdout []byte
	Stderr string
	Status int
	Note   string // for [Shell.Note], if not empty; with a Status, it makes the call a failure (see [Request.FedBy])

	// Verbatim says that the reply is a CLI's own: Stderr is exact, and any Status but 0 is a failure.
	Verbatim bool

	// Wrote says that the command has sent a write.
	Wrote bool

	// Ends, if set, makes a worker end the whole run for this reason: a limit is passed.
	Ends error
}
