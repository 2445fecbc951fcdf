//nolint:staticcheck // the newest protocol deprecates roots, but servers still confine themselves by them
package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
)

const (
	rootsKey  = "roots" // as an input request's key, and as the state of its round
	rootsWait = 10 * time.Second
	rootsAge  = time.Minute // the newest protocol has no notice of a change, so its clients are asked again
)

// A rootsRelay passes the roots of the one client on to the upstream servers.
type rootsRelay struct {
	roots atomic.Pointer[capabilities.Roots] // nil if there is nobody to pass them to

	fetching sync.Mutex   // keeps an older client's answers in order
	askedAt  atomic.Int64 // in Unix seconds; zero until the client has been asked
}

// PassRoots keeps roots as the server's one client has them.
func (s *Server) PassRoots(roots *capabilities.Roots) { s.relay.roots.Store(roots) }

// fetch asks an older client. If it fails to answer, the servers get no roots rather than wait on.
func (r *rootsRelay) fetch(session *mcp.ServerSession) {
	if params := session.InitializeParams(); r.roots.Load() == nil || params == nil || params.ProtocolVersion >= firstWithInputRequests {
		return
	}
	r.askedAt.Store(time.Now().Unix())
	go func() {
		r.fetching.Lock()
		defer r.fetching.Unlock()
		var roots []*mcp.Root
		if can := session.InitializeParams().Capabilities; can != nil && can.RootsV2 != nil {
			ctx, cancel := context.WithTimeout(context.Background(), rootsWait)
			defer cancel()
			if result, err := session.ListRoots(ctx, nil); err == nil {
				roots = result.Roots
			}
		}
		r.roots.Load().Set(roots)
	}()
}

// before gets the roots ahead of a call. A client on the newest protocol can be asked only in place of a result.
func (r *rootsRelay) before(handle mcp.ToolHandler) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		can := req.ClientCapabilities()
		switch {
		case r.roots.Load() == nil:
		case req.Params.RequestState == rootsKey:
			var roots []*mcp.Root
			if answer, ok := req.Params.InputResponses[rootsKey].(*mcp.ListRootsResult); ok {
				roots = answer.Roots
			}
			r.roots.Load().Set(roots)
			r.askedAt.Store(time.Now().Unix())
			req.Params.RequestState = ""
		case can == nil || can.RootsV2 == nil:
			r.roots.Load().Set(nil)
		case req.ProtocolVersion() < firstWithInputRequests:
			if r.askedAt.Load() == 0 {
				r.fetch(req.Session)
			}
		case req.Params.RequestState == "" && time.Since(time.Unix(r.askedAt.Load(), 0)) > rootsAge:
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{rootsKey: &mcp.ListRootsParams{}}, RequestState: rootsKey}, nil
		}
		return handle(ctx, req)
	}
}

// roundsOnRoots returns how many of a call's rounds have gone on asking for roots.
func roundsOnRoots(req *mcp.CallToolRequest) int {
	if req.Params.InputResponses[rootsKey] != nil {
		return 1
	}
	return 0
}
