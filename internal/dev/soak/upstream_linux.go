package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An arrival is a call as the upstream saw it.
type arrival struct {
	tool       string
	id         int
	began, end int64 // Unix nanoseconds
}

// playUpstream serves two write tools, which append a line for each call to a file.
func playUpstream(path string) {
	received, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	type order struct {
		ID int `json:"id"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "up", Version: "1"}, nil)
	for tool, takes := range map[string]time.Duration{"place": 0, "scarce": 50 * time.Millisecond} {
		mcp.AddTool(server, &mcp.Tool{Name: tool}, func(_ context.Context, _ *mcp.CallToolRequest, o order) (*mcp.CallToolResult, order, error) {
			began := time.Now()
			time.Sleep(takes)
			_, err := fmt.Fprintln(received, tool, o.ID, began.UnixNano(), time.Now().UnixNano())
			return nil, o, err
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func readReceived(path string) (calls []arrival, err error) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		var call arrival
		if _, err := fmt.Sscan(line, &call.tool, &call.id, &call.began, &call.end); err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, err
}
