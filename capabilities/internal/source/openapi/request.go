package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/ledger"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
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
	if fields, whole := byPlace[inField], byPlace[asBody]; len(fields)+len(whole) > 0 || o.bodyRequired {
		var contentType string
		r.body, contentType = o.body(fields, whole)
		r.header.Set("Content-Type", contentType)
	}
	return r, nil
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
		if filled != segment && (filled == "" || filled == "." || filled == "..") {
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

func (o *operation) body(fields, whole []given) (body []byte, contentType string) {
	if len(whole) > 0 {
		v := whole[0].value
		if httpclient.IsJSON(o.bodyType) {
			return v, o.bodyType
		}
		if !o.takesForm() || !v.isObject() {
			return []byte(v.text()), o.bodyType
		}
		for name, member := range v.members() {
			fields = append(fields, given{&input{field: field{name: name}, in: inField}, member})
		}
	}
	switch httpclient.MediaType(o.bodyType) {
	case formType:
		return formBody(fields), o.bodyType
	case multipartType:
		return o.multipartBody(fields)
	}
	var members object
	for _, g := range fields {
		members.add(g.name, g.value)
	}
	return members.value(), o.bodyType
}

func formBody(fields []given) []byte {
	var pairs []string
	for _, g := range fields {
		p := *g.input
		if p.style == "" && g.value.isObject() {
			p.style = "json"
		} else if p.style == "" {
			p.style, p.explode = "form", true
		}
		if !g.value.isNull() {
			pairs = append(pairs, p.pairs(g.value)...)
		}
	}
	return []byte(strings.Join(pairs, "&"))
}

func (o *operation) multipartBody(fields []given) (body []byte, contentType string) {
	var out bytes.Buffer
	form := multipart.NewWriter(&out)
	for _, g := range fields {
		parts := []value{g.value}
		if g.value.isArray() {
			parts = slices.Collect(g.value.items())
		}
		for _, part := range slices.DeleteFunc(parts, value.isNull) {
			if o.isFile(g.input) {
				file, _ := form.CreateFormFile(g.name, g.name)
				_, _ = io.WriteString(file, part.text())
			} else {
				_ = form.WriteField(g.name, part.text())
			}
		}
	}
	_ = form.Close()
	return out.Bytes(), form.FormDataContentType()
}

func (o *operation) isFile(p *input) bool {
	return slices.ContainsFunc(p.schemas, func(n node) bool {
		if n, _ = o.library.resolve(n); n.get("items") != nil {
			n, _ = o.library.resolve(n.child("items"))
		}
		return n.get("format").text() == "binary" || n.get("contentMediaType") != nil
	})
}
