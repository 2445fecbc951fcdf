package capabilities

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/oauth"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/openapi"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/upstream"
)

// A Server is an upstream MCP server. Set one of Command, URL and Connect.
type Server struct {
	// Command is a program that speaks MCP on its stdin and stdout. Its
	// environment is Env and a minimal base, such as PATH and HOME.
	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	// URL is a streamable HTTP endpoint, or one of the older SSE transport. Setting
	// SSE saves the requests that it takes to find that out.
	URL     string
	Headers map[string]string
	SSE     bool
	OAuth   OAuth

	// HeadersHelper is a line for the system's shell that prints more headers, as a JSON
	// object. It runs in Dir, for each new session and after a 401.
	HeadersHelper string

	// Roots, if not nil, are offered to the server, unless NoRoots.
	Roots   *Roots
	NoRoots bool

	// Connect opens a connection that carries one JSON-RPC message a line, such as
	// to a server in this process. It is called again if the connection ends.
	Connect func() (io.ReadWriteCloser, error)

	// IncludeTools, if not nil, and ExcludeTools are globs over the tools' own names.
	IncludeTools, ExcludeTools []string

	// Lazy puts off the start until a command names the server, or a search finds no list of its tools in the cache.
	Lazy bool

	// Err, if set, is why the server cannot start. It is listed with that cause.
	Err error
}

// Roots are the folders that an MCP client works in, for the servers that confine themselves
// by them. Such a server's calls wait for the first Set.
type Roots = upstream.Roots

// NewRoots returns roots that are not known yet, for [Server.Roots].
func NewRoots() *Roots { return upstream.NewRoots() }

// NetworkVariables returns the proxy and certificate variables, which every server's command inherits.
func NetworkVariables() []string { return slices.Clone(process.NetworkVariables) }

// OAuth says as which client toolpipe gets a server's tokens. Every field is optional.
type OAuth struct {
	// With no ClientID, [Login] uses the client that the document at ClientMetadataURL
	// describes, if the provider takes such, or else registers a new one.
	ClientID, ClientSecret, ClientMetadataURL string

	Scopes       []string // empty takes those that the server asks for
	CallbackPort int      // for http://localhost:PORT/callback; zero takes any free port
	RedirectURI  string   // in place of that address

	// ClientCredentials has the client act for itself, with no login. It proves who it
	// is by ClientSecret or by PrivateKey, an RSA or P-256 key in PEM.
	ClientCredentials bool
	PrivateKey        string

	// These accept a provider that breaks the protocol: one whose metadata names another
	// issuer or resource than its own, or does not list PKCE.
	AcceptIssuer, AcceptResource string
	AssumePKCE                   bool
}

func (s Server) oauthConfig(name string) oauth.Config {
	return oauth.Config{Name: name, URL: s.URL, Headers: s.Headers, SSE: s.SSE, Client: oauth.Client(s.OAuth)}
}

// AddServer makes a server's tools the commands NAME.TOOL. It returns at once and
// fails only for a name or glob that cannot be used. A server that cannot start
// gives the cause to each call, and one that dies is started again.
func (b *Broker) AddServer(name string, s Server) error {
	return b.add(name, orBroken(b.startServer(name, s, nil)), s.entry())
}

type serverConfig struct {
	Server
	connects bool
}

func (s Server) entry() entry {
	connects := s.Connect != nil
	s.Connect = nil // functions cannot be compared
	return entry{config: serverConfig{s, connects}, include: s.IncludeTools, exclude: s.ExcludeTools, lazy: s.Lazy}
}

func orBroken(src source.Source, err error) source.Source {
	if err != nil {
		return source.Broken(err)
	}
	return src
}

func (b *Broker) startServer(name string, s Server, vars map[string]string) (_ source.Source, err error) {
	switch {
	case s.Err != nil:
		return nil, s.Err
	case s.Command == "" && s.URL == "" && s.Connect == nil:
		return nil, errors.New("it has neither a command nor a URL")
	case s.Command != "" && s.URL != "", s.Connect != nil && s.Command+s.URL != "":
		return nil, errors.New("it has more than one way to be reached; keep the command or the URL")
	}
	if s.Headers, err = fillHeaders(s.Headers, vars); err != nil {
		return nil, err
	}
	config := upstream.Config{
		Name: name, Connect: s.Connect, URL: s.URL, Headers: s.Headers, SSE: s.SSE && s.URL != "",
		Command:  process.Command{Path: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir},
		ResultMB: b.config.Limits.ResultMB, Ledger: b.ledger, Log: b.config.Log, HeadersHelper: s.HeadersHelper,
	}
	switch {
	case s.URL == "":
	case s.OAuth.ClientCredentials:
		if config.Tokens, err = oauth.NewUnattended(s.oauthConfig(name)); err != nil {
			return nil, err
		}
	case b.config.StateDir != "":
		config.Tokens = oauth.NewTokens(b.config.StateDir, s.oauthConfig(name))
	}
	if !s.NoRoots {
		config.Roots = s.Roots
	}
	started, err := upstream.Start(config)
	if err != nil {
		return nil, err
	}
	started.Secrets().Add(s.OAuth.ClientSecret)
	started.Secrets().Add(s.OAuth.PrivateKey)
	return started, nil
}

// Login logs the person in to a server with OAuth. It hands show the address that
// they have to open, and waits for them until ctx ends. Every Broker whose
// [Config.StateDir] is stateDir then uses the login, for this URL only. The tokens
// go to the system keyring, or to a file in stateDir where there is none.
func Login(ctx context.Context, stateDir string, s Server, show func(url string)) error {
	switch {
	case s.Err != nil:
		return s.Err
	case s.URL == "":
		return errors.New("only a server with a URL has a login; give this one its credentials in its env")
	case s.entry().personal():
		return errors.New("its headers take ${caller:NAME}, which a login has no value for; log in without those headers")
	case s.OAuth.ClientCredentials:
		return errors.New("it has oauth.clientCredentials, and so needs no login")
	case stateDir == "":
		return errors.New("there is no state folder to keep the login in")
	}
	return oauth.Login(ctx, stateDir, s.oauthConfig(""), show)
}

// An API is an HTTP API with an OpenAPI 3 or Swagger 2.0 description.
type API struct {
	Spec    string // a file's path or a URL, of JSON or YAML
	BaseURL string // empty takes the description's first server

	// Headers go with every request to the API's origin, and to no other.
	Headers map[string]string

	// IncludeTools, if not nil, and ExcludeTools are globs over the tools' names.
	IncludeTools, ExcludeTools []string

	// Err, if set, is why the API cannot be used. It is listed with that cause.
	Err error
}

// AddAPI makes an API's operations the commands NAME.OPERATION. It loads the
// description in the background, and fails as [Broker.AddServer] does.
func (b *Broker) AddAPI(name string, a API) error {
	return b.add(name, orBroken(b.startAPI(a, nil)), a.entry())
}

func (a API) entry() entry { return entry{config: a, include: a.IncludeTools, exclude: a.ExcludeTools} }

func (b *Broker) startAPI(a API, vars map[string]string) (source.Source, error) {
	switch {
	case a.Err != nil:
		return nil, a.Err
	case a.Spec == "":
		return nil, errors.New("it has no spec")
	}
	headers, err := fillHeaders(a.Headers, vars)
	if err != nil {
		return nil, err
	}
	return openapi.Start(openapi.Config{Spec: a.Spec, BaseURL: a.BaseURL, Headers: headers, Limits: b.config.Limits, Ledger: b.ledger})
}
