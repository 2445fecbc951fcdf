package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"
)

// An authority is an MCP server and its authorization server, which takes only its latest token.
type authority struct {
	url       string
	challenge atomic.Value
	issued    atomic.Int32
	revoked   atomic.Bool
}

func newAuthority(t *testing.T) *authority {
	a, mux, tools := &authority{}, http.NewServeMux(), echoServer(1)
	a.url = listen(t, mux)
	reply := func(w http.ResponseWriter, format string, args ...any) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, format, args...)
	}
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if a.revoked.Load() || r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", a.issued.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
	mux.HandleFunc("/.well-known/oauth-protected-resource/mcp", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, `{"resource":"%s/mcp","authorization_servers":["%[1]s"]}`, a.url)
	})
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/auth","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/clients","code_challenge_methods_supported":["S256"]}`, a.url)
	})
	mux.HandleFunc("/clients", func(w http.ResponseWriter, _ *http.Request) { reply(w, `{"client_id":"new"}`) })
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		a.challenge.Store(r.FormValue("code_challenge"))
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+r.FormValue("state"), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != a.challenge.Load() &&
			r.FormValue("refresh_token") != fmt.Sprint("refresh-", a.issued.Load()) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		a.revoked.Store(false)
		reply(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"Bearer","expires_in":3600}`, a.issued.Add(1))
	})
	return a
}

// login plays the person, who opens the address that is printed.
func (m *machine) login(server string) {
	cmd := m.command("login", "--no-browser", server)
	cmd.Stderr = os.Stderr
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		m.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if address := strings.TrimSpace(lines.Text()); strings.HasPrefix(address, "http") {
			page, err := http.Get(address)
			if err != nil {
				m.Fatal(err)
			}
			_ = page.Body.Close()
		}
	}
	if err := cmd.Wait(); err != nil {
		m.Fatal(err)
	}
}

// Only on Linux can a test keep a program from the person's own keyring.
func TestLogin(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+filepath.Join(t.TempDir(), "none"))
	a := newAuthority(t)
	m := newMachine(t, object{"mcpServers": object{"wiki": object{"url": a.url + "/mcp"}}})
	c := m.serve(clientOptions{})
	wantIn(t, c.execute("wiki.echo_0").text, "toolpipe login wiki")
	wantIn(t, m.toolpipe("check").stdout, "wiki: FAILED", "toolpipe login wiki")

	m.login("wiki")
	eventually(t, "the running server uses the login", func() bool { return c.execute("wiki.echo_0").text == "{}\n" })
	a.revoked.Store(true)
	c.want("wiki.echo_0 --id 1", `{"id":1}`+"\n")
	if got := m.toolpipe("run", "-c", "wiki.echo_0"); got.stdout != "{}\n" || a.issued.Load() != 2 {
		t.Errorf("another process got %+v, with %d tokens issued", got, a.issued.Load())
	}
	files, _ := filepath.Glob(m.path("state/toolpipe/logins/*"))
	for _, file := range files {
		if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", file, info.Mode())
		}
	}
	if len(files) == 0 {
		t.Error("no login was stored")
	}
}
