package builtins

import (
	"fmt"

	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/reflow"
	"github.com/toolpipe/toolpipe/shell/command"
)

var fmtCommand = command.Command{
	Name:        "fmt",
	Usage:       "[OPTION]... [FILE]...",
	Summary:     "Fill paragraphs to lines of even length.",
	Differences: []string{"-WIDTH is accepted after other options too."},
	Run:         runFmt,
}

func runFmt(c *command.Call) error {
	const defaultWidth, maxWidth, unset = 75, 2500, -1
	o := reflow.Options{Width: unset, Goal: unset}
	flags := c.Flags()
	flags.Bool(&o.Crown, "-c, --crown-margin", "keep the indents of a paragraph's first two lines")
	flags.String(&o.Prefix, "-p, --prefix=TEXT", "fill only lines that start with TEXT, and keep it on each")
	flags.Bool(&o.SplitOnly, "-s, --split-only", "break long lines, but join none")
	flags.Bool(&o.Tagged, "-t, --tagged-paragraph", "a paragraph's first line is indented unlike the rest")
	flags.Bool(&o.Uniform, "-u, --uniform-spacing", "one space after a word, two after a sentence")
	flags.Int(&o.Width, "-w, --width=N", "the greatest width; 75 by default")
	flags.Int(&o.Width, "-NUM", "same as -w NUM")
	flags.Int(&o.Goal, "-g, --goal=N", "the width to aim for; 93% of the greatest by default")
	names := flags.Operands()
	widthGiven := o.Width != unset
	if !widthGiven {
		o.Width = defaultWidth
	}
	switch {
	case o.Width > maxWidth || o.Goal > o.Width:
		return fmt.Errorf("invalid width: ‘%d’: Numerical result out of range", max(o.Width, o.Goal))
	case o.Goal == unset:
		o.Goal = o.Width * 187 / 200
	case !widthGiven:
		o.Width = o.Goal + 10
	}
	failed := func(name string, err error) { c.Errorf("cannot open '%s' for reading: %s", name, command.Reason(err)) }
	for _, in := range c.Inputs(names, failed) {
		filler, reader := reflow.New(o, func(line []byte) { c.Stdout.Write(line) }), lines.NewReader(in, '\n')
		for line, ok := reader.Next(); ok; line, ok = reader.Next() {
			filler.Add(line, reader.Terminated())
		}
		filler.Flush()
		if reader.Err() != nil {
			return reader.Err()
		}
	}
	return nil
}
