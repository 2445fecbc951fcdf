package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

const maxPages = 1000

// paginate returns all the pages as one. Where it cannot get them all it fails,
// since a part would pass for the whole.
func (a *API) paginate(ctx context.Context, o *operation, r request, resp response) (response, error) {
	var pages []value
	seen, size, start := map[string]bool{}, 0, r.url
	for !resp.failed() {
		page := readPage(resp.body)
		if len(pages) > 0 && reportsFailure(page) {
			return resp, fmt.Errorf("page %d: %s", len(pages)+1, httpclient.Failure(resp.StatusCode, page, &a.secrets))
		}
		pages, seen[r.url.String()] = append(pages, page), true
		size += len(resp.body)
		if size > a.config.Limits.ResultMB<<20 {
			return resp, source.TooLarge(a.config.Limits.ResultMB)
		}
		next, err := o.nextPage(r.url, resp, page, len(pages) == 1)
		if next != nil && next.String() == r.url.String() && holdsArray(page, 0) && len(itemsOf(page)) == 0 {
			next = nil // the end of a feed
		}
		if n := len(pages); next == nil && n > 1 && repeats(page, pages[n-2]) {
			pages = pages[:n-1]
		}
		switch {
		case err != nil:
			return resp, err
		case next == nil && len(pages) == 1:
			return resp, o.checkWhole(start, resp, page)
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

// repeats knows the page that comes back for a cursor that only named the page before.
func repeats(page, before value) bool {
	earlier := signals(before, signal{}, 0)
	return sameArrays(page, before) && slices.ContainsFunc(signals(page, signal{}, 0), func(s signal) bool {
		stays := slices.ContainsFunc(earlier, func(e signal) bool { return e.path == s.path && bytes.Equal(e.value, s.value) })
		return stays && cursorName().MatchString(s.name) && !s.isEmpty()
	})
}

func sameArrays(a, b value) bool {
	return slices.EqualFunc(arraysIn(a, 0), arraysIn(b, 0), slices.Equal)
}

// moves reports whether s tells where the pages stand.
func (s signal) moves() bool {
	_, says := s.saysMore()
	return says || s.pointsOn() || cursorName().MatchString(s.name)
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
	varies := slices.ContainsFunc(values, func(page value) bool { return !sameArrays(page, values[0]) })
	joined := joinObjects(values, 0, varies)
	if !holdsArray(joined, 0) {
		return nil, errUnjoinable
	}
	return joined, nil
}

var errUnjoinable = errors.New("--paginate cannot join these pages: they are not JSON arrays, or objects that hold an array")

// joinObjects keeps once an inner array that stays the same while others vary, such as a table's columns.
func joinObjects(values []value, depth int, varies bool) value {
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
	moving := map[string]bool{}
	for _, s := range signals(values[0], signal{}, depth) {
		moving[s.top] = moving[s.top] || s.moves()
	}
	var joined object
	for _, name := range names {
		members := byName[name]
		constant := varies && depth > 0 && !slices.ContainsFunc(members, func(v value) bool { return !bytes.Equal(v, members[0]) })
		hasItems := depth < envelopeDepth && slices.ContainsFunc(members, func(v value) bool { return holdsArray(v, depth+1) })
		switch last := values[len(values)-1].get(name); {
		case slices.ContainsFunc(members, value.isArray) && !constant:
			joined.add(name, joinArrays(members))
		case hasItems && !constant && !pagingObject().MatchString(spelling.Fold(name)):
			joined.add(name, joinObjects(members, depth+1, varies))
		case !moving[name]:
			joined.add(name, members[0])
		case last != nil:
			joined.add(name, last)
		}
	}
	return joined.value()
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
