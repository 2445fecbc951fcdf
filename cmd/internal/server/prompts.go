package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
)

// prompts is the upstreams' prompts that are listed as the server's own.
type prompts struct {
	mu     sync.Mutex
	listed map[string]capabilities.Prompt
}

// followPrompts tells clients of the prompts that have come or gone.
func (f *face) followPrompts() {
	if !f.resting() {
		f.listPrompts(noWait())
	}
}

func (f *face) listPrompts(ctx context.Context) {
	p := &f.prompts
	p.mu.Lock()
	defer p.mu.Unlock()
	wanted := map[string]capabilities.Prompt{}
	for _, prompt := range f.view.Prompts(ctx) {
		wanted[prompt.Name] = prompt
	}
	changeList(p.listed, wanted, f.listPrompt, f.mcp.RemovePrompts)
	p.listed = wanted
}

func (f *face) listPrompt(prompt capabilities.Prompt) {
	f.mcp.AddPrompt(&prompt.Prompt, func(ctx context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return f.getPrompt(ctx, req, prompt)
	})
}

// getPrompt is a call of the server's prompts_get, and so has its policy, its questions and its audit line.
func (s *Server) getPrompt(ctx context.Context, req *mcp.GetPromptRequest, prompt capabilities.Prompt) (*mcp.GetPromptResult, error) {
	arguments, _ := json.Marshal(struct {
		Name      string            `json:"name"`
		Arguments map[string]string `json:"arguments,omitempty"`
	}{prompt.OwnName, req.Params.Arguments})
	call := &mcp.CallToolRequest{Session: req.Session, Extra: req.Extra, Params: &mcp.CallToolParamsRaw{
		Meta: req.Params.Meta, InputResponses: req.Params.InputResponses, RequestState: req.Params.RequestState,
	}}
	result, _ := s.callOf(engine.Request{Tool: prompt.Command, Arguments: arguments, KeepReply: true})(ctx, call)
	if len(result.InputRequests) > 0 {
		return &mcp.GetPromptResult{InputRequests: result.InputRequests, RequestState: result.RequestState}, nil
	}
	// A client cannot come back for a prompt.
	meta, _ := result.Meta["toolpipe/run"].(map[string]any)
	if id, waits := meta["resume"].(string); waits {
		s.comeBack(ctx, call, visit{Run: id, Cancel: true})
		return nil, fmt.Errorf("%s needs an approval that this client did not give; to permit it, add %[1]q to policy.allow", prompt.Command)
	}
	reply, whole := result.StructuredContent.(json.RawMessage)
	if result.IsError || !whole {
		return nil, errors.New(strings.TrimSpace(strings.TrimPrefix(result.Content[0].(*mcp.TextContent).Text, "[stderr]")))
	}
	filled := new(mcp.GetPromptResult)
	if err := json.Unmarshal(reply, filled); err != nil {
		return nil, fmt.Errorf("%s: %w", prompt.Command, err)
	}
	return filled, nil
}
