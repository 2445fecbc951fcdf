package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
)

const metadataPath = "/.well-known/oauth-protected-resource" // RFC 9728

var (
	errNoToken     = errors.New("no bearer token")
	errNotAdmitted = errors.New(`is not let in: neither it nor "*" stands under http.callers`)
)

// An authenticator finds out who sends a request over HTTP.
type authenticator struct {
	server *Server

	// Looking up a digest takes no time that depends on how much of a token is right.
	names map[[sha256.Size]byte]string

	issuer   *issuer  // nil without http.oidc, and then
	audience *url.URL // so is this
}

func (s *Server) newAuthenticator(access config.Access) *authenticator {
	a := &authenticator{server: s, names: map[[sha256.Size]byte]string{}}
	for name, token := range access.Tokens {
		a.names[sha256.Sum256([]byte(token))] = name
	}
	if access.OIDC != nil {
		a.issuer = newIssuer(*access.OIDC)
		a.audience, _ = url.Parse(access.OIDC.Audience) // the config has checked it
	}
	return a
}

// around adds the metadata by which a client finds where to sign in, and refuses requests that are meant for another site.
func (a *authenticator) around(routes *http.ServeMux) http.Handler {
	var ownHosts []string
	if a.issuer != nil {
		metadata := auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
			Resource: a.issuer.Audience, AuthorizationServers: []string{a.issuer.Issuer}, BearerMethodsSupported: []string{"header"}, ResourceName: "toolpipe",
		})
		routes.Handle(metadataPath, metadata)
		routes.Handle(metadataPath+"/", metadata)
		ownHosts = []string{strings.ToLower(a.audience.Hostname())}
	}
	if a.server.engine.Replica() != nil { // a balancer may send any Host, and a page that has rebound a name still lacks a token
		return sameOrigin(routes)
	}
	return SameSite(routes, ownHosts...)
}

// guard lets a request through with its caller as the user of its token.
func (a *authenticator) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch caller, err := a.callerOf(r); {
		case errors.Is(err, errIssuerAway):
			a.server.engine.Config().Log.Warn(err.Error())
			w.Header().Set("Retry-After", "5")
			http.Error(w, errIssuerAway.Error(), http.StatusServiceUnavailable)
		case errors.Is(err, errNotAdmitted):
			http.Error(w, err.Error(), http.StatusForbidden)
		case err != nil:
			w.Header().Set("WWW-Authenticate", a.challenge(r))
			http.Error(w, err.Error(), http.StatusUnauthorized)
		default: // the SDK's own guard is the only way to hand it the user
			auth.RequireBearerToken(func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
				return &auth.TokenInfo{UserID: caller, Expiration: time.Now().Add(httpIdleTime)}, nil
			}, nil)(next).ServeHTTP(w, r)
		}
	})
}

func (a *authenticator) callerOf(r *http.Request) (string, error) {
	words := strings.Fields(r.Header.Get("Authorization"))
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return "", errNoToken
	}
	if name, known := a.names[sha256.Sum256([]byte(words[1]))]; known {
		return capabilities.TokenPrefix + name, nil
	}
	if a.issuer == nil {
		return "", auth.ErrInvalidToken
	}
	subject, err := a.issuer.subject(r.Context(), words[1])
	if err != nil {
		return "", err
	}
	if a.server.BeforeRequest != nil { // an edit of the config may have let it in, or shut it out
		a.server.BeforeRequest()
	}
	caller := capabilities.SubjectPrefix + subject
	if !a.server.engine.CatalogFor(caller).Admitted() {
		return "", fmt.Errorf("the subject %q %w", subject, errNotAdmitted)
	}
	return caller, nil
}

func (a *authenticator) challenge(r *http.Request) string {
	challenge := `Bearer realm="toolpipe"`
	if r.Header.Get("Authorization") != "" {
		challenge += `, error="invalid_token"`
	}
	if a.issuer != nil {
		metadata := url.URL{Scheme: a.audience.Scheme, Host: a.audience.Host, Path: metadataPath + strings.TrimSuffix(a.audience.Path, "/")}
		challenge += fmt.Sprintf(", resource_metadata=%q", metadata.String())
	}
	return challenge
}

// SameSite refuses a request that a page on another site made a browser send: one
// with a foreign Origin, or one that reached loopback under a foreign Host. ownHosts,
// in lower case, are the names under which a proxy on this machine forwards.
func SameSite(next http.Handler, ownHosts ...string) http.Handler {
	next = sameOrigin(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		if local != nil && local.IP.IsLoopback() && !config.IsLoopback(host) && !slices.Contains(ownHosts, host) {
			http.Error(w, "the Host header must name this machine's loopback", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, err := url.Parse(r.Header.Get("Origin"))
		if r.Header.Get("Origin") != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host)) {
			http.Error(w, "requests from another origin are refused", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
