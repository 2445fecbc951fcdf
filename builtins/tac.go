package builtins

import (
	"bytes"
	"cmp"
	"errors"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
)

var tacCommand = command.Command{
	Name:    "tac",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Print the lines of each file, last first.",
	Run:     runTac,
}

// A tacFinder returns the bounds of the separator that starts last in data, or -1.
type tacFinder func(data []byte) (start, end int, err error)

func runTac(c *command.Call) (err error) {
	separator, before, isPattern := "\n", false, false
	flags := c.Flags()
	flags.Bool(&before, "-b, --before", "a separator starts a record instead of ending it")
	flags.Bool(&isPattern, "-r, --regex", "the separator is a regular expression")
	flags.String(&separator, "-s, --separator=TEXT", "what separates records; a newline by default")
	names := flags.Operands()
	find := tacFindText([]byte(cmp.Or(separator, "\x00")))
	if isPattern {
		if find, err = tacFindPattern(separator); err != nil {
			return err
		}
	}
	failed := func(name string, err error) {
		c.Errorf("failed to open '%s' for reading: %s", name, command.Reason(err))
	}
	for _, in := range c.Inputs(names, failed) {
		data, err := textio.AppendAll(nil, in)
		if err != nil {
			return err
		}
		if err := tacPrint(c.Stdout, data, find, before); err != nil {
			return err
		}
	}
	return nil
}

func tacPrint(out *command.Output, data []byte, find tacFinder, before bool) error {
	for unsearched := len(data); ; {
		start, end, err := find(data[:unsearched])
		if start < 0 {
			out.Write(data)
			return err
		}
		unsearched = start
		if before {
			end = start
		}
		out.Write(data[end:])
		data = data[:end]
	}
}

func tacFindText(separator []byte) tacFinder {
	return func(data []byte) (int, int, error) {
		start := bytes.LastIndex(data, separator)
		return start, start + len(separator), nil
	}
}

func tacFindPattern(pattern string) (tacFinder, error) {
	if pattern == "" {
		return nil, errors.New("separator cannot be empty")
	}
	re, err := regex.Compile(pattern, regex.Options{Emacs: true, Multiline: true, Bytes: !utf8.ValidString(pattern)})
	return func(data []byte) (start, end int, err error) {
		// Searching goes forwards only, so it covers ever more of the end.
		for window := 1; ; window *= 2 {
			from := max(len(data)-window, 0)
			for start = -1; from < len(data); from = start + 1 {
				nextStart, nextEnd, err := re.Find(data, from)
				if err != nil {
					return -1, -1, err
				}
				if nextStart < 0 || nextStart == len(data) {
					break
				}
				start, end = nextStart, nextEnd
			}
			if start >= 0 || window >= len(data) {
				return start, end, nil
			}
		}
	}, err
}
