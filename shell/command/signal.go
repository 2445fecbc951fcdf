package command

import (
	"errors"
	"strconv"
	"time"
)

// A Signal is a cause for a context's end that says which trap of a script runs
// before its EXIT trap. The script then ends. Any other cause counts as SIGTERM.
type Signal struct {
	Number int           // as on Linux, from 1 to 31
	Grace  time.Duration // how long the traps of a spawned process may take; zero sets no bound
}

func (s Signal) Error() string { return "signal " + strconv.Itoa(s.Number) }

// SignalOf returns the signal that the cause of a context's end stands for.
func SignalOf(cause error) Signal {
	const sigterm = 15
	if signal, ok := errors.AsType[Signal](cause); ok && signal.Number > 0 && signal.Number < 32 {
		return signal
	}
	return Signal{Number: sigterm}
}

// TrapTime is how long traps may take once a limit or its caller has ended a run.
// They can call no tool meanwhile.
const TrapTime = time.Second

// BrokenPipeNote is the note for a series of writes that SIGPIPE may have cut short.
const BrokenPipeNote = "SIGPIPE ended a loop or script that had sent writes, so its later ones were not sent: " +
	"the reader of its output, such as head, had stopped; send the output to a file, or use tail"
