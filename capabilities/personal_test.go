package capabilities

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/policy"
)

// A hub is an MCP server at which each key, NAME-KEY, has the tools whoami and NAME_only.
type hub struct {
	Server
	mu       sync.Mutex
	accounts map[string]*mcp.Server
}

func newHub(t *testing.T) *hub {
	h := &hub{accounts: map[string]*mcp.Server{}}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		return h.account(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}, nil))
	t.Cleanup(web.Close)
	h.URL, h.Headers = web.URL, map[string]string{"Authorization": "Bearer ${caller:KEY}"}
	return h
}

func (h *hub) account(key string) *mcp.Server {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.accounts[key] == nil {
		name, _, _ := strings.Cut(key, "-")
		h.accounts[key] = mcp.NewServer(&mcp.Implementation{Name: "hub", Version: "1"}, nil)
		for _, tool := range []string{"whoami", name + "_only"} {
			h.accounts[key].AddTool(&mcp.Tool{Name: tool, InputSchema: map[string]any{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(`{"%s_field":%q}`, name, key)}}}, nil
			})
		}
	}
	return h.accounts[key]
}

func (h *hub) sessions(key string) int { return len(slices.Collect(h.account(key).Sessions())) }

func (h *hub) awaitNoSession(t *testing.T, key string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); h.sessions(key) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the session of %s stays open", key)
		}
	}
}

var keyHolders = Callers{"ann": {Vars: map[string]string{"KEY": "ann-0a1b2c3d"}}, "bob": {Vars: map[string]string{"KEY": "bob-4e5f6a7b"}}, "cy": {}}

func hubRig(t *testing.T, h *hub, policyJSON, cacheDir string) (*Broker, *recorder) {
	b, s := newRig(t, policyJSON, Config{Callers: keyHolders, CacheDir: cacheDir})
	if err := b.AddServer("hub", h.Server); err != nil {
		t.Fatal(err)
	}
	return b, s
}

func TestEachCallerHasASessionWithItsOwnVariables(t *testing.T) {
	h, cache := newHub(t), t.TempDir()
	b, s := hubRig(t, h, `{"allow": ["*"]}`, cache)
	ann, bob, cy := b.Begin(RunOptions{Caller: "ann"}), b.Begin(RunOptions{Caller: "bob"}), b.Begin(RunOptions{Caller: "cy"})
	s.always(textResult("bob-4e5f6a7b", false))
	for _, r := range []*Run{ann, cy, b.Begin(RunOptions{})} {
		expectLine(t, r, "s.get_checks", 0, "[redacted]") // before its owner has come
	}
	if h.sessions("ann-0a1b2c3d") != 0 {
		t.Error("a session was opened before it was needed")
	}
	expectLine(t, ann, "hub.whoami", 0, `{"ann_field":"[redacted]"}`)
	expectLine(t, bob, "hub.ann_only", 127, "no such tool")
	expectLine(t, bob, "hub.bob_only", 0, `{"bob_field":"[redacted]"}`)
	expectLine(t, cy, "hub.whoami", 126, "its headers take ${caller:KEY}")
	expectLine(t, b.Begin(RunOptions{}), "hub.whoami", 126, "only a caller of `serve --http`")
	found, _ := b.For("cy").Search(t.Context(), Query{Text: "whoami"})
	if listed := runLine(t, cy, "tools"); strings.Contains(found+string(listed.Stdout)+listed.Stderr, "hub") {
		t.Errorf("a caller without the variable is shown %s\n%+v", found, listed)
	}

	b.Close()
	b, _ = hubRig(t, h, `{}`, cache)
	if overview := b.For("bob").Overview(2000); !strings.Contains(overview, "bob_only") || strings.Contains(overview, "ann_only") {
		t.Errorf("from the cache: %s", overview)
	}
	expectLine(t, b.Begin(RunOptions{Caller: "ann"}), "hub.whoami --help", 0, "ann_field")
	if help := runLine(t, b.Begin(RunOptions{Caller: "bob"}), "hub.whoami --help").Stdout; strings.Contains(string(help), "ann_field") {
		t.Errorf("from the cache: %s", help)
	}
}

func TestAnIdleCallersSessionClosesButNotWhileItsCallWaits(t *testing.T) {
	h := newHub(t)
	b, _ := hubRig(t, h, `{"allow": ["hub.bob_only"]}`, "")
	b.callerIdleTime = 20 * time.Millisecond
	ann := b.Begin(RunOptions{Caller: "ann", Ask: func(context.Context, policy.Question) (policy.Answer, error) {
		expectLine(t, b.Begin(RunOptions{Caller: "bob"}), "hub.bob_only", 0, "bob_field")
		h.awaitNoSession(t, "bob-4e5f6a7b")
		if h.sessions("ann-0a1b2c3d") == 0 {
			t.Error("the call that waits has no session")
		}
		return policy.AllowOnce, nil
	}})
	for range 2 {
		expectLine(t, ann, "hub.whoami", 0, "ann_field")
		h.awaitNoSession(t, "ann-0a1b2c3d")
	}
}

func TestAChangedVariableEndsTheOldSession(t *testing.T) {
	h := newHub(t)
	b, _ := hubRig(t, h, `{"allow": ["*"]}`, "")
	ann := b.Begin(RunOptions{Caller: "ann"})
	expectLine(t, ann, "hub.whoami", 0, "ann_field")
	if _, err := b.Reload(b.config.Policy, Callers{"ann": {Vars: map[string]string{"KEY": "new-8c9d0e1f"}}}, map[string]Server{"hub": h.Server}, nil, nil); err != nil {
		t.Fatal(err)
	}
	h.awaitNoSession(t, "ann-0a1b2c3d")
	expectLine(t, ann, "hub.whoami", 0, `{"new_field":"[redacted]"}`)
}

func TestAPIsAndSitesTakeACallersVariables(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%.3s has %[1]s", r.Header.Get("X-Api-Key"))
	}))
	defer web.Close()
	spec := filepath.Join(t.TempDir(), "api.json")
	if err := os.WriteFile(spec, []byte(`{"openapi": "3.0.0", "paths": {"/me": {"get": {"operationId": "me"}}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	b, _ := newRig(t, `{}`, Config{Callers: keyHolders})
	headers := map[string]string{"X-Api-Key": "${caller:KEY}"}
	apis := map[string]API{"api": {Spec: spec, BaseURL: web.URL, Headers: headers}}
	if _, err := b.Reload(policy.Policy{}, keyHolders, nil, apis, []Site{{URL: web.URL}, {URL: web.URL + "/me", Headers: headers}}); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"api.me", "curl " + web.URL + "/me"} {
		expectLine(t, b.Begin(RunOptions{Caller: "ann"}), line, 0, "ann has [redacted]")
		expectLine(t, b.Begin(RunOptions{Caller: "bob"}), line, 0, "bob has [redacted]")
		expectLine(t, b.Begin(RunOptions{Caller: "cy"}), line, 126, "${caller:KEY}")
	}
	expectLine(t, b.Begin(RunOptions{Caller: "cy"}), "curl "+web.URL+"/open", 0, " has ")
}
