// Package network is the source of the tools network.get, network.post and so
// on, each of which sends one request to an allowed site and follows no redirect.
package network

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/internal/ledger"
)

// Methods lists the methods that have a tool.
var Methods = []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"}

// A script cannot set the headers that would change which site, path or method a
// request is for, or how it is framed, or that would hide an echoed credential.
var forbiddenHeaders = []string{
	"host", "forwarded", "x-forwarded-host", "x-forwarded-prefix", "x-forwarded-uri", "x-original-url", "x-rewrite-url",
	"x-http-method", "x-http-method-override", "x-method-override",
	"connection", "upgrade", "te", "trailer", "transfer-encoding", "content-length", "accept-encoding", "proxy-authorization",
}

const inputSchema = `{"type":"object","properties":{
"url":{"type":"string","description":"The address, in its normal form."},
"headers":{"type":"object","additionalProperties":{"type":"string"},"description":"Request headers, with names in lower case."},
"body":{"type":"string","description":"The request's body."},
"bodyBase64":{"type":"string","description":"A body that is not UTF-8 text."},
"timeoutSeconds":{"type":"number","minimum":0,"maximum":86400,"description":"How long the request may take."}
},"required":["url"],"additionalProperties":false}`

// Arguments are those of every tool here. Each request has one spelling, so that
// no rule on the arguments is passed by another.
type Arguments struct {
	URL            string            `json:"url"`
	Headers        map[string]string `json:"headers,omitempty"`
	Body           string            `json:"body,omitempty"`
	Binary         []byte            `json:"bodyBase64,omitempty"`
	TimeoutSeconds float64           `json:"timeoutSeconds,omitzero"`
}

// SetBody sets whichever field can hold body.
func (a *Arguments) SetBody(body []byte) {
	a.Body, a.Binary = "", body
	if utf8.Valid(body) {
		a.Body, a.Binary = string(body), nil
	}
}

type site struct {
	origin, path string
	headers      http.Header
	withheld     error // why no request may go to it after all
}

// A Network is a [source.Source].
type Network struct {
	sites     []site // the longest path first
	list      source.List
	secrets   secret.Set
	transport *http.Transport
	resultMB  int
	ledger    *ledger.Ledger
}

// New returns a Network that allows nothing yet.
func New(resultMB int, results *ledger.Ledger) *Network {
	n := &Network{transport: httpclient.NewTransport(), resultMB: resultMB, ledger: results}
	n.transport.DisableCompression = true
	return n
}

// Allow adds a site. If withheld is set, the site is not listed, and its requests are refused with that
// cause: they do not fall to a site around it. It must not be called once the Network is in use.
func (n *Network) Allow(address string, headers map[string]string, withheld error) error {
	u, err := httpclient.ParseURL(address)
	if err != nil {
		return err
	}
	if u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Host+u.Path, "*") {
		return errors.New("a site is a scheme, a host and a path, without a query or a wildcard")
	}
	s := site{origin: httpclient.Origin(u), path: normalPath(u), withheld: withheld}
	if s.headers, err = httpclient.Headers(headers, u.User); err != nil {
		return err
	}
	n.secrets.AddHeaders(headers)
	n.secrets.AddURL(address)
	n.sites = append(n.sites, s)
	slices.SortStableFunc(n.sites, func(a, b site) int { return cmp.Compare(len(b.path), len(a.path)) })
	n.describe()
	return nil
}

// Secrets implements [source.Guarded].
func (n *Network) Secrets() *secret.Set { return &n.secrets }

func (n *Network) describe() {
	n.list.Tools = nil
	for i, method := range Methods {
		n.list.Tools = append(n.list.Tools, source.Tool{
			Name: strings.ToLower(method),
			Description: fmt.Sprintf("Send one HTTP %s request; the command curl does this with its usual flags. Allowed: %s",
				method, n.allowed()),
			InputSchema: json.RawMessage(inputSchema),
			ReadOnly:    i < slices.Index(Methods, http.MethodPost),
			Permit: func(arguments []byte) error {
				_, _, err := n.admit(arguments)
				return err
			},
		})
	}
}

func (n *Network) allowed() string {
	var addresses []string
	for _, s := range n.sites {
		if s.withheld == nil {
			addresses = append(addresses, secret.URL(s.origin+s.path))
		}
	}
	return cmp.Or(strings.Join(addresses, " "), "no site")
}

// Tools returns a tool for each method.
func (n *Network) Tools(context.Context) (*source.List, error) { return &n.list, nil }

// Close closes idle connections.
func (n *Network) Close() error {
	n.transport.CloseIdleConnections()
	return nil
}

// admit returns the site that a call is for, or why it may not be sent.
func (n *Network) admit(arguments []byte) (Arguments, *site, error) {
	var a Arguments
	if err := jsonv2.Unmarshal(arguments, &a, jsonv2.RejectUnknownMembers(true)); err != nil {
		return a, nil, err
	}
	u, err := httpclient.ParseURL(a.URL)
	if err != nil {
		return a, nil, err
	}
	s, err := n.siteOf(u)
	if err != nil {
		return a, nil, err
	}
	if typed, _, _ := strings.Cut(a.URL, "?"); typed != s.origin+normalPath(u) || strings.Contains(a.URL, "#") {
		return a, nil, fmt.Errorf("the URL is not in its normal form, %s", Normalize(u))
	}
	if len(a.Binary) > 0 && (a.Body != "" || utf8.Valid(a.Binary)) {
		return a, nil, errors.New("bodyBase64 is only for a body that is not text")
	}
	a.URL = Normalize(u)
	return a, s, checkHeaders(a.Headers)
}

func (n *Network) siteOf(u *url.URL) (*site, error) {
	origin, path := httpclient.Origin(u), normalPath(u)
	at := slices.IndexFunc(n.sites, func(s site) bool { return s.origin == origin && under(path, s.path) })
	if at < 0 {
		return nil, fmt.Errorf("%s is not in network.allow, which has %s", origin+path, n.allowed())
	}
	if err := n.sites[at].withheld; err != nil {
		return nil, fmt.Errorf("%s: %w", origin+path, err)
	}
	return &n.sites[at], checkHiddenDots(path)
}

func checkHeaders(headers map[string]string) error {
	for name, value := range headers {
		if err := httpclient.CheckHeader(name, value); err != nil {
			return err
		}
		if name != strings.ToLower(name) {
			return fmt.Errorf("the header's name %s is not in lower case", name)
		}
		// Servers in the CGI tradition read _ as -.
		if slices.Contains(forbiddenHeaders, strings.ReplaceAll(name, "_", "-")) {
			return fmt.Errorf("a script cannot set the header %s", name)
		}
	}
	return nil
}

// Call sends one request. See [ParseResult] for what it returns.
func (n *Network) Call(ctx context.Context, call source.Call) (*source.Result, error) {
	a, s, err := n.admit(call.Arguments)
	if err != nil {
		return nil, err
	}
	limited := ctx
	if a.TimeoutSeconds > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, time.Duration(a.TimeoutSeconds*float64(time.Second)))
		defer cancel()
	}
	body := append([]byte(a.Body), a.Binary...)
	req, err := http.NewRequestWithContext(limited, strings.ToUpper(call.Tool), a.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "*/*")
	for name, value := range a.Headers {
		if s.headers.Get(strings.ReplaceAll(name, "_", "-")) == "" {
			req.Header.Set(name, value)
		}
	}
	httpclient.SetHeaders(req, s.headers)
	claim := n.ledger.Claim()
	resp, err := n.transport.RoundTrip(req)
	if err == nil {
		defer resp.Body.Close()
		body, err = n.readBody(limited, resp, claim)
	}
	if err != nil {
		claim.Release()
		return n.failure(ctx, err, resp != nil)
	}
	if len(s.headers) > 0 && resp.Header.Get("Set-Cookie") != "" {
		resp.Header.Set("Set-Cookie", secret.Mask) // it may be a session opened with the site's credentials
	}
	answer := result(resp, body)
	answer.Claim, answer.Fate = claim, httpclient.FateOfStatus(resp.StatusCode)
	return answer, nil
}

// readBody unpacks what a server compresses unasked, so that masking and redaction see the text.
func (n *Network) readBody(ctx context.Context, resp *http.Response, claim *ledger.Claim) ([]byte, error) {
	var body io.Reader = resp.Body
	if strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip") {
		var err error
		body, err = gzip.NewReader(body)
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		resp.Header.Del("Content-Encoding")
		resp.Header.Del("Content-Length")
	}
	return httpclient.ReadAll(claim.Reader(ctx, body), n.resultMB)
}
