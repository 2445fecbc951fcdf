package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/cmd/internal/cli"
)

// playServer is toolpipe, except that SIGUSR1 makes it print its goroutines and live heap.
func playServer(config string) int {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	go func() {
		for range asked {
			runtime.GC()
			runtime.GC() // the first leaves what sync.Pools held
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			fmt.Println(runtime.NumGoroutine(), memory.HeapAlloc)
		}
	}()
	return cli.Main([]string{"serve", "--config", config, "--http", "127.0.0.1:0"})
}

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
