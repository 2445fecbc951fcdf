package vfs

import (
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
)

// A ChangeKind says what was done to a path.
type ChangeKind uint8

// The kinds of change.
const (
	Created ChangeKind = iota + 1 // a hard link too
	Written                       // or truncated, or replaced
	Removed
	Renamed // with all that lies below it, and over whatever was at Path
	Touched // its mode or times were set
)

// A Change is one thing that was done to a tree.
type Change struct {
	Kind     ChangeKind
	Path     string      // absolute, and free of symbolic links but for its last part
	From     string      // the old path, if it was Renamed
	Type     fs.FileMode // the type bits of the file
	Replaced bool        // it was Renamed over another file
	OnHost   bool        // it was made in a ReadWrite mount

	by *FS
}

// By reports whether the change was made through a handle, or through one that was derived from it.
func (c Change) By(handle *FS) bool {
	for by := c.by; by != nil; by = by.above {
		if by == handle {
			return true
		}
	}
	return false
}

// Handle returns another handle on the same tree, so that the changes made through
// it can be told from others; see [Change.By]. It needs no closing: Close closes the tree.
func (f *FS) Handle() *FS { return &FS{tree: f.tree, above: f} }

// Watch calls see after each change to the tree, through whichever handle, until
// stop is called. Forks are not watched, nor is what others do on the host. A write
// to an open file is told under the name that it was opened by, as that is now, and
// not at all if that name is gone.
//
// The tree may be locked during the call, and calls may overlap. So see must be
// quick, safe for concurrent use, and leave the tree alone.
func (f *FS) Watch(see func(Change)) (stop func()) {
	f.watch.edit(func(all []*func(Change)) []*func(Change) { return append(all, &see) })
	return func() {
		f.watch.edit(func(all []*func(Change)) []*func(Change) {
			return slices.DeleteFunc(all, func(other *func(Change)) bool { return other == &see })
		})
	}
}

// A Crossing is a rename that failed with EXDEV. mv then copies the file, and removes it.
type Crossing struct {
	From, To         string
	FromHost, ToHost bool // the path is in a ReadWrite mount
}

// WatchCrossings sets the one function that hears of them, on the terms of [FS.Watch].
func (f *FS) WatchCrossings(see func(Crossing)) { f.watch.crossings.Store(&see) }

// watch is who hears of a tree's changes, and the names of its files that are open for writing.
type watch struct {
	watchers  atomic.Pointer[[]*func(Change)] // replaced, never changed
	crossings atomic.Pointer[func(Crossing)]

	mu      sync.Mutex // taken after the tree's
	writers map[*writer]bool
}

func (w *watch) all() []*func(Change) {
	if all := w.watchers.Load(); all != nil {
		return *all
	}
	return nil
}

func (w *watch) edit(change func([]*func(Change)) []*func(Change)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watchers.Store(new(change(slices.Clone(w.all()))))
}

func (w *watch) tell(c Change) {
	for _, see := range w.all() {
		(*see)(c)
	}
}

// changeAt describes a change to the file n at a place.
func (o *op) changeAt(kind ChangeKind, p place, n *node) Change {
	return Change{Kind: kind, Path: p.path(), Type: n.mode.Type(), OnHost: n.mountedAs(ReadWrite) || p.dir.mountedAs(ReadWrite), by: o.FS}
}

// report tells of a change unless it failed with err, which it returns.
func (o *op) report(kind ChangeKind, p place, n *node, err error) error {
	if err != nil || o.quiet {
		return err
	}
	c := o.changeAt(kind, p, n)
	if kind == Removed {
		o.watch.follow(c.Path, "")
	}
	o.watch.tell(c)
	return nil
}

// A writer tells of the writes to one open file. A nil one tells nothing.
type writer struct {
	watch  *watch
	change atomic.Pointer[Change] // nil once the name is gone
}

func (w *watch) addWriter(c Change) *writer {
	added := &writer{watch: w}
	added.change.Store(&c)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writers[added] = true
	return added
}

func (w *writer) wrote() {
	if w == nil {
		return
	}
	if c := w.change.Load(); c != nil {
		w.watch.tell(*c)
	}
}

func (w *writer) close() {
	if w == nil {
		return
	}
	w.watch.mu.Lock()
	defer w.watch.mu.Unlock()
	delete(w.watch.writers, w)
}

// isWritten reports whether a path is open for writing.
func (w *watch) isWritten(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for writer := range w.writers {
		if writer.change.Load().Path == path {
			return true
		}
	}
	return false
}

// follow moves the writers at or below a path to another, or to none if that is "".
func (w *watch) follow(from, to string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for writer := range w.writers {
		moved := *writer.change.Load()
		switch {
		case !isWithin(moved.Path, from):
		case to == "":
			writer.change.Store(nil)
			delete(w.writers, writer)
		default:
			moved.Path = to + moved.Path[len(from):]
			writer.change.Store(&moved)
		}
	}
}
