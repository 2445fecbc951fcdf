package upstream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
)

// A session is one connection, from its handshake to its end.
type session struct {
	server *Server
	style  style
	client *mcp.ClientSession
	stream *stream        // nil over HTTP
	child  *process.Child // nil unless the server is a command

	// Ending a session fails its requests. Retiring it only keeps new ones away.
	ctx, retired context.Context
	end, retire  context.CancelCauseFunc

	reached   atomic.Bool // there was somebody at the other end
	addressed atomic.Bool // an SSE server has said where to post
	ready     atomic.Bool // the handshake is over
	answered  atomic.Bool // a call got its answer
	impatient bool        // server/discover was abandoned
	probed    chan struct{}
	noise     *rate.Limiter

	helped     helpedHeaders
	askedRoots atomic.Pointer[time.Time] // when the server first did

	changes     atomic.Int64 // how often the server has said that its list changed
	listChanged chan struct{}

	mu        sync.Mutex
	active    int
	idle      chan struct{}
	pending   map[int64]*exchange
	abandoned map[int64]abandonedCall
}

func newSession(server *Server, style style) *session {
	s := &session{
		server: server, style: style, noise: rate.NewLimiter(noiseRate, noiseBurst),
		probed: make(chan struct{}, 1), listChanged: make(chan struct{}, 1), idle: make(chan struct{}, 1),
		pending: map[int64]*exchange{}, abandoned: map[int64]abandonedCall{},
	}
	s.ctx, s.end = context.WithCancelCause(server.ctx)
	s.retired, s.retire = context.WithCancelCause(s.ctx)
	return s
}

func (s *session) usable() bool { return s.retired.Err() == nil }

func (s *session) closeWhenDone() {
	<-s.retired.Done()
	for s.ctx.Err() == nil {
		s.mu.Lock()
		if s.active == 0 {
			s.end(context.Cause(s.retired))
		}
		s.mu.Unlock()
		select {
		case <-s.idle:
		case <-s.ctx.Done():
		}
	}
	if s.stream != nil {
		_ = s.stream.Close()
	}
	if s.client != nil {
		_ = s.client.Close()
	}
}

// An exchange is one tools/list or tools/call request. It travels to the
// transport in the request's context, and the tap leaves the answer in it.
type exchange struct {
	call *source.Call // nil for a list
	ctx  context.Context
	fail context.CancelCauseFunc

	// These are guarded by the session's mutex.
	id       int64
	sent     bool // it may have arrived
	answer   *message
	finished bool // nobody will take an answer
}

type exchangeKey struct{}

func exchangeIn(ctx context.Context) *exchange {
	ex, _ := ctx.Value(exchangeKey{}).(*exchange)
	return ex
}

// unsent marks the failure of a request that provably did not reach its tool.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// request runs send, which makes one request through the SDK, and returns the
// result's own bytes, whose claim the caller releases.
func (s *session) request(ctx context.Context, call *source.Call, send func(context.Context) error) (frame, error) {
	ex := &exchange{call: call}
	ex.ctx, ex.fail = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), exchangeKey{}, ex))
	for _, outer := range []context.Context{ctx, s.ctx} {
		if outer.Err() != nil {
			return frame{}, unsent{context.Cause(outer)}
		}
		stop := context.AfterFunc(outer, func() { ex.fail(context.Cause(outer)) })
		defer stop()
	}
	s.mu.Lock()
	s.active++
	s.mu.Unlock()

	err := send(ex.ctx)
	answer, sent := s.finish(ex)
	if answer != nil {
		refusal := answer.refusal()
		if refusal == nil {
			s.release(ex)
			return frame{answer.Result, answer.claim}, nil
		}
		answer.claim.Release()
		// A server may answer a cancellation with an error of its own, which says less.
		if ctx.Err() == nil {
			s.release(ex)
			return frame{}, refusal
		}
	}
	if ex.ctx.Err() != nil {
		err = context.Cause(ex.ctx)
	} else {
		err = s.explain(err)
	}
	ex.fail(err)
	if !sent && !s.usable() {
		return frame{}, unsent{err}
	}
	return frame{}, err
}

func (s *session) finish(ex *exchange) (answer *message, sent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pending, ex.id)
	answer, ex.answer, ex.finished = ex.answer, nil, true
	if answer == nil && ex.sent && ex.call != nil {
		s.abandon(ex)
	}
	if s.active--; s.active == 0 {
		signal(s.idle)
	}
	return answer, ex.sent
}

// release ends an answered exchange. An HTTP response gets a moment to end by
// itself, or its connection could not be used again.
func (s *session) release(ex *exchange) {
	if s.stream != nil {
		ex.fail(nil)
		return
	}
	time.AfterFunc(time.Second, func() { ex.fail(nil) })
}

// sending notes that a request is about to leave.
func (s *session) sending(ex *exchange, id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ex.id, ex.sent = id, true
	if !ex.finished {
		s.pending[id] = ex
	}
}

// notSent takes that back.
func (s *session) notSent(ex *exchange) {
	if ex != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		ex.sent = false
	}
}

// explain replaces an error of the SDK's with its cause, where we know it.
func (s *session) explain(err error) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if err == nil {
		return errors.New("the server's answer was not meant for this request")
	}
	return httpclient.Cause(err)
}

// withStderr adds the last lines that a child wrote there.
func (s *session) withStderr(err error) error {
	const maxLines, maxBytes = 12, 1500
	if s.child == nil {
		return err
	}
	// Masking comes first, so that no cut leaves half a credential.
	text := strings.TrimSpace(s.server.secrets.Message(s.child.Stderr()))
	if text == "" {
		return err
	}
	lines := strings.Split(strings.ToValidUTF8(text[max(0, len(text)-maxBytes):], ""), "\n")
	return fmt.Errorf("%w; its stderr ends with:\n  %s", err, strings.Join(lines[max(0, len(lines)-maxLines):], "\n  "))
}
