package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/policy"
)

// The files in released are as the first release wrote or read them. They never change.
const released = "../../testdata/released"

func releasedFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(released, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReleasedConfigOpens(t *testing.T) {
	c, err := config.Load(filepath.Join(released, "config.json"))
	if err != nil {
		t.Fatal(err)
	}
	local, remote, api, rules := c.Servers["local"], c.Servers["remote"], c.APIs["rest"], c.Policy
	for want, got := range map[string][]any{
		"[<nil> some-server [stdio] quiet [get_*] [get_secret]]":          {local.Err, local.Command, local.Args, local.Env["MODE"], local.IncludeTools, local.ExcludeTools},
		"[<nil> https://mcp.example.com/mcp map[X-Tenant:acme]]":          {remote.Err, remote.URL, remote.Headers},
		"[toolpipe made-up-secret [read] 8976]":                           {remote.OAuth.ClientID, remote.OAuth.ClientSecret, remote.OAuth.Scopes, remote.OAuth.CallbackPort},
		"[api.json https://api.example.com map[X-Tenant:acme] [admin_*]]": {filepath.Base(api.Spec), api.BaseURL, api.Headers, api.ExcludeTools},
		"[1 [] [] 1 1 [local.get_item] audit.jsonl]":                      {len(c.Disabled), c.Unread, c.Problems, len(c.Sites), len(c.Mounts), c.Expose, filepath.Base(c.Audit)},
		`[ask outside local.* .channel == "all" remote.delete_*]`:         {rules.Default, rules.Approvals, rules.Allow[0].Tool, rules.Ask[0].When, rules.Deny[0].Tool},
		"[1 1 10 2]": {len(rules.Reads), len(rules.Writes), rules.Rates[0].PerRun, len(rules.Redact)},
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	limits := policy.Limits{
		TimeoutSeconds: 120, MemoryMB: 300, FilesMB: 100, OutputBytes: 9000, ToolCalls: 500, ParallelCalls: 4, ResultMB: 8, Jobs: 50, ScriptKB: 64,
	}
	if !reflect.DeepEqual(c.Limits.WithDefaults(), limits.WithDefaults()) {
		t.Errorf("the limits are %+v", c.Limits)
	}
}

func TestReleasedAuditLogOpens(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	log := releasedFile(t, "audit.jsonl")
	m.write("state/toolpipe/audit.jsonl", log)
	m.toolpipe("run", "-c", "up.get_item")
	if got := m.toolpipe("audit", "--json"); !strings.HasPrefix(got.stdout, log) || !strings.Contains(got.stdout, "up.get_item") || got.stderr != "" {
		t.Errorf("got %+v", got)
	}
}

func TestReleasedRedactionKeyGivesTheSameTokens(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"redact": []string{"email"}}})
	m.write("state/toolpipe/redaction.key", releasedFile(t, "redaction.key"))
	token := regexp.MustCompile(`EMAIL_\w{8}`).FindString(releasedFile(t, "audit.jsonl"))
	wantIn(t, m.toolpipe("run", "-c", "up.contact").stdout, `{"email":"`+token+`"}`)
}

// The test's server takes the place of the sample's, and refuses its access token.
func TestReleasedLoginIsRenewed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a test keep a program from the person's own keyring")
	}
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+filepath.Join(t.TempDir(), "none"))
	mux, tools := http.NewServeMux(), echoServer(1)
	site := listen(t, mux)
	mux.HandleFunc("/oauth/swap", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s+%s"}`, r.FormValue("client_id"), r.FormValue("refresh_token"))
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer client-1+again-1" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
	m := newMachine(t, object{"mcpServers": object{"wiki": object{"url": site + "/mcp"}}})
	login := regexp.MustCompile(`http://127.0.0.1:\d+`).ReplaceAllString(releasedFile(t, "login.json"), site)
	m.write(fmt.Sprintf("state/toolpipe/logins/%.16x.json", sha256.Sum256([]byte(site+"/mcp"))), login)
	if got := m.toolpipe("run", "-c", "wiki.echo_0"); got.stdout != "{}\n" {
		t.Errorf("got %+v", got)
	}
}
