// Package oauth gets and renews the tokens for an MCP server: those of a person who
// has logged in, which it stores, or those of a client that acts for itself.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const requestTimeout = 30 * time.Second

// Config says where to log in, and as which client.
type Config struct {
	Name    string // the server's, for messages
	URL     string
	Headers map[string]string
	SSE     bool
	Client
}

// Client has the fields of capabilities.OAuth, which describes them.
type Client struct {
	ClientID, ClientSecret, ClientMetadataURL string
	Scopes                                    []string
	CallbackPort                              int
	RedirectURI                               string
	ClientCredentials                         bool
	PrivateKey                                string
	AcceptIssuer, AcceptResource              string
	AssumePKCE                                bool
}

// masked returns err without the configured credentials.
func (c Config) masked(err error) error {
	var secrets secret.Set
	secrets.AddHeaders(c.Headers)
	secrets.AddEndpoint(c.URL)
	secrets.Add(c.ClientSecret)
	return secrets.Error(err)
}

// scopesFor returns the configured scopes, or else those that the server has asked for, now and in refusals.
func (c Config) scopesFor(p *provider, wanted []string) []string {
	if len(c.Scopes) > 0 {
		return slices.Clone(c.Scopes)
	}
	return union(p.scopes, wanted)
}

// lackingScopes reads a 403. Scopes that the config names are a limit, which no server widens.
func (c Config) lackingScopes(refusal http.Header) ([]string, error) {
	challenge := bearerChallenge(refusal)
	scopes := strings.Fields(challenge["scope"])
	switch {
	case challenge["error"] != "insufficient_scope":
		return nil, nil
	case len(c.Scopes) > 0 && len(union(c.Scopes, scopes)) > len(union(c.Scopes)):
		cure := "add them to oauth.scopes"
		if !c.ClientCredentials {
			cure += ", and run `toolpipe login " + c.Name + "` again"
		}
		return nil, fmt.Errorf("the server wants the scopes %q; %s", challenge["scope"], cure)
	}
	return scopes, nil
}

func union(lists ...[]string) (all []string) {
	for _, scope := range slices.Concat(lists...) {
		if !slices.Contains(all, scope) {
			all = append(all, scope)
		}
	}
	return all
}

func newClient() *http.Client {
	transport := httpclient.NewTransport()
	transport.DisableKeepAlives = true
	return &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: httpclient.StayOnOrigin}
}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, newClient())
}

// tokenFailure words a failed request for a token without the response's body, which may repeat a credential.
func tokenFailure(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return errors.New(httpclient.Failure(refusal.Response.StatusCode, []byte(refusal.ErrorCode), &secret.Set{}))
	}
	return httpclient.Cause(err)
}
