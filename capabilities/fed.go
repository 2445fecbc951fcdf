package capabilities

import (
	"context"

	"github.com/toolpipe/toolpipe/shell/command"
)

// fedByKey holds a request's FedBy in the context of every call that it leads to.
type fedByKey struct{}

// wroteKey holds there an *atomic.Bool, which is set when a write is sent.
type wroteKey struct{}

// refuseIfFed keeps a write from carrying the output of a failure. The shell knows
// what has fed a command, and only the broker whether it is a write.
func (c *call) refuseIfFed(ctx context.Context) *command.Reply {
	fedBy, _ := ctx.Value(fedByKey{}).(func() string)
	if fedBy == nil || !c.rules.Write {
		return nil
	}
	failure := fedBy()
	if failure == "" {
		return nil
	}
	reply := c.refuse(decisionRefused, "not sent, as it was fed by a command that failed ("+failure+"); `|| true` at that place sends it anyway")
	reply.Status = statusFailed
	return reply
}
