package capabilities_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

func TestBrokenSourcesLeaveTheOthersWorking(t *testing.T) {
	const spec = `{"openapi":"3.1.0","paths":{"/repos/{repo}/issues":{"post":{"operationId":"issues/create",
		"requestBody":{"content":{"application/json":{"schema":{"properties":{"title":{"type":"string"},"id":{"type":"integer"}}}}}}}}}}`
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/api.json":
			fmt.Fprint(w, spec)
		case "/mcp":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprintf(w, "%s %s", r.RequestURI, body)
		}
	}))
	defer site.Close()
	broker, err := capabilities.New(capabilities.Config{StateDir: t.TempDir(), Policy: policy.Policy{Allow: []policy.Rule{{Tool: "rest.*"}}}})
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	if err := errors.Join(
		broker.AddServer("unset", capabilities.Server{Err: errors.New("TOKEN is not set")}),
		broker.AddServer("empty", capabilities.Server{}),
		broker.AddServer("scheme", capabilities.Server{URL: "mcp"}),
		broker.AddServer("locked", capabilities.Server{URL: site.URL + "/mcp"}),
		broker.AddAPI("missing", capabilities.API{Spec: "no-such-file.json"}),
		broker.AddAPI("rest", capabilities.API{Spec: site.URL + "/api.json"}),
	); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]struct {
		status int
		text   string
	}{
		"unset.x": {1, "TOKEN is not set"}, "empty.x": {1, "neither a command nor a URL"}, "scheme.x": {1, "must start with http"},
		"locked.x": {1, "toolpipe login locked"}, "missing.x": {1, "cannot load no-such-file.json"},
		"rest.issues_create --repo ..":                                     {2, "cannot stand for {repo}"},
		"rest.issues_create --repo a/b --title 1.10 --id 9007199254740993": {0, `/repos/a%2Fb/issues {"title":"1.10","id":9007199254740993}`},
	} {
		got := broker.Begin(capabilities.RunOptions{}).Run(t.Context(), command.Request{Args: strings.Fields(line)})
		if got.Status != want.status || !strings.Contains(string(got.Stdout)+got.Stderr, want.text) {
			t.Errorf("%s: got %d %s%s, want %v", line, got.Status, got.Stdout, got.Stderr, want)
		}
	}
}
