package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"
)

// Unattended gets tokens by the client credentials grant. It stores none.
type Unattended struct {
	config Config
	turn   *semaphore.Weighted // held by the caller that may use the fields below

	provider *provider // nil until it has been found
	wanted   []string  // the scopes that refusals have named
	held     login
}

// NewUnattended sends nothing yet.
func NewUnattended(config Config) (*Unattended, error) {
	if config.ClientID == "" || (config.ClientSecret == "") == (config.PrivateKey == "") {
		return nil, errors.New("oauth.clientCredentials needs clientId, and either clientSecret or privateKey")
	}
	return &Unattended{config: config, turn: semaphore.NewWeighted(1)}, nil
}

// Token returns the access token, or a new one if it is about to expire or is the rejected one.
func (u *Unattended) Token(ctx context.Context, rejected string) (string, error) {
	if err := u.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer u.turn.Release(1)
	if token := u.held.AccessToken; token == "" || token == rejected || passed(u.held.RenewAt) {
		if err := u.renew(ctx); err != nil {
			return "", u.config.masked(fmt.Errorf("asking for a token with the client's credentials: %w", err))
		}
	}
	return u.held.AccessToken, nil
}

// Widen reports whether a 403 names scopes, which the next token is then asked for with.
func (u *Unattended) Widen(ctx context.Context, refusal http.Header) (renew bool, err error) {
	scopes, err := u.config.lackingScopes(refusal)
	if len(scopes) == 0 {
		return false, err
	}
	if err := u.turn.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer u.turn.Release(1)
	u.wanted = union(u.wanted, scopes)
	return true, nil
}

func (u *Unattended) renew(ctx context.Context) (err error) {
	if u.provider == nil {
		if u.provider, err = discover(ctx, u.config); err != nil {
			return err
		}
	}
	p, c := u.provider, u.config
	request := clientcredentials.Config{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: p.TokenEndpoint, AuthStyle: p.authStyle(c.ClientSecret),
		Scopes: c.scopesFor(p, u.wanted), EndpointParams: url.Values{"resource": {p.resource}},
	}
	if c.PrivateKey != "" {
		signed, err := assertion(c.Client, p.Issuer)
		if err != nil {
			return err
		}
		request.EndpointParams.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		request.EndpointParams.Set("client_assertion", signed)
	}
	token, err := request.Token(withClient(ctx))
	if err != nil {
		return tokenFailure(err)
	}
	u.held.take(token)
	return nil
}

// assertion proves that the client has its key (RFC 7523).
func assertion(client Client, issuer string) (string, error) {
	now := time.Now()
	claims := jwt.MapClaims{
		"iss": client.ClientID, "sub": client.ClientID, "aud": issuer, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix(),
	}
	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(client.PrivateKey)); err == nil {
		return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(client.PrivateKey)); err == nil && key.Params().BitSize == 256 {
		return jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(key)
	}
	return "", errors.New("oauth.privateKey is not an RSA or P-256 key in PEM")
}
