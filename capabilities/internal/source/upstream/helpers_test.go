package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
)

const patience = 30 * time.Second // ends a test that hangs

func withDefaults(config Config) Config {
	config.Name, config.Log, config.ResultMB = "up", slog.New(slog.DiscardHandler), cmp.Or(config.ResultMB, 64)
	return config
}

func self(quirk string, env map[string]string) process.Command {
	path, _ := os.Executable()
	all := map[string]string{"QUIRK": quirk, "GORACE": "atexit_sleep_ms=0"}
	maps.Copy(all, env)
	return process.Command{Path: path, Env: all}
}

// A fixture is a Server under test.
type fixture struct {
	*Server
	t   *testing.T
	ctx context.Context
	log string
}

func launch(t *testing.T, config Config, adjust ...func(*timing)) fixture {
	t.Helper()
	f := fixture{t: t, log: filepath.Join(t.TempDir(), "log")}
	if config.Command.Env != nil {
		config.Command.Env["LOG"] = f.log
	}
	timing := defaultTiming
	for _, change := range adjust {
		change(&timing)
	}
	var err error
	if f.Server, err = start(withDefaults(config), timing); err != nil {
		t.Fatal(err)
	}
	var cancel context.CancelFunc
	f.ctx, cancel = context.WithTimeout(t.Context(), patience)
	t.Cleanup(func() {
		cancel()
		f.Close()
	})
	return f
}

func (f fixture) list() *source.List {
	f.t.Helper()
	list, err := f.Tools(f.ctx)
	if err != nil {
		f.t.Fatal(err)
	}
	return list
}

func (f fixture) try(tool, arguments string) (*source.Result, error) {
	return f.Call(f.ctx, source.Call{Tool: tool, Arguments: json.RawMessage(arguments)})
}

func (f fixture) must(call source.Call) *source.Result {
	f.t.Helper()
	result, err := f.Call(f.ctx, call)
	if err != nil {
		f.t.Fatalf("%s: %v", call.Tool, err)
	}
	return result
}

func (f fixture) text(tool, arguments string) string {
	f.t.Helper()
	return f.must(source.Call{Tool: tool, Arguments: json.RawMessage(arguments)}).Blocks[0].Text
}

func (f fixture) wantEcho() {
	f.t.Helper()
	if got := f.must(source.Call{Tool: "echo", Arguments: json.RawMessage(exactJSON)}).Structured; string(got) != exactJSON {
		f.t.Errorf("echo gave %s, want %s", got, exactJSON)
	}
}

// seen counts the lines of the server's log that equal line.
func (f fixture) seen(line string) (n int) {
	data, _ := os.ReadFile(f.log)
	for logged := range strings.Lines(string(data)) {
		if logged == line+"\n" {
			n++
		}
	}
	return n
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func addTool(server *mcp.Server, name string, handle mcp.ToolHandler) {
	server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(exactSchema)}, handle)
}

// sdkServer speaks the given protocol versions, or all.
func sdkServer(versions []string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, &mcp.ServerOptions{SupportedProtocolVersions: versions})
	addTool(server, "echo", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}, nil
	})
	addTool(server, "export", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var args struct{ Size int }
		err := json.Unmarshal(req.Params.Arguments, &args)
		return textResult(strings.Repeat("x", args.Size)), err
	})
	addTool(server, "ask", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := req.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
			return textResult(answer.Action + " " + req.Params.RequestState), nil
		}
		question := &mcp.ElicitParams{Message: "Sure?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": question}, RequestState: "state"}, nil
	})
	return server
}

func accept(_ context.Context, question *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	if _, leaked := question.Meta[callKey]; leaked || question.Message != "Sure?" {
		return &mcp.ElicitResult{Action: "cancel"}, nil
	}
	return &mcp.ElicitResult{Action: "accept"}, nil
}
