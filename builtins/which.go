package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var whichCommand = command.Command{
	Name:        "which",
	Usage:       "[-as] NAME...",
	Summary:     "Print where each command is found.",
	Differences: []string{"-a prints only the first place."},
	FailStatus:  2,
	Run:         runWhich,
}

func runWhich(c *command.Call) error {
	var silent bool
	f := c.Flags()
	f.InOrder = true
	f.Accept("-a", "each command has one place")
	f.Bool(&silent, "-s", "print nothing; only set the status")
	names := f.Operands()
	missing := len(names) == 0
	for _, name := range names {
		path, found := c.Shell.LookPath(name)
		missing = missing || !found
		if found && !silent {
			c.Stdout.WriteString(path + "\n")
		}
	}
	return command.ExitIf(missing)
}
