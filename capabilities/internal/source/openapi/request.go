package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/internal/ledger"
)

// A request is what to send, before the credentials are added.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	stays  bool          // it follows no redirect
	claim  *ledger.Claim // for its responses
}

// A given is an input with the value that a call has for it.
type given struct {
	*input
	value value
}

// match pairs the arguments with their inputs, in the call's order.
func (o *operation) match(arguments []byte) (map[string][]given, error) {
	all, err := compact(bytes.Clone(arguments))
	if len(arguments) > 0 && (err != nil || !all.isObject()) {
		return nil, errors.New("the arguments are not a JSON object")
	}
	byPlace := map[string][]given{}
	for name, v := range all.members() {
		p := &input{field: field{name: name}, in: inField}
		if at := slices.IndexFunc(o.inputs, func(p *input) bool { return p.argument == name }); at >= 0 {
			p = o.inputs[at]
		} else if !o.moreFields {
			return nil, fmt.Errorf("the operation has no parameter %q", name)
		}
		if !v.isNull() || p.in == inField || p.in == asBody {
			byPlace[p.in] = append(byPlace[p.in], given{p, v})
		}
	}
	return byPlace, nil
}

func (o *operation) request(arguments []byte) (request, error) {
	r := request{method: o.method, header: http.Header{"Accept": {cmp.Or(o.accept, "*/*")}}}
	byPlace, err := o.match(arguments)
	if err != nil {
		return r, err
	}
	if r.url, err = o.address(byPlace[inPath], byPlace[inQuery]); err != nil {
		return r, err
	}
	for _, g := range byPlace[inHeader] {
		text := g.headerText(g.value)
		if err := httpclient.CheckHeader(g.name, text); err != nil {
			return r, err
		}
		r.header.Set(g.name, text)
	}
	cookies := slices.DeleteFunc(allPairs(byPlace[inCookie]), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return o.target.setsCookie(name)
	})
	if len(cookies) > 0 {
		r.header.Set("Cookie", strings.Join(cookies, "; "))
	}
	if len(byPlace[inField])+len(byPlace[asBody])+len(byPlace[asMedia]) > 0 || o.bodyRequired && o.media != nil {
		var contentType string
		r.body, contentType, err = o.encodeBody(byPlace)
		r.header.Set("Content-Type", contentType)
	}
	return r, err
}

func allPairs(values []given) (pairs []string) {
	for _, g := range values {
		pairs = append(pairs, g.pairs(g.value)...)
	}
	return pairs
}

func (o *operation) address(inPath, inQuery []given) (*url.URL, error) {
	template, query, _ := strings.Cut(o.path, "?")
	var fault error
	fill := func(mark string) string {
		at := slices.IndexFunc(inPath, func(g given) bool { return "{"+g.name+"}" == mark })
		if at < 0 {
			fault = fmt.Errorf("%s has no value", mark)
			return mark
		}
		return inPath[at].pathText(inPath[at].value)
	}
	segments := strings.Split(template, "/")
	for i, segment := range segments {
		filled := placeholder().ReplaceAllStringFunc(segment, fill)
		// Servers resolve these even when they are escaped, and would reach another operation.
		if filled != segment && slices.ContainsFunc(strings.Split(filled, "/"), func(part string) bool { return part == "" || part == "." || part == ".." }) {
			return nil, fmt.Errorf("%q cannot stand for %s in a path", filled, segment)
		}
		segments[i] = httpclient.EscapePath(filled)
	}
	u, err := url.Parse(o.target.origin + o.target.path + strings.Join(segments, "/"))
	if err != nil {
		return nil, httpclient.Cause(err)
	}
	pairs := allPairs(inQuery)
	if query != "" {
		pairs = slices.Insert(pairs, 0, placeholder().ReplaceAllStringFunc(query, fill))
	}
	u.RawQuery = strings.Join(pairs, "&")
	return u, fault
}
