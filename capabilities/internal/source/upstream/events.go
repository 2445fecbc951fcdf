package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const (
	listenWait   = 500 * time.Millisecond // for the notification stream to open
	maxFieldSize = 8 << 10
)

// An event is one server-sent event.
type event struct {
	name, id, retry string
	frame
}

// readEvent returns an event whose claim must be released, even with an error.
func (s *session) readEvent(lines lineReader, on *exchange) (event, error) {
	ctx, e := s.ctx, event{frame: frame{claim: s.server.config.Ledger.Lease(laneLease)}}
	if on != nil {
		ctx, e.claim = on.ctx, s.server.config.Ledger.Claim()
	}
	for s.ctx.Err() == nil {
		line, err := lines.read(ctx, s.frameLimit()-len(e.data), e.claim)
		if err != nil && (!errors.Is(err, io.EOF) || len(e.data) == 0) {
			return e, err
		}
		if len(line) == 0 {
			return e, nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		if string(field) == "data" {
			if e.data == nil {
				e.data = value
			} else {
				e.data = append(append(e.data, '\n'), value...)
			}
			continue
		}
		text := string(value[:min(len(value), maxFieldSize)])
		switch string(field) {
		case "event":
			e.name = text
		case "id":
			e.id = text
		case "retry":
			e.retry = text
		}
		s.charge(len(line))
	}
	return e, context.Cause(s.ctx)
}

// relay taps the events of from and writes what is left of them to the SDK.
func (s *session) relay(to io.Writer, from io.Reader, on *exchange) error {
	lines := newLineReader(from, 8<<10)
	for s.ctx.Err() == nil {
		e, err := s.readEvent(lines, on)
		if err != nil || e.name != "" && e.name != "message" {
			e.claim.Release()
		}
		long, tooLong := errors.AsType[*overlong](err)
		switch {
		case tooLong && on != nil:
			on.fail(s.tooLarge())
			return err
		case tooLong:
			long.start = bytes.TrimPrefix(long.start, []byte("data:"))
			s.dropOverlong(lines, long)
		case err != nil:
			return err
		default:
			if err := s.relayEvent(to, e, on); err != nil {
				return err
			}
		}
	}
	return context.Cause(s.ctx)
}

func (s *session) relayEvent(to io.Writer, e event, on *exchange) error {
	var out []byte
	if on != nil && e.id != "" {
		out = fmt.Appendf(out, "id: %s\nretry: %s\n", e.id, e.retry) // with these the SDK resumes a broken stream
	}
	if e.name == "endpoint" && s.style == olderSSE && !s.addressed.Swap(true) {
		out = fmt.Appendf(out, "event: endpoint\ndata: %s\n", bytes.TrimSpace(e.data))
	} else if e.name != "" && e.name != "message" {
		s.charge(len(e.data))
	} else if m := s.receive(e.frame, on); m != nil {
		data, err := jsonrpc.EncodeMessage(m)
		if err != nil {
			return err
		}
		out = fmt.Appendf(out, "data: %s\n", data)
	}
	if out == nil {
		return nil
	}
	_, err := to.Write(append(out, '\n'))
	return err
}

// relayed returns the tapped form of the event stream that answers a request.
func (s *session) relayed(body io.ReadCloser, on *exchange, method string) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(s.ctx, func() {
		_ = body.Close()
		_ = r.Close()
	})
	go func() {
		began := time.Now()
		err := s.relay(w, body, on)
		if method == "subscriptions/listen" && time.Since(began) > steadyAfter {
			s.retire(errors.New("the server's notifications have stopped"))
		}
		if s.style == olderSSE && s.addressed.Load() {
			s.retire(errors.New("the server closed the connection"))
		}
		stop()
		_ = body.Close()
		_ = w.CloseWithError(err)
	}()
	return r
}

// listen answers the SDK's request for the notification stream with one that
// never ends. The SDK would wait for the server's headers before anything else,
// and fail the session once a proxy has cut the quiet stream a few times.
func (s *session) listen(req *http.Request) *http.Response {
	r, w := io.Pipe()
	context.AfterFunc(s.ctx, func() { _ = w.Close() })
	tried := make(chan struct{}, 1)
	go s.keepListening(req.WithContext(s.retired), w, tried)
	select {
	case <-tried:
	case <-time.After(listenWait):
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStream}}, Body: r, Request: req}
}

func (s *session) keepListening(req *http.Request, to io.Writer, tried chan<- struct{}) {
	timing, opened := s.server.timing, false
	client := http.Client{CheckRedirect: httpclient.StayOnOrigin, Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
		return s.send(req, nil)
	})}
	for pause := time.Duration(0); source.Sleep(req.Context(), pause); pause = min(max(2*pause, timing.minPause), timing.maxPause) {
		began := time.Now()
		resp, err := client.Do(req)
		signal(tried)
		if err != nil {
			continue
		}
		streams := resp.StatusCode == http.StatusOK && httpclient.MediaType(resp.Header.Get("Content-Type")) == eventStream
		if streams {
			if opened {
				s.noteChange() // one may have been missed
			}
			opened = true
			_ = s.relay(to, resp.Body, nil)
		}
		_ = resp.Body.Close()
		switch {
		case streams && time.Since(began) > steadyAfter:
			pause = 0
		case opened && (resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusBadRequest):
			s.retire(errExpired)
		case !opened && resp.StatusCode < http.StatusInternalServerError:
			return // the server has no such stream
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
