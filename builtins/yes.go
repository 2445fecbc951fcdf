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
	words, err := c.Flags().Parse()
	if err != nil {
		return err
	}
	line := "y\n"
	if len(words) > 0 {
		line = strings.Join(words, " ") + "\n"
	}
	block := bytes.Repeat([]byte(line), 8<<10/len(line)+1)
	for c.Ctx.Err() == nil {
		c.Stdout.Write(block)
		c.Stdout.Flush()
	}
	return c.Ctx.Err()
}
