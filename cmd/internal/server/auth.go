package server

import (
	"context"
	"crypto/sha256"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

func requireToken(tokens map[string]string, next http.Handler) http.Handler {
	// Looking up a digest takes no time that depends on how much of a token is right.
	names := map[[sha256.Size]byte]string{}
	for name, token := range tokens {
		names[sha256.Sum256([]byte(token))] = name
	}
	guarded := auth.RequireBearerToken(func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		name, ok := names[sha256.Sum256([]byte(token))]
		if !ok {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: "token " + name, Expiration: time.Now().Add(httpIdleTime)}, nil
	}, nil)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Del("WWW-Authenticate")
		next.ServeHTTP(w, r)
	}))
	// The SDK sends a challenge only where it has an authorization server to name.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		challenge := `Bearer realm="toolpipe"`
		if r.Header.Get("Authorization") != "" {
			challenge += `, error="invalid_token"`
		}
		w.Header().Set("WWW-Authenticate", challenge)
		guarded.ServeHTTP(w, r)
	})
}

// SameSite refuses a request that a page on another site made a browser send: one
// with a foreign Origin, or one that reached loopback under a foreign Host.
func SameSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		origin, err := url.Parse(r.Header.Get("Origin"))
		switch {
		case local != nil && local.IP.IsLoopback() && !IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "the Host header must name this machine's loopback", http.StatusForbidden)
		case r.Header.Get("Origin") != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host)):
			http.Error(w, "requests from another origin are refused", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// IsLoopback reports whether a host name or address stands for this machine's loopback.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
