package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const pixel = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00"

// serveUpstream is an MCP server that writes down each call that reaches it.
func serveUpstream(logPath string) {
	log, _ := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	server := mcp.NewServer(&mcp.Implementation{Name: "up", Version: "1"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{"prNumber":{"type":"integer"},"text":{"type":"string"}}}`)
	type answer func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult
	add := func(name string, readOnly bool, answer answer) {
		tool := &mcp.Tool{Name: name, Description: "A tool for tests.", InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
		server.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if req.Params.InputResponses == nil {
				fmt.Fprintf(log, "%s %s\n", name, req.Params.Arguments)
			}
			return answer(ctx, req), nil
		})
	}
	text := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	echo := func(_ context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		return text(string(req.Params.Arguments))
	}
	add("get_item", true, echo)
	add("merge_item", false, echo)
	add("delete_item", false, echo)
	add("slow", true, func(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		time.Sleep(200 * time.Millisecond)
		return echo(ctx, req)
	})
	add("hang", true, func(ctx context.Context, _ *mcp.CallToolRequest) *mcp.CallToolResult {
		<-ctx.Done()
		fmt.Fprintln(log, "cancelled")
		return text("")
	})
	add("contact", true, func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return text(`{"email":"office@shop.example"}`)
	})
	add("picture", true, func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte(pixel)}}}
	})
	add("pick_colour", true, func(_ context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		if reply, ok := req.Params.InputResponses["colour"].(*mcp.ElicitResult); ok {
			return text(fmt.Sprint(reply.Content["colour"]))
		}
		form := object{"type": "object", "properties": object{"colour": object{"type": "string"}}}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"colour": &mcp.ElicitParams{Message: "Which colour?", RequestedSchema: form}}}
	})
	if slices.Contains(os.Args, "prompts") {
		server.AddPrompt(&mcp.Prompt{Name: "review"}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Review " + req.Params.Arguments["code"]}}}}, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}
