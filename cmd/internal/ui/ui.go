// Package ui is `toolpipe ui`: one embedded page, and the routes through which it
// runs scripts on an engine. page/api.js has the same messages from the other side.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/internal/engine"
)

//go:embed page
var embedded embed.FS

// A Playground serves the page to whoever has its link.
type Playground struct {
	engine   *engine.Engine
	onDemo   bool
	problems []string
	token    string
}

// New returns a playground with a new token. onDemo says that the engine has the demo
// servers, which the lessons need. problems are the config's.
func New(e *engine.Engine, onDemo bool, problems []string) *Playground {
	return &Playground{engine: e, onDemo: onDemo, problems: problems, token: strings.ToLower(rand.Text())}
}

// Link returns the page's address. The token is the first part of every path, and
// not a cookie, which a browser would also send to this machine's other ports.
func (p *Playground) Link(address net.Addr) string {
	return fmt.Sprintf("http://%s/%s/", address, p.token)
}

// Serve serves until ctx ends, which also ends the runs under way.
func (p *Playground) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{Handler: server.SameSite(p.guard(p.routes())), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx }}
	defer web.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	lastReports, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = web.Shutdown(lastReports)
	return nil
}

func (p *Playground) routes() http.Handler {
	page, _ := fs.Sub(embedded, "page")
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.Handle("GET /api/setup", answering(p.describeSetup))
	routes.Handle("GET /api/tools", answering(p.findTools))
	routes.Handle("GET /api/help", answering(p.describeTool))
	routes.Handle("GET /api/folder", answering(p.listFolder))
	routes.Handle("GET /api/file", answering(p.previewFile))
	routes.Handle("GET /api/changes", answering(p.showChanges))
	routes.Handle("POST /api/changes/{digest}/apply", p.decide(true))
	routes.Handle("POST /api/changes/{digest}/discard", p.decide(false))
	routes.HandleFunc("POST /api/runs", p.run)
	routes.HandleFunc("POST /api/runs/{id}/stop", p.stop)
	routes.HandleFunc("POST /api/questions/{id}/{answer}", p.answer)
	return routes
}

// With no trusted type allowed, the browser itself refuses to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (p *Playground) guard(next http.Handler) http.Handler {
	next = http.StripPrefix("/"+p.token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		switch token, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); {
		case subtle.ConstantTimeCompare([]byte(token), []byte(p.token)) != 1:
			http.Error(w, "open the link that `toolpipe ui` printed; it is new at each start", http.StatusForbidden)
		case !hasSlash:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answering serves what look finds as JSON. Its error says why nothing was found.
func answering[T any](look func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		found, err := look(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		writeLine(w, found)
	}
}

// writeLine reports no error, because a page that has gone ends its request's context.
func writeLine(w http.ResponseWriter, value any) {
	_ = json.MarshalEncode(jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true)), value)
}

type setup struct {
	Lessons   []lesson `json:"lessons"`
	LatencyMS int64    `json:"latencyMs"`
	Folders   []string `json:"folders"`
	Problems  []string `json:"problems"`
	Overlay   bool     `json:"overlay"`
}

func (p *Playground) describeSetup(*http.Request) (setup, error) {
	s := setup{Folders: []string{"/home/agent", "/tmp", "/calls"}, Problems: p.problems, Overlay: p.engine.Config().HasOverlay()}
	if p.onDemo {
		s.Lessons, s.LatencyMS = lessons, DemoLatency.Milliseconds()
	}
	for _, mount := range p.engine.Config().Mounts {
		s.Folders = append(s.Folders, mount.Guest)
	}
	return s, nil
}
