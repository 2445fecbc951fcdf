package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zalando/go-keyring"
	"golang.org/x/oauth2"
)

// An authority is a protected resource and its authorization server. It rotates
// refresh tokens, and ends the grant if one is used twice.
type authority struct {
	*httptest.Server
	t   *testing.T
	dir string

	mu                      sync.Mutex
	asked                   url.Values // the authorization request
	issued, refreshes       int
	registered, down, ended bool
	deny                    bool

	metadata map[string]any // of the provider
	named    string         // the resource in the server's metadata
	host     string         // the only one that a redirect address may have, if set
	iss      string         // of its answers
	form     url.Values     // the last request for a token
}

func newAuthority(t *testing.T, hasKeyring bool) *authority {
	if keyring.MockInit(); !hasKeyring {
		keyring.MockInitWithError(errors.New("no keyring"))
	}
	a := &authority{t: t, dir: t.TempDir()}
	a.Server = httptest.NewServer(a)
	t.Cleanup(a.Close)
	a.named, a.metadata = a.resource(), map[string]any{
		"issuer": a.URL, "authorization_endpoint": a.URL + "/auth", "token_endpoint": a.URL + "/grant", "registration_endpoint": a.URL + "/clients",
		"code_challenge_methods_supported": []string{"S256"}, "token_endpoint_auth_methods_supported": []string{"client_secret_post"},
	}
	return a
}

func (a *authority) resource() string { return a.URL + "/mcp" }

func (a *authority) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/mcp", "/mcp/":
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+a.URL+`/meta", scope="read"`)
		w.WriteHeader(http.StatusUnauthorized)
	case "/meta":
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, a.named, a.URL)
	case "/.well-known/oauth-authorization-server":
		_ = json.NewEncoder(w).Encode(a.metadata)
	case "/clients":
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), "http://"+a.host) {
			http.Error(w, `{"error":"invalid_redirect_uri"}`, http.StatusBadRequest)
			return
		}
		a.registered = true
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"client_id":"dynamic","token_endpoint_auth_method":"none"}`)
	case "/auth":
		a.asked = r.URL.Query()
		answer := "code=the-code&iss=" + a.iss
		if a.deny {
			answer = "error=access_denied"
		}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+answer+"&state="+r.FormValue("state"), http.StatusFound)
	case "/grant":
		a.grant(w, r)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (a *authority) grant(w http.ResponseWriter, r *http.Request) {
	valid := r.FormValue("code") == "the-code" && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == a.asked.Get("code_challenge")
	if r.FormValue("grant_type") == "refresh_token" {
		if a.refreshes++; a.down {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		a.ended = a.ended || r.FormValue("refresh_token") != fmt.Sprint("refresh-", a.issued)
		valid = !a.ended
	}
	a.form, valid = r.Form, valid || r.FormValue("grant_type") == "client_credentials"
	client := r.FormValue("client_id") + ":" + r.FormValue("client_secret")
	if !valid || r.FormValue("resource") != a.named || !slices.Contains([]string{"dynamic:", "mine:my-secret", "signer:", document + ":"}, client) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant"}`)
		return
	}
	a.issued++
	fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"Bearer","expires_in":3600}`, a.issued)
}

func (a *authority) visit(address string) int {
	resp, err := http.Get(address)
	if err != nil {
		a.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

// login plays the browser, after a page that tries the callback with a code of its own.
func (a *authority) login(config Config) error {
	config.URL = cmp.Or(config.URL, a.resource())
	return Login(a.t.Context(), a.dir, config, func(address string) {
		page, _ := url.Parse(address)
		if status := a.visit(page.Query().Get("redirect_uri") + "?code=other&state=guess"); status != http.StatusBadRequest {
			a.t.Errorf("a wrong state got the status %d", status)
		}
		a.visit(address)
	})
}

func (a *authority) tokens() *Tokens {
	return NewTokens(a.dir, Config{Name: "wiki", URL: a.resource()})
}

func (a *authority) loggedIn() *Tokens {
	if err := a.login(Config{}); err != nil {
		a.t.Fatal(err)
	}
	return a.tokens()
}

type tokenSource interface {
	Token(ctx context.Context, rejected string) (string, error)
}

func (a *authority) want(tokens tokenSource, rejected, want string) {
	a.t.Helper()
	if got, err := tokens.Token(a.t.Context(), rejected); got != want || err != nil {
		a.t.Errorf("got the token %q, %v, want %q", got, err, want)
	}
}

func TestLoginIsStoredForItsURLOnly(t *testing.T) {
	for _, hasKeyring := range []bool{true, false} {
		a := newAuthority(t, hasKeyring)
		running := a.tokens()
		a.want(running, "", "")
		a.loggedIn()
		a.want(running, "", "access-1")
		a.want(NewTokens(a.dir, Config{Name: "wiki", URL: a.URL + "/other"}), "", "")
		if !a.registered || a.asked.Get("scope") != "read" || a.asked.Get("resource") != a.resource() {
			t.Errorf("registered: %v; asked for %v", a.registered, a.asked)
		}
		data, _ := os.ReadFile(running.store.path)
		info, _ := os.Stat(running.store.path)
		if strings.Contains(string(data), "refresh-1") == hasKeyring || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("with a keyring: %v, the file has mode %v and holds %s", hasKeyring, info.Mode(), data)
		}
	}
}

func TestConfiguredClient(t *testing.T) {
	a := newAuthority(t, true)
	if err := a.login(Config{Client: Client{ClientID: "mine", ClientSecret: "my-secret", Scopes: []string{"write"}}}); err != nil {
		t.Fatal(err)
	}
	if a.want(a.tokens(), "access-1", "access-2"); a.registered || a.asked.Get("scope") != "write" {
		t.Errorf("registered: %v; asked for %v", a.registered, a.asked)
	}
}

func TestRefusedLogin(t *testing.T) {
	a := newAuthority(t, false)
	a.deny = true
	if err := a.login(Config{}); err == nil || !strings.Contains(err.Error(), "access_denied") {
		t.Errorf("got %v", err)
	}
	a.want(a.tokens(), "", "")
}

func TestHoldersOfOneLoginRenewItOnce(t *testing.T) {
	a := newAuthority(t, false)
	holders := []*Tokens{a.loggedIn(), a.tokens(), a.tokens()}
	for round := 1; round <= 3; round++ {
		var callers sync.WaitGroup
		for i := range 12 {
			callers.Go(func() { a.want(holders[i%3], fmt.Sprint("access-", round), fmt.Sprint("access-", round+1)) })
		}
		callers.Wait()
	}
	if a.refreshes != 3 {
		t.Errorf("%d refreshes, want 3", a.refreshes)
	}
}

func TestRenewalBacksOff(t *testing.T) {
	a := newAuthority(t, false)
	tokens := a.loggedIn()
	a.want(tokens, "", "access-1")
	a.down, tokens.login.RenewAt = true, time.Now().Add(-time.Second)
	a.want(tokens, "", "access-1") // it is due, but still good
	tokens.retryAt = time.Now().Add(time.Hour)
	if _, err := tokens.Token(t.Context(), "access-1"); err == nil || !strings.Contains(err.Error(), "503") || a.refreshes != 1 {
		t.Errorf("got %v after %d refreshes", err, a.refreshes)
	}
	a.down, tokens.retryAt = false, time.Time{}
	a.want(tokens, "", "access-2")

	a.ended = true
	a.want(tokens, "access-2", "")
	if a.want(tokens, "access-2", ""); a.refreshes != 3 {
		t.Errorf("%d refreshes, want 3", a.refreshes)
	}
}

func TestNewerFileIsNotMisread(t *testing.T) {
	a := newAuthority(t, false)
	tokens := a.loggedIn()
	data, _ := json.Marshal(record{Version: formatVersion + 1, Stamp: "s", Login: &login{AccessToken: "x"}})
	if err := os.WriteFile(tokens.store.path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := tokens.Token(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "newer toolpipe") {
		t.Errorf("got %v", err)
	}
}
