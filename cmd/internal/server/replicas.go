package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/fleet"
)

const (
	sessionHeader = "Mcp-Session-Id"

	// callHeader holds the key to the context that an older client's notifications/cancelled ends.
	callHeader = "Toolpipe-Call"
)

// An ending is what a client has ended, as every replica hears of it: one call of a session, or all of it.
type ending struct {
	Caller, Session string
	Call            string `json:",omitempty"` // its JSON-RPC id, as JSON
}

func (e ending) key() string {
	text, _ := json.Marshal(e)
	return string(text)
}

// shareSessions serves older clients with no replica holding their session. Its id only tells
// which calls and runs belong together, so that a client can end them through any replica.
func (s *Server) shareSessions(replica *fleet.Replica, maxBody int64, stateless http.Handler) http.Handler {
	replica.Handle(fleet.Handlers{Serve: s.serveVisit, Hear: s.hearEnding})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const maxID = 200 // so that an ending fits in a notification
		ended := ending{Caller: auth.TokenInfoFromContext(r.Context()).UserID, Session: r.Header.Get(sessionHeader)}
		switch {
		case len(ended.Session) > maxID:
			http.Error(w, "no such session", http.StatusNotFound)
			return
		case ended.Session == "":
			w.Header().Set(sessionHeader, rand.Text())
			stateless.ServeHTTP(w, r)
			return
		case r.Method == http.MethodDelete:
			announce(w, replica, ended, http.StatusNoContent)
			return
		}
		body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1)) // the SDK refuses one that is too large
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		var message struct {
			ID     json.RawMessage
			Method string
			Params struct{ RequestID json.RawMessage }
		}
		_ = json.Unmarshal(body, &message) // and says what is wrong with this
		switch {
		case len(message.ID)+len(message.Params.RequestID) > maxID:
		case message.Method == "notifications/cancelled" && message.Params.RequestID != nil:
			ended.Call = string(message.Params.RequestID)
			announce(w, replica, ended, http.StatusAccepted)
			return
		case message.Method == "tools/call" && message.ID != nil:
			ended.Call = string(message.ID)
			r.Header.Set(callHeader, ended.key())
		}
		stateless.ServeHTTP(w, r)
	})
}

func announce(w http.ResponseWriter, replica *fleet.Replica, ended ending, status int) {
	if err := replica.Announce(ended.key()); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(status)
}

func (s *Server) hearEnding(news string) {
	var ended ending
	if json.Unmarshal([]byte(news), &ended) != nil {
		return
	}
	if ended.Call == "" {
		s.engine.EndSession(ended.Caller, ended.Session)
	} else if cancel, underWay := s.clients.calls.Load(news); underWay {
		cancel.(context.CancelFunc)()
	}
}

// untilCancelled returns a context that also ends when the client cancels the request through any replica.
func (s *Server) untilCancelled(ctx context.Context, req *mcp.CallToolRequest) (_ context.Context, untie func()) {
	if req.Extra == nil || req.Extra.Header.Get(callHeader) == "" {
		return ctx, func() {}
	}
	key := req.Extra.Header.Get(callHeader)
	ctx, cancel := context.WithCancel(ctx)
	s.clients.calls.Store(key, cancel)
	return ctx, func() {
		s.clients.calls.Delete(key)
		cancel()
	}
}
