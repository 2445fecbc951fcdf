// Package server is toolpipe as an MCP server: the tools search and execute over an
// engine, and the protocol's ways of putting a run's questions to the person.
package server

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/policy"
)

// A Server serves one engine to any number of clients.
type Server struct {
	// OnReport, if set before serving, is told of each run that ends.
	OnReport func(engine.Report)

	// BeforeRequest, if set before serving, is called ahead of each request about tools or prompts.
	BeforeRequest func()

	engine  *engine.Engine
	faces   faces
	notice  notice
	relay   rootsRelay
	clients clients
}

// New returns a server for an engine, and waits for no upstream. Until ctx ends, it also
// lists the upstreams' prompts, and the tools that match expose, as its own.
func New(ctx context.Context, e *engine.Engine, version string, expose []string) *Server {
	s := &Server{engine: e, faces: faces{serving: ctx, version: version, expose: expose, byCaller: map[string]*face{}}}
	s.faceOf("") // so that the servers that expose names start now
	return s
}

// Serve serves one client until it goes away or ctx ends.
func (s *Server) Serve(ctx context.Context, transport mcp.Transport) error {
	defer context.AfterFunc(ctx, s.engine.EndRuns)()
	return s.faceOf("").mcp.Run(ctx, transport)
}

type searchArguments struct {
	clientArguments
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
	text, err := s.engine.Search(ctx, caller(req), query)
	if err != nil {
		return refusal("%v", err), nil
	}
	return textResult(text), nil
}

type executeArguments struct {
	clientArguments
	Script    *string  `json:"script"`
	Workspace string   `json:"workspace"`
	Timeout   *float64 `json:"timeout_seconds"`
	DryRun    bool     `json:"dry_run"`
	Resume    string   `json:"resume"`
	Cancel    string   `json:"cancel"`
}

func (s *Server) execute(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if req.Params.RequestState != "" {
		return s.continueRound(ctx, req), nil
	}
	var args executeArguments
	switch err := decodeArguments(req, &args); {
	case err != nil:
		return refusal("%v; nothing was run", err), nil
	case args.Resume+args.Cancel != "" && (args.Script != nil && *args.Script != "" || args.DryRun), args.Resume != "" && args.Cancel != "":
		return refusal("resume and cancel act on a run as it was started, so give one of them alone; nothing was run"), nil
	case args.Resume+args.Cancel != "":
		return s.resume(ctx, req, args), nil
	case args.Script == nil:
		return refusal("give a script, or resume with the id of a paused run"), nil
	case args.Timeout != nil && *args.Timeout <= 0:
		return refusal("timeout_seconds must be above 0; nothing was run"), nil
	}
	request := engine.Request{Workspace: args.Workspace, DryRun: args.DryRun}
	request.Source = *args.Script
	if args.Timeout != nil {
		request.Timeout, request.TimeoutSetBy = timeLimit(*args.Timeout, s.engine.Config().Limits)
	}
	return s.start(ctx, req, request), nil
}

// timeLimit returns the time that a run gets for the seconds asked for, and what set it.
func timeLimit(seconds float64, limits policy.Limits) (limit time.Duration, setBy string) {
	switch {
	case seconds <= limits.MaxTimeoutSeconds:
		setBy = "timeout_seconds"
	case limits.MaxTimeoutSeconds != limits.TimeoutSeconds:
		setBy = "limits.maxTimeoutSeconds"
	}
	return max(time.Duration(min(seconds, limits.MaxTimeoutSeconds)*float64(time.Second)), 1), setBy
}

// resume waits again for a run. It grants nothing: decisions come from the person.
func (s *Server) resume(ctx context.Context, req *mcp.CallToolRequest, args executeArguments) *mcp.CallToolResult {
	return s.comeBack(ctx, req, visit{Run: args.Resume + args.Cancel, Cancel: args.Cancel != "", Round: roundsOnRoots(req)})
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func refusal(format string, args ...any) *mcp.CallToolResult {
	result := textResult(fmt.Sprintf(format, args...))
	result.IsError = true
	return result
}

// caller names the token or the subject of a request over HTTP.
func caller(req *mcp.CallToolRequest) string {
	if req.Extra == nil || req.Extra.TokenInfo == nil {
		return ""
	}
	return req.Extra.TokenInfo.UserID
}
