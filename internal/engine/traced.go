package engine

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/telemetry"
	"github.com/toolpipe/toolpipe/policy"
)

// countWaits has the run counted as waiting while one of its questions is open.
func (r *Run) countWaits() {
	if ask := r.req.Ask; ask != nil {
		r.req.Ask = func(ctx context.Context, q policy.Question) (policy.Answer, error) {
			defer r.traced.Wait(telemetry.ForPerson)()
			return ask(ctx, q)
		}
	}
	if elicit := r.req.Elicit; elicit != nil {
		r.req.Elicit = func(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
			defer r.traced.Wait(telemetry.ForPerson)()
			return elicit(ctx, server, params)
		}
	}
}

// traceRefusal ends the span of a run that could not begin.
func (r *Run) traceRefusal(err *error) {
	if *err != nil {
		r.traced.End(statusNotBegun, telemetry.Refused)
	}
}

const statusNotBegun = 2

func (o Outcome) failure() telemetry.Failure {
	switch {
	case o.Limit != nil && o.Limit.Key == "timeoutSeconds":
		return telemetry.Timeout
	case o.Limit != nil:
		return telemetry.Limit
	case errors.Is(o.Err, context.Canceled):
		return telemetry.Cancelled
	case o.Err != nil:
		return telemetry.Other
	case o.Status != 0:
		return telemetry.ExitStatus
	}
	return ""
}
