//nolint:staticcheck // the newest protocol deprecates roots, but servers still confine themselves by them
package upstream

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

const (
	methodRoots = "roots/list"

	// A server does not say when it has taken new roots in, so calls keep back for this long.
	rootsSettle = 200 * time.Millisecond
)

// Roots are the folders that the one MCP client in front works in. Servers start before that
// client has spoken, so a server that asks waits for the first Set. A nil *Roots offers none.
type Roots struct {
	known chan struct{} // closed by the first Set

	mu      sync.Mutex
	current []*mcp.Root
	setAt   time.Time
	changed chan struct{} // closed and replaced when Set changes current
}

// NewRoots returns roots that are not known yet.
func NewRoots() *Roots { return &Roots{known: make(chan struct{}), changed: make(chan struct{})} }

// Set replaces the roots, and tells the servers that have asked if that is a change.
func (r *Roots) Set(roots []*mcp.Root) {
	r.mu.Lock()
	defer r.mu.Unlock()
	roots = append([]*mcp.Root{}, roots...) // never null in JSON
	if reflect.DeepEqual(r.current, roots) {
		return
	}
	if r.current == nil {
		close(r.known)
	}
	close(r.changed)
	r.current, r.setAt, r.changed = roots, time.Now(), make(chan struct{})
}

func (r *Roots) state() (current []*mcp.Root, setAt time.Time, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current, r.setAt, r.changed
}

func (r *Roots) list(ctx context.Context) (*mcp.ListRootsResult, error) {
	select {
	case <-r.known:
		current, _, _ := r.state()
		return &mcp.ListRootsResult{Roots: current}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *Roots) declare(capabilities *mcp.ClientCapabilities) *mcp.ClientCapabilities {
	if r != nil {
		capabilities.RootsV2 = &mcp.RootCapabilities{ListChanged: true}
	}
	return capabilities
}

// serveRoots answers the server's requests for roots. From the first on, it tells the server of
// every Set, also of the one that it waits for: by then it may have given up.
func (s *session) serveRoots(client *mcp.Client) {
	roots := s.server.config.Roots
	if roots == nil {
		return
	}
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method != methodRoots {
				return next(ctx, method, req)
			}
			if s.askedRoots.CompareAndSwap(nil, new(time.Now())) {
				_, _, changed := roots.state()
				go s.announceRoots(client, changed)
			}
			return roots.list(s.ctx)
		}
	})
}

func (s *session) announceRoots(client *mcp.Client, changed <-chan struct{}) {
	for {
		select {
		case <-changed:
			_, _, changed = s.server.config.Roots.state()
			client.AddRoots(&mcp.Root{}) // the SDK's only way to send the notice; its own list is never read
		case <-s.ctx.Done():
			return
		}
	}
}

// awaitRoots keeps a call from overtaking the roots by which its server confines itself.
func (s *session) awaitRoots(ctx context.Context) error {
	asked := s.askedRoots.Load()
	if asked == nil {
		return nil
	}
	if _, err := s.server.config.Roots.list(ctx); err != nil {
		return source.Unsent.Mark(err)
	}
	if current, setAt, _ := s.server.config.Roots.state(); len(current) > 0 {
		source.Sleep(ctx, rootsSettle-min(time.Since(*asked), time.Since(setAt)))
	}
	return nil
}
