package upstream

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

const (
	maxPages = 5000
	maxItems = 50000
)

// pages is a whole list, in which an item that is sent again stands once.
type pages struct {
	items    []jsontext.Value
	ttl      time.Duration // the shortest of any page; negative if none has one
	circular bool
}

// readPages follows a list's cursors. An empty cursor is one like any other, says the protocol. But many
// servers mean the end by it, and then refuse it or start again, which is no fault.
func (s *session) readPages(ctx context.Context, call *source.Call, method, key string) (pages, error) {
	all, params := pages{ttl: -1}, members{}
	cursors, items, size := map[string]bool{}, map[string]bool{}, 0
	for len(cursors) < maxPages {
		answer, err := s.request(ctx, call, method, params)
		if params["cursor"] == "" && source.FateOf(err) == source.Answered {
			return all, nil
		} else if err != nil {
			return all, err
		}
		answer.claim.Release() // a list is kept, and has a bound of its own
		size += len(answer.data)
		if size > s.frameLimit() {
			return all, &policy.LimitError{Key: "resultMB", Value: float64(s.server.config.ResultMB), What: "its list of " + key + " is too large"}
		}
		var page map[string]jsontext.Value
		if decode(s.server.secrets.Bytes(answer.data), &page) != nil || present(page[key]) && page[key].Kind() != '[' {
			return all, fmt.Errorf("its answer to %s is not a list of %s", method, key)
		}
		for _, item := range elements(page[key], maxItems+1) {
			if !items[string(item)] {
				items[string(item)], all.items = true, append(all.items, item)
			}
		}
		if len(all.items) > maxItems {
			break
		}
		all.noteTTL(page["ttlMs"])
		cursor := text(page["nextCursor"])
		if page["nextCursor"].Kind() != '"' || cursors[cursor] {
			all.circular = cursors[cursor] && !cursors[""]
			return all, nil
		}
		cursors[cursor], params = true, members{"cursor": cursor}
	}
	return all, fmt.Errorf("its list of %s does not end within %d pages and %d %[1]s", key, maxPages, maxItems)
}

func (p *pages) noteTTL(value jsontext.Value) {
	const longest = 24 * 60 * 60 * 1000
	var ms float64
	if value.Kind() != '0' || decode(value, &ms) != nil {
		return
	}
	if ttl := time.Duration(min(max(ms, 0), longest)) * time.Millisecond; p.ttl < 0 || ttl < p.ttl {
		p.ttl = ttl
	}
}
