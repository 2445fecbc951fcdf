package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/golang-jwt/jwt/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const audience = "https://tools.example.com/mcp"

// A provider is an OpenID Connect issuer on loopback.
type provider struct {
	url     string
	key     *ecdsa.PrivateKey
	serving atomic.Pointer[oidctest.Server]
	away    atomic.Bool
}

func newProvider(t *testing.T) *provider {
	p := new(provider)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.away.Load() {
			panic(http.ErrAbortHandler)
		}
		p.serving.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	p.url = web.URL
	p.changeKey()
	return p
}

func (p *provider) changeKey() {
	p.key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "k", Algorithm: oidc.ES256}}}
	s.SetIssuer(p.url)
	p.serving.Store(s)
}

func (p *provider) config() object { return object{"issuer": p.url, "audience": audience} }

func (p *provider) claims(subject string, changes ...object) object {
	claims := object{"iss": p.url, "aud": audience, "sub": subject, "exp": time.Now().Add(time.Hour).Unix()}
	for _, change := range changes {
		maps.Copy(claims, change)
	}
	return claims
}

func (p *provider) token(subject string, changes ...object) string {
	claims, _ := json.Marshal(p.claims(subject, changes...))
	return oidctest.SignIDToken(p.key, "k", oidc.ES256, string(claims))
}

type answer struct {
	status          int
	body, challenge string
}

// ask sends a request as a TLS proxy on this machine would, under the audience's host.
func (s webServer) ask(t *testing.T, method, path, token string) answer {
	t.Helper()
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	req, _ := http.NewRequestWithContext(t.Context(), method, strings.TrimSuffix(s.url, "/mcp")+path, strings.NewReader(initialize))
	req.Host = "tools.example.com"
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(body), response.Header.Get("WWW-Authenticate")}
}

func (s webServer) wantStatus(t *testing.T, what, token string, status int) answer {
	t.Helper()
	got := s.ask(t, http.MethodPost, "/mcp", token)
	if got.status != status || (got.challenge != "") != (status == http.StatusUnauthorized) {
		t.Errorf("%s gave %+v, want %d", what, got, status)
	}
	return got
}

func TestOnlyAGoodTokenOfAListedSubjectGetsIn(t *testing.T) {
	t.Parallel()
	p, stranger := newProvider(t), newProvider(t)
	s := newMachine(t, object{"http": object{"oidc": p.config(), "tokens": object{"ci": "token-ci"}, "callers": object{"ann": object{}, "ci": object{}}}}).serveHTTP(true)
	s.wantStatus(t, "a good token", p.token("ann"), 200)
	s.wantStatus(t, "one of several audiences", p.token("ann", object{"aud": []string{"other", audience}}), 200)
	s.wantStatus(t, "a static token", "token-ci", 200)
	unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, jwt.MapClaims(p.claims("ann"))).SignedString(jwt.UnsafeAllowNoneSignatureType)
	for what, token := range map[string]string{
		"no token":         "",
		"a word":           "wrong",
		"no signature":     unsigned,
		"another key":      stranger.token("ann", object{"iss": p.url}),
		"another issuer":   p.token("ann", object{"iss": stranger.url}),
		"another audience": p.token("ann", object{"aud": "https://other.example.com/mcp"}),
		"an expired token": p.token("ann", object{"exp": time.Now().Add(-time.Minute).Unix()}),
		"no expiry":        p.token("ann", object{"exp": 0}),
		"a token too new":  p.token("ann", object{"nbf": time.Now().Add(time.Hour).Unix()}),
		"no subject":       p.token(""),
	} {
		wantIn(t, s.wantStatus(t, what, token, 401).challenge, `resource_metadata="https://tools.example.com/.well-known/oauth-protected-resource/mcp"`)
	}
	for _, subject := range []string{"bob", "ci", "*", "token ci"} {
		wantIn(t, s.wantStatus(t, subject, p.token(subject), 403).body, fmt.Sprintf("the subject %q", subject), "http.callers")
	}
	for _, path := range []string{"", "/mcp"} {
		wantIn(t, s.ask(t, http.MethodGet, "/.well-known/oauth-protected-resource"+path, "").body, `"resource":"`+audience+`"`, `"authorization_servers":["`+p.url+`"]`)
	}
	foreign, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url, nil)
	foreign.Host = "other.example.com"
	if got := statusOf(t, foreign); got != 403 {
		t.Errorf("another host gave %d", got)
	}
}

func TestAnIssuerThatIsAwayHoldsUpOnlyWhatNeedsIt(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	p.away.Store(true)
	s := newMachine(t, object{"http": object{"oidc": p.config(), "tokens": object{"ci": "token-ci"}, "callers": object{"*": object{}}}}).serveHTTP(true)
	old := p.token("ann")
	s.wantStatus(t, "a static token", "token-ci", 200)
	s.wantStatus(t, "a word", "wrong", 401)
	s.wantStatus(t, "away at the start", old, 503)
	p.away.Store(false)
	s.wantStatus(t, "back", old, 200)
	p.away.Store(true)
	s.wantStatus(t, "a known key", old, 200)
	p.changeKey()
	s.wantStatus(t, "a new key while it is away", p.token("ann"), 503)
	p.away.Store(false)
	eventually(t, "the new key is taken", func() bool { return s.ask(t, http.MethodPost, "/mcp", p.token("ann")).status == 200 })
	eventually(t, "the old one is dropped", func() bool { return s.ask(t, http.MethodPost, "/mcp", old).status == 401 })
}

func TestASubjectHasNothingOfATokenOfItsName(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	m := newMachine(t, object{"http": object{"oidc": p.config(), "tokens": object{"ci": "token-ci", "cron": "token-cron"}, "callers": object{
		"ci": object{"policy": object{"deny": []string{"up.contact"}}},
		"*":  object{"policy": object{"deny": []string{"up.get_item"}}},
	}}})
	s := m.serveHTTP(true)
	token, subject := m.connect(s.transport("token-ci"), clientOptions{}), m.connect(s.transport(p.token("ci")), clientOptions{})
	token.want("echo mine > f; up.get_item", "{}\n") // its own entry stands in place of "*"
	subject.want("ls | wc -l; up.contact | jq -r .email", "0\noffice@shop.example\n")
	wantIn(t, token.execute("up.contact").text, `denied by http.callers.ci.policy.deny[0] "up.contact"`)
	for _, starred := range []client{subject, m.connect(s.transport("token-cron"), clientOptions{})} {
		wantIn(t, starred.execute("up.get_item").text, `denied by http.callers.*.policy.deny[0]`)
	}
	if got := subject.call("execute", object{"resume": pausedID(t, token.execute("up.merge_item"))}); !got.IsError {
		t.Errorf("the subject resumed the token's run: %q", got.text)
	}
	wantIn(t, m.read("state/toolpipe/audit.jsonl"), `"caller":"token ci"`, `"caller":"subject ci"`)
	m.serve(clientOptions{}).want("up.get_item", "{}\n") // on stdio there are no callers
}

func TestAClientIsShownOnlyWhatItsCallerHas(t *testing.T) {
	t.Parallel()
	own := object{"deny": []string{"up.contact", "up.prompts_get", "cli.deployer", "rev"}, "approvals": "outside"}
	m := newMachine(t, object{"expose": []string{"up.contact", "up.get_item"}, "cli": object{"deployer": object{"command": self()}},
		"http": object{"tokens": object{"a": "token-a", "b": "token-b"}, "callers": object{"a": object{"policy": own}}}})
	m.edit(func(_, servers object) { servers["up"].(object)["args"] = []string{m.path("received"), "prompts"} })
	s := m.serveHTTP(true)
	accept := mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}
	m.connect(s.transport("token-b"), clientOptions{}).want("up.get_item", "{}\n")
	for _, version := range []string{"", "2025-06-18"} {
		for token, has := range map[string]bool{"token-a": false, "token-b": true} {
			c := m.connect(s.transport(token), clientOptions{version, accept})
			eventually(t, "the tools are exposed", func() bool {
				names := c.toolNames()
				return slices.Contains(names, "up.get_item") && (!has || slices.Contains(names, "up.contact"))
			})
			tools, _ := c.ListTools(t.Context(), nil)
			prompts, _ := c.ListPrompts(t.Context(), nil)
			listed, _ := json.Marshal([]any{tools, prompts})
			for what, got := range map[string]bool{
				"the tool":    strings.Contains(string(listed), "contact"),
				"the CLI":     strings.Contains(string(listed), "deployer"),
				"the prompt":  strings.Contains(string(listed), "up.review"),
				"a hit":       strings.Contains(c.call("search", object{"query": "contact"}).text, "up.contact"),
				"the builtin": !c.execute("echo | rev").IsError,
				"a question":  c.execute("up.merge_item").meta("resume") == nil,
			} {
				if got != has {
					t.Errorf("%s on %q: %s is there: %v", token, version, what, got)
				}
			}
		}
	}
}

func TestAnEditOfTheCallersHoldsAtOnce(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	m := newMachine(t, object{"expose": []string{"up.get_item"}, "http": object{"oidc": p.config(), "tokens": object{"ci": "token-ci"}, "callers": object{"ann": object{}}}})
	s := m.serveHTTP(true)
	ci := m.connect(s.transport("token-ci"), clientOptions{version: "2025-06-18"})
	ci.want("up.get_item", "{}\n")
	s.wantStatus(t, "ann", p.token("ann"), 200)
	eventually(t, "the tool is exposed", func() bool { return slices.Contains(ci.toolNames(), "up.get_item") })
	m.edit(func(config, _ object) {
		config["http"].(object)["callers"] = object{"bob": object{}, "ci": object{"policy": object{"deny": []string{"up.get_item"}}}}
	})
	eventually(t, "the tool is no longer listed", func() bool { return !slices.Contains(ci.toolNames(), "up.get_item") })
	s.wantStatus(t, "ann, removed", p.token("ann"), 403)
	s.wantStatus(t, "bob, added", p.token("bob"), 200)
	if got := ci.execute("up.get_item").text; !strings.Contains(got, "denied by http.callers.ci") || strings.Contains(got, "restart") {
		t.Errorf("got %q", got)
	}
	m.edit(func(config, _ object) { delete(config["http"].(object), "tokens") })
	wantIn(t, ci.execute("up.get_item").text, "denied by http.callers.ci", "until toolpipe is restarted: http")
	s.wantStatus(t, "a subject with the old token's name", p.token("ci"), 403)
}

func TestCallersVariablesReachTheUpstreamAndCheckReportsOnThem(t *testing.T) {
	t.Parallel()
	hub := mcp.NewServer(&mcp.Implementation{Name: "hub", Version: "1"}, nil)
	hub.AddTool(&mcp.Tool{Name: "whoami", InputSchema: object{"type": "object"}}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf("%.10s, %[1]s", req.Extra.Header.Get("Authorization"))}}}, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return hub }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(web.Close)
	m := newMachine(t, object{
		"mcpServers": object{"hub": object{"url": web.URL, "headers": object{"Authorization": "Bearer ${caller:KEY}"}}},
		"policy":     object{"allow": []string{"hub.*"}},
		"http": object{"tokens": object{"a": "token-a", "b": "token-b"}, "callers": object{
			"a": object{"vars": object{"KEY": "${NO_SUCH_VARIABLE:-ann}-0a1b2c3d"}},
			"b": object{"policy": object{"deny": []string{"up.gte_item"}}},
		}},
	})
	s := m.serveHTTP(true)
	m.connect(s.transport("token-a"), clientOptions{}).want("hub.whoami > f; cat f", "Bearer ann, Bearer [redacted]\n")
	wantIn(t, m.connect(s.transport("token-b"), clientOptions{}).execute("hub.whoami").text, "refused: its headers take ${caller:KEY}")
	wantIn(t, m.toolpipe("run", "-c", "hub.whoami").stderr, "${caller:KEY}", "serve --http")
	got := m.toolpipe("check").stdout
	wantIn(t, got, "hub: a session for each caller", "  token a\n    hub: allow 1, ask 0, deny 0\n", "  token b\n    hub: none")
	if _, problems, _ := strings.Cut(got, "Problems\n"); problems != "  - http.callers.b.policy.deny[0] \"up.gte_item\" matches no tool; compare it with the names above\n" {
		t.Errorf("problems:\n%s", problems)
	}
}

func TestAFaultyHTTPSectionIsRefusedByName(t *testing.T) {
	t.Parallel()
	const oidc = `"oidc": {"issuer": "https://id.example.com", "audience": "https://tools.example.com/mcp"}`
	for text, cause := range map[string]string{
		`{"http": {"tokens": {"ci": "x"}, "callers": {"cj": {}}}}`:                      "http.callers.cj: http.tokens has no such name",
		`{"http": {"callers": {"*": {"limits": {}}}}}`:                                  "http.callers.*.limits: unknown key; the keys here are policy, vars",
		`{"http": {"callers": {"*": {"policy": {"default": "allow"}}}}}`:                `http.callers.*: policy.default is "allow"`,
		`{"http": {"callers": {"*": {"vars": {"a b": "x"}}}}}`:                          "http.callers.*.vars.a b: a variable's name",
		`{"http": {` + oidc + `, "callers": {"ann": {"vars": {"K": "${NOT_SET}"}}}}}`:   "http.callers.ann.vars: the environment variable NOT_SET",
		`{"http": {"oidc": {"issuer": "http://id.example.com"}}}`:                       "http.oidc.issuer is",
		`{"http": {"oidc": {"issuer": "https://id.example.com"}}}`:                      "http.oidc.audience is",
		`{"mcpServers": {"s": {"command": "x", "env": {"K": "${caller:K}"}}}}`:          "mcpServers.s.env.K: ${caller:…} can stand only",
		`{"mcpServers": {"s": {"command": "x", "headers": {"K": "${caller:K}"}}}}`:      "mcpServers.s.headers.K: ${caller:…} can stand only",
		`{"mcpServers": {"s": {"url": "http://localhost/${caller:K}"}}}`:                "mcpServers.s.url: ${caller:…} can stand only",
		`{"mcpServers": {"s": {"url": "http://x", "headers": {"K": "${caller:K:-}"}}}}`: "mcpServers.s.headers.K: write ${caller:NAME}",
		`{"cli": {"gh": {"command": "gh", "env": {"K": "${caller:K}"}}}}`:               "cli.gh.env.K: ${caller:…} can stand only",
		`{"mounts": ["/home/${caller:K}:/m"]}`:                                          "mounts.0: ${caller:…} can stand only",
	} {
		m := newMachine(t, nil)
		m.write(configFile, text)
		wantIn(t, m.toolpipe("serve", "--http", "127.0.0.1:0").stderr, cause)
	}
}
