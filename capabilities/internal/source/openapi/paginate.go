package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const maxPages = 1000

// paginate returns all the pages as one. Where it cannot get them all it fails,
// since a part would pass for the whole.
func (a *API) paginate(ctx context.Context, o *operation, r request, resp response) (response, error) {
	var pages []value
	seen, size := map[string]bool{}, 0
	for !resp.failed() {
		page := readPage(resp.body)
		if len(pages) > 0 && reportsFailure(page) {
			return resp, fmt.Errorf("page %d: %s", len(pages)+1, httpclient.Failure(resp.StatusCode, page, &a.secrets))
		}
		pages, seen[r.url.String()] = append(pages, page), true
		if size += len(resp.body); size > a.config.Limits.ResultMB<<20 {
			return resp, source.TooLarge(a.config.Limits.ResultMB)
		}
		next, err := o.nextPage(r.url, resp, page)
		switch {
		case err != nil:
			return resp, err
		case next == nil && len(pages) == 1:
			return resp, o.checkWhole(r.url, resp, page)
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

// readPage returns nil for a page that is not JSON.
func readPage(body []byte) value {
	page, err := compact(bytes.Clone(body))
	if err != nil {
		return nil
	}
	return page
}

// reportsFailure knows a failure that comes with status 200, as Slack's do.
func reportsFailure(page value) bool {
	problem := page.get("error")
	return string(page.get("ok")) == "false" || problem.isObject() || problem.isString() && problem.text() != ""
}

// joinPages makes one array of arrays. Of objects it makes one object, with the arrays of each
// name joined. What points to further pages is the last page's, and the rest is the first's.
func joinPages(values []value) ([]byte, error) {
	if slices.ContainsFunc(values, func(page value) bool { return page == nil || page[0] != values[0][0] }) {
		return nil, errUnjoinable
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
	for _, s := range signals(values[0], "", "") {
		if _, says := s.saysMore(); says || s.pointsOn() {
			byName[s.top] = []value{values[len(values)-1].get(s.top)}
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
		} else if members[0] != nil {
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
