package capabilities

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
)

// passOn puts an upstream's own question to the person. Where there is nobody, it answers
// with cancel, which is no choice, and the reply says so whatever the tool makes of that.
func (c *call) passOn(ctx context.Context, question *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	if ask := c.run.elicit(c.tool.server.name); ask != nil {
		return ask(ctx, question)
	}
	message := spelling.Clip(c.scrub(question.Message), 200)
	c.unasked.Store(new(fmt.Sprintf(
		"%s: the server asked %q, and nobody could be asked; toolpipe cancelled the question, so the result is not the person's answer",
		c.tool.command, message)))
	return &mcp.ElicitResult{Action: "cancel"}, nil
}

// elicit returns what passes on a server's own questions, or nil if nobody can be asked.
func (r *Run) elicit(server string) func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	if r.options.Elicit == nil {
		return nil
	}
	return func(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
		defer r.waitForPerson()()
		masked := *params
		masked.Message, masked.URL = r.broker.mask(params.Message), r.broker.mask(params.URL)
		return r.options.Elicit(ctx, server, &masked)
	}
}
