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
	message := spelling.Clip(c.redactor.Redact(question.Message), 200)
	c.unasked.Store(new(fmt.Sprintf(
		"%s: the server asked %q, and nobody could be asked; toolpipe cancelled the question, so the result is not the person's answer",
		c.tool.command, message)))
	return &mcp.ElicitResult{Action: "cancel"}, nil
}
