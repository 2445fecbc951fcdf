package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

const registerByHand = "register a client with the service, and set oauth.clientId"

// Login runs the authorization code flow, and stores the outcome. It hands show
// the address that the person has to open, and waits for them until ctx ends.
func Login(ctx context.Context, stateDir string, config Config, show func(url string)) error {
	store := newStore(stateDir, config.URL)
	granted, err := authorize(ctx, config, store.wantedScopes(), show)
	if err != nil {
		return config.masked(err)
	}
	unlock, err := store.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := store.save(granted); err != nil {
		return err
	}
	return store.wantScopes(nil)
}

func authorize(ctx context.Context, config Config, wanted []string, show func(string)) (*login, error) {
	p, err := discover(ctx, config)
	if err != nil {
		return nil, err
	}
	if p.AuthorizationEndpoint == "" {
		return nil, fmt.Errorf("%s has no page to log in at; it may take oauth.clientCredentials", p.Issuer)
	}
	if !slices.Contains(p.CodeChallengeMethodsSupported, "S256") && !config.AssumePKCE {
		return nil, fmt.Errorf("%s does not list PKCE with S256; if you know that it has it, set oauth.assumePkce to true", p.Issuer)
	}
	callback, err := listen(config.Client)
	if err != nil {
		return nil, err
	}
	defer callback.close()
	flow := &oauth2.Config{
		Endpoint: oauth2.Endpoint{AuthURL: p.AuthorizationEndpoint, TokenURL: p.TokenEndpoint}, Scopes: config.scopesFor(p, wanted),
	}
	if slices.Contains(p.ScopesSupported, "offline_access") {
		flow.Scopes = union(flow.Scopes, []string{"offline_access"})
	}
	if err := p.identify(ctx, config.Client, callback.addresses, flow); err != nil {
		return nil, err
	}
	token, err := p.grant(ctx, flow, callback, show)
	if err != nil {
		return nil, err
	}
	granted := &login{
		ClientID: flow.ClientID, ClientSecret: flow.ClientSecret, TokenURL: p.TokenEndpoint, AuthStyle: flow.Endpoint.AuthStyle,
		Resource: p.resource, Scopes: flow.Scopes,
	}
	granted.take(token)
	return granted, nil
}

// identify sets the flow's client, in the order that the protocol gives: a registered
// one, a metadata document, a new registration.
func (p *provider) identify(ctx context.Context, client Client, redirects []string, flow *oauth2.Config) error {
	if client.ClientID == "" && p.ClientIDMetadataDocumentSupported {
		client.ClientID, client.ClientSecret = client.ClientMetadataURL, ""
	}
	switch {
	case client.ClientID != "":
		flow.ClientID, flow.ClientSecret, flow.Endpoint.AuthStyle = client.ClientID, client.ClientSecret, p.authStyle(client.ClientSecret)
		flow.RedirectURL = redirects[len(redirects)-1]
		return nil
	case p.RegistrationEndpoint == "" && p.ClientIDMetadataDocumentSupported:
		return fmt.Errorf("%s registers no clients by itself; set oauth.clientMetadataUrl, or %s", p.Issuer, registerByHand)
	case p.RegistrationEndpoint == "":
		return fmt.Errorf("%s registers no clients by itself; %s", p.Issuer, registerByHand)
	}
	var refusal error
	for _, flow.RedirectURL = range redirects {
		err := p.register(ctx, flow)
		if err == nil {
			return nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return fmt.Errorf("%w; %s", refusal, registerByHand)
}

// register asks for a client without a secret, where the provider has such.
func (p *provider) register(ctx context.Context, flow *oauth2.Config) error {
	method := "none"
	for _, other := range []string{"client_secret_basic", "client_secret_post"} {
		if methods := p.TokenEndpointAuthMethodsSupported; !slices.Contains(methods, "none") && slices.Contains(methods, other) {
			method = other
		}
	}
	registered, err := oauthex.RegisterClient(ctx, p.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "toolpipe", ApplicationType: "native", RedirectURIs: []string{flow.RedirectURL}, TokenEndpointAuthMethod: method,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, Scope: strings.Join(flow.Scopes, " "),
	}, newClient())
	if err != nil {
		return err
	}
	flow.ClientID, flow.ClientSecret, flow.Endpoint.AuthStyle = registered.ClientID, registered.ClientSecret, oauth2.AuthStyleInParams
	if flow.ClientSecret != "" && cmp.Or(registered.TokenEndpointAuthMethod, "client_secret_basic") == "client_secret_basic" {
		flow.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	return nil
}

// grant sends the person to the provider, and swaps the code that they bring back for a token.
func (p *provider) grant(ctx context.Context, flow *oauth2.Config, callback *callback, show func(string)) (*oauth2.Token, error) {
	state, verifier, resource := rand.Text(), oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", p.resource)
	answer, err := callback.await(ctx, state, func() { show(flow.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource)) })
	switch issuer := answer.Get("iss"); {
	case err != nil:
		return nil, err
	case answer.Get("code") == "":
		return nil, fmt.Errorf("the login was refused: %q", strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")))
	case issuer == "" && p.AuthorizationResponseIssParameterSupported:
		return nil, errors.New("the answer does not name its issuer, as the provider's metadata promises")
	case issuer != "" && issuer != p.Issuer && issuer != p.alias:
		return nil, fmt.Errorf("the answer comes from %q, and not from %s; if they are one and the same, set oauth.acceptIssuer to that", issuer, p.Issuer)
	}
	token, err := flow.Exchange(withClient(ctx), answer.Get("code"), oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return nil, fmt.Errorf("asking for the token: %w", err)
	}
	return token, nil
}
