package openapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/internal/telemetry"
)

// A target is a base URL with the credentials that belong to its origin.
type target struct {
	origin  string
	path    string // escaped, without a slash at its end
	query   url.Values
	headers http.Header
}

func newTarget(address string, headers map[string]string) (*target, error) {
	u, err := httpclient.ParseURL(address)
	if err != nil {
		return nil, err
	}
	t := &target{origin: httpclient.Origin(u), path: strings.TrimRight(u.EscapedPath(), "/"), query: u.Query()}
	t.headers, err = httpclient.Headers(headers, u.User)
	return t, err
}

// other returns the target for an operation's own server.
func (t *target) other(address string) (*target, error) {
	other, err := newTarget(address, nil)
	if err == nil && other.origin == t.origin {
		other.headers = t.headers
	}
	return other, err
}

// fixes reports whether a parameter is not the script's to set.
func (t *target) fixes(p *input) bool {
	switch p.in {
	case inHeader:
		return slices.Contains(fixedHeaders, strings.ToLower(p.name)) || t.headers[http.CanonicalHeaderKey(p.name)] != nil
	case inQuery:
		return t.query.Has(p.name)
	case inCookie:
		return t.setsCookie(p.name)
	}
	return false
}

func (t *target) setsCookie(name string) bool {
	_, err := (&http.Request{Header: t.headers}).Cookie(name)
	return err == nil
}

// authorize adds the credentials and the trace to a request for the target's origin, and to no other.
func (t *target) authorize(req *http.Request) {
	if t == nil || httpclient.Origin(req.URL) != t.origin {
		httpclient.SetHeaders(req, nil)
		return
	}
	telemetry.SetHeaders(req)
	cookies := req.Header.Get("Cookie")
	httpclient.SetHeaders(req, t.headers)
	if configured := t.headers.Get("Cookie"); configured != "" && cookies != "" {
		req.Header.Set("Cookie", configured+"; "+cookies)
	}
	if len(t.query) == 0 {
		return
	}
	req.URL.RawQuery = strings.Join(append(withoutPairs(req.URL.RawQuery, t.query.Has), t.query.Encode()), "&")
}

// withoutPairs returns the NAME=VALUE pairs of a query as they are, but for those with an unwanted name.
func withoutPairs(query string, unwanted func(name string) bool) []string {
	return slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		return pair == "" || unwanted(name)
	})
}
