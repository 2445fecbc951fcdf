package builtins

import (
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/cmdline"
	"github.com/toolpipe/toolpipe/shell/command"
)

var sleepCommand = command.Command{
	Name:    "sleep",
	Usage:   "NUMBER[s|m|h|d]...",
	Summary: "Wait for the sum of the times given, which may have fractions.",
	Run:     runSleep,
}

func runSleep(c *command.Call) error {
	var total time.Duration
	for _, arg := range c.Flags().AtLeast(1) {
		more, err := cmdline.Duration(arg)
		if err != nil {
			return err
		}
		total = min(total+more, cmdline.Forever)
	}
	select {
	case <-time.After(total):
		return nil
	case <-c.Ctx.Done():
		return c.Ctx.Err()
	}
}
