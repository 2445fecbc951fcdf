package worker

import (
	"context"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

// StopClock stops a run's time limit until restart is called, for a tool call that
// waits for a person. ctx is the one that the run's Tools were given. CPU time that
// the script's other jobs use meanwhile still counts.
func StopClock(ctx context.Context) (restart func()) {
	c, ok := ctx.Value(clockKey{}).(*clock)
	if !ok {
		return func() {}
	}
	c.addStops(1)
	return sync.OnceFunc(func() { c.addStops(-1) })
}

type clockKey struct{}

// A clock counts wall time while it runs, and the worker's CPU time while it is stopped.
type clock struct {
	mu      sync.Mutex
	counted time.Duration
	since   time.Time
	stops   int

	lastCPU     time.Duration
	seenStopped bool // whether lastCPU was read while stopped
}

func newClock() *clock { return &clock{since: time.Now()} }

func (c *clock) addStops(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stops == 0 {
		c.counted += time.Since(c.since)
	}
	c.stops += n
	c.since = time.Now()
	c.seenStopped = c.seenStopped && c.stops > 0
}

// observe takes a reading of the worker's CPU time.
func (c *clock) observe(cpu time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seenStopped {
		c.counted += cpu - c.lastCPU
	}
	c.lastCPU, c.seenStopped = cpu, c.stops > 0
}

func (c *clock) spent() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stops > 0 {
		return c.counted
	}
	return c.counted + time.Since(c.since)
}

// WithTimeLimit gives a tool call that no script makes the time limit of a run. The
// context ends with a *policy.LimitError as its cause, and StopClock works on it.
func WithTimeLimit(ctx context.Context, limits policy.Limits) (context.Context, context.CancelFunc) {
	c, limit := newClock(), timeLimit(limits.WithDefaults())
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, clockKey{}, c))
	go func() {
		for c.spent() < limit {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(limit-c.spent(), watchInterval)):
			}
		}
		cancel(outOfTime(limit))
	}()
	return ctx, func() { cancel(nil) }
}

func timeLimit(limits policy.Limits) time.Duration {
	return time.Duration(limits.TimeoutSeconds * float64(time.Second))
}

func outOfTime(limit time.Duration) error {
	return &policy.LimitError{Key: "timeoutSeconds", Value: limit.Seconds(), What: "the run took too long"}
}
