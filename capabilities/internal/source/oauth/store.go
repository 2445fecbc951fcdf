package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/zalando/go-keyring"
	"golang.org/x/oauth2"
)

const (
	formatVersion  = 1
	keyringService = "toolpipe"
	keyringTimeout = 30 * time.Second // it may be asking for a password
	renewalMargin  = 30 * time.Second
	lockPoll       = 20 * time.Millisecond
)

// A login is all that is needed to use and renew a grant.
type login struct {
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	TokenURL     string           `json:"tokenUrl"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	Resource     string           `json:"resource"`
	Scopes       []string         `json:"scopes,omitempty"` // that were asked for
	AccessToken  string           `json:"accessToken"`
	RefreshToken string           `json:"refreshToken,omitempty"`
	Expiry       time.Time        `json:"expiry,omitzero"`
	RenewAt      time.Time        `json:"renewAt,omitzero"`
}

func (l *login) take(token *oauth2.Token) {
	l.AccessToken, l.Expiry, l.RenewAt = token.AccessToken, token.Expiry, token.Expiry
	if token.RefreshToken != "" {
		l.RefreshToken = token.RefreshToken
	}
	if !token.Expiry.IsZero() {
		l.RenewAt = token.Expiry.Add(-min(renewalMargin, time.Until(token.Expiry)/2))
	}
}

// A record is the file of one server. It exists even when the login is in the
// keyring, so that the keyring is not opened for servers without a login, and so
// that other processes see a change by its stamp.
type record struct {
	Version int    `json:"version"`
	Stamp   string `json:"stamp"`
	Login   *login `json:"login,omitempty"` // nil if it is in the keyring
}

// A store keeps the login for one URL, and so never gives it to another.
type store struct{ path string }

func newStore(stateDir, serverURL string) store {
	name := fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(serverURL)))
	path := filepath.Join(stateDir, "logins", name)
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return store{path}
}

// load returns a record with its login, unless its stamp is the known one. With
// no file, the record is empty.
func (s store) load(known string) (record, error) {
	var r record
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	if json.Unmarshal(data, &r) != nil || r.Version != formatVersion {
		return r, fmt.Errorf("%s is damaged or from a newer toolpipe; log in again", s.path)
	}
	if r.Login != nil || r.Stamp == known {
		return r, nil
	}
	text, err := withTimeout(func() (string, error) { return keyring.Get(keyringService, s.path) })
	if errors.Is(err, keyring.ErrNotFound) {
		return record{}, nil
	} else if err != nil {
		return r, fmt.Errorf("reading the login from the keyring: %w", err)
	}
	if json.Unmarshal([]byte(text), &r.Login) != nil {
		return r, errors.New("the login in the keyring is damaged; log in again")
	}
	return r, nil
}

// save uses the keyring, or the file if there is none or it refuses the size.
func (s store) save(l *login) (stamp string, err error) {
	r := record{Version: formatVersion, Stamp: rand.Text()}
	text, _ := json.Marshal(l)
	if _, err := withTimeout(func() (string, error) { return "", keyring.Set(keyringService, s.path, string(text)) }); err != nil {
		r.Login = l
	}
	data, _ := json.Marshal(r)
	file, err := os.CreateTemp(filepath.Dir(s.path), "new-*") // with mode 0600
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return r.Stamp, os.Rename(file.Name(), s.path)
}

// wantedScopes returns those that the next login is to ask for, after a refusal.
func (s store) wantedScopes() []string {
	text, _ := os.ReadFile(s.path + ".scopes")
	return strings.Fields(string(text))
}

func (s store) wantScopes(scopes []string) error {
	if len(scopes) == 0 {
		return os.RemoveAll(s.path + ".scopes")
	}
	return os.WriteFile(s.path+".scopes", []byte(strings.Join(scopes, " ")), 0o600)
}

func withTimeout(use func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = use()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-time.After(keyringTimeout):
		return "", errors.New("the keyring does not answer")
	}
}

// lock keeps other processes from renewing the same login. The system releases
// it if this one dies.
func (s store) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(s.path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Close() }, nil
}
