package capabilities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

const (
	startWait  = 3 * time.Second  // how long a listing waits for servers that are starting
	cachedWait = startWait / 10   // how long a search does, where the cache can stand in
	patience   = 20 * time.Second // after which such a server no longer holds up each one
)

var errStarting = errors.New("still starting")

// A listing is one server's catalog, or why there is none.
type listing struct {
	server  *server
	catalog *catalog
	err     error
}

// listAll has list wait for the servers, all at once.
func listAll(ctx context.Context, servers []*server, list func(*server, context.Context) listing) []listing {
	listings := make([]listing, len(servers))
	var waiting sync.WaitGroup
	for i, s := range servers {
		if s.last.Load() == nil {
			waiting.Go(func() { listings[i] = list(s, ctx) })
		} else {
			listings[i] = list(s, ctx)
		}
	}
	waiting.Wait()
	return listings
}

// listLive starts the server if need be, and waits for as long as ctx allows.
func (s *server) listLive(ctx context.Context) listing {
	c, err := s.catalog(ctx)
	switch {
	case err == nil || ctx.Err() == nil || !errors.Is(err, ctx.Err()):
		return listing{s, c, err}
	case s.last.Load() != nil:
		return listing{s, s.known(), nil}
	}
	return listing{s, nil, errStarting}
}

// list has the cache stand in for a server that is asleep, or still starting when ctx ends.
func (s *server) list(ctx context.Context) listing {
	if s.asleep() && s.wholeInCache() {
		return listing{s, s.known(), nil}
	}
	l := s.listLive(ctx)
	if (errors.Is(l.err, errStarting) || errors.Is(l.err, source.ErrSilent)) && s.wholeInCache() {
		return listing{s, s.known(), nil}
	}
	return l
}

// listQuickly hardly waits for a server that the cache can stand in for.
func (s *server) listQuickly(ctx context.Context) listing {
	if s.last.Load() == nil && s.wholeInCache() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, cachedWait)
		defer cancel()
	}
	return s.list(ctx)
}

// briefly bounds the wait for a listing that need not be whole.
func (v View) briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	wait := startWait / 30
	if slices.ContainsFunc(v.allServers(), func(s *server) bool { return time.Since(s.added) < patience || s.awake.Err() == nil }) {
		wait = startWait
	}
	return context.WithTimeout(ctx, wait)
}

// news leaves out the failures that an earlier search has told of, unless the query names their server.
func news(listings []listing, query string) []listing {
	return slices.DeleteFunc(slices.Clone(listings), func(l listing) bool {
		failed := l.err != nil && !errors.Is(l.err, errStarting)
		told := l.server.told.Swap(failed)
		names := func(word string) bool { return spelling.Fold(word) == l.server.folded }
		return failed && told && !slices.ContainsFunc(strings.Fields(strings.ReplaceAll(query, ".", " ")), names)
	})
}

// missing says which servers' tools the listings lack, a line each.
func missing(listings []listing) string {
	const most = 10
	var starting, lines []string
	for _, l := range listings {
		if errors.Is(l.err, errStarting) {
			starting = append(starting, l.server.name)
		} else if l.err != nil && len(lines) < most {
			lines = append(lines, fmt.Sprintf("%s is not available: %s\n", l.server.name, spelling.Clip(spelling.OneLine(l.err.Error()), 300)))
		}
	}
	if len(starting) > 0 {
		lines = append(lines, fmt.Sprintf("Still starting, so not included: %s\n", spelling.Clip(strings.Join(starting, ", "), 500)))
	}
	return strings.Join(lines, "")
}
