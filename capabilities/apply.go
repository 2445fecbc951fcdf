package capabilities

import (
	"context"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Apply makes the call [policy.ApplyTool], which is a write whatever the policy's reads say. If that is
// allowed, and this is no dry run, it calls apply, and replies with its text. It waits for that even if the run ends.
func (r *Run) Apply(ctx context.Context, patch policy.Patch, apply func() (string, error)) command.Reply {
	if r.broker.server("workspace") != nil { // whose rules were not written for this
		return *failure(statusRefused, policy.ApplyTool, "refused, as a server is named workspace; rename it, or have the person run toolpipe apply")
	}
	c, err := r.programCall(policy.ApplyTool, patch)
	if err != nil {
		return *failure(statusRefused, policy.ApplyTool, "refused: %v", err)
	}
	terms := r.view().currentTerms()
	c.rules = terms.book.Tool(false, policy.ApplyTool)
	c.rules.MakeWrite()
	c.tool.Tool = &source.Tool{}
	c.tool.ruled.Do(func() { c.tool.ruling = c.rules })
	if reply := c.begin(); reply != nil {
		return *reply
	}
	ctx = c.startSpan(ctx)
	switch reply := c.authorize(ctx); {
	case reply != nil:
		return *c.end(reply)
	case c.record.Decision == decisionDryRun:
		return *c.end(&command.Reply{})
	case terms != r.view().currentTerms():
		return *c.end(c.refuse(decisionRefused, "not applied: the config changed while the call waited; call it again"))
	}
	return *c.end(c.apply(ctx, apply))
}

func (c *call) apply(ctx context.Context, apply func() (string, error)) *command.Reply {
	release, err := c.run.quota.Admit(ctx, c.rules)
	if err != nil {
		return c.refuse(decisionDeny, "refused: "+err.Error())
	}
	defer release()
	if reply := c.admit(); reply != nil {
		return reply
	}
	text, err := apply()
	c.record.Unanswered = ctx.Err() != nil
	if err != nil {
		return failure(statusFailed, policy.ApplyTool, "%v", err)
	}
	return &command.Reply{Stdout: []byte(text + "\n")}
}
