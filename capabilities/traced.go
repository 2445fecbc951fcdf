package capabilities

import (
	"context"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/upstream"
	"github.com/toolpipe/toolpipe/internal/telemetry"
)

// startSpan returns the context that passes the call's trace upstream.
func (c *call) startSpan(ctx context.Context) context.Context {
	overMCP := false
	if s := c.tool.server; s != nil && c.tool.Kind != source.StandIn {
		_, overMCP = s.source.(*upstream.Server)
	}
	ctx, c.traced = telemetry.StartCall(ctx, c.tool.command, overMCP, c.record.Write)
	return ctx
}

// endSpan takes failed for the kind of failure of a call that was let through, and answered.
func (c *call) endSpan(status int, failed telemetry.Failure) {
	switch {
	case status == 0:
		failed = ""
	case c.record.Decision == decisionDeny || c.record.Decision == decisionRefused:
		failed = telemetry.Refused
	case c.record.Unanswered:
		failed = telemetry.Unanswered
	}
	c.traced.End(c.record.Number, c.record.Decision, status, failed)
}
