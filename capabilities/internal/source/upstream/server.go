// Package upstream makes an MCP server a source of tools.
//
// The SDK's client does the handshake, the HTTP transports and cancellation.
// Every incoming message passes a tap first (tap.go), which bounds it, drops what
// would end the SDK's connection, and keeps the bytes of lists and results, which
// the SDK would round and reorder. A [Server] keeps one such session alive.
package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
	"github.com/toolpipe/toolpipe/internal/ledger"
)

// Config says how to reach a server: by Connect, URL or Command.
type Config struct {
	Name    string
	Connect func() (io.ReadWriteCloser, error)
	Command process.Command

	URL     string
	Headers map[string]string
	SSE     bool
	Tokens  Tokens // may be nil

	HeadersHelper string // a shell line that prints more headers; it runs in Command's folder
	Roots         *Roots // may be nil

	ResultMB int
	Ledger   *ledger.Ledger
	Log      *slog.Logger
}

// Tokens supplies a server's OAuth access tokens. An empty token means that
// the person has to log in.
type Tokens interface {
	// Token returns the token to send. If rejected is not empty, the server has
	// just refused that one.
	Token(ctx context.Context, rejected string) (string, error)

	// Widen is given the headers of a 403. If they name scopes that the token lacks, it
	// reports that a new token would have them, or else says what the person can do.
	Widen(ctx context.Context, refusal http.Header) (renew bool, err error)
}

// timing holds the waits and rates that tests change.
type timing struct {
	report   time.Duration // of silence at the start, before callers are told
	giveUp   time.Duration // before a start, or a reading of the list, is abandoned
	discover time.Duration // for server/discover from a server that shows no sign of life
	minPause time.Duration // between starts, doubling up to maxPause
	maxPause time.Duration
	noise    rate.Limit // bytes a second that may answer no request
}

var defaultTiming = timing{
	report: 20 * time.Second, giveUp: 3 * time.Minute, discover: 5 * time.Second,
	minPause: 100 * time.Millisecond, maxPause: 30 * time.Second, noise: noiseRate,
}

const (
	steadyAfter = 10 * time.Second // a session that lived so long resets the back-off
	refreshWait = 2 * time.Second  // how long Tools waits for a list that is known to have changed
	worthAWait  = time.Second      // a call waits for another start that is due this soon
	maxSends    = 3                // of a call that provably never arrived
)

var errClosed = errors.New("toolpipe has stopped the server")

// A Server is a [source.Source] that restarts its server when it dies.
type Server struct {
	config    Config
	timing    timing
	endpoint  *url.URL
	headers   http.Header
	transport *http.Transport
	secrets   secret.Set

	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup
	used  chan struct{} // signalled by every use
	hurry chan struct{}
	style style // belongs to supervise

	mu      sync.Mutex
	state   state
	changed chan struct{} // closed and replaced when state changes
}

type state struct {
	session  *session // nil while there is none
	list     *source.List
	listed   int64 // how many of the session's list changes the list reflects
	failure  error // why the last start failed
	failures int
	nextTry  time.Time
	cheap    time.Time // if not zero, when a caller may bring the next try forward
}

// Start returns a server that connects at its first use. It fails only if the URL or a header is malformed.
func Start(config Config) (*Server, error) { return start(config, defaultTiming) }

func start(config Config, timing timing) (*Server, error) {
	s := &Server{config: config, timing: timing, used: make(chan struct{}, 1), hurry: make(chan struct{}, 1), changed: make(chan struct{})}
	if config.URL != "" {
		var err error
		if s.endpoint, err = httpclient.ParseURL(config.URL); err != nil {
			return nil, err
		}
		if s.headers, err = httpclient.Headers(config.Headers, s.endpoint.User); err != nil {
			return nil, err
		}
		s.endpoint.User, s.transport = nil, httpclient.NewTransport()
	}
	s.secrets.AddHeaders(config.Headers)
	s.secrets.AddEndpoint(config.URL)
	s.secrets.AddCommand(config.Command.Args, config.Command.Env)
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.tasks.Go(s.supervise)
	return s, nil
}

// Identity implements [source.Identified].
func (s *Server) Identity() string {
	c := s.config
	return fmt.Sprintf("mcp %q %q %q", c.Command, c.URL+c.HeadersHelper, c.Headers)
}

// Secrets implements [source.Guarded].
func (s *Server) Secrets() *secret.Set { return &s.secrets }

// Close stops the server and waits until its processes are gone.
func (s *Server) Close() error {
	s.stop(errClosed)
	s.tasks.Wait()
	if s.transport != nil {
		s.transport.CloseIdleConnections()
	}
	return nil
}

// Tools returns the last list that the server gave, even while it restarts.
func (s *Server) Tools(ctx context.Context) (*source.List, error) {
	signal(s.used)
	now, _ := s.snapshot()
	if now.list == nil {
		stale := s.retryIfCheap(now)
		var err error
		if now, err = s.await(ctx, func(st state) bool { return st.list != nil || st.failures > stale }); err != nil {
			return nil, err
		}
		if now.list == nil {
			return nil, now.failure
		}
	}
	if now.session != nil && ctx.Err() == nil {
		now.session.expireList()
	}
	// A script that turns tools on expects them in its next command.
	if live := now.session; live != nil && live.changes.Load() > now.listed {
		wanted := live.changes.Load()
		ctx, cancel := context.WithTimeout(ctx, refreshWait)
		defer cancel()
		now, _ = s.await(ctx, func(st state) bool { return st.session != live || st.listed >= wanted })
	}
	return now.list, nil
}

// Call sends a call, and sends it again only if it provably did not arrive.
func (s *Server) Call(ctx context.Context, call source.Call) (*source.Result, error) {
	signal(s.used)
	for sends := 1; ; sends++ {
		live, err := s.session(ctx)
		if err != nil {
			return nil, source.Unsent.Mark(err)
		}
		result, err := live.call(ctx, call)
		if err == nil {
			return result, nil
		}
		fate := source.FateOf(err)
		if fate == source.Unsent && !live.usable() && sends < maxSends && ctx.Err() == nil {
			continue
		}
		if fate != source.Unsent && live.lostAfter(ctx, err) {
			err = fmt.Errorf("%w; the session no longer works, so the next call gets a new one", err)
		}
		if _, own := errors.AsType[*rpcError](err); own {
			return nil, fate.Mark(errors.New(s.secrets.Text(err.Error()))) // its URLs are meant to be followed
		}
		return nil, s.secrets.Error(err)
	}
}

// session waits for a server that is starting, but not out a long back-off.
func (s *Server) session(ctx context.Context) (*session, error) {
	now, _ := s.snapshot()
	stale := s.retryIfCheap(now)
	if wait := time.Until(now.nextTry); now.failure != nil && wait > 0 && wait < worthAWait {
		stale = now.failures
	}
	now, err := s.await(ctx, func(st state) bool {
		return st.session != nil && st.session.usable() || st.failure != nil && st.failures > stale
	})
	if err != nil {
		return nil, err
	}
	return now.session, now.failure
}

// retryIfCheap cuts the back-off short where a try costs one quick request, as
// after a login. It returns how many failures are then out of date.
func (s *Server) retryIfCheap(now state) int {
	if now.failure == nil || now.cheap.IsZero() || time.Now().Before(now.cheap) {
		return 0
	}
	signal(s.hurry)
	return now.failures
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Server) snapshot() (state, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.changed
}

func (s *Server) update(change func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) await(ctx context.Context, ready func(state) bool) (state, error) {
	for {
		now, changed := s.snapshot()
		if ready(now) {
			return now, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now, fmt.Errorf("the server is still starting: %w", ctx.Err())
		case <-s.ctx.Done():
			return now, errClosed
		}
	}
}

// supervise starts the server again and again, until Close.
func (s *Server) supervise() {
	select {
	case <-s.used:
	case <-s.ctx.Done():
		return
	}
	var pause time.Duration
	for s.ctx.Err() == nil {
		began := time.Now()
		live, list, err := s.open()
		if s.ctx.Err() != nil {
			return
		}
		pause = min(max(2*pause, s.timing.minPause), s.timing.maxPause)
		if err != nil {
			s.fail(err, pause, s.endpoint != nil && time.Since(began) < worthAWait)
		} else {
			s.serve(live, list)
			if live.answered.Load() || time.Since(began) > steadyAfter {
				pause = 0
			}
		}
		select {
		case <-time.After(pause):
		case <-s.hurry:
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Server) fail(cause error, pause time.Duration, cheap bool) {
	failure := s.secrets.Error(fmt.Errorf("cannot start: %w", cause))
	if before, _ := s.snapshot(); before.failure == nil {
		s.config.Log.Warn("a server did not start", "server", s.config.Name, "error", failure)
	}
	s.update(func(st *state) {
		st.failure, st.nextTry, st.cheap = failure, time.Now().Add(pause), time.Time{}
		st.failures++
		if cheap {
			st.cheap = time.Now().Add(worthAWait)
		}
	})
}

// serve offers a session to callers and follows its list, until it is of no more use.
func (s *Server) serve(live *session, list *source.List) {
	s.update(func(st *state) {
		*st = state{session: live, list: newer(st.list, list), failures: st.failures}
	})
	defer s.update(func(st *state) { st.session = nil })
	pace := rate.NewLimiter(5, 5)
	for {
		select {
		case <-live.listChanged:
			if pace.Wait(live.ctx) == nil {
				s.refresh(live)
			}
		case <-live.retired.Done():
			if s.ctx.Err() == nil {
				s.config.Log.Warn("reconnecting to a server", "server", s.config.Name,
					"error", s.secrets.Error(context.Cause(live.retired)))
			}
			return
		}
	}
}

func (s *Server) refresh(live *session) {
	changes := live.changes.Load()
	ctx, cancel := context.WithTimeout(live.retired, s.timing.report)
	defer cancel()
	list, err := live.list(ctx)
	s.update(func(st *state) {
		if err != nil {
			list = new(*st.list)
			list.Problems = []string{"the list may have changed, but could not be read again: " + s.secrets.Error(err).Error()}
		}
		st.list, st.listed = newer(st.list, list), changes
	})
}

// newer keeps the old pointer if nothing changed, which spares the catalog its rebuilding.
func newer(old, list *source.List) *source.List {
	if reflect.DeepEqual(old, list) {
		return old
	}
	return list
}
