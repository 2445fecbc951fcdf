package builtins

import (
	"fmt"
	"strconv"

	"github.com/toolpipe/toolpipe/builtins/internal/bc"
	"github.com/toolpipe/toolpipe/shell/command"
)

var bcCommand = command.Command{
	Name:    "bc",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Calculate with numbers of any size, from each FILE and then from stdin.",
	Help:    "Division keeps as many places as the variable scale says. BC_LINE_LENGTH=0 keeps long numbers on one line.",
	Differences: []string{
		"The functions of -l give the true value cut off at scale; GNU bc's last digit is sometimes one off that.",
		"A line with a syntax error prints nothing, where GNU bc sometimes runs what follows the error.",
		"A scale above 100,000, and a product or power of more than about a million digits, are refused.",
		"BC_ENV_ARGS is not read, there are no limits and warranty statements, and errors are worded more briefly.",
	},
	Run: runBc,
}

func runBc(c *command.Call) error {
	var mathLibrary bool
	flags := c.Flags()
	flags.Bool(&mathLibrary, "-l, --mathlib", "set scale to 20, and define s, c, a, l, e and j")
	flags.Accept("-q, --quiet", "there is no banner")
	flags.Accept("-w, --warn", "no extension is warned about")
	flags.Refuse("-s, --standard, -i, --interactive", "leave it out")
	names := flags.Operands()
	machine := bc.New(c, mathLibrary, bcLineLength(c))
	for _, name := range names {
		in, err := c.Open(name)
		if err != nil {
			return fmt.Errorf("File %s is unavailable.", name)
		}
		err = machine.Run(name, in)
		_ = in.Close()
		if err != nil {
			return err
		}
	}
	return machine.RunStdin()
}

func bcLineLength(c *command.Call) int {
	setting, found := c.Shell.LookupEnv("BC_LINE_LENGTH")
	if length, _ := strconv.Atoi(setting); found && (length == 0 || length >= 3) {
		return length
	}
	return 70
}
