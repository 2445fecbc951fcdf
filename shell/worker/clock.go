package worker

import (
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
)

// A clock counts a run's wall time, less its waits for a person. The CPU time that the
// script's other jobs use during a wait still counts. Only the watching goroutine uses it.
type clock struct {
	started time.Time
	tools   command.Attended // nil if they never wait for a person

	cpuInWaits  time.Duration
	lastCPU     time.Duration
	seenWaiting bool // whether lastCPU was read during a wait
}

func newClock(tools command.Tools, spent time.Duration) *clock {
	attended, _ := tools.(command.Attended)
	return &clock{started: time.Now().Add(-spent), tools: attended}
}

func (c *clock) waited() (total time.Duration, waiting bool) {
	if c.tools == nil {
		return 0, false
	}
	return c.tools.Waited()
}

// observe takes a reading of the worker's CPU time.
func (c *clock) observe(cpu time.Duration) {
	_, waiting := c.waited()
	if waiting && c.seenWaiting {
		c.cpuInWaits += cpu - c.lastCPU
	}
	c.lastCPU = cpu
	c.seenWaiting = waiting
}

func (c *clock) spent() time.Duration {
	waited, _ := c.waited()
	return time.Since(c.started) - waited + c.cpuInWaits
}
