package capabilities

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Retries are made here and not in each, so that the shell hears of no failure that a later try mends.

// A callPatience is how often a call is repeated, and how long each try may take; see [command.ToolValue].
type callPatience struct {
	retries int
	timeout time.Duration
}

type patienceKey struct{}

// cutPatience takes the two numbers out of a request, if it has them.
func cutPatience(req *command.Request) (p callPatience) {
	if len(req.Args) > 3 && req.Args[1] == command.Patiently {
		p.retries, _ = strconv.Atoi(req.Args[2])
		p.timeout, _ = time.ParseDuration(req.Args[3])
		req.Args = append(req.Args[:1:1], req.Args[4:]...)
	}
	return p
}

func (p callPatience) try(ctx context.Context, call func(context.Context) *command.Reply) *command.Reply {
	const firstPause, longestPause = 250 * time.Millisecond, 8 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		trying, done := context.WithCancel(context.WithValue(ctx, patienceKey{}, p.timeout))
		reply := call(trying)
		if failed := reply.Status == statusFailed || reply.Verbatim && reply.Status != 0; !failed || p.retries <= 0 {
			context.AfterFunc(ctx, done) // the reply holds its memory until the worker has it
			return reply
		}
		done()
		p.retries--
		if !source.Sleep(ctx, pause) {
			return reply
		}
	}
}

// limitCall starts the clock of a call that is being sent, so that no wait for its turn or for the person counts.
func limitCall(ctx context.Context) (context.Context, context.CancelFunc) {
	if timeout, _ := ctx.Value(patienceKey{}).(time.Duration); timeout > 0 {
		return context.WithTimeoutCause(ctx, timeout, lateError(timeout))
	}
	return ctx, func() {}
}

type lateError time.Duration

func (e lateError) Error() string {
	return fmt.Sprintf("no answer within %v (each --timeout)", time.Duration(e))
}
