package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var dirnameCommand = command.Command{
	Name:    "dirname",
	Usage:   "[OPTION] NAME...",
	Summary: "Print a path without its last part.",
	Run:     runDirname,
}

func runDirname(c *command.Call) error {
	f := c.Flags()
	end := files.LineEnd(f, "-z, --zero")
	for _, name := range f.AtLeast(1) {
		c.Stdout.WriteString(files.Dir(name) + *end)
	}
	return nil
}
