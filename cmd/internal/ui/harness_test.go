package ui

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/demo"
	"github.com/toolpipe/toolpipe/shell/worker"
)

func TestMain(m *testing.M) {
	worker.Main(builtins.All())
	os.Exit(m.Run())
}

// A browser talks to a playground on the demo servers, as the page does.
type browser struct {
	*testing.T
	playground *Playground
	link       string
}

func open(t *testing.T, c *config.Config) browser {
	t.Helper()
	if err := demo.AddServers(c, DemoLatency); err != nil {
		t.Fatal(err)
	}
	if err := demo.AddFiles(c, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	e, err := c.Open(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	e.Catalog().Inspect(t.Context()) // waits for the servers
	p, served := New(e, Demo{Servers: true, Files: true}, nil), make(chan error)
	go func() { served <- p.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return browser{t, p, p.Link(listener.Addr())}
}

type response struct {
	status int
	header http.Header
	body   string
}

func (b browser) request(ctx context.Context, method, route, body string) *http.Request {
	b.Helper()
	req, err := http.NewRequestWithContext(ctx, method, b.link+route, strings.NewReader(body))
	if err != nil {
		b.Fatal(err)
	}
	return req
}

func (b browser) do(req *http.Request) response {
	b.Helper()
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(body)}
}

func (b browser) send(method, route, body string) response {
	b.Helper()
	return b.do(b.request(b.Context(), method, route, body))
}

func get[T any](b browser, route string) (found T) {
	b.Helper()
	got := b.send(http.MethodGet, route, "")
	if err := json.Unmarshal([]byte(got.body), &found); err != nil {
		b.Fatalf("%s gave %+v", route, got)
	}
	return found
}

// follow runs a script, and passes on its events. It returns nil if ctx ends first.
func (b browser) follow(ctx context.Context, args runArguments, onEvent func(event)) *report {
	b.Helper()
	body, _ := json.Marshal(args)
	resp, err := http.DefaultClient.Do(b.request(ctx, http.MethodPost, "api/runs/0", string(body)))
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	for events := json.NewDecoder(resp.Body); ctx.Err() == nil; {
		var e event
		if err := events.Decode(&e); err != nil {
			b.Fatal(err)
		} else if e.Report != nil {
			return e.Report
		}
		onEvent(e)
	}
	return nil
}

// run runs a script that must ask as many questions as there are answers.
func (b browser) run(script string, answers ...string) *report {
	b.Helper()
	r := b.follow(b.Context(), runArguments{Script: script}, func(e event) {
		if e.Question == nil {
			return
		} else if len(answers) == 0 {
			b.Fatalf("one question too many: %s", e.Question.Text)
		}
		b.send(http.MethodPost, "api/questions/"+e.Question.ID+"/"+answers[0], "")
		answers = answers[1:]
	})
	if len(answers) > 0 {
		b.Errorf("nothing was asked for %q", answers)
	}
	return r
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}
