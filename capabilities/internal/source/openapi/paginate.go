package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/lazy"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const maxPages = 1000

var (
	link     = lazy.Regexp(`<([^>]*)>((?:[^<"]|"[^"]*")*)`)
	relation = lazy.Regexp(`(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))`)
)

// nextPage returns the address of a response's Link with rel="next", or nil.
func nextPage(resp response) (*url.URL, error) {
	for _, match := range link().FindAllStringSubmatch(strings.Join(resp.Header.Values("Link"), ", "), -1) {
		rel := relation().FindStringSubmatch(match[2])
		if rel != nil && slices.Contains(strings.Fields(strings.ToLower(rel[1]+rel[2])), "next") {
			return resp.Request.URL.Parse(match[1])
		}
	}
	return nil, nil
}

// paginate returns all the pages as one. Where it cannot get them all it fails,
// since a part would pass for the whole.
func (a *API) paginate(ctx context.Context, o *operation, r request, resp response) (response, error) {
	var pages [][]byte
	seen, size := map[string]bool{}, 0
	for !resp.failed() {
		pages, seen[r.url.String()] = append(pages, resp.body), true
		if size += len(resp.body); size > a.config.Limits.ResultMB<<20 {
			return resp, source.TooLarge(a.config.Limits.ResultMB)
		}
		next, err := nextPage(resp)
		switch {
		case err != nil:
			return resp, errors.New("the link to the next page is malformed")
		case next == nil:
			resp.body, err = joinPages(pages)
			return resp, err
		case httpclient.Origin(next) != o.target.origin:
			return resp, fmt.Errorf("page %d is on another origin, %s, where --paginate does not follow", len(pages)+1, httpclient.Origin(next))
		case seen[next.String()]:
			return resp, errors.New("the pages go round in a circle")
		case len(pages) == maxPages:
			return resp, fmt.Errorf("there are more than %d pages; narrow the request", maxPages)
		}
		r.url = next
		if resp, err = a.exchange(ctx, o, r); err != nil {
			return resp, fmt.Errorf("page %d: %w", len(pages)+1, err)
		}
	}
	return resp, nil
}

// joinPages makes one array of arrays. Of objects it makes one object, with the
// arrays of each name joined and the first page's other members.
func joinPages(pages [][]byte) ([]byte, error) {
	if len(pages) == 1 {
		return pages[0], nil
	}
	values := make([]value, len(pages))
	for i, page := range pages {
		var err error
		if values[i], err = compact(page); err != nil || values[i][0] != values[0][0] {
			return nil, errUnjoinable
		}
	}
	if values[0].isArray() {
		return joinArrays(values), nil
	}
	var names []string
	byName := map[string][]value{}
	for _, page := range values {
		for name, member := range page.members() {
			if byName[name] == nil {
				names = append(names, name)
			}
			byName[name] = append(byName[name], member)
		}
	}
	return joinMembers(names, byName)
}

var errUnjoinable = errors.New("--paginate cannot join these pages: they are not JSON arrays, or objects with an array at their top")

func joinMembers(names []string, byName map[string][]value) ([]byte, error) {
	var joined object
	hasArray := false
	for _, name := range names {
		if members := byName[name]; slices.ContainsFunc(members, value.isArray) {
			joined.add(name, joinArrays(members))
			hasArray = true
		} else {
			joined.add(name, members[0])
		}
	}
	if !hasArray {
		return nil, errUnjoinable
	}
	return joined.value(), nil
}

func joinArrays(arrays []value) value {
	var insides []value
	for _, a := range arrays {
		if a.isArray() && !bytes.Equal(a, []byte("[]")) {
			insides = append(insides, a[1:len(a)-1])
		}
	}
	return array(insides...)
}
