package builtins

import (
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var basenameCommand = command.Command{
	Name:    "basename",
	Usage:   "NAME [SUFFIX] | OPTION... NAME...",
	Summary: "Print the last part of a path.",
	Run:     runBasename,
}

func runBasename(c *command.Call) error {
	var many bool
	var suffix string
	f := c.Flags()
	f.InOrder = true
	f.Bool(&many, "-a, --multiple", "take every operand as a NAME")
	f.Each("-s, --suffix=SUFFIX", "remove SUFFIX from the end; implies -a", func(text string) { many, suffix = true, text })
	end := files.LineEnd(f, "-z, --zero")
	names := f.AtLeast(1)
	switch {
	case !many && len(names) > 2:
		return fmt.Errorf("extra operand ‘%s’", names[2])
	case !many && len(names) == 2:
		names, suffix = names[:1], names[1]
	}
	for _, name := range names {
		name = files.Base(name)
		if name != suffix {
			name = strings.TrimSuffix(name, suffix)
		}
		c.Stdout.WriteString(name + *end)
	}
	return nil
}
