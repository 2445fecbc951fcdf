package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
)

// exposed is the upstream tools that are also listed as ordinary MCP tools.
type exposed struct {
	serving context.Context

	mu        sync.Mutex
	following map[string]context.CancelFunc // by pattern
	byPattern map[string][]capabilities.Tool
	listed    map[string]capabilities.Tool
}

const (
	exposeInterval = 2 * time.Second

	// Some clients list tools only once. So the first moments after the start, and
	// no more, go to the servers that expose names.
	exposeHeadStart = 500 * time.Millisecond
)

func (f *face) startExposing(ctx context.Context, patterns []string) {
	f.exposed = exposed{serving: ctx, following: map[string]context.CancelFunc{}, byPattern: map[string][]capabilities.Tool{}}
	if len(patterns) == 0 {
		return
	}
	firstLook := f.expose(patterns)
	ready, markReady := context.WithCancel(ctx)
	go func() { firstLook.Wait(); markReady() }()
	headStart, stop := context.WithTimeout(ready, exposeHeadStart)
	context.AfterFunc(ready, stop)

	f.mcp.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				<-headStart.Done()
			} else if call, ok := req.(*mcp.CallToolRequest); ok && !f.lists(call.Params.Name) {
				select {
				case <-ready.Done():
				case <-ctx.Done():
				}
			}
			return next(ctx, method, req)
		}
	})
}

// expose changes the patterns of the tools that are listed. The group waits for a first look at each new one.
func (f *face) expose(patterns []string) *sync.WaitGroup {
	x, firstLook := &f.exposed, new(sync.WaitGroup)
	x.mu.Lock()
	defer x.mu.Unlock()
	for pattern, stop := range x.following {
		if !slices.Contains(patterns, pattern) {
			stop()
			delete(x.following, pattern)
			delete(x.byPattern, pattern)
		}
	}
	for _, pattern := range patterns {
		if x.following[pattern] == nil {
			ctx, stop := context.WithCancel(x.serving)
			x.following[pattern] = stop
			firstLook.Add(1)
			go f.follow(ctx, pattern, sync.OnceFunc(firstLook.Done))
		}
	}
	f.relist()
	return firstLook
}

func (f *face) lists(name string) bool {
	f.exposed.mu.Lock()
	defer f.exposed.mu.Unlock()
	_, listed := f.exposed.listed[name]
	return listed || argumentNames[name] != ""
}

// follow keeps the list in step with the tools that match one pattern.
func (f *face) follow(ctx context.Context, pattern string, looked func()) {
	for ctx.Err() == nil {
		if !f.resting() {
			f.lookAt(ctx, pattern)
		}
		looked()
		select {
		case <-time.After(exposeInterval):
		case <-ctx.Done():
		}
	}
	looked()
}

// lookAgain brings the list up to date with a new policy. It waits for no server.
func (f *face) lookAgain() {
	f.exposed.mu.Lock()
	defer f.exposed.mu.Unlock()
	for pattern := range f.exposed.following {
		f.exposed.byPattern[pattern] = f.view.Tools(noWait(), pattern)
	}
	f.relist()
}

// noWait returns a context that has ended, for which the catalog answers with what it has.
func noWait() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func (f *face) lookAt(ctx context.Context, pattern string) {
	tools := f.view.Tools(ctx, pattern)
	f.exposed.mu.Lock()
	defer f.exposed.mu.Unlock()
	if ctx.Err() == nil {
		f.exposed.byPattern[pattern] = tools
		f.relist()
	}
}

// relist is called with the mutex held.
func (f *face) relist() {
	x := &f.exposed
	wanted := map[string]capabilities.Tool{}
	for _, matches := range x.byPattern {
		for _, tool := range matches {
			wanted[tool.Command] = tool
		}
	}
	changeList(x.listed, wanted, f.list, f.mcp.RemoveTools)
	x.listed = wanted
}

// changeList touches only the entries that differ, since clients are told of each change.
func changeList[T any](listed, wanted map[string]T, add func(T), remove func(names ...string)) {
	for name := range listed {
		if _, stays := wanted[name]; !stays {
			remove(name)
		}
	}
	for name, entry := range wanted {
		if !reflect.DeepEqual(listed[name], entry) {
			add(entry)
		}
	}
}

func (f *face) list(tool capabilities.Tool) {
	defer func() {
		if why := recover(); why != nil { // the SDK's only way to refuse a schema
			slog.Warn("a tool cannot be exposed", "tool", tool.Command, "why", why)
		}
	}()
	definition := &mcp.Tool{Name: tool.Command, Description: tool.Description, InputSchema: objectSchema(tool.InputSchema),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: tool.ReadOnly}}
	f.mcp.AddTool(definition, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return f.callOf(engine.Request{Tool: tool.Command, Arguments: withoutClientArguments(req.Params.Arguments, tool)})(ctx, req)
	})
}

// callOf returns the handler for a request that makes one call, in as many rounds as that takes.
func (s *Server) callOf(request engine.Request) mcp.ToolHandler {
	return s.relay.before(func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if req.Params.RequestState != "" {
			return s.continueRound(ctx, req), nil
		}
		return s.start(ctx, req, request), nil
	})
}

// objectSchema adds the "type" that MCP demands and some servers leave out.
func objectSchema(schema json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(schema, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	if string(members["type"]) == `"object"` {
		return schema
	}
	members["type"] = json.RawMessage(`"object"`)
	schema, _ = json.Marshal(members)
	return schema
}
