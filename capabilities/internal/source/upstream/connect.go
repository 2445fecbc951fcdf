package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
)

// A style is one way to open a session.
type style int

const (
	discovering style = iota // server/discover, and initialize if that is refused or ignored
	pinned                   // initialize only, for servers that exit on anything else
	patient                  // server/discover, however long it takes
	olderSSE
)

const (
	lastLegacyVersion = "2025-11-25"
	methodDiscover    = "server/discover"
	probeAfter        = 150 * time.Millisecond
)

// open starts a session and reads its list, trying a second style if the way
// in which the first failed suggests one. The style that worked is kept for restarts.
func (s *Server) open() (*session, *source.List, error) {
	first := s.style
	if s.config.SSE {
		first = olderSSE
	}
	s.style = discovering
	live, list, err := s.openIn(first)
	if err == nil {
		s.style = first
		return live, list, nil
	}
	second, worthTrying := s.fallback(live, err)
	if !worthTrying {
		return nil, nil, err
	}
	live, list, secondErr := s.openIn(second)
	if secondErr == nil {
		s.style = second
		return live, list, nil
	}
	if second == olderSSE && !errors.Is(secondErr, errLoginNeeded) {
		return nil, nil, err
	}
	return nil, nil, secondErr
}

func (s *Server) fallback(failed *session, err error) (style, bool) {
	status, _ := errors.AsType[*statusError](err)
	_, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case failed.style != discovering || !failed.reached.Load() || s.ctx.Err() != nil || errors.Is(err, source.ErrSilent):
		return 0, false
	case failed.client != nil && !failed.legacy():
		return pinned, true
	case failed.client != nil || errors.Is(err, errLoginNeeded):
		return 0, false
	case status != nil:
		return olderSSE, status.code == http.StatusBadRequest || status.code == http.StatusNotFound ||
			status.code == http.StatusMethodNotAllowed
	case refused && failed.impatient:
		return patient, true
	}
	return pinned, true
}

// openIn returns a session even with an error, for fallback to look at.
func (s *Server) openIn(style style) (*session, *source.List, error) {
	live := newSession(s, style)
	transport, err := live.dial()
	var list *source.List
	if err == nil {
		settled := live.watchStart()
		if err = live.handshake(transport); err == nil {
			list, err = live.list(live.ctx)
		}
		settled()
	}
	if err != nil {
		err = live.explain(err)
		live.end(err)
	}
	s.tasks.Go(live.closeWhenDone)
	return live, list, err
}

// watchStart tells callers of a long silence, while a server that is still being
// downloaded gets longer. The function that it returns ends the watch.
func (s *session) watchStart() (settled func()) {
	timing, stop, stopped := s.server.timing, make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		report, giveUp := time.After(timing.report), time.After(timing.giveUp)
		for {
			select {
			case <-report:
				s.server.fail(s.withStderr(fmt.Errorf("%w in %v; toolpipe goes on waiting for it", source.ErrSilent, timing.report)), 0, false)
			case <-giveUp:
				s.end(s.withStderr(fmt.Errorf("%w in %v", source.ErrSilent, timing.giveUp)))
			case <-stop:
				return
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}

func (s *session) dial() (mcp.Transport, error) {
	config := &s.server.config
	if config.URL != "" {
		return s.httpTransport(), nil
	}
	var conn io.ReadWriteCloser
	var err error
	if config.Connect != nil {
		conn, err = config.Connect()
	} else if s.child, err = process.Start(config.Command); err == nil {
		conn = s.child
	}
	if err != nil {
		return nil, err
	}
	s.reached.Store(true)
	s.stream = newStream(s, conn)
	return s.stream, nil
}

func (s *session) handshake(transport mcp.Transport) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "toolpipe", Version: "1"}, &mcp.ClientOptions{
		Capabilities: s.server.config.Roots.declare(&mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{},
		}, Extensions: map[string]any{tasksExtension: struct{}{}}}),
		ElicitationHandler: s.answerInline,
		MultiRoundTrip:     &mcp.MultiRoundTripOptions{Disabled: true},
		// The tap sees the changes. The SDK subscribes to them only if it has a handler.
		ToolListChangedHandler:   func(context.Context, *mcp.ToolListChangedRequest) {},
		PromptListChangedHandler: func(context.Context, *mcp.PromptListChangedRequest) {},
	})
	if err := carryExchanges(client); err != nil {
		return err
	}
	s.serveRoots(client)
	var options mcp.ClientSessionOptions
	switch s.style {
	case discovering:
		client.AddSendingMiddleware(s.limitDiscover)
	case pinned, olderSSE:
		options.ProtocolVersion = lastLegacyVersion
	}
	var err error
	if s.client, err = client.Connect(s.ctx, transport, &options); err != nil {
		return err
	}
	s.ready.Store(true)
	go func() {
		err := s.client.Wait()
		s.end(fmt.Errorf("the connection to the server was lost: %w", errors.Join(err, io.EOF)))
	}()
	return nil
}

// limitDiscover abandons a server/discover that is being ignored, whereupon the
// SDK goes on to initialize.
func (s *session) limitDiscover(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != methodDiscover {
			return next(ctx, method, req)
		}
		ctx, abandon := context.WithTimeout(ctx, s.server.timing.discover)
		defer abandon()
		if s.stream != nil {
			go s.probe(ctx, abandon)
		}
		result, err := next(ctx, method, req)
		s.impatient = ctx.Err() != nil
		return result, err
	}
}

// probe tells a slow start from an ignored request: a ping sent after the
// request is answered only once the server has read both.
func (s *session) probe(ctx context.Context, ignored func()) {
	if !source.Sleep(ctx, probeAfter) {
		return
	}
	id, _ := jsonrpc.MakeID(float64(probeID))
	_ = s.stream.Write(ctx, &jsonrpc.Request{ID: id, Method: "ping"})
	select {
	case <-s.probed:
		if source.Sleep(ctx, probeAfter) {
			ignored()
		}
	case <-ctx.Done():
	}
}
