// Package openapi makes each operation of an OpenAPI 3 description a tool.
//
// It reads the description's JSON in place, and translates an operation's schemas
// only when they are asked for. A faulty operation costs only itself.
package openapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/policy"
)

const (
	downloadTimeout = time.Minute
	reloadAfter     = 10 * time.Second // a description that failed to load is tried again
)

var methods = []string{"get", "head", "post", "put", "patch", "delete", "options", "trace", "query"}

// Config says where an API and its description are.
type Config struct {
	Spec    string // a file or a URL
	BaseURL string // empty takes the description's first server
	Headers map[string]string
	Limits  policy.Limits
	Ledger  *ledger.Ledger
}

// An API is a [source.Source].
type API struct {
	config     Config
	specURL    *url.URL // nil for a file
	configured *target  // nil without a BaseURL
	transport  *http.Transport
	secrets    secret.Set
	ctx        context.Context
	stop       context.CancelFunc

	mu      sync.Mutex
	loading *catalog
}

// A catalog is one reading of the description. Its fields are set when done closes.
type catalog struct {
	done       chan struct{}
	list       source.List
	operations map[string]*operation
	err        error
	at         time.Time
}

// Start loads the description in the background. It fails only if a URL or a header is malformed.
func Start(config Config) (*API, error) {
	a := &API{config: config, transport: httpclient.NewTransport()}
	_, err := httpclient.Headers(config.Headers, nil)
	if err == nil && strings.Contains(config.Spec, "://") {
		a.specURL, err = httpclient.ParseURL(config.Spec)
	}
	if err == nil && config.BaseURL != "" {
		a.configured, err = newTarget(config.BaseURL, config.Headers)
	}
	if err != nil {
		return nil, err
	}
	a.secrets.AddHeaders(config.Headers)
	a.secrets.AddURL(config.Spec)
	a.secrets.AddURL(config.BaseURL)
	a.ctx, a.stop = context.WithCancel(context.Background())
	a.current()
	return a, nil
}

// Identity implements [source.Identified].
func (a *API) Identity() string {
	return fmt.Sprintf("openapi %q %q %q", a.config.Spec, a.config.BaseURL, a.config.Headers)
}

// Secrets implements [source.Guarded].
func (a *API) Secrets() *secret.Set { return &a.secrets }

// Close stops the loading, and closes idle connections.
func (a *API) Close() error {
	a.stop()
	a.transport.CloseIdleConnections()
	return nil
}

// Tools waits for the description.
func (a *API) Tools(ctx context.Context) (*source.List, error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	return &c.list, nil
}

func (a *API) catalog(ctx context.Context) (*catalog, error) {
	c := a.current()
	if !c.loaded() {
		select {
		case <-c.done:
		case <-ctx.Done():
			return nil, fmt.Errorf("the description is still loading: %w", ctx.Err())
		}
	}
	return c, c.err
}

func (c *catalog) loaded() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (a *API) current() *catalog {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c := a.loading; c != nil && (!c.loaded() || c.err == nil || time.Since(c.at) < reloadAfter) {
		return c
	}
	c := &catalog{done: make(chan struct{}), operations: map[string]*operation{}}
	a.loading = c
	go func() {
		defer close(c.done)
		if err := a.load(c); err != nil {
			c.err = a.secrets.Error(fmt.Errorf("cannot load %s: %w", a.config.Spec, err))
		}
		c.at = time.Now()
	}()
	return c
}
