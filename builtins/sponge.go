package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var spongeCommand = command.Command{
	Name:    "sponge",
	Usage:   "[-a] [FILE]",
	Summary: "Read all of stdin, and only then write it to FILE, which the pipeline may be reading.",
	Run:     runSponge,
}

func runSponge(c *command.Call) error {
	write := textio.Save
	flags := c.Flags()
	flags.On("-a", "add to the file", func() { write = textio.Append })
	names := flags.Between(0, 1)
	data, err := textio.AppendAll(nil, c.Stdin)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		c.Stdout.Write(data)
		return nil
	}
	return write(c, names[0], data)
}
