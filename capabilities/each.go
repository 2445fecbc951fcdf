package capabilities

import (
	"context"
	"strings"

	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/shell/command"
)

// toolAfter returns the tool that a request names in its second word, or why it cannot.
func (r *Run) toolAfter(ctx context.Context, req command.Request) (*tool, *command.Reply) {
	if len(req.Args) > 1 {
		serverName, toolName, _ := strings.Cut(r.broker.toolName(req.Args[1]), ".")
		if s := r.view().server(serverName); s != nil {
			return r.findTool(ctx, s, toolName)
		}
	}
	return nil, failure(statusUsage, req.Args[0], "name a tool, as SERVER.TOOL")
}

// runToolKind serves [command.ToolKind]. A call that cannot be judged counts as a write.
func runToolKind(ctx context.Context, r *Run, req command.Request) command.Reply {
	t, _ := r.toolAfter(ctx, req)
	kind := command.KindWrite
	switch {
	case t == nil:
		kind = ""
	case !t.rules().Write:
		kind = command.KindRead
	case len(t.rules().ReadsWhen()) == 0:
	case len(req.Args) == 2:
		kind = command.KindDepends
	case r.onlyReads(ctx, t, req):
		kind = command.KindRead
	}
	return command.Reply{Stdout: []byte(kind)}
}

func (r *Run) onlyReads(ctx context.Context, t *tool, req command.Request) bool {
	memory := ledger.Account{Budget: r.memory}
	defer memory.Close(ctx)
	line, err := r.parse(t, req.Args[2:], req, &memory)
	if err != nil {
		return false
	}
	c, _ := r.newCall(ctx, t, line, nil, &memory)
	return c != nil && !c.rules.Write
}

// runToolValue serves [command.ToolValue]. A tool's later failures share one note, since a
// run keeps only so many, and each's own, which says what was not sent, comes last.
func runToolValue(ctx context.Context, r *Run, req command.Request) command.Reply {
	patience := cutPatience(&req)
	t, reply := r.toolAfter(ctx, req)
	if reply != nil {
		return *reply
	}
	reply = patience.try(ctx, func(ctx context.Context) *command.Reply { return r.runTool(ctx, t, req.Args[2:], req, true) })
	if reply.Status != 0 && reply.Note != "" {
		if _, told := r.noted.LoadOrStore("each "+t.command, true); told {
			reply.Note = t.command + ": more calls under each failed; see their .error"
		}
	}
	return *reply
}
