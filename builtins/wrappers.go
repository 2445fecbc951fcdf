package builtins

import (
	"errors"

	"github.com/toolpipe/toolpipe/shell/command"
)

// The commands here change things about a process that a virtual one does not
// have, so they only run their command.

var nohupCommand = command.Command{
	Name:        "nohup",
	Usage:       "COMMAND [ARG]...",
	Summary:     "Run a command.",
	Differences: []string{"The command still ends with the script's run."},
	FailStatus:  wrapperFailStatus,
	Run:         func(c *command.Call) error { return wrapperRun(c, c.Flags(), "") },
}

var niceCommand = command.Command{
	Name:        "nice",
	Usage:       "[-n N] [COMMAND [ARG]...]",
	Summary:     "Run a command, or print the niceness.",
	Differences: []string{"The niceness stays 0."},
	FailStatus:  wrapperFailStatus,
	Run: func(c *command.Call) error {
		f := c.Flags()
		f.Accept("-n, --adjustment=N", "jobs have no priorities")
		f.Accept("-NUM", "the same as -n NUM")
		return wrapperRun(c, f, "0\n")
	},
}

var stdbufCommand = command.Command{
	Name:       "stdbuf",
	Usage:      "OPTION... COMMAND [ARG]...",
	Summary:    "Run a command.",
	FailStatus: wrapperFailStatus,
	Run: func(c *command.Call) error {
		f := c.Flags()
		f.Accept("-i, --input=MODE", "commands take input as it comes")
		f.Accept("-o, --output=MODE", "commands send their output on before they wait")
		f.Accept("-e, --error=MODE", "stderr is never buffered")
		return wrapperRun(c, f, "")
	},
}

// wrapperRun runs the command after the flags. With no arguments at all it prints
// alone, if there is one.
func wrapperRun(c *command.Call, f *command.Flags, alone string) error {
	f.InOrder = true
	args := f.Operands()
	switch {
	case len(args) > 0:
		return command.Exit(c.Shell.Spawn(c.Ctx, command.Process{Args: args}))
	case alone == "" || len(c.Args) > 0:
		return errors.New("missing operand")
	}
	c.Stdout.WriteString(alone)
	return nil
}
