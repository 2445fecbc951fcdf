package server

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
)

// quietTime is how long after a caller's last request its own upstream sessions are still looked at.
const quietTime = time.Minute

// A face is the server as one caller sees it. Each has its own lists of tools and prompts.
type face struct {
	*Server
	caller  string
	view    capabilities.View
	mcp     *mcp.Server
	exposed exposed
	prompts prompts
	used    atomic.Int64 // in Unix seconds
}

// faces has a face for each caller that has come lately.
type faces struct {
	serving context.Context
	version string

	mu       sync.Mutex
	expose   []string
	byCaller map[string]*face
}

func (s *Server) faceOf(caller string) *face {
	s.faces.mu.Lock()
	defer s.faces.mu.Unlock()
	if s.faces.byCaller[caller] == nil {
		s.faces.byCaller[caller] = s.newFace(caller)
	}
	f := s.faces.byCaller[caller]
	f.touch()
	return f
}

// serverFor is for a request that has been let in.
func (s *Server) serverFor(r *http.Request) *mcp.Server {
	return s.faceOf(auth.TokenInfoFromContext(r.Context()).UserID).mcp
}

// newFace is called with the mutex of the faces held.
func (s *Server) newFace(caller string) *face {
	f := &face{Server: s, caller: caller, view: s.engine.CatalogFor(caller)}
	f.touch()
	f.mcp = mcp.NewServer(&mcp.Implementation{Name: "toolpipe", Version: s.faces.version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}, Prompts: &mcp.PromptCapabilities{ListChanged: true}},
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },

		InitializedHandler:      func(_ context.Context, req *mcp.InitializedRequest) { s.relay.fetch(req.Session) },
		RootsListChangedHandler: func(_ context.Context, req *mcp.RootsListChangedRequest) { s.relay.fetch(req.Session) }, //nolint:staticcheck // see roots.go
	})
	ctx, drop := context.WithCancel(s.faces.serving)
	f.offer(f.surface())
	f.startExposing(ctx, s.faces.expose)
	f.mcp.AddReceivingMiddleware(f.traced, f.keepCurrent)
	go func() {
		defer drop()
		for ctx.Err() == nil && !f.leaveIfIdle() {
			time.Sleep(exposeInterval)
			f.followPrompts()
		}
	}()
	return f
}

func (f *face) touch() { f.used.Store(time.Now().Unix()) }

func (f *face) unusedFor() time.Duration { return time.Since(time.Unix(f.used.Load(), 0)) }

// resting reports whether the face leaves its lists as they are, so that the caller's own sessions can close.
func (f *face) resting() bool { return f.unusedFor() > quietTime && f.view.HasOwnSessions() }

func (f *face) leaveIfIdle() (left bool) {
	f.faces.mu.Lock()
	defer f.faces.mu.Unlock()
	if f.unusedFor() < httpIdleTime || len(slices.Collect(f.mcp.Sessions())) > 0 {
		return false
	}
	delete(f.faces.byCaller, f.caller)
	return true
}

func (f *face) surface() []*mcp.Tool { return surfaceOf(f.engine.Config(), f.view) }

func (f *face) offer(surface []*mcp.Tool) {
	f.mcp.AddTool(surface[0], f.relay.before(f.search))
	f.mcp.AddTool(surface[1], f.relay.before(f.execute))
}

// Expose changes the patterns of the tools that are listed.
func (s *Server) Expose(patterns []string) {
	s.faces.mu.Lock()
	defer s.faces.mu.Unlock()
	s.faces.expose = patterns
	for _, f := range s.faces.byCaller {
		f.expose(patterns)
	}
}

// Announce tells clients that the catalog has changed, and again if new servers soon add to what execute says of it.
func (s *Server) Announce() {
	s.faces.mu.Lock()
	all := slices.Collect(maps.Values(s.faces.byCaller))
	s.faces.mu.Unlock()
	for _, f := range all {
		f.touch()
		f.lookAgain()
		first := f.surface()
		f.offer(first)
		time.AfterFunc(exposeInterval, func() {
			if later := f.surface(); later[1].Description != first[1].Description {
				f.offer(later)
			}
		})
	}
}
