package builtins

import (
	"bytes"
	"errors"
	"math"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/builtins/internal/lines"
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var uniqCommand = command.Command{
	Name:    "uniq",
	Usage:   "[OPTION]... [INPUT [OUTPUT]]",
	Summary: "Print one of each run of equal lines.",
	Run:     runUniq,
}

type uniqFilter struct {
	count, repeated, unique, ignoreCase bool
	all, group                          string // how -D and --group set runs apart
	skipFields, skipBytes, width        int
	delim                               byte
}

var uniqOldSkip = lazy.Regexp(`^\+\d+$`)

func runUniq(c *command.Call) error {
	u := uniqFilter{width: math.MaxInt}
	flags := c.Flags()
	flags.Bool(&u.count, "-c, --count", "put the run's length before each line")
	flags.Bool(&u.repeated, "-d, --repeated", "print only lines that are repeated")
	flags.On("-D", "print every line that is repeated", func() { u.all = "none" })
	flags.Func("--all-repeated[=HOW]", "-D, with empty lines: none, prepend or separate", cmdline.Choose(&u.all, "--all-repeated", "none", "none", "prepend", "separate"))
	flags.Func("--group[=HOW]", "print all, with empty lines: separate, prepend, append or both", cmdline.Choose(&u.group, "--group", "separate", "prepend", "append", "separate", "both"))
	flags.Int(&u.skipFields, "-f, --skip-fields=N", "leave the first N fields out of the comparison")
	flags.Int(&u.skipFields, "-NUM", "same as -f NUM")
	flags.Bool(&u.ignoreCase, "-i, --ignore-case", "compare without regard to case")
	flags.Int(&u.skipBytes, "-s, --skip-chars=N", "leave the first N bytes out of the comparison")
	flags.Bool(&u.unique, "-u, --unique", "print only lines that are not repeated")
	flags.Int(&u.width, "-w, --check-chars=N", "compare at most N bytes")
	delim := cmdline.ZeroFlag(flags)
	flags.OnOperand = cmdline.RefuseOldForm(c, uniqOldSkip, "use -s N")
	names := flags.Between(0, 2)
	switch {
	case u.group != "" && (u.count || u.repeated || u.unique || u.all != ""):
		return errors.New("--group is mutually exclusive with -c/-d/-D/-u")
	case u.count && u.all != "":
		return errors.New("printing all duplicated lines and repeat counts is meaningless")
	}
	u.delim = *delim
	in, err := c.Open(cmdline.Operand(names, 0, "-"))
	if err != nil {
		return err
	}
	defer in.Close()
	return textio.WriteOperand(c, cmdline.Operand(names, 1, "-"), func(out textio.Writer) error {
		return u.filter(lines.NewReader(in, u.delim), out)
	})
}

func (u *uniqFilter) key(line []byte) []byte {
	at := 0
	for field := 0; field < u.skipFields && at < len(line); field++ {
		for at < len(line) && textio.IsBlank(line[at]) {
			at++
		}
		for at < len(line) && !textio.IsBlank(line[at]) {
			at++
		}
	}
	line = line[at:]
	line = line[min(u.skipBytes, len(line)):]
	return line[:min(u.width, len(line))]
}

func (u *uniqFilter) filter(in *lines.Reader, out textio.Writer) error {
	var held, heldKey []byte
	var length int64 // of the run so far
	printed := false
	// These forms print a run's first line at once; the others need its length.
	eager := !u.count && !u.repeated && !u.unique && u.all == ""
	for line, ok := in.Next(); ok; line, ok = in.Next() {
		key := u.key(line)
		same := length > 0 && (bytes.Equal(key, heldKey) || u.ignoreCase && textio.CompareFolded(key, heldKey) == 0)
		switch {
		case eager && (!same || u.group != ""):
			u.print(out, line, !same && uniqGapBefore(u.group, printed))
			printed = true
		case same && u.all != "":
			u.print(out, held, length == 1 && uniqGapBefore(u.all, printed))
			printed = true
		case !same && !eager:
			u.endRun(out, held, length)
		}
		if !same {
			length = 0
		}
		length++
		if !same || u.all != "" {
			held = append(held[:0], line...)
			heldKey = u.key(held)
		}
	}
	if !eager {
		u.endRun(out, held, length)
	} else if printed && (u.group == "append" || u.group == "both") {
		out.WriteByte(u.delim)
	}
	return in.Err()
}

func uniqGapBefore(how string, printed bool) bool {
	return how == "prepend" || how == "both" || printed && (how == "separate" || how == "append")
}

func (u *uniqFilter) endRun(out textio.Writer, line []byte, length int64) {
	if length == 0 || length == 1 && (u.repeated || u.all != "") || length > 1 && u.unique {
		return
	}
	if u.count {
		textio.WriteNumber(out, length, 7)
		out.WriteByte(' ')
	}
	u.print(out, line, false)
}

func (u *uniqFilter) print(out textio.Writer, line []byte, gap bool) {
	if gap {
		out.WriteByte(u.delim)
	}
	out.Write(line)
	out.WriteByte(u.delim)
}
