package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/time/rate"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

func TestAWithdrawnKeyStopsCountingOnceTheKeysCanBeReadAgain(t *testing.T) {
	var serving atomic.Pointer[oidctest.Server]
	var keysAway atomic.Bool
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if keysAway.Load() && r.URL.Path == "/keys" {
			panic(http.ErrAbortHandler)
		}
		serving.Load().ServeHTTP(w, r)
	}))
	defer web.Close()
	publish := func() *ecdsa.PrivateKey {
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		s := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}}
		s.SetIssuer(web.URL)
		serving.Store(s)
		return key
	}
	claims := fmt.Sprintf(`{"iss": %q, "aud": "tools", "sub": "someone", "exp": %d}`, web.URL, time.Now().Add(time.Hour).Unix())
	token := oidctest.SignIDToken(publish(), "k", oidc.ES256, claims)
	i := newIssuer(config.OIDC{Issuer: web.URL, Audience: "tools"})
	want := func(when string, taken bool) {
		t.Helper()
		if _, err := i.subject(t.Context(), token); (err == nil) != taken {
			t.Errorf("%s: got %v", when, err)
		}
	}

	want("while its key is published", true)
	publish()
	want("before the keys are due", true)
	i.renewals.SetLimit(rate.Inf)
	keysAway.Store(true)
	want("while the keys cannot be read", true)
	keysAway.Store(false)
	want("once they can", false)
}
