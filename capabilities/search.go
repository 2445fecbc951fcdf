package capabilities

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/search"
	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/shape"
	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
)

const maxQueryBytes = 4096 // more is not read

// A Query asks for tools.
type Query struct {
	Text   string
	Limit  int    // 5 if zero
	Detail string // "names", "descriptions" (if empty) or "full"
	Regex  bool   // Text is a regular expression over names and descriptions, whatever their case
}

var detailForms = map[string]func(*tool) string{
	"names":        func(t *tool) string { return t.command + "\n" },
	"descriptions": (*tool).brief,
	"full":         func(t *tool) string { return t.help() + "\n" },
}

// Search returns the best tools for q as text, followed by any notes. It waits a few
// seconds at most for servers that are starting, and uses their cached lists. Denied tools never show.
func (v View) Search(ctx context.Context, q Query) (string, error) {
	form := detailForms[cmp.Or(q.Detail, "descriptions")]
	if form == nil {
		return "", fmt.Errorf(`detail is %q; it can be "names", "descriptions" or "full"`, q.Detail)
	}
	if q.Limit < 0 {
		return "", fmt.Errorf("limit is %d; it must be at least 1", q.Limit)
	}
	limit := cmp.Or(q.Limit, 5)
	var re *regexp.Regexp
	if q.Regex {
		if _, err := regexp.Compile(q.Text); err != nil {
			return "", err
		}
		var err error
		if re, err = regexp.Compile("(?i)" + q.Text); err != nil {
			return "", err
		}
	}
	ctx, cancel := v.briefly(ctx)
	defer cancel()
	listings := listAll(ctx, v.allServers(), (*server).listQuickly)
	var hits []*tool
	switch {
	case strings.TrimSpace(q.Text) == "" || q.Text == "*":
		hits = visibleTools(listings)
	case q.Regex:
		hits = matchRegexp(visibleTools(listings), re)
	default:
		hits = v.rank(listings, q.Text, limit)
	}
	var out strings.Builder
	for _, t := range hits[:min(limit, len(hits))] {
		out.WriteString(form(t))
	}
	if len(hits) > limit && q.Detail != "names" {
		fmt.Fprintf(&out, "%d more match; raise limit to see them.\n", len(hits)-limit)
	} else if len(hits) == 0 {
		fmt.Fprintf(&out, "No tool matches. %s\n", cmp.Or(v.Overview(1000), "There are none."))
	}
	if fresh := news(listings, q.Text); len(hits) > 0 {
		listings = fresh
	}
	return strings.TrimRight(out.String()+missing(listings), "\n"), nil
}

// matchRegexp puts the tools whose name matches before those whose description does.
func matchRegexp(tools []*tool, re *regexp.Regexp) []*tool {
	var byName, byDescription []*tool
	for _, t := range tools {
		if re.MatchString(t.command) || re.MatchString(t.shortName()) {
			byName = append(byName, t)
		} else if re.MatchString(t.Description) {
			byDescription = append(byDescription, t)
		}
	}
	return append(byName, byDescription...)
}

// A searchIndex is built at the first search, and again when a catalog has changed.
type searchIndex struct {
	mu       sync.Mutex
	catalogs []*catalog
	tools    []*tool
	index    *search.Index
}

func (x *searchIndex) of(listings []listing) (*search.Index, []*tool) {
	catalogs := make([]*catalog, len(listings))
	for i, l := range listings {
		catalogs[i] = l.catalog
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.index == nil || !slices.Equal(catalogs, x.catalogs) {
		x.catalogs, x.tools = catalogs, visibleTools(listings)
		x.index = nil // let the old one go first
		x.index = search.New(len(x.tools), func(i int) search.Document { return x.tools[i].document() })
	}
	return x.index, x.tools
}

// rank puts first the tools that the query names outright.
func (v View) rank(listings []listing, query string, limit int) []*tool {
	query = strings.TrimSpace(query[:min(len(query), maxQueryBytes)])
	var hits []*tool
	if !strings.Contains(query, " ") && strings.ContainsAny(query, "._-") {
		hits = named(listings, query)
	}
	index, tools := v.searchIndex().of(listings)
	outright := len(hits)
	for _, i := range index.Search(query, limit) {
		if !slices.Contains(hits[:outright], tools[i]) {
			hits = append(hits, tools[i])
		}
	}
	return hits[:min(limit, len(hits))]
}

// named returns the tools, not denied, that go by name with or without their server's.
func named(listings []listing, name string) (tools []*tool) {
	serverName, toolName, dotted := strings.Cut(name, ".")
	if !dotted {
		toolName = name
	}
	serverName, toolName = spelling.Fold(serverName), spelling.Fold(toolName)
	for _, l := range listings {
		if l.catalog != nil && (!dotted || l.server.folded == serverName) {
			tools = append(tools, l.catalog.folded[toolName]...)
		}
	}
	return slices.DeleteFunc(tools, (*tool).denied)
}

func (t *tool) document() search.Document {
	var names, details []string
	input, _ := jsontree.ParseLenient(t.InputSchema)
	if properties := input.Get("properties"); properties.Is(jsontree.Object) {
		for i, property := range properties.Items {
			names = append(names, properties.Keys[i])
			details = append(details, property.Get("description").TextOf(jsontree.String))
			for _, value := range property.Get("enum").Elements() {
				names = append(names, value.TextOf(jsontree.String))
			}
		}
	}
	return search.Document{
		Server: t.server.name, Instructions: t.catalog.list.Instructions, Name: t.Name, Title: t.Title, Description: t.Description,
		Parameters: strings.Join(names, " "), Details: strings.Join(details, "\n"),
	}
}

// Shape sums up one JSON value, or JSON Lines, in a short line: field names, types and
// the lengths of arrays. It returns "" for anything else.
func Shape(json io.Reader) string { return shape.Of(json) }

// Find returns the tools that [View.Search] would show for some words, the best first.
func (v View) Find(ctx context.Context, words string, limit int) (found []Tool) {
	ctx, cancel := v.briefly(ctx)
	defer cancel()
	for _, t := range v.rank(listAll(ctx, v.allServers(), (*server).listQuickly), words, limit) {
		found = append(found, t.describe())
	}
	return found
}
