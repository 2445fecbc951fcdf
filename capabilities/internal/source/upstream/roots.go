package upstream

//lint:file-ignore SA1019 The newest protocol deprecates roots, but servers still confine themselves by them.

import (
	"context"
	"reflect"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const methodRoots = "roots/list"

// Roots are the folders that the one MCP client in front works in. Servers start before that
// client has spoken, so a server that asks waits for the first Set. A nil *Roots offers none.
type Roots struct {
	known chan struct{} // closed by the first Set

	mu      sync.Mutex
	current []*mcp.Root
	changed chan struct{} // closed and replaced when a later Set changes current
}

// NewRoots returns roots that are not known yet.
func NewRoots() *Roots { return &Roots{known: make(chan struct{}), changed: make(chan struct{})} }

// Set replaces the roots, and tells the servers if that is a change.
func (r *Roots) Set(roots []*mcp.Root) {
	r.mu.Lock()
	defer r.mu.Unlock()
	roots = append([]*mcp.Root{}, roots...) // never null in JSON
	if r.current == nil {
		close(r.known)
	} else if !reflect.DeepEqual(r.current, roots) {
		close(r.changed)
		r.changed = make(chan struct{})
	}
	r.current = roots
}

func (r *Roots) list(ctx context.Context) (*mcp.ListRootsResult, error) {
	select {
	case <-r.known:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return &mcp.ListRootsResult{Roots: r.current}, nil
}

func (r *Roots) nextChange() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

func (r *Roots) declare(capabilities *mcp.ClientCapabilities) *mcp.ClientCapabilities {
	if r != nil {
		capabilities.RootsV2 = &mcp.RootCapabilities{ListChanged: true}
	}
	return capabilities
}

// serve answers one session's requests for roots, and tells it of changes until ctx ends.
func (r *Roots) serve(ctx context.Context, client *mcp.Client) {
	if r == nil {
		return
	}
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(asked context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == methodRoots {
				return r.list(ctx)
			}
			return next(asked, method, req)
		}
	})
	change := r.nextChange()
	go func() {
		for {
			select {
			case <-change:
				change = r.nextChange()
				client.AddRoots(&mcp.Root{}) // the SDK's only way to send the notice; its own list is never read
			case <-ctx.Done():
				return
			}
		}
	}()
}
