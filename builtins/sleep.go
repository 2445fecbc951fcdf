package builtins

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
)

var sleepCommand = command.Command{
	Name:    "sleep",
	Usage:   "NUMBER[s|m|h|d]...",
	Summary: "Wait for the sum of the times given, which may have fractions.",
	Run:     runSleep,
}

func runSleep(c *command.Call) error {
	var total float64
	for _, arg := range c.Flags().AtLeast(1) {
		seconds, err := sleepSeconds(arg)
		if err != nil {
			return err
		}
		total += seconds
	}
	timer := time.NewTimer(sleepDuration(total))
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-c.Ctx.Done():
		return c.Ctx.Err()
	}
}

// sleepSeconds reads a time such as 0.5, 2m or infinity.
func sleepSeconds(text string) (float64, error) {
	number, unit := strings.TrimLeft(text, " \t\n"), 1.0
	if last := len(number) - 1; last > 0 {
		if i := strings.IndexByte("smhd", number[last]); i >= 0 {
			number, unit = number[:last], [...]float64{1, 60, 3600, 86400}[i]
		}
	}
	n, err := strconv.ParseFloat(number, 64)
	if errors.Is(err, strconv.ErrSyntax) || n < 0 || math.IsNaN(n) || strings.Contains(number, "_") {
		return 0, fmt.Errorf("invalid time interval ‘%s’", text)
	}
	return n * unit, nil
}

func sleepDuration(seconds float64) time.Duration {
	const century = 100 * 365 * 86400
	return time.Duration(math.Ceil(min(seconds, century) * float64(time.Second)))
}
