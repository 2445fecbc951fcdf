// Package server is toolpipe as an MCP server: the tools search and execute, and
// the questions that a run puts to the person on the way.
package server

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/approval"
	"github.com/toolpipe/toolpipe/cmd/internal/engine"
)

// A Server serves one engine to any number of clients.
type Server struct {
	// OnReport, if set before serving, is told of each run that ends.
	OnReport func(engine.Report)

	engine    *engine.Engine
	mcp       *mcp.Server
	approvals approval.Folder
	exposed   exposed

	ctx    context.Context // ends every run
	cancel context.CancelFunc
	runs   sync.WaitGroup

	patience time.Duration // how long a question waits for the person

	mu       sync.Mutex
	parked   map[string]*run // by each id or request state that resumes it
	waiting  int             // runs with a question open
	attended int             // runs that a request is waiting for
	draining bool
}

// New returns a server for an engine. It waits for no upstream.
func New(e *engine.Engine, version string) *Server {
	s := &Server{engine: e, approvals: approval.In(e.Config.Folders.State), parked: map[string]*run{}, patience: 10 * time.Minute}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "toolpipe", Version: version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: len(e.Config.Expose) > 0}},
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	tools := Surface(e)
	s.mcp.AddTool(tools[0], s.search)
	s.mcp.AddTool(tools[1], s.execute)
	s.startExposing()
	return s
}

// Serve serves one client until it goes away or ctx ends.
func (s *Server) Serve(ctx context.Context, transport mcp.Transport) error {
	defer context.AfterFunc(ctx, s.cancel)()
	return s.mcp.Run(ctx, transport)
}

// Close ends every run, paused ones too.
func (s *Server) Close() {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.cancel()
	s.runs.Wait()
}

type searchArguments struct {
	Query  string `json:"query"`
	Limit  *int   `json:"limit"`
	Detail string `json:"detail"`
	Regex  bool   `json:"regex"`
}

func (s *Server) search(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args searchArguments
	if err := decodeArguments(req, &args); err != nil {
		return refusal("%v", err), nil
	}
	query := capabilities.Query{Text: args.Query, Limit: 5, Detail: args.Detail, Regex: args.Regex}
	if args.Limit != nil {
		query.Limit = *args.Limit
	}
	if query.Limit < 1 {
		return refusal("limit must be 1 or more"), nil
	}
	text, err := s.engine.Broker.Search(ctx, query)
	if err != nil {
		return refusal("%v", err), nil
	}
	return textResult(text), nil
}

type executeArguments struct {
	Script    *string  `json:"script"`
	Workspace string   `json:"workspace"`
	Timeout   *float64 `json:"timeout_seconds"`
	DryRun    bool     `json:"dry_run"`
	Resume    string   `json:"resume"`
}

func (s *Server) execute(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if req.Params.RequestState != "" {
		return s.continueRound(ctx, req), nil
	}
	var args executeArguments
	switch err := decodeArguments(req, &args); {
	case err != nil:
		return refusal("%v; nothing was run", err), nil
	case args.Resume != "" && (args.Script != nil && *args.Script != "" || args.DryRun):
		return refusal("resume goes on with a paused run as it was started, so give it alone; nothing was run"), nil
	case args.Resume != "":
		return s.resume(ctx, req, args.Resume), nil
	case args.Script == nil:
		return refusal("give a script, or resume with the id of a paused run"), nil
	case args.Timeout != nil && *args.Timeout <= 0:
		return refusal("timeout_seconds must be above 0; nothing was run"), nil
	}
	request := engine.Request{Workspace: args.Workspace, DryRun: args.DryRun}
	request.Source = *args.Script
	if args.Timeout != nil && *args.Timeout < s.engine.Config.Limits.TimeoutSeconds {
		request.Timeout = max(time.Duration(*args.Timeout*float64(time.Second)), 1)
	}
	return s.start(ctx, req, request, s.engine.Execute), nil
}

// decodeArguments refuses an argument that it does not know: a misspelt dry_run must not run for real.
func decodeArguments(req *mcp.CallToolRequest, into any) error {
	if len(req.Params.Arguments) == 0 {
		return nil
	}
	return explainArguments(req.Params.Name, json.Unmarshal(req.Params.Arguments, into, json.RejectUnknownMembers(true)))
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func refusal(format string, args ...any) *mcp.CallToolResult {
	result := textResult(fmt.Sprintf(format, args...))
	result.IsError = true
	return result
}

const runMeta = "toolpipe/run"

func reportResult(report engine.Report) *mcp.CallToolResult {
	result := textResult(report.Text)
	for _, image := range report.Images {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: image.MIMEType, Data: image.Data})
	}
	result.IsError = report.Status != 0
	result.Meta = mcp.Meta{runMeta: map[string]any{
		"exitCode": report.Status, "durationMs": report.Duration.Milliseconds(), "calls": len(report.Calls)}}
	return result
}

// caller names the bearer token of a request over HTTP.
func caller(req *mcp.CallToolRequest) string {
	if req.Extra == nil || req.Extra.TokenInfo == nil {
		return ""
	}
	return req.Extra.TokenInfo.UserID
}
