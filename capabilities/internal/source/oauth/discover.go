package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

// A provider is the authorization server of one MCP server. The SDK's own discovery is
// not used, as it takes a resource only letter for letter, and has no way to accept a fault.
type provider struct {
	oauthex.AuthServerMeta
	alias    string   // another issuer that the config accepts
	resource string   // the MCP server's name, for its tokens
	scopes   []string // what the MCP server asks for
}

func discover(ctx context.Context, config Config) (*provider, error) {
	server, err := httpclient.ParseURL(config.URL)
	if err != nil {
		return nil, err
	}
	challenge, err := provoke(ctx, config, server)
	if err != nil {
		return nil, err
	}
	// Its user and query may be credentials, which are not for the authorization server.
	server = &url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path, RawPath: server.RawPath}
	resource, err := describeResource(ctx, config, server, challenge["resource_metadata"])
	if err != nil {
		return nil, err
	}
	p := &provider{alias: config.AcceptIssuer, resource: resource.Resource, scopes: resource.ScopesSupported}
	if challenge["scope"] != "" {
		p.scopes = strings.Fields(challenge["scope"])
	}
	if err := p.describe(ctx, server, resource.AuthorizationServers); err != nil {
		return nil, err
	}
	for _, endpoint := range []string{p.TokenEndpoint, cmp.Or(p.AuthorizationEndpoint, p.TokenEndpoint), cmp.Or(p.RegistrationEndpoint, p.TokenEndpoint)} {
		if err := checkAddress(endpoint, server); err != nil {
			return nil, fmt.Errorf("an endpoint of %s: %w", p.Issuer, err)
		}
	}
	return p, nil
}

// provoke asks without a token, for the challenge that says where to log in. A
// server that lets that pass is left to its well-known addresses.
func provoke(ctx context.Context, config Config, server *url.URL) (map[string]string, error) {
	headers, err := httpclient.Headers(config.Headers, server.User)
	if err != nil {
		return nil, err
	}
	if headers.Get("Authorization") != "" {
		return nil, errors.New("the server has an Authorization header in the config, which a login would not replace; remove it first")
	}
	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	if config.SSE {
		method, body = http.MethodGet, ""
	}
	req, err := http.NewRequestWithContext(ctx, method, config.URL, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	httpclient.SetHeaders(req, headers)
	resp, err := newClient().Do(req)
	if err != nil {
		return nil, err
	}
	_ = resp.Body.Close()
	return bearerChallenge(resp.Header), nil
}

// bearerChallenge returns the parameters of WWW-Authenticate: Bearer, or nil.
func bearerChallenge(header http.Header) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate"))
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			return c.Params
		}
	}
	return nil
}

// describeResource finds the server's metadata (RFC 9728), which those of protocol 2025-03-26 lack.
func describeResource(ctx context.Context, config Config, server *url.URL, named string) (*oauthex.ProtectedResourceMetadata, error) {
	origin := server.Scheme + "://" + server.Host
	wellKnown := origin + "/.well-known/oauth-protected-resource"
	var refusal error
	for _, address := range slices.Compact([]string{named, wellKnown + server.EscapedPath(), wellKnown + strings.TrimRight(server.EscapedPath(), "/"), wellKnown}) {
		var m oauthex.ProtectedResourceMetadata
		switch found, _ := fetch(ctx, address, server, &m); {
		case !found || len(m.AuthorizationServers) == 0:
		case covers(m.Resource, server) || m.Resource != "" && m.Resource == config.AcceptResource:
			return &m, nil
		default:
			refusal = cmp.Or(refusal, fmt.Errorf("the server asks for a token for another resource, %q; if you trust it with one, set oauth.acceptResource to that", m.Resource))
		}
	}
	return &oauthex.ProtectedResourceMetadata{Resource: server.String()}, refusal
}

// covers reports whether resource is the server's address or one above it, whatever their last slashes and queries.
func covers(resource string, server *url.URL) bool {
	u, err := httpclient.ParseURL(resource)
	return err == nil && httpclient.Origin(u) == httpclient.Origin(server) && strings.HasPrefix(server.Path+"/", strings.TrimRight(u.Path, "/")+"/")
}

// describe finds the first issuer's metadata (RFC 8414, or OpenID Connect's). As in protocol 2025-03-26, a
// server that names none has its issuer on its own origin, and an issuer without metadata has fixed endpoints.
func (p *provider) describe(ctx context.Context, server *url.URL, issuers []string) error {
	issuer := server.Scheme + "://" + server.Host
	if len(issuers) > 0 {
		issuer = issuers[0]
	}
	u, err := httpclient.ParseURL(issuer)
	if err != nil {
		return fmt.Errorf("the authorization server %q: %w", issuer, err)
	}
	origin, path := u.Scheme+"://"+u.Host, strings.TrimRight(u.EscapedPath(), "/")
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	for _, address := range slices.Compact([]string{origin + oauth + path, origin + openID + path, origin + path + openID}) {
		p.AuthServerMeta = oauthex.AuthServerMeta{}
		found, err := fetch(ctx, address, server, &p.AuthServerMeta)
		switch {
		case err != nil:
			return fmt.Errorf("reading the metadata of %s: %w", issuer, err)
		case !found || p.TokenEndpoint == "":
		case strings.TrimRight(p.Issuer, "/") == origin+path || p.Issuer != "" && p.Issuer == p.alias,
			len(issuers) == 0 && strings.HasPrefix(p.Issuer, origin+"/"):
			return nil
		default:
			return fmt.Errorf("the authorization server %s calls itself %q; if they are one and the same, set oauth.acceptIssuer to that", issuer, p.Issuer)
		}
	}
	p.AuthServerMeta = oauthex.AuthServerMeta{
		Issuer: issuer, AuthorizationEndpoint: origin + path + "/authorize", TokenEndpoint: origin + path + "/token",
		RegistrationEndpoint: origin + path + "/register", CodeChallengeMethodsSupported: []string{"S256"},
	}
	return nil
}

// fetch reads a JSON document. Many sites answer any unknown path with a page, which counts as none.
func fetch(ctx context.Context, address string, server *url.URL, into any) (found bool, err error) {
	if err := checkAddress(address, server); err != nil {
		return false, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false, err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := newClient().Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError {
		return false, errors.New("HTTP " + resp.Status)
	}
	return resp.StatusCode == http.StatusOK && json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(into) == nil, nil
}

// checkAddress keeps codes and secrets off the open wire, and a server from pointing toolpipe at another host of the local network.
func checkAddress(address string, server *url.URL) error {
	u, err := httpclient.ParseURL(address)
	if err != nil || isLoopback(u) {
		return err
	}
	if u.Scheme != "https" {
		return fmt.Errorf("%s does not use https", httpclient.Origin(u))
	}
	ip, err := netip.ParseAddr(u.Hostname())
	if err == nil && (ip.IsPrivate() || !ip.IsGlobalUnicast()) && u.Hostname() != server.Hostname() {
		return fmt.Errorf("%s is not a public address", httpclient.Origin(u))
	}
	return nil
}

func isLoopback(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || ip.IsLoopback()
}

// authStyle says where a configured client's ID and secret go in a request for a token.
func (p *provider) authStyle(secret string) oauth2.AuthStyle {
	switch methods := p.TokenEndpointAuthMethodsSupported; {
	case secret == "" || slices.Contains(methods, "client_secret_post"):
		return oauth2.AuthStyleInParams
	case slices.Contains(methods, "client_secret_basic"):
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleAutoDetect
}
