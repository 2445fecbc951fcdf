package builtins

import (
	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

var unexpandCommand = command.Command{
	Name:    "unexpand",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Turn the blanks that start a line into tabs.",
	Help:    expandHelp,
	Run:     runUnexpand,
}

type unexpandRun struct {
	out   *command.Output
	stops expandStops
	all   bool

	column     int
	finished   bool   // nothing more on this line is converted
	afterText  bool   // the previous byte was not a blank
	blanks     []byte // not yet printed
	loneAtStop bool   // the first of them reached a stop alone, and is a tab only if more follow
}

func runUnexpand(c *command.Call) error {
	u := unexpandRun{out: c.Stdout}
	var firstOnly bool
	flags := c.Flags()
	flags.Bool(&u.all, "-a, --all", "convert blanks all along the line")
	flags.Bool(&firstOnly, "--first-only", "convert only the blanks that start a line")
	flags.Func("-t, --tabs=LIST", "where tabs stop; turns on -a", func(list string) error {
		u.all = true
		return u.stops.add(list)
	})
	flags.Func("-NUM", "same as --first-only -t NUM", u.stops.add)
	names := flags.Operands()
	u.all = u.all && !firstOnly
	textio.EachInput(c, names, func(in *command.Input) error { return textio.EachChunk(in, u.add) })
	u.flush()
	return nil
}

func (u *unexpandRun) add(chunk []byte) {
	for _, b := range chunk {
		if (b == ' ' || b == '\t') && !u.finished && u.addBlank(b) {
			u.afterText = false
			continue
		}
		u.flush()
		u.out.WriteByte(b)
		u.afterText, u.finished = true, u.finished || !u.all
		switch b {
		case '\n':
			u.column, u.afterText, u.finished = 0, false, false
		case '\b':
			u.column = max(u.column-1, 0)
		default:
			u.column++
		}
	}
}

// addBlank reports whether there was a stop left for the blank to count towards.
func (u *unexpandRun) addBlank(b byte) bool {
	stop, ok := u.stops.next(u.column)
	if !ok {
		u.finished = true
		return false
	}
	u.column++
	if b == ' ' && (u.column < stop || u.afterText) {
		u.blanks, u.loneAtStop = append(u.blanks, b), u.loneAtStop || u.column == stop
		return true
	}
	if u.loneAtStop {
		u.out.WriteByte('\t')
	}
	u.out.WriteByte('\t')
	u.column, u.blanks, u.loneAtStop = stop, u.blanks[:0], false
	return true
}

func (u *unexpandRun) flush() {
	if len(u.blanks) > 1 && u.loneAtStop {
		u.blanks[0] = '\t'
	}
	u.out.Write(u.blanks)
	u.blanks, u.loneAtStop = u.blanks[:0], false
}
