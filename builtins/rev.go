package builtins

import (
	"slices"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var revCommand = command.Command{
	Name:        "rev",
	Usage:       "[FILE]...",
	Summary:     "Reverse the characters of each line.",
	Differences: []string{"A byte that is not valid UTF-8 counts as a character, and is not an error."},
	Run:         runRev,
}

func runRev(c *command.Call) error {
	names := c.Flags().Operands()
	textio.EachLine(c, names, '\n', func(line []byte, ended bool) {
		for at := 0; at < len(line); at++ {
			if line[at] >= utf8.RuneSelf {
				_, size := utf8.DecodeRune(line[at:])
				slices.Reverse(line[at : at+size])
				at += size - 1
			}
		}
		slices.Reverse(line)
		c.Stdout.Write(line)
		if ended {
			c.Stdout.WriteByte('\n')
		}
	})
	return nil
}
