package builtins

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/textio"
	"github.com/toolpipe/toolpipe/shell/command"
)

const expandHelp = `A LIST is the distance between tab stops, or their columns joined by commas. Its last
item may be /N, for stops at multiples of N, or +N, for stops every N after the last.`

var expandCommand = command.Command{
	Name:    "expand",
	Usage:   "[OPTION]... [FILE]...",
	Summary: "Turn tabs into spaces.",
	Help:    expandHelp,
	Run:     runExpand,
}

// expandStops are the tab stops of expand and unexpand.
type expandStops struct {
	columns  []int
	every    int  // the distance between stops after those
	relative bool // counted from the last of columns
}

func (s *expandStops) add(list string) error {
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' }) {
		n, err := strconv.ParseUint(strings.TrimLeft(item, "/+"), 10, 31)
		switch {
		case err != nil:
			return fmt.Errorf("tab size contains invalid character(s): ‘%s’", item)
		case s.every > 0:
			return errors.New("'/' and '+' specifiers are only allowed with the last value")
		case item[0] == '/' || item[0] == '+':
			s.every, s.relative = int(n), item[0] == '+'
		case n == 0:
			return errors.New("tab size cannot be 0")
		case len(s.columns) > 0 && int(n) <= s.columns[len(s.columns)-1]:
			return errors.New("tab sizes must be ascending")
		default:
			s.columns = append(s.columns, int(n))
		}
	}
	return nil
}

// next returns the first stop after a column, if there is one.
func (s *expandStops) next(column int) (int, bool) {
	every, origin := s.every, 0
	switch {
	case every == 0 && len(s.columns) == 0:
		every = 8
	case every == 0 && len(s.columns) == 1:
		every = s.columns[0]
	case s.relative && len(s.columns) > 0:
		origin = s.columns[len(s.columns)-1]
	}
	for _, stop := range s.columns {
		if stop > column {
			return stop, true
		}
	}
	if every == 0 {
		return column + 1, false
	}
	return column + every - (column-origin)%every, true
}

func runExpand(c *command.Call) error {
	var stops expandStops
	var initial bool
	flags := c.Flags()
	flags.Bool(&initial, "-i, --initial", "leave tabs that follow other text")
	flags.Func("-t, --tabs=LIST", "where tabs stop; every 8 columns by default", stops.add)
	flags.Func("-NUM", "same as -t NUM", stops.add)
	names := flags.Operands()
	column, converting := 0, true
	expand := func(chunk []byte) {
		for _, b := range chunk {
			switch {
			case b == '\n':
				column, converting = 0, true
			case b == '\t' && converting:
				stop, _ := stops.next(column)
				textio.Repeat(c.Stdout, ' ', stop-column)
				column = stop
				continue
			case b == '\b':
				column, converting = max(column-1, 0), converting && !initial
			default:
				column, converting = column+1, converting && (!initial || b == ' ')
			}
			c.Stdout.WriteByte(b)
		}
	}
	textio.EachInput(c, names, func(in *command.Input) error { return textio.EachChunk(in, expand) })
	return nil
}
