package server

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/engine"
)

// The SDK gives a handler the headers of an older client's HTTP request, but not its
// context. This header holds the key to that.
const requestHeader = "Toolpipe-Request"

// clients is what tells that a client over HTTP has gone.
type clients struct {
	requests sync.Map // the contexts of those under way, by requestHeader
	sessions sync.Map // the ids of those whose end is watched for
	calls    sync.Map // on a replica, what cancels those that wait for a run, by callHeader
}

// watchClients goes between authentication and the SDK's handler.
func (s *Server) watchClients(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := auth.TokenInfoFromContext(r.Context())
		if r.Method == http.MethodDelete && token != nil { // first, since the SDK waits for the session's calls
			s.engine.EndSession(token.UserID, r.Header.Get(sessionHeader))
		}
		key := rand.Text()
		r.Header.Set(requestHeader, key)
		r.Header.Del(callHeader)
		s.clients.requests.Store(key, r.Context())
		defer s.clients.requests.Delete(key)
		next.ServeHTTP(w, r)
	})
}

// sessionOf returns the id of a request's session, if it has one, and sees that its runs end when it expires.
func (s *Server) sessionOf(req *mcp.CallToolRequest) string {
	session, owner := req.Session, caller(req)
	id := session.ID()
	if s.engine.Replica() != nil && req.Extra != nil {
		return req.Extra.Header.Get(sessionHeader)
	}
	if id == "" {
		return ""
	}
	if _, watched := s.clients.sessions.LoadOrStore(id, nil); !watched {
		go func() {
			_ = session.Wait()
			s.engine.EndSession(owner, id)
			s.clients.sessions.Delete(id)
		}()
	}
	return id
}

// tieToClient gives a run to the request's session, and gives the request up if its connection breaks while
// the run is queued. A run under way goes on: in the older protocols a broken connection cancels nothing.
func (s *Server) tieToClient(ctx context.Context, req *mcp.CallToolRequest, run *engine.Run) (_ context.Context, untie func()) {
	run.JoinSession(s.sessionOf(req))
	if req.Extra == nil || req.Extra.Header.Get(requestHeader) == "" {
		return ctx, func() {}
	}
	ctx, giveUp := context.WithCancel(ctx)
	gone := func() {
		if run.Queued() {
			giveUp()
			run.Cancel()
		}
	}
	stored, _ := s.clients.requests.Load(req.Extra.Header.Get(requestHeader))
	request, underWay := stored.(context.Context)
	if !underWay {
		gone()
		return ctx, giveUp
	}
	stop := context.AfterFunc(request, gone)
	return ctx, func() {
		stop()
		giveUp()
	}
}
