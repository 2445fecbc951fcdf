// Package ui is `toolpipe ui`: one embedded page, and the routes through which it
// runs scripts on an engine. page/api.js has the same messages from the other side.
package ui

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/cmd/internal/demo"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/vfs"
)

//go:embed page
var embedded embed.FS

// A Playground serves the page to whoever has its link.
type Playground struct {
	engine   *engine.Engine
	demo     Demo
	problems []string
	token    string
	history  history
}

// Demo says which parts of the demo an engine has. A lesson is offered if it has what it needs.
type Demo struct{ Servers, Files bool }

// New returns a playground with a new token. problems are the config's.
func New(e *engine.Engine, has Demo, problems []string) *Playground {
	return &Playground{engine: e, demo: has, problems: problems, token: strings.ToLower(rand.Text()),
		history: history{last: map[int]*pastRun{}}}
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
	routes.Handle("GET /api/runs/{lesson}", answering(p.history.lastReport))
	routes.HandleFunc("POST /api/runs/{lesson}", p.run)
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
	Folders   []entry  `json:"folders"` // where runs start comes first
	Problems  []string `json:"problems"`
	Overlay   bool     `json:"overlay"` // of the person's own
}

func (p *Playground) describeSetup(*http.Request) (setup, error) {
	config := p.engine.Config()
	s := setup{Problems: p.problems}
	if p.demo.Servers {
		s.LatencyMS = DemoLatency.Milliseconds()
		s.Lessons = slices.DeleteFunc(slices.Clone(lessons), func(l lesson) bool { return l.needsFiles && !p.demo.Files })
	}
	folders := []string{cmp.Or(config.Workdir, home), home, "/tmp", "/calls"}
	for _, mount := range config.Mounts {
		folders = append(folders, mount.Guest)
		isDemo := p.demo.Files && mount.Guest == demo.Folder
		s.Overlay = s.Overlay || mount.Mode == vfs.Overlay && !isDemo
	}
	for _, name := range append(folders, "/") {
		if top := newEntry(name); !slices.Contains(s.Folders, top) {
			s.Folders = append(s.Folders, top)
		}
	}
	return s, nil
}
