package builtins

import (
	"bytes"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
)

var yesCommand = command.Command{
	Name:    "yes",
	Usage:   "[WORD]...",
	Summary: "Print a line of the words, or y, until the reader stops.",
	Run:     runYes,
}

func runYes(c *command.Call) error {
	line := strings.Join(c.Flags().Operands("y"), " ") + "\n"
	block := bytes.Repeat([]byte(line), 8<<10/len(line)+1)
	for c.Ctx.Err() == nil {
		c.Stdout.Write(block)
		c.Stdout.Flush()
	}
	return c.Ctx.Err()
}
