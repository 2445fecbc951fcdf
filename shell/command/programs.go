package command

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// Programs starts the host's real programs in a sandbox, for one run of a script.
// Its methods are called concurrently, with whatever a script wrote.
type Programs interface {
	Setup() ProgramSetup

	// Start returns a running program, or else the reply that says why there is none.
	// Ending ctx gives up a start that waits for a person; it does not end the program.
	Start(ctx context.Context, launch Launch) (Program, *Reply)

	// Processes lists the run's programs, and all that they have started.
	Processes() []ProcessInfo

	// Signal is kill(2) among those, and reports whether there was such a process.
	Signal(pid, signal int) bool
}

// A ProgramSetup is what a shell has to know to find programs.
type ProgramSetup struct {
	Allow    []string // names, or "*"
	Reserved []string // the tools' own commands, such as curl, which "*" leaves to them
	Folders  []string // the host's folders that the workspace shows, where the programs lie
	Except   []string // the mounts of its own that lie in those, as /opt/app may
	Env      []string // NAME=VALUE, exported when a script starts

	// AtTerminal says that the script's stdin is the person's terminal. Programs get /dev/null
	// in its place, since reading ahead for one would take the answer to the next question.
	AtTerminal bool

	Unavailable string // why this system can run none, if that is known beforehand
}

// Allows reports whether a program of the host may be started by a name.
func (s ProgramSetup) Allows(name string) bool {
	return slices.Contains(s.Allow, name) || slices.Contains(s.Allow, "*") && !slices.Contains(s.Reserved, name)
}

// Holds reports whether a clean, absolute path lies in one of the Folders.
func (s ProgramSetup) Holds(path string) bool {
	holds := func(folder string) bool {
		below, found := strings.CutPrefix(path, folder)
		return found && (below == "" || below[0] == '/')
	}
	return slices.ContainsFunc(s.Folders, holds) && !slices.ContainsFunc(s.Except, holds)
}

// A Launch is a program with its surroundings.
type Launch struct {
	Path    string   // absolute
	Args    []string // with the program's name first
	Env     []string
	Dir     string
	Umask   fs.FileMode
	Streams []Stream
}

// The streams of a relay.
const (
	RelayData   = iota // to or from the named pipe; closing it gives up the wait for a program
	RelayJoined        // an output that has one byte once a program has opened the other end
)

// IsRelay reports whether l starts no program, but joins a stream to the named pipe at Path as programs have it.
func (l Launch) IsRelay() bool {
	return len(l.Args) == 0 && len(l.Streams) == 2 && l.Streams[RelayData].Kind != NullStream && l.Streams[RelayJoined].Kind == OutputStream
}

// A Stream is one open file of a program's, under one or more descriptors.
type Stream struct {
	Kind StreamKind
	FDs  []int
}

// A StreamKind says which way a [Stream] flows.
type StreamKind uint8

// The kinds of stream.
const (
	NullStream StreamKind = iota // /dev/null
	InputStream
	OutputStream
)

// MaxProgramFD is the highest descriptor that a program can be given.
const MaxProgramFD = 127

// A Program is one that has been started. Its streams are numbered as in its [Launch];
// each is for one goroutine, which closes it.
type Program interface {
	PID() int

	// Feed offers p on an input, and waits until the program has read it. It returns less
	// than len(p) if the program has ended or closed the stream: the rest was never read.
	Feed(stream int, p []byte) (taken int)

	// Read reads an output. Once the program has ended and all that it wrote has been
	// read, it returns io.EOF; or, just once, [ErrOutlived].
	Read(stream int, p []byte) (int, error)

	// Close gives the program an end of file on an input, or SIGPIPE on an output.
	Close(stream int)

	// Wait returns the exit status, or 128 and the number of the signal that ended it.
	Wait() (status int)
}

// ErrOutlived says that a program has ended, while a process that it started may write more.
var ErrOutlived = errors.New("the stream outlives its program")

// A ProcessInfo describes a process in the sandbox.
type ProcessInfo struct {
	PID, Parent int // Parent is 1 for a program that the shell started
	Name, State string
	Args        []string
	Memory      int64 // resident bytes
	CPU         time.Duration
}
