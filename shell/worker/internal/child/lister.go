package child

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

// A lister lists the folders of one walk, and has the parent list ahead those that
// should come next. How far depends on how much of the last lot was used, so a walk that
// skips folders, changes files or waits causes little work in vain.
type lister struct {
	link   *link
	detail vfs.Detail

	pending walkOrder // what the walk has found and not come to
	ahead   map[string][]fs.FileInfo
	asked   stamp // of ahead
	used    int   // folders and entries, since it was asked for
}

// A walkOrder is the folders that a walk has yet to list, with the next at its end.
type walkOrder []string

// advance puts the subfolders of dir in the place of dir, and of all that was to come before it.
func (w *walkOrder) advance(dir string, entries []fs.FileInfo) {
	*w, _ = w.after(dir)
	for _, entry := range slices.Backward(entries) {
		if entry.IsDir() {
			*w = append(*w, strings.TrimSuffix(dir, "/")+"/"+entry.Name())
		}
	}
}

// after returns what follows dir, which is nothing if dir was not foreseen.
func (w walkOrder) after(dir string) (_ walkOrder, foreseen bool) {
	for i, name := range slices.Backward(w) {
		if name == dir {
			return w[:i], true
		}
	}
	return nil, false
}

// ListAhead returns a ReadDir for one walk, which gives nil where ReadDir has to be asked.
func (r *remoteFS) ListAhead(detail vfs.Detail) func(dir string) []fs.FileInfo {
	return (&lister{link: r.link, detail: detail}).list
}

func (l *lister) list(dir string) []fs.FileInfo {
	if _, listed := l.ahead[dir]; !listed || !l.asked.fresh() {
		l.fetch(dir)
	}
	entries := l.ahead[dir]
	delete(l.ahead, dir) // they are the caller's now, and may be sorted
	l.pending.advance(dir, entries)
	l.used += 1 + len(entries)
	return entries
}

func (l *lister) fetch(dir string) {
	const mostNamed = 64
	following, foreseen := l.pending.after(dir)
	limit := min(2*l.used, wire.MaxTree)
	if !foreseen {
		limit = 0
	} else if !l.asked.freshFor(freshFor / 2) { // twice as much would not be used in time
		limit /= 4
	}
	order := append(slices.Clone(following[max(len(following)-mostNamed, 0):]), dir)
	l.ahead, l.asked, l.used = map[string][]fs.FileInfo{}, l.link.toAnything.stamp(), 0
	if len(dir) > wire.MaxPath {
		return
	}
	names := slices.Clone(order)
	slices.Reverse(names)
	in, err := l.link.ask(wire.ReadTree, wire.Fields{}.Texts(names).Int(int64(l.detail)).Int(int64(limit)))
	if err != nil {
		return
	}
	l.asked.taken = time.Now() // the walk stood still until now, so nothing can have waited for it
	for range in.Int() {
		next, entries := order[len(order)-1], in.Infos()
		l.ahead[next] = entries
		order.advance(next, entries)
	}
}
