package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var printenvCommand = command.Command{
	Name:       "printenv",
	Usage:      "[OPTION]... [NAME]...",
	Summary:    "Print the values of exported variables, or all of them.",
	FailStatus: 2,
	Run:        runPrintenv,
}

func runPrintenv(c *command.Call) error {
	f := c.Flags()
	f.InOrder = true
	end := files.LineEnd(f, "-0, --null")
	names := f.Operands()
	if len(names) == 0 {
		envPrint(c, c.Shell.Environ(), *end)
		return nil
	}
	var values []string
	for _, name := range names {
		if value, ok := c.Shell.LookupEnv(name); ok {
			values = append(values, value)
		}
	}
	envPrint(c, values, *end)
	return command.ExitIf(len(values) < len(names))
}
