package ui

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/policy"
)

const maxListedTools = 200

type toolList struct {
	Tools    []tool   `json:"tools"`
	Total    int      `json:"total"`
	Starting bool     `json:"starting"` // some server is, so ask again
	Problems []string `json:"problems"`
}

type tool struct {
	Command  string `json:"command"`
	ReadOnly bool   `json:"readOnly"`
	Asks     bool   `json:"asks"`
}

// catalog does not wait for a slow server.
func (p *Playground) catalog(ctx context.Context) capabilities.Report {
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	return p.engine.Catalog().Inspect(ctx)
}

// findTools lists what an agent's search finds, and then the names that hold the query,
// so that half a word finds something too.
func (p *Playground) findTools(r *http.Request) (toolList, error) {
	var list toolList
	var names []string
	visible := map[string]tool{}
	query := strings.ToLower(strings.TrimSpace(r.FormValue("query")))
	for _, source := range p.catalog(r.Context()).Servers {
		if source.Starting {
			list.Starting = true
			list.Problems = append(list.Problems, source.Name+" is starting")
		} else if source.Err != nil {
			list.Problems = append(list.Problems, fmt.Sprintf("%s: %v", source.Name, source.Err))
		}
		for _, t := range source.Tools {
			if t.Decision != string(policy.Deny) {
				visible[t.Command] = tool{Command: t.Command, ReadOnly: t.ReadOnly, Asks: t.Decision == string(policy.Ask)}
			}
			if strings.Contains(strings.ToLower(t.Command), query) {
				names = append(names, t.Command)
			}
		}
	}
	if query != "" {
		var hits []string
		for _, hit := range p.engine.Catalog().Find(r.Context(), query, 20) {
			hits = append(hits, hit.Command)
		}
		names = slices.Concat(hits, names)
	}
	list.Total = len(visible)
	for _, name := range names {
		if t, ok := visible[name]; ok && len(list.Tools) < maxListedTools {
			list.Tools = append(list.Tools, t)
			delete(visible, name)
		}
	}
	return list, nil
}

// describeTool returns what a tool's --help prints.
func (p *Playground) describeTool(r *http.Request) (string, error) {
	exactly := "(?-i)^" + regexp.QuoteMeta(r.FormValue("tool")) + "$"
	return p.engine.Catalog().Search(r.Context(), capabilities.Query{Text: exactly, Regex: true, Limit: 1, Detail: "full"})
}
