package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// A stream is the SDK's transport and connection over lines of JSON.
type stream struct {
	session *session
	conn    io.ReadWriteCloser
	lines   lineReader
	writing chan struct{} // held while a line is being written
	close   func() error
}

func newStream(s *session, conn io.ReadWriteCloser) *stream {
	t := &stream{
		session: s, conn: conn, lines: newLineReader(conn, 64<<10),
		writing: make(chan struct{}, 1), close: sync.OnceValue(conn.Close),
	}
	context.AfterFunc(s.ctx, func() { _ = t.Close() })
	return t
}

func (t *stream) Connect(context.Context) (mcp.Connection, error) { return t, nil }
func (t *stream) SessionID() string                               { return "" }
func (t *stream) Close() error                                    { return t.close() }

func (t *stream) Read(context.Context) (jsonrpc.Message, error) {
	s := t.session
	for s.ctx.Err() == nil {
		claim := s.server.config.Ledger.Lease(laneLease)
		line, err := t.lines.read(s.ctx, s.frameLimit(), claim)
		if err != nil {
			claim.Release()
		}
		if long, ok := errors.AsType[*overlong](err); ok {
			s.dropOverlong(t.lines, long)
		} else if err != nil {
			t.lost()
		} else if m := s.receive(frame{line, claim}, nil); m != nil {
			return m, nil
		}
	}
	return nil, context.Cause(s.ctx)
}

// Write returns when ctx ends, even if the server has stopped reading.
func (t *stream) Write(ctx context.Context, m jsonrpc.Message) error {
	s := t.session
	line, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	select {
	case t.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
	var ex *exchange
	if req, ok := m.(*jsonrpc.Request); ok && req.IsCall() {
		ex = exchangeIn(ctx)
		if ex != nil {
			id, _ := req.ID.Raw().(int64)
			s.sending(ex, id)
		}
	}
	written := make(chan error, 1)
	go func() {
		defer func() { <-t.writing }()
		n, err := t.conn.Write(append(line, '\n'))
		if err != nil {
			if n == 0 {
				s.settle(ex, source.Unsent)
			}
			t.lost()
		}
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lost ends the session of a broken connection, with all that is known of the cause.
func (t *stream) lost() {
	s := t.session
	if s.ctx.Err() != nil {
		return
	}
	cause := errors.New("the server closed the connection")
	s.retire(cause)
	if s.child != nil {
		if outcome := s.child.Outcome(); outcome != "" {
			cause = fmt.Errorf("the server exited (%s)", outcome)
		}
	}
	s.end(s.withStderr(cause))
}
