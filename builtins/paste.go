package builtins

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var pasteCommand = command.Command{
	Name:    "paste",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the lines of files side by side.",
	Run:     runPaste,
}

func runPaste(c *command.Call) error {
	list, serial := "\t", false
	flags := c.Flags()
	flags.String(&list, "-d, --delimiters=LIST", `use the bytes of LIST in turn, not tabs; \0 is none`)
	flags.Bool(&serial, "-s, --serial", "join the lines of each file into one")
	lineEnd := cmdline.ZeroFlag(flags)
	names := flags.Operands("-")
	joiners, err := pasteJoiners(cmp.Or(list, `\0`))
	if err != nil {
		return err
	}
	if !serial {
		return cmdline.SideBySide(c, names, *lineEnd, func(readers []*lines.Reader) error {
			return pasteParallel(c.Stdout, readers, joiners, *lineEnd)
		})
	}
	reader := lines.NewReader(nil, *lineEnd)
	textio.EachInput(c, names, func(in *command.Input) error {
		reader.Reset(in)
		count := 0
		for line, ok := reader.Next(); ok; line, ok = reader.Next() {
			if count > 0 {
				c.Stdout.WriteString(joiners[(count-1)%len(joiners)])
			}
			c.Stdout.Write(line)
			count++
		}
		c.Stdout.WriteByte(*lineEnd)
		return reader.Err()
	})
	return nil
}

func pasteJoiners(list string) (joiners []string, err error) {
	for i := 0; i < len(list); i++ {
		joiner := list[i : i+1]
		if joiner == `\` {
			i++
			if i == len(list) {
				return nil, fmt.Errorf("delimiter list ends with an unescaped backslash: %s", list)
			}
			joiner = list[i : i+1]
			if at := strings.Index("bfnrtv0", joiner); at >= 0 {
				joiner = [...]string{"\b", "\f", "\n", "\r", "\t", "\v", ""}[at]
			}
		}
		joiners = append(joiners, joiner)
	}
	return joiners, nil
}

func pasteParallel(out *command.Output, readers []*lines.Reader, joiners []string, lineEnd byte) error {
	var row []byte
	for {
		row = row[:0]
		filled := false
		for i, reader := range readers {
			line, ok := reader.Next()
			if !ok && reader.Err() != nil {
				return reader.Err()
			}
			if i > 0 {
				row = append(row, joiners[(i-1)%len(joiners)]...)
			}
			row, filled = append(row, line...), filled || ok
		}
		if !filled {
			return nil
		}
		out.Write(row)
		out.WriteByte(lineEnd)
	}
}
