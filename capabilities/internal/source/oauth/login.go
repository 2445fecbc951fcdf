// Package oauth logs a person in to an MCP server, keeps the tokens, and renews them.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const requestTimeout = 30 * time.Second

// Config says where to log in, and as which client.
type Config struct {
	URL     string
	Headers map[string]string
	SSE     bool

	ClientID     string // empty registers a new client
	ClientSecret string
	Scopes       []string // empty takes those that the server asks for
	CallbackPort int      // zero takes any free port
}

func newClient() *http.Client {
	transport := httpclient.NewTransport()
	transport.DisableKeepAlives = true
	return &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: httpclient.StayOnOrigin}
}

// Login runs the authorization code flow, and stores the outcome. It hands show
// the address that the person has to open, and waits for them until ctx ends.
func Login(ctx context.Context, stateDir string, config Config, show func(url string)) error {
	var secrets secret.Set
	secrets.AddHeaders(config.Headers)
	secrets.AddURL(config.URL)
	secrets.Add(config.ClientSecret)
	granted, err := authorize(ctx, config, show)
	if err != nil {
		return secrets.Error(err)
	}
	store := newStore(stateDir, config.URL)
	unlock, err := store.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = store.save(granted)
	return err
}

func authorize(ctx context.Context, config Config, show func(string)) (*login, error) {
	client := newClient()
	req, challenge, err := provoke(ctx, client, config)
	if err != nil {
		return nil, err
	}
	defer challenge.Body.Close()
	callback, err := listen(config.CallbackPort)
	if err != nil {
		return nil, err
	}
	defer callback.listener.Close()

	var granted login
	flow := flowFor(config, callback.address)
	flow.Client = client
	flow.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		page, err := httpclient.ParseURL(args.URL)
		if err != nil {
			return nil, fmt.Errorf("the authorization endpoint: %w", err)
		}
		granted.Resource = page.Query().Get("resource")
		return callback.await(ctx, page.Query().Get("state"), func() { show(args.URL) })
	}
	flow.NewTokenSource = func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		granted.ClientID, granted.ClientSecret = c.ClientID, c.ClientSecret
		granted.TokenURL, granted.AuthStyle = c.Endpoint.TokenURL, c.Endpoint.AuthStyle
		granted.take(token)
		return oauth2.StaticTokenSource(token), nil
	}
	handler, err := auth.NewAuthorizationCodeHandler(flow)
	if err != nil {
		return nil, err
	}
	err = handler.Authorize(ctx, req, challenge)
	if _, refused := errors.AsType[*oauthex.ClientRegistrationError](err); refused {
		err = fmt.Errorf("%w; register a client with the service, and set oauth.clientId", err)
	}
	return &granted, err
}

func flowFor(config Config, redirect string) *auth.AuthorizationCodeHandlerConfig {
	flow := &auth.AuthorizationCodeHandlerConfig{RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true}
	if len(config.Scopes) > 0 {
		flow.ScopeFilter = func([]string) []string { return append([]string(nil), config.Scopes...) }
	}
	if config.ClientID == "" {
		flow.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "toolpipe", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return flow
	}
	flow.PreregisteredClient = &oauthex.ClientCredentials{ClientID: config.ClientID}
	if config.ClientSecret != "" {
		flow.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: config.ClientSecret}
	}
	return flow
}

// provoke asks without a token, for the challenge that says where to log in. A
// server that lets that pass is left to its well-known addresses.
func provoke(ctx context.Context, client *http.Client, config Config) (*http.Request, *http.Response, error) {
	endpoint, err := httpclient.ParseURL(config.URL)
	if err != nil {
		return nil, nil, err
	}
	headers, err := httpclient.Headers(config.Headers, endpoint.User)
	if err != nil {
		return nil, nil, err
	}
	if headers.Get("Authorization") != "" {
		return nil, nil, errors.New("the server has an Authorization header in the config, which a login would not replace; remove it first")
	}
	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	if config.SSE {
		method, body = http.MethodGet, ""
	}
	req, err := http.NewRequestWithContext(ctx, method, config.URL, strings.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	httpclient.SetHeaders(req, headers)
	resp, err := client.Do(req)
	if err != nil {
		return nil, nil, err
	}
	_ = resp.Body.Close()
	// The URL goes to the authorization server as the resource's name.
	req.URL = &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: endpoint.Path, RawPath: endpoint.RawPath}
	return req, &http.Response{StatusCode: http.StatusUnauthorized, Header: resp.Header, Body: http.NoBody}, nil
}

// A callback is the loopback address to which the browser comes back.
type callback struct {
	listener net.Listener
	address  string
}

func listen(port int) (*callback, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, fmt.Errorf("opening the callback port: %w", err)
	}
	host := listener.Addr().String()
	if port != 0 {
		host = "localhost:" + strconv.Itoa(port) // the form in which other MCP clients register a fixed port
	}
	return &callback{listener, "http://" + host + "/callback"}, nil
}

// await passes over requests without the right state, which any web page can send.
func (c *callback) await(ctx context.Context, state string, show func()) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path != "/callback" || query.Get("state") != state {
			http.Error(w, "This is not the login that toolpipe is waiting for.", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "toolpipe has the answer. You can close this page and go back to the terminal.\n")
		select {
		case answers <- query:
		default:
		}
	})}
	go func() { _ = server.Serve(c.listener) }()
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}()
	show()
	select {
	case query := <-answers:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("the login was refused: %q", strings.TrimSpace(query.Get("error")+" "+query.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for the login: %w", ctx.Err())
	}
}
