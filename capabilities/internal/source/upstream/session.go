package upstream

import (
	"context"
	"errors"
	"net/http/cookiejar"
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
	cookies    *cookiejar.Jar            // by which a load balancer keeps the session on one node
	checks     rate.Sometimes            // of whether the server still knows the session
	askedRoots atomic.Pointer[time.Time] // when the server first did

	changes     atomic.Int64 // how often the server has said that its list changed
	listChanged chan struct{}
	staleAt     atomic.Pointer[time.Time] // when the list's ttlMs runs out, if it has one

	mu        sync.Mutex
	active    int
	idle      chan struct{}
	pending   map[int64]*exchange
	abandoned map[int64]abandonedCall
}

func newSession(server *Server, style style) *session {
	s := &session{
		server: server, style: style, noise: rate.NewLimiter(server.timing.noise, noiseBurst),
		probed: make(chan struct{}, 1), listChanged: make(chan struct{}, 1), idle: make(chan struct{}, 1),
		pending: map[int64]*exchange{}, abandoned: map[int64]abandonedCall{},
	}
	s.cookies, _ = cookiejar.New(nil)
	s.checks.Interval = time.Second
	s.ctx, s.end = context.WithCancelCause(server.ctx)
	s.retired, s.retire = context.WithCancelCause(s.ctx)
	return s
}

func (s *session) usable() bool { return s.retired.Err() == nil }

func (s *session) legacy() bool {
	return s.client.InitializeResult().ProtocolVersion <= lastLegacyVersion
}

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

// An exchange is one request after the handshake. It travels to the
// transport in the request's context, and the tap leaves the answer in it.
type exchange struct {
	call   *source.Call // nil for a request of toolpipe's own
	method string
	params members
	ctx    context.Context
	fail   context.CancelCauseFunc

	// These are guarded by the session's mutex.
	id       int64
	fate     source.Fate // if no answer comes
	answer   *message
	finished bool // nobody will take an answer
}

type exchangeKey struct{}

func exchangeIn(ctx context.Context) *exchange {
	ex, _ := ctx.Value(exchangeKey{}).(*exchange)
	return ex
}

// request makes one request, and returns the result's own bytes, whose claim the
// caller releases. Its error is marked with the request's fate.
func (s *session) request(ctx context.Context, call *source.Call, method string, params members) (frame, error) {
	ex := &exchange{fate: source.Unsent, call: call, method: method, params: params}
	ex.ctx, ex.fail = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), exchangeKey{}, ex))
	for _, outer := range []context.Context{ctx, s.ctx} {
		if outer.Err() != nil {
			return frame{}, source.Unsent.Mark(context.Cause(outer))
		}
		stop := context.AfterFunc(outer, func() { ex.fail(context.Cause(outer)) })
		defer stop()
	}
	s.mu.Lock()
	s.active++
	s.mu.Unlock()

	err := ex.send(s.client)
	answer, fate := s.finish(ex)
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
			return frame{}, source.Answered.Mark(refusal)
		}
	}
	if ex.ctx.Err() != nil {
		err = context.Cause(ex.ctx)
	} else {
		err = s.explain(err)
	}
	ex.fail(err)
	return frame{}, fate.Mark(err)
}

func (s *session) finish(ex *exchange) (answer *message, fate source.Fate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pending, ex.id)
	answer, ex.answer, ex.finished = ex.answer, nil, true
	if answer == nil && ex.fate == source.Unanswered && ex.call != nil {
		s.abandon(ex)
	}
	s.active--
	if s.active == 0 {
		signal(s.idle)
	}
	return answer, ex.fate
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
	ex.id, ex.fate = id, source.Unanswered
	if !ex.finished {
		s.pending[id] = ex
	}
}

// settle notes what the transport has since learnt of it.
func (s *session) settle(ex *exchange, fate source.Fate) {
	if ex != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		ex.fate = fate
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
