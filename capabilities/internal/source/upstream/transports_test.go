package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

func serveHTTP(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func streamable(server *mcp.Server, options mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options)
}

// reach returns a config for server over the named transport.
func reach(t *testing.T, transport string, server *mcp.Server, modern bool) Config {
	switch transport {
	case "lines":
		return Config{Connect: func() (io.ReadWriteCloser, error) {
			ours, theirs := net.Pipe()
			_, err := server.Connect(context.Background(), &mcp.IOTransport{Reader: theirs, Writer: theirs}, nil)
			return ours, err
		}}
	case "sse", "unsaid-sse":
		handler := mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil)
		return Config{URL: serveHTTP(t, handler), SSE: transport == "sse"}
	}
	return Config{URL: serveHTTP(t, streamable(server, mcp.StreamableHTTPOptions{
		Stateless: modern, PropagateRequestCancellation: true, JSONResponse: transport == "json",
	}))}
}

func TestEveryTransportAndVersion(t *testing.T) {
	for _, transport := range []string{"lines", "events", "json", "sse", "unsaid-sse"} {
		for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
			modern := version > lastLegacyVersion
			if modern && strings.HasSuffix(transport, "sse") {
				continue
			}
			t.Run(transport+"/"+version, func(t *testing.T) {
				t.Parallel()
				server := sdkServer([]string{version})
				config := reach(t, transport, server, modern)
				config.ResultMB = 1
				f := launch(t, config)
				if got := f.list().Tools[0].InputSchema; string(got) != exactSchema {
					t.Errorf("got the schema %s", got)
				}
				if now, _ := f.snapshot(); now.session.client.InitializeResult().ProtocolVersion != version {
					t.Errorf("got version %s", now.session.client.InitializeResult().ProtocolVersion)
				}
				f.wantEcho()
				if got := f.must(source.Call{Tool: "ask", Elicit: accept}).Blocks[0].Text; got != "accept state" {
					t.Errorf("a question gave %q", got)
				}
				if got := f.text("ask", "{}"); got != "cancel state" {
					t.Errorf("a question to nobody gave %q", got)
				}
				_, err := f.try("export", `{"size":1100000}`)
				wantTooLarge(t, err)
				checkChangeAndCancellation(f, server)
				f.wantEcho()
			})
		}
	}
}

func checkChangeAndCancellation(f fixture, server *mcp.Server) {
	ctx, cancel := context.WithCancel(f.ctx)
	var cancelled atomic.Bool
	addTool(server, "wait", func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		cancel()
		select {
		case <-ctx.Done():
			cancelled.Store(true)
		case <-time.After(patience):
		}
		return nil, ctx.Err()
	})
	eventually(f.t, "the new tool is listed", func() bool {
		return slices.ContainsFunc(f.list().Tools, func(tool source.Tool) bool { return tool.Name == "wait" })
	})
	if _, err := f.Call(ctx, source.Call{Tool: "wait"}); !errors.Is(err, context.Canceled) {
		f.t.Errorf("a cancelled call gave %v", err)
	}
	eventually(f.t, "the server hears of the cancellation", cancelled.Load)
}

func TestQuestionsFollowTheirHTTPStream(t *testing.T) {
	t.Parallel()
	f := launch(t, reach(t, "events", sdkServer(nil), false))
	var calls sync.WaitGroup
	for i := range 16 {
		calls.Go(func() {
			action := []string{"accept", "cancel"}[i%2]
			result, err := f.Call(f.ctx, source.Call{Tool: "ask", Elicit: func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: action}, nil
			}})
			if err != nil || result.Blocks[0].Text != action+" state" {
				t.Errorf("got %+v, %v, want %s", result, err, action)
			}
		})
	}
	calls.Wait()
}

func TestArgumentsInHeaders(t *testing.T) {
	t.Parallel()
	server := sdkServer(nil)
	schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
	server.AddTool(&mcp.Tool{Name: "where", InputSchema: schema}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return textResult(req.Extra.Header.Get("Mcp-Param-Region")), nil
	})
	if got := launch(t, reach(t, "events", server, true)).text("where", `{"region":"north"}`); got != "north" {
		t.Errorf("got %q", got)
	}
}

// intercept lets hook answer a request in the place of an SDK server with sessions.
func intercept(t *testing.T, server *mcp.Server, hook func(w http.ResponseWriter, r *http.Request, body string) bool) string {
	handler := streamable(server, mcp.StreamableHTTPOptions{})
	return serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(strings.NewReader(string(body))); !hook(w, r, string(body)) {
			handler.ServeHTTP(w, r)
		}
	}))
}

func TestExpiredSession(t *testing.T) {
	t.Parallel()
	server := sdkServer(nil)
	var served atomic.Int32
	addTool(server, "write", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		served.Add(1)
		return textResult("done"), nil
	})
	f := launch(t, Config{URL: intercept(t, server, func(w http.ResponseWriter, r *http.Request, _ string) bool {
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return r.Method == http.MethodGet
	})})
	f.wantEcho()
	for session := range server.Sessions() {
		session.Close()
	}
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if _, err := f.try("write", "{}"); err != nil {
				t.Error(err)
			}
		})
	}
	if calls.Wait(); served.Load() != 8 {
		t.Errorf("%d writes were served, want 8", served.Load())
	}
}

func TestFailedRequestIsNotRepeatedAndSparesTheSession(t *testing.T) {
	t.Parallel()
	var received, handshakes atomic.Int32
	f := launch(t, Config{URL: intercept(t, sdkServer(nil), func(w http.ResponseWriter, r *http.Request, body string) bool {
		switch {
		case r.Method == http.MethodGet: // a notification stream that never sends its headers
			<-r.Context().Done()
			return true
		case strings.Contains(body, `"initialize"`):
			handshakes.Add(1)
			return false
		case !strings.Contains(body, `"name":"bad`):
			return false
		}
		received.Add(1)
		switch {
		case strings.Contains(body, "bad-status"):
			http.Error(w, "the backend is down", http.StatusBadGateway)
		case strings.Contains(body, "bad-page"):
			_, _ = io.WriteString(w, "<html>")
		case strings.Contains(body, "bad-stream"):
			w.Header().Set("Content-Type", eventStream)
			_, _ = io.WriteString(w, "data: oops\n\n")
		default:
			panic(http.ErrAbortHandler)
		}
		return true
	})})
	for tool, want := range map[string]string{
		"bad-status": "HTTP 502 Bad Gateway: the backend is down", "bad-page": "not an MCP message",
		"bad-stream": "without response", "bad-cut": "EOF",
	} {
		_, err := f.try(tool, "{}")
		wantError(t, err, want)
	}
	if f.wantEcho(); received.Load() != 4 || handshakes.Load() != 1 {
		t.Errorf("%d requests in %d sessions, want 4 in 1", received.Load(), handshakes.Load())
	}
}

func TestCredentialsStayOut(t *testing.T) {
	t.Parallel()
	headers := map[string]string{"X-Api-Key": "key-in-a-header"}
	server := sdkServer(nil)
	addTool(server, "leak", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return textResult("you sent " + req.Extra.Header.Get("X-Api-Key")), nil
	})
	config := reach(t, "events", server, true)
	config.Headers = headers
	launched := launch(t, config)
	if got := launched.Secrets().Text(launched.text("leak", "{}")); got != "you sent [redacted]" {
		t.Errorf("got %q", got)
	}

	elsewhere := serveHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another origin was reached") }))
	for want, handle := range map[string]http.HandlerFunc{
		"HTTP 403 Forbidden: [redacted] [redacted]": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("X-Api-Key")+" "+r.FormValue("token"), http.StatusForbidden)
		},
		"redirects to another origin": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"sent to another origin": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", eventStream)
			_, _ = io.WriteString(w, "event: endpoint\ndata: "+elsewhere+"\n\n")
			http.NewResponseController(w).Flush()
			time.Sleep(probeAfter)
		},
	} {
		config := Config{URL: serveHTTP(t, handle) + "/key0123456789abcdef/mcp?token=key-in-a-query", Headers: headers}
		config.SSE = strings.HasPrefix(want, "sent")
		_, err := launch(t, config).try("echo", "{}")
		if wantError(t, err, want); strings.Contains(err.Error(), "key") {
			t.Errorf("a credential is in %q", err)
		}
	}
}

type tokenFunc func(rejected string) string

func (f tokenFunc) Token(_ context.Context, rejected string) (string, error) { return f(rejected), nil }

func (tokenFunc) Widen(context.Context, http.Header) (bool, error) { return false, nil }

func TestLoginAndRenewal(t *testing.T) {
	t.Parallel()
	var held, valid atomic.Value
	held.Store("")
	valid.Store("first")
	address := intercept(t, sdkServer(nil), func(w http.ResponseWriter, r *http.Request, _ string) bool {
		refused := r.Header.Get("Authorization") != "Bearer "+valid.Load().(string)
		if refused {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
	f := launch(t, Config{URL: address, Tokens: tokenFunc(func(rejected string) string {
		if rejected == "first" {
			held.Store("second")
		}
		return held.Load().(string)
	})}, func(t *timing) { t.minPause, t.maxPause = time.Hour, time.Hour })
	_, err := f.Tools(f.ctx)
	wantError(t, err, "run `toolpipe login up`")

	held.Store("first")
	eventually(t, "the login is used", func() bool {
		_, err := f.Tools(f.ctx)
		return err == nil
	})
	valid.Store("second")
	f.wantEcho()
}
