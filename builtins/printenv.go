package builtins

import "github.com/toolpipe/toolpipe/shell/command"

var printenvCommand = command.Command{
	Name:       "printenv",
	Usage:      "[OPTION]... [NAME]...",
	Summary:    "Print the values of exported variables, or all of them.",
	FailStatus: 2,
	Run:        runPrintenv,
}

func runPrintenv(c *command.Call) error {
	var null bool
	f := c.Flags()
	f.InOrder = true
	f.Bool(&null, "-0, --null", "end each line with NUL")
	names, err := f.Parse()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		envPrint(c, c.Shell.Environ(), null)
		return nil
	}
	var values []string
	for _, name := range names {
		if value, ok := c.Shell.LookupEnv(name); ok {
			values = append(values, value)
		}
	}
	envPrint(c, values, null)
	if len(values) < len(names) {
		return command.Exit(1)
	}
	return nil
}
