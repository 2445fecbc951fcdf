package oauth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

const document = "https://example.com/client.json"

func (a *authority) mustLogIn(client Client) {
	a.t.Helper()
	if err := a.login(Config{Client: client}); err != nil {
		a.t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestResourceNeedNotBeTheURLExactly(t *testing.T) {
	for _, c := range [][2]string{{"/mcp/", "/mcp"}, {"/mcp", "/mcp/"}, {"/mcp?team=1", "/mcp"}, {"/mcp?team=1", "/mcp?team=1"}, {"/mcp", ""}, {"/mcp", "/"}} {
		a := newAuthority(t, false)
		a.named = a.URL + c[1]
		if err := a.login(Config{URL: a.URL + c[0]}); err != nil || a.asked.Get("resource") != a.named {
			t.Errorf("%q: %v, asked for %v", c, err, a.asked)
		}
	}
}

func TestBrokenProviderIsRefusedUntilAccepted(t *testing.T) {
	const other = "https://other.example"
	for name, c := range map[string]struct {
		fault  func(*authority)
		key    string
		client Client
	}{
		"no PKCE":          {func(a *authority) { delete(a.metadata, "code_challenge_methods_supported") }, "assumePkce", Client{AssumePKCE: true}},
		"another issuer":   {func(a *authority) { a.metadata["issuer"] = other }, "acceptIssuer", Client{AcceptIssuer: other}},
		"another's answer": {func(a *authority) { a.iss = other }, "acceptIssuer", Client{AcceptIssuer: other}},
		"another resource": {func(a *authority) { a.named = other }, "acceptResource", Client{AcceptResource: other}},
		"no registration":  {func(a *authority) { delete(a.metadata, "registration_endpoint") }, "clientId", Client{ClientID: "dynamic"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAuthority(t, false)
			c.fault(a)
			wantError(t, a.login(Config{Client: Client{AcceptIssuer: other + "/2", AcceptResource: other + "/2"}}), "oauth."+c.key)
			a.mustLogIn(c.client)
			a.want(a.tokens(), "", "access-1")
		})
	}
}

func TestResourceBesideTheURLIsNotAboveIt(t *testing.T) {
	a := newAuthority(t, false)
	a.named = a.URL + "/mc"
	wantError(t, a.login(Config{}), "another resource")
}

func TestAddressesOfAProvider(t *testing.T) {
	server := &url.URL{Host: "10.1.1.1"}
	for address, safe := range map[string]bool{
		"https://example.com/token": true, "http://localhost:1/token": true, "http://[::1]/token": true, "https://10.1.1.1:8/token": true,
		"http://example.com/token": false, "https://10.2.2.2/token": false, "javascript:alert(1)": false,
	} {
		if err := checkAddress(address, server); (err == nil) != safe {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestRedirectAddress(t *testing.T) {
	for _, c := range []struct {
		host   string
		client Client
		want   string
	}{
		{"localhost", Client{}, "localhost/callback"},
		{"127.0.0.1", Client{}, "127.0.0.1/callback"},
		{"", Client{ClientID: "dynamic"}, "127.0.0.1/callback"},
		{"", Client{ClientID: "dynamic", RedirectURI: "http://localhost/oauth/done"}, "localhost/oauth/done"},
	} {
		a := newAuthority(t, false)
		a.host = c.host
		a.mustLogIn(c.client)
		if u, _ := url.Parse(a.asked.Get("redirect_uri")); u.Hostname()+u.Path != c.want {
			t.Errorf("got %s, want %s", u, c.want)
		}
	}
	wantError(t, newAuthority(t, false).login(Config{Client: Client{RedirectURI: "https://example.com/done"}}), "oauth.callbackPort")
}

func TestMetadataDocumentIsUsedWhereItIsTaken(t *testing.T) {
	for taken, want := range map[bool]string{true: document, false: "dynamic"} {
		a := newAuthority(t, false)
		a.metadata["client_id_metadata_document_supported"] = taken
		a.mustLogIn(Client{ClientMetadataURL: document})
		if got := a.asked.Get("client_id"); got != want || a.registered == taken {
			t.Errorf("the client is %s; registered: %v", got, a.registered)
		}
	}
}

func lacking(scope string) http.Header {
	return http.Header{"Www-Authenticate": {`Bearer error="insufficient_scope", scope="` + scope + `"`}}
}

func TestScopesAddUpAfterRefusals(t *testing.T) {
	a := newAuthority(t, false)
	tokens := a.loggedIn()
	for _, c := range [][2]string{{"write", "read write"}, {"admin", "read write admin"}} {
		_, _ = tokens.Token(t.Context(), "")
		_, err := tokens.Widen(t.Context(), lacking(c[0]))
		wantError(t, err, "toolpipe login wiki")
		if a.mustLogIn(Client{}); a.asked.Get("scope") != c[1] {
			t.Errorf("asked for %q, want %q", a.asked.Get("scope"), c[1])
		}
	}
	if renew, err := tokens.Widen(t.Context(), http.Header{}); renew || err != nil {
		t.Errorf("a plain 403 gave %v, %v", renew, err)
	}
	tokens.config.Scopes = []string{"read"}
	_, err := tokens.Widen(t.Context(), lacking("write"))
	wantError(t, err, "add them to oauth.scopes")
}

func (a *authority) unattended(client Client) *Unattended {
	a.t.Helper()
	u, err := NewUnattended(Config{URL: a.resource(), Client: client})
	if err != nil {
		a.t.Fatal(err)
	}
	return u
}

func TestClientCredentials(t *testing.T) {
	a := newAuthority(t, false)
	u := a.unattended(Client{ClientID: "mine", ClientSecret: "my-secret"})
	a.want(u, "", "access-1")
	a.want(u, "", "access-1")
	if renew, err := u.Widen(t.Context(), lacking("write")); !renew || err != nil {
		t.Errorf("got %v, %v", renew, err)
	}
	if a.want(u, "access-1", "access-2"); a.form.Get("scope") != "read write" {
		t.Errorf("asked for %v", a.form)
	}
	_, err := a.unattended(Client{ClientID: "mine", ClientSecret: "wrong"}).Token(t.Context(), "")
	wantError(t, err, "HTTP 400 Bad Request: invalid_grant")
}

func TestClientAssertion(t *testing.T) {
	a := newAuthority(t, false)
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	a.want(a.unattended(Client{ClientID: "signer", PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))}), "", "access-1")
	public := func(*jwt.Token) (any, error) { return &key.PublicKey, nil }
	if _, err := jwt.Parse(a.form.Get("client_assertion"), public, jwt.WithAudience(a.URL), jwt.WithSubject("signer")); err != nil {
		t.Error(err)
	}
}
