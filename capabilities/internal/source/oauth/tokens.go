package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"
)

const (
	minBackOff = time.Second
	maxBackOff = time.Minute
)

// Tokens hands out the access token of one server's stored login.
type Tokens struct {
	config Config
	store  store
	turn   *semaphore.Weighted // held by the caller that may use the fields below

	stamp   string
	login   *login // nil if there is none, or its grant has ended
	failure error  // of the last renewal, which is not tried again before retryAt
	retryAt time.Time
	backOff time.Duration
}

// NewTokens reads nothing yet, and notices a later login.
func NewTokens(stateDir string, config Config) *Tokens {
	return &Tokens{config: config, store: newStore(stateDir, config.URL), turn: semaphore.NewWeighted(1)}
}

// Token returns the access token, renewed if it is about to expire or is the
// rejected one. It returns "" if the person has to log in.
func (t *Tokens) Token(ctx context.Context, rejected string) (string, error) {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return "", err
	}
	// A renewal outlives its caller: dropping it could lose the rotated token.
	var token string
	done := make(chan error, 1)
	go func() {
		defer t.turn.Release(1)
		var err error
		token, err = t.current(rejected)
		done <- err
	}()
	select {
	case err := <-done:
		return token, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Widen notes the scopes that a 403 names for the next login, which only the person can make.
func (t *Tokens) Widen(ctx context.Context, refusal http.Header) (renew bool, err error) {
	scopes, err := t.config.lackingScopes(refusal)
	if len(scopes) == 0 {
		return false, err
	}
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer t.turn.Release(1)
	wanted := t.store.wantedScopes()
	if t.login != nil {
		wanted = union(t.login.Scopes, wanted)
	}
	lacking := fmt.Errorf("the login lacks the scopes %q; run `toolpipe login %s` again to ask for them", strings.Join(scopes, " "), t.config.Name)
	return false, errors.Join(lacking, t.store.wantScopes(union(wanted, scopes)))
}

func (t *Tokens) current(rejected string) (string, error) {
	if err := t.reload(); err != nil {
		return "", err
	}
	if t.due(rejected) && !time.Now().Before(t.retryAt) {
		t.failure = t.renew(rejected)
		if t.failure == nil {
			t.backOff = 0
		} else {
			t.backOff = min(max(2*t.backOff, minBackOff), maxBackOff)
			t.retryAt = time.Now().Add(t.backOff)
		}
	}
	switch l := t.login; {
	case l == nil:
		return "", nil
	case t.failure != nil && (l.AccessToken == rejected || passed(l.Expiry)):
		return "", fmt.Errorf("renewing the login: %w", t.failure)
	default:
		return l.AccessToken, nil
	}
}

func passed(moment time.Time) bool { return !moment.IsZero() && time.Now().After(moment) }

func (t *Tokens) due(rejected string) bool {
	l := t.login
	return l != nil && l.RefreshToken != "" && (l.AccessToken == rejected || passed(l.RenewAt))
}

func (t *Tokens) reload() error {
	r, err := t.store.load(t.stamp)
	if err == nil && r.Stamp != t.stamp {
		t.stamp, t.login, t.failure, t.retryAt = r.Stamp, r.Login, nil, time.Time{}
	}
	return err
}

// renew looks again under the lock, because a refresh token that another process
// has used is spent, and using it twice may end the whole grant.
func (t *Tokens) renew(rejected string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*requestTimeout)
	defer cancel()
	unlock, err := t.store.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := t.reload(); err != nil || !t.due(rejected) {
		return err
	}
	token, err := t.login.refresh(ctx)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		if status < http.StatusInternalServerError && status != http.StatusTooManyRequests && refusal.ErrorCode != "" &&
			refusal.ErrorCode != "temporarily_unavailable" {
			t.login = nil
			return nil
		}
	}
	if err != nil {
		return tokenFailure(err)
	}
	t.login.take(token)
	stamp, err := t.store.save(t.login)
	if err == nil {
		t.stamp = stamp
	}
	return err
}

// refresh goes through clientcredentials, the library's one way to add the resource parameter.
func (l *login) refresh(ctx context.Context) (*oauth2.Token, error) {
	request := clientcredentials.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.RefreshToken}, "resource": {l.Resource}},
	}
	return request.Token(withClient(ctx))
}
