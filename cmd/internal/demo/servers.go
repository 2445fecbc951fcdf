// Package demo holds three MCP servers with made-up data, and the walk-through that
// `toolpipe demo` plays against them.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

// AddServers adds github, chat and crm to a config. Their data is new each time, and
// lasts as long as the process. Each call takes about latency, as one over a network does.
func AddServers(c *config.Config, latency time.Duration) error {
	for _, demo := range []struct {
		name  string
		tools func(*upstream)
	}{{"github", addGitHub}, {"chat", addChat}, {"crm", addCRM}} {
		_, isServer := c.Servers[demo.name]
		if _, isAPI := c.APIs[demo.name]; isServer || isAPI {
			return fmt.Errorf("%s: the server %q has the name of a demo server; rename it, or leave out --demo", c.Path, demo.name)
		}
		build := sync.OnceValue(func() *upstream {
			s := &upstream{Server: mcp.NewServer(&mcp.Implementation{Name: "demo-" + demo.name, Version: "1"}, nil), latency: latency}
			demo.tools(s)
			return s
		})
		c.Servers[demo.name] = capabilities.Server{Connect: func() (io.ReadWriteCloser, error) { return build().connect() }}
	}
	return nil
}

type upstream struct {
	*mcp.Server
	latency time.Duration
	mu      sync.Mutex // over its data
}

func (s *upstream) connect() (io.ReadWriteCloser, error) {
	ours, theirs := net.Pipe()
	_, err := s.Connect(context.Background(), &mcp.IOTransport{Reader: ours, Writer: ours}, nil)
	return theirs, err
}

type access bool

const (
	reads  access = true
	writes access = false
)

// addTool adds a tool that answers as most real ones do: with JSON in a text block.
// enums lists the values that some of its arguments take.
func addTool[In any](s *upstream, kind access, name, description string, enums map[string][]any, do func(In) (any, error)) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err)
	}
	for field, values := range enums {
		schema.Properties[field].Enum = values
	}
	tool := &mcp.Tool{Name: name, Description: description, InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: bool(kind)}}
	mcp.AddTool(s.Server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		time.Sleep(s.latency*3/4 + rand.N(s.latency/2+1))
		s.mu.Lock()
		defer s.mu.Unlock()
		value, err := do(in)
		if err != nil {
			return nil, nil, err
		}
		text, err := json.Marshal(value)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, nil, err
	})
}

// where returns the items that pass a test, and never nil, which would be JSON's null.
func where[T any](items []*T, keep func(*T) bool) []*T {
	kept := []*T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func only[T any](items []*T, what string, key any, matches func(*T) bool) (*T, error) {
	if found := where(items, matches); len(found) > 0 {
		return found[0], nil
	}
	return nil, fmt.Errorf("there is no %s %v", what, key)
}

func pick[T any](items []T, n int) T { return items[n%len(items)] }
