package server

import (
	"context"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A notice is something about the server itself that each caller is told once.
type notice struct {
	mu   sync.Mutex
	text string
	told map[string]bool // by caller
}

// SetNotice has each caller's next result end in text, or in no notice if that is empty. It reports whether that is news.
func (s *Server) SetNotice(text string) bool {
	n := &s.notice
	n.mu.Lock()
	defer n.mu.Unlock()
	if text == n.text {
		return false
	}
	n.text, n.told = text, map[string]bool{}
	return true
}

func (n *notice) addTo(result *mcp.TextContent, caller string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.text != "" && !n.told[caller] {
		n.told[caller] = true
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n[note: " + n.text + "]\n"
	}
}

// keepCurrent has a request see the config as it now is, and its result carry the notice.
func (f *face) keepCurrent(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		f.touch()
		if f.BeforeRequest != nil && (strings.HasPrefix(method, "tools/") || strings.HasPrefix(method, "prompts/")) {
			f.BeforeRequest()
		}
		if strings.HasPrefix(method, "prompts/") {
			f.listPrompts(ctx)
		}
		result, err := next(ctx, method, req)
		if called, ok := result.(*mcp.CallToolResult); ok && called != nil && len(called.Content) > 0 && ctx.Err() == nil {
			if text, ok := called.Content[0].(*mcp.TextContent); ok {
				f.notice.addTo(text, caller(req.(*mcp.CallToolRequest)))
			}
		}
		return result, err
	}
}
