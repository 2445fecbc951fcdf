package server

import (
	"context"
	"errors"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/telemetry"
)

// traced gives a span to each request that calls a tool or gets a prompt.
func (f *face) traced(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != telemetry.CallTool && method != "prompts/get" {
			return next(ctx, method, req)
		}
		described := telemetry.Request{Method: method, Meta: req.GetParams().GetMeta()}
		if call, ok := req.(*mcp.CallToolRequest); ok && f.lists(call.Params.Name) {
			described.Tool = call.Params.Name
		}
		if extra := req.GetExtra(); extra != nil {
			described.Header = extra.Header
		}
		ctx, end := telemetry.StartRequest(ctx, described)
		result, err := next(ctx, method, req)
		end(failureOf(ctx, result, err))
		return result, err
	}
}

func failureOf(ctx context.Context, result mcp.Result, err error) telemetry.Failure {
	called, _ := result.(*mcp.CallToolResult)
	refusal, hasCode := errors.AsType[*jsonrpc.Error](err)
	switch {
	case ctx.Err() != nil:
		return telemetry.Cancelled
	case hasCode:
		return telemetry.Failure(strconv.FormatInt(refusal.Code, 10))
	case err != nil:
		return telemetry.Other
	case called != nil && called.IsError:
		return telemetry.ToolError
	}
	return ""
}
