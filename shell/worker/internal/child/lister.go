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
	coming  *lot  // what follows ahead, for a walk that goes at full speed
}

// A request names so many of the folders to come.
const mostNamed = 128

// A lot is some listings that have been asked for.
type lot struct {
	request *request
	order   walkOrder
	limit   int
	asked   stamp
}

// A walkOrder is the folders that a walk has yet to list, with the next at its end.
type walkOrder []string

func (w walkOrder) next() string { return w[len(w)-1] }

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
	return (&lister{link: r.link, detail: detail, asked: r.link.toAnything.stamp()}).list
}

func (l *lister) list(dir string) []fs.FileInfo {
	if _, listed := l.ahead[dir]; !listed || !l.asked.fresh() {
		l.receive(l.lotFrom(dir))
	}
	entries := l.ahead[dir]
	delete(l.ahead, dir) // they are the caller's now, and may be sorted
	l.pending.advance(dir, entries)
	l.used += 1 + len(entries)
	return entries
}

// lotFrom returns a lot that starts with dir, or nil.
func (l *lister) lotFrom(dir string) *lot {
	if next := l.coming; next != nil && next.order.next() == dir && next.asked.freshFor(freshFor/2) {
		return next
	}
	following, foreseen := l.pending.after(dir)
	limit := min(2*l.used, wire.MaxTree)
	if !foreseen {
		limit = 0
	} else if !l.asked.freshFor(freshFor / 2) { // twice as much would not be used in time
		limit /= 4
	}
	return l.ask(append(slices.Clone(following[max(len(following)-mostNamed, 0):]), dir), limit)
}

// ask takes order for its own.
func (l *lister) ask(order walkOrder, limit int) *lot {
	names := slices.Clone(order[max(len(order)-mostNamed, 0):])
	slices.Reverse(names)
	if len(names) == 0 || len(names[0]) > wire.MaxPath {
		return nil
	}
	asked := l.link.toAnything.stamp()
	request, err := l.link.begin(wire.ReadTree, wire.Fields{}.Texts(names).Int(int64(l.detail)).Int(int64(limit)), nil)
	if err != nil {
		return nil
	}
	return &lot{request, order, limit, asked}
}

func (l *lister) receive(next *lot) {
	l.ahead, l.used, l.coming = map[string][]fs.FileInfo{}, 0, nil
	if next == nil {
		return
	}
	start := time.Now()
	in := (<-next.request.replies).Reader
	// The walk stood still meanwhile, so no change can have waited for it.
	l.asked = next.asked
	l.asked.taken = l.asked.taken.Add(time.Since(start))
	if in.Cause() != nil {
		return
	}
	for range in.Int() {
		dir, entries := next.order.next(), in.Infos()
		l.ahead[dir] = entries
		next.order.advance(dir, entries)
	}
	if next.limit == wire.MaxTree {
		l.coming = l.ask(next.order, next.limit)
	}
}
