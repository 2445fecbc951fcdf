package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

// Over HTTP, a workspace or a session that nobody has used for this long is dropped.
const httpIdleTime = time.Hour

// ServeHTTP serves the clients that access lets in. When ctx ends it takes
// no new run, lets those under way finish, and returns.
func (s *Server) ServeHTTP(ctx context.Context, listener net.Listener, access config.Access) error {
	server := &http.Server{Handler: s.handler(access), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	defer server.Close()
	sweep := time.NewTicker(time.Minute)
	defer sweep.Stop()
	for ctx.Err() == nil {
		select {
		case err := <-failed:
			return err
		case <-sweep.C:
			s.engine.DropIdleWorkspaces(httpIdleTime)
		case <-ctx.Done():
		}
	}
	// A server on its own goes on listening, because an older client's answer to a question is a request of its own.
	// A replica stops, so that any balancer turns to the others.
	if s.engine.Replica() != nil {
		server.SetKeepAlivesEnabled(false)
		_ = listener.Close()
		if err := <-failed; !errors.Is(err, net.ErrClosed) {
			return err
		}
	}
	s.engine.Drain()
	s.engine.EndRuns()
	// The last results are still being written. Open event streams never end by themselves.
	flush, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := server.Shutdown(flush); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func (s *Server) handler(access config.Access) http.Handler {
	authenticator := s.newAuthenticator(access) // it checks the Host, in place of the SDK
	maxBody := int64(MaxRequestBytes(s.engine.Config().Limits.ScriptKB))
	var older http.Handler = mcp.NewStreamableHTTPHandler(s.serverFor, &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true, SessionTimeout: httpIdleTime, MaxRequestBodyBytes: maxBody})
	stateless := mcp.NewStreamableHTTPHandler(s.serverFor, &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true, Stateless: true, PropagateRequestCancellation: true, MaxRequestBodyBytes: maxBody})
	if replica := s.engine.Replica(); replica != nil {
		older = s.shareSessions(replica, maxBody, stateless)
	}
	protocol := authenticator.guard(s.watchClients(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= firstWithInputRequests {
			stateless.ServeHTTP(w, r)
		} else {
			older.ServeHTTP(w, r)
		}
	})))
	routes := http.NewServeMux()
	routes.Handle("/mcp", protocol)
	routes.Handle("/{$}", protocol)
	routes.Handle("GET /healthz", probe(s.engine.Err))
	routes.Handle("GET /readyz", probe(s.engine.Ready))
	return authenticator.around(routes)
}

// MaxRequestBytes is the largest request to read. It leaves room for a script that is
// all escapes, or well over its limit, so that it gets a refusal that names the limit.
func MaxRequestBytes(scriptKB int) int { return max(8*scriptKB<<10, 32<<20) }

func probe(fault func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := fault(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
