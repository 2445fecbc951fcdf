package capabilities

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// A Prompt is one of an upstream's, under the name SERVER.PROMPT.
type Prompt struct {
	mcp.Prompt
	Command string // the tool that fills it in, given {"name": OwnName, "arguments": {…}}
	OwnName string
}

// Prompts returns the prompts of the servers whose commands for them are not denied. It waits a few
// seconds at most for servers that are starting, and starts none. If ctx has ended, it sends no request.
func (v View) Prompts(ctx context.Context) (prompts []Prompt) {
	ctx, cancel := v.briefly(ctx)
	defer cancel()
	soon := func(s *server, ctx context.Context) listing {
		if s.last.Load() == nil && (s.asleep() || ctx.Err() != nil) {
			return listing{server: s, catalog: s.known()}
		}
		return s.listQuickly(ctx)
	}
	for _, l := range listAll(ctx, v.allServers(), soon) {
		if l.catalog == nil || len(l.catalog.list.Prompts) == 0 {
			continue
		}
		list, get := l.catalog.exact[source.PromptsList], l.catalog.exact[source.PromptsGet]
		if list == nil || get == nil || get.Kind != source.StandIn || list.denied() || get.denied() {
			continue
		}
		for _, own := range l.catalog.list.Prompts {
			prompt := Prompt{Prompt: *own, Command: get.command, OwnName: own.Name}
			prompt.Name = l.server.name + "." + own.Name
			prompts = append(prompts, prompt)
		}
	}
	return prompts
}
