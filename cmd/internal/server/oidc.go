package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

var errIssuerAway = errors.New("the token cannot be checked, as the issuer's keys cannot be read")

// Every algorithm with a public key. One with a shared secret would let a published key sign.
var signingAlgorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.EdDSA,
}

// keyLife is how long a key that the provider has withdrawn may still count.
const keyLife = 10 * time.Minute

// An issuer checks the tokens of an OpenID Connect provider. It first asks for the provider's keys
// when a token needs them, so that a provider that is away holds up nothing else.
type issuer struct {
	config.OIDC
	client      *http.Client
	discovering singleflight.Group
	keys        atomic.Pointer[oidc.RemoteKeySet]
	renewals    *rate.Limiter
}

func newIssuer(c config.OIDC) *issuer {
	return &issuer{
		OIDC:     c,
		client:   &http.Client{Timeout: 10 * time.Second, Transport: paced{rate.NewLimiter(2, 10)}},
		renewals: rate.NewLimiter(rate.Every(keyLife), 1),
	}
}

// paced keeps a flood of tokens with unknown keys from becoming a flood of requests to the provider.
type paced struct{ *rate.Limiter }

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}

// subject returns whose token it is. The error is an [errIssuerAway] if the token may be good.
func (i *issuer) subject(ctx context.Context, token string) (string, error) {
	keys := &keyCheck{issuer: i}
	verified, err := oidc.NewVerifier(i.Issuer, keys, &oidc.Config{ClientID: i.Audience, SupportedSigningAlgs: signingAlgorithms}).Verify(ctx, token)
	switch {
	case keys.unread != nil:
		return "", fmt.Errorf("%w: %.300s", errIssuerAway, keys.unread.Error())
	case err != nil:
		return "", err
	case verified.Subject == "" || len(verified.Subject) > 255 || strings.ContainsFunc(verified.Subject, unicode.IsControl):
		return "", errors.New("the token's sub must be a line of 1 to 255 bytes")
	}
	return verified.Subject, nil
}

// A keyCheck is one use of the issuer's keys. It keeps why they could not be read, which the verifier would turn into text.
type keyCheck struct {
	issuer *issuer
	unread error
}

func (k *keyCheck) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	keys, err := k.issuer.keySet(token)
	if err != nil {
		k.unread = err
		return nil, err
	}
	payload, err := keys.VerifySignature(ctx, token)
	k.unread = errors.Unwrap(err) // only a failed fetch has a cause
	return payload, err
}

// keySet returns the provider's keys, read anew from time to time. While it is away, the known ones stay.
func (i *issuer) keySet(token string) (*oidc.RemoteKeySet, error) {
	if due := i.renewals.Allow(); !due && i.keys.Load() != nil {
		return i.keys.Load(), nil
	}
	_, err, _ := i.discovering.Do("", func() (any, error) { return nil, i.discover(token) })
	if keys := i.keys.Load(); keys != nil {
		return keys, nil
	}
	return nil, err
}

func (i *issuer) discover(token string) error {
	ctx := oidc.ClientContext(context.Background(), i.client)
	provider, err := oidc.NewProvider(ctx, i.Issuer)
	if err != nil {
		return err
	}
	var metadata struct {
		Keys string `json:"jwks_uri"`
	}
	if err := provider.Claims(&metadata); err != nil {
		return err
	}
	if err := config.CheckSecureURL(metadata.Keys); err != nil {
		return fmt.Errorf("its jwks_uri %w", err)
	}
	keys := oidc.NewRemoteKeySet(ctx, metadata.Keys)
	_, err = keys.VerifySignature(ctx, token) // only a token makes the set fetch its keys
	if unread := errors.Unwrap(err); unread != nil {
		return unread
	}
	i.keys.Store(keys)
	return nil
}
