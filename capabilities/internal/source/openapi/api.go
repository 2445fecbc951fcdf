// Package openapi makes each operation of an OpenAPI 3 description a tool.
//
// It reads the description's JSON in place, and translates an operation's schemas
// only when they are asked for. A faulty operation costs only itself.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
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

// A loader fills a catalog.
type loader struct {
	*catalog
	api      *API
	library  *library
	base     *target
	seenRefs map[string]bool
	swagger  map[string]value // the top of a description of that kind, or nil
}

func (a *API) load(c *catalog) error {
	library, first := a.openLibrary(a.ctx)
	root, err := library.root(first)
	if err != nil {
		return err
	}
	return a.read(c, library, node{root, first})
}

func (a *API) read(c *catalog, library *library, root node) error {
	top := root.index()
	l := loader{catalog: c, api: a, library: library, base: a.configured, seenRefs: map[string]bool{}}
	if strings.HasPrefix(top["swagger"].text(), "2") {
		l.swagger, top["servers"] = top, swaggerServers(top, cmp.Or(a.specURL, &url.URL{}).Scheme)
	} else if !strings.HasPrefix(top["openapi"].text(), "3") {
		return errors.New(`it is not an OpenAPI description: it has neither "openapi": "3.x" nor "swagger": "2.0"`)
	}
	if l.base == nil {
		var err error
		if l.base, err = newTarget(a.serverURL(top["servers"]), a.config.Headers); err != nil {
			return errors.New("it names no http or https server; set baseUrl")
		}
	}
	for path, item := range top["paths"].members() {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		item, err := library.resolve(root.with(item))
		if err != nil {
			l.problem("%s was left out: %v", path, err)
		}
		for method, op := range item.members() {
			if slices.Contains(methods, method) {
				l.add(strings.ToUpper(method), path, item, op.index())
			}
		}
		for method, op := range item.get("additionalOperations").members() {
			l.add(method, path, item, op.index())
		}
	}
	return nil
}

func (l *loader) problem(format string, args ...any) {
	l.list.Problems = append(l.list.Problems, l.api.secrets.Error(fmt.Errorf(format, args...)).Error())
}

func (l *loader) add(method, path string, item node, op map[string]value) {
	name := toolName(op, method, path)
	o, err := l.operation(method, path, item, op)
	if err != nil {
		l.problem("%s (%s %s) was left out: %v", name, method, path, err)
		return
	}
	if taken := name; l.operations[name] != nil {
		for n := 2; l.operations[name] != nil; n++ {
			name = fmt.Sprintf("%s_%d", taken, n)
		}
		l.problem("%s %s is called %s, since %s is taken", method, path, name, taken)
	}
	faults := []error{o.readResponse(item.with(op["responses"]))}
	faults = append(faults, l.library.brokenRefs(o.response, l.seenRefs)...)
	for _, p := range o.inputs {
		for _, schema := range p.schemas {
			faults = append(faults, l.library.brokenRefs(schema, l.seenRefs)...)
		}
	}
	for _, fault := range faults {
		if fault != nil {
			l.problem("%s lacks part of a schema: %v", name, fault)
		}
	}
	l.operations[name] = o
	l.list.Tools = append(l.list.Tools, o.tool(name, op))
}

func (l *loader) operation(method, path string, item node, op map[string]value) (*operation, error) {
	if !strings.HasPrefix(path, "/") {
		return nil, errors.New("its path does not start with /")
	}
	if httpclient.CheckHeader(method, "") != nil {
		return nil, errors.New("that is not the name of a method")
	}
	path, _, _ = strings.Cut(path, "#") // some descriptions tell operations on one path apart so
	o := &operation{library: l.library, method: method, path: path, target: l.base, reads: onlyReads(method, toolName(op, method, path), path)}
	for _, servers := range []value{item.get("servers"), op["servers"]} {
		if l.api.configured == nil && servers.isArray() && string(servers) != "[]" {
			var err error
			if o.target, err = l.base.other(l.api.serverURL(servers)); err != nil {
				return nil, fmt.Errorf("its server: %w", err)
			}
		}
	}
	shared := item.child("parameters")
	if l.swagger != nil {
		if err := l.fromSwagger(item, op); err != nil {
			return nil, err
		}
		shared = node{}
	}
	if err := o.readParameters(shared, item.with(op["parameters"])); err != nil {
		return nil, err
	}
	if err := o.readBody(item.with(op["requestBody"])); err != nil {
		return nil, err
	}
	o.nameArguments()
	return o, nil
}

// serverURL returns the first of a list of servers, with its variables at their defaults.
func (a *API) serverURL(servers value) string {
	address := "/"
	for server := range servers.items() {
		address = placeholder().ReplaceAllStringFunc(server.get("url").text(), func(mark string) string {
			return server.get("variables").get(strings.Trim(mark, "{}")).get("default").text()
		})
		break
	}
	if a.specURL != nil {
		if absolute, err := a.specURL.Parse(address); err == nil {
			return absolute.String()
		}
	}
	return address
}
