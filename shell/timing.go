package shell

import (
	"fmt"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

func (r *runner) timed(c *tree.Timed) {
	if inside := timedInside(c); inside != nil {
		if r.processStmt == c.Stmt {
			r.processStmt = inside
		}
		r.stmt(inside)
		return
	}
	defer r.printTime(c, time.Now()) // even if the command exits
	r.status = 0
	if c.Stmt != nil {
		r.stmt(c.Stmt)
	}
}

// timedInside turns "time ( … )" into "( time { …; } )", or returns nil for any other command.
// Bash reports from within a subshell, so that its redirections and its TIMEFORMAT count.
func timedInside(c *tree.Timed) *tree.Stmt {
	if c.Stmt == nil {
		return nil
	}
	subshell, ok := c.Stmt.Cmd.(*tree.Subshell)
	if !ok {
		return nil
	}
	outer := *c.Stmt
	block := &tree.Stmt{Cmd: &tree.Block{Body: subshell.Body}, Line: outer.Line}
	outer.Cmd = &tree.Subshell{Body: []*tree.Stmt{{Cmd: &tree.Timed{Stmt: block, POSIX: c.POSIX}, Line: outer.Line}}}
	return &outer
}

func (r *runner) printTime(c *tree.Timed, start time.Time) {
	format := r.valueOr("TIMEFORMAT", "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS")
	if c.POSIX {
		format = "real %2R\nuser %2U\nsys %2S"
	}
	if format != "" && r.ctx.Err() == nil {
		r.printError(formatTimes(format, time.Since(start)) + "\n")
	}
}

// formatTimes fills in a TIMEFORMAT. Processor time is not known, and shows as 0.
func formatTimes(format string, elapsed time.Duration) (text string) {
	for {
		before, spec, _ := strings.Cut(format, "%")
		text += before
		precision := 3
		if spec != "" && '0' <= spec[0] && spec[0] <= '9' {
			precision, spec = min(int(spec[0]-'0'), precision), spec[1:]
		}
		spec, long := strings.CutPrefix(spec, "l")
		if spec == "" {
			return text
		}
		var shown time.Duration
		format = spec[1:]
		if spec[0] == 'R' {
			shown = elapsed.Truncate([]time.Duration{1000, 100, 10, 1}[precision] * time.Millisecond)
		}
		switch {
		case spec[0] == '%':
			text += "%"
		case long:
			text += fmt.Sprintf("%dm%.*fs", shown/time.Minute, precision, (shown % time.Minute).Seconds())
		default:
			text += fmt.Sprintf("%.*f", precision, shown.Seconds())
		}
	}
}

func runTimes(r *runner, _ []string) int { return r.print(strings.Repeat("0m0.000s 0m0.000s\n", 2)) }
