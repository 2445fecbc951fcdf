package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// playUpstream serves one write tool, which appends the id of each call to a file.
func playUpstream(path string) {
	received, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	type order struct {
		ID int `json:"id"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "up", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "place"}, func(_ context.Context, _ *mcp.CallToolRequest, o order) (*mcp.CallToolResult, order, error) {
		_, err := fmt.Fprintln(received, o.ID)
		return nil, o, err
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}
