package builtins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/shell/command"
)

var timeoutCommand = command.Command{
	Name:        "timeout",
	Usage:       "[OPTION]... DURATION COMMAND [ARG]...",
	Summary:     "Run a command, and end it with status 124 if it takes too long.",
	Differences: []string{"The command cannot ignore the signal: a script runs its trap for it and its EXIT trap, and then ends."},
	FailStatus:  wrapperFailStatus,
	Run:         runTimeout,
}

// timeoutSignals names the signals from 1 up that end a process.
var timeoutSignals = []string{"HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM"}

func runTimeout(c *command.Call) error {
	const timedOut, sigkill, sigterm = 124, 9, 15
	var preserve, verbose bool
	var killAfter time.Duration
	signal := sigterm
	f := c.Flags()
	f.InOrder = true
	f.Func("-s, --signal=SIGNAL", "the signal to send; KILL gives status 137", cmdline.Into(&signal, timeoutSignal))
	f.Func("-k, --kill-after=DURATION", "end the command's traps after this long", cmdline.Into(&killAfter, cmdline.Duration))
	f.Bool(&preserve, "--preserve-status", "exit as the ended command did, not with 124")
	f.Bool(&verbose, "-v, --verbose", "say when the command is ended")
	f.Accept("--foreground", "there is no terminal")
	args := f.Operands()
	if len(args) < 2 {
		return errors.New("missing operand; try 'timeout --help'")
	}
	limit, err := cmdline.Duration(args[0])
	if err != nil {
		return err
	}
	ctx := c.Ctx
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, command.Signal{Number: signal, Grace: killAfter})
		defer cancel()
	}
	status := c.Shell.Spawn(ctx, command.Process{Args: args[1:]})
	if ctx.Err() == nil || c.Ctx.Err() != nil {
		return command.Exit(status)
	}
	c.MarkCut(args[1] + " was cut off")
	if verbose {
		c.Warnf("sending signal %s to command ‘%s’", timeoutSignals[signal-1], args[1])
	}
	if preserve && status < 128 {
		return command.Exit(status) // a trap has chosen it
	}
	if preserve || signal == sigkill {
		return command.Exit(128 + signal)
	}
	return command.Exit(timedOut)
}

func timeoutSignal(name string) (int, error) {
	number, err := strconv.Atoi(name)
	if err != nil {
		number = 1 + slices.Index(timeoutSignals, strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	}
	if number < 1 || number > len(timeoutSignals) {
		return 0, fmt.Errorf("‘%s’: invalid signal", name)
	}
	return number, nil
}
