package command_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

// A command declares each flag once, with its help, and takes its input and
// output from the call. List it in a shell's Config.Commands to use it in scripts.
func ExampleCommand() {
	shout := command.Command{
		Name:    "shout",
		Usage:   "[-n COUNT] [FILE]...",
		Summary: "Print each line in capitals.",
		Run: func(c *command.Call) error {
			marks := 1
			flags := c.Flags()
			flags.Int(&marks, "-n, --marks=COUNT", "end each line with COUNT exclamation marks")
			for _, in := range c.Inputs(flags.Operands(), nil) {
				lines := bufio.NewScanner(in)
				for lines.Scan() {
					c.Stdout.Printf("%s%s\n", strings.ToUpper(lines.Text()), strings.Repeat("!", marks))
				}
				if err := lines.Err(); err != nil {
					return err
				}
			}
			return nil
		},
	}

	status := shout.Invoke(context.Background(), command.Process{
		Args:   []string{"shout", "-n3", "-", "/tmp"},
		Stdin:  strings.NewReader("hello\n"),
		Stdout: os.Stdout,
		Stderr: os.Stdout,
	}, newStandIn())
	fmt.Println("status", status)
	// Output:
	// HELLO!!!
	// shout: /tmp: Is a directory
	// status 1
}
