package shell

import (
	"fmt"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/shell/internal/tree"
)

func (r *runner) timed(c *tree.Timed) {
	defer r.printTime(c, time.Now()) // even if the command exits
	if r.status = 0; c.Stmt != nil {
		r.stmt(c.Stmt)
	}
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
		if format = spec[1:]; spec[0] == 'R' {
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
