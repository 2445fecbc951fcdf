package vfs

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Journal knows how a tree differs from its stored copy, which other trees may share.
// Its work is in proportion to the changes, not to the tree. Calls of Take, Done and
// Merge must not overlap; the tree may be in use meanwhile.
type Journal struct {
	files *FS // a handle of its own, so that what it merges is no change
	skip  []string

	// The tree's lock guards these. Each change to a file in memory is told under it.
	dirty    map[string]dirt     // with the folders above each path
	linked   map[*node]time.Time // files of several names, and when each had last changed when it was stored
	lastFile int64

	dirtyBases map[string]bool
	baseFiles  map[string]int64 // the File of each base whose content is stored

	taken      map[string]dirt // by the last Take
	takenNodes []*node
	takenBases map[string]bool
}

// dirt is how far a path differs from the stored one.
type dirt uint8

const (
	dirtBelow    dirt = iota + 1 // only something in the folder does
	dirtChanged                  // its content, mode or times
	dirtNew                      // it is not stored, so its removal need not be
	dirtReplaced                 // it was removed or renamed, so all below it counts as well
)

// Journal starts a journal of all but the folders in skip; an overlay in one of those is
// still kept. The tree should have all its mounts, and no files yet.
func (f *FS) Journal(skip ...string) *Journal {
	j := &Journal{
		files: f.Handle(), skip: append([]string{"/dev"}, skip...),
		dirty: map[string]dirt{}, linked: map[*node]time.Time{}, lastFile: rand.Int64N(1 << 62),
		dirtyBases: map[string]bool{}, baseFiles: map[string]int64{},
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.journal = j
	f.Watch(j.see)
	return j
}

func (j *Journal) see(c Change) {
	if c.OnHost || c.By(j.files) {
		return
	}
	switch c.Kind {
	case Created:
		j.mark(c.Path, dirtNew)
		if n, _ := j.lookUp(c.Path); n != nil && n.links > 1 {
			j.linked[n] = time.Time{}
		}
	case Removed:
		j.markGone(c.Path)
	case Renamed:
		j.markGone(c.From)
		j.mark(c.Path, dirtReplaced)
	case Written, Touched:
		j.mark(c.Path, dirtChanged)
	}
}

func (j *Journal) mark(at string, level dirt) {
	if j.dirty[at] >= level || !j.keeps(at) {
		return
	}
	j.dirty[at] = level
	for at, _ = splitPath(at); at != "" && j.dirty[at] == 0; at, _ = splitPath(at) {
		j.dirty[at] = dirtBelow
	}
}

func (j *Journal) markGone(at string) {
	if m, _ := j.files.mountAt(at); m == nil && j.dirty[at] == dirtNew {
		delete(j.dirty, at)
		return
	}
	j.mark(at, dirtReplaced)
}

func (j *Journal) keeps(at string) bool {
	if m, _ := j.files.mountAt(at); m != nil {
		return m.mode == Overlay
	}
	return at != "/" && !slices.ContainsFunc(j.skip, func(folder string) bool { return isWithin(at, folder) })
}

// lookUp returns what the tree itself has at a path: a node, or nil for a removed name.
func (j *Journal) lookUp(at string) (n *node, known bool) {
	n, known = j.files.root, true
	for name := range strings.FieldsFuncSeq(at, func(r rune) bool { return r == '/' }) {
		if n == nil {
			return nil, false
		}
		n, known = n.entries[name]
	}
	return n, known
}

// replaced reports whether a path is, or lies below, one that was removed or renamed.
func (j *Journal) replaced(at string) bool {
	for ; at != ""; at, _ = splitPath(at) {
		if j.dirty[at] == dirtReplaced {
			return true
		}
	}
	return false
}

// walk yields the kept entries at and below a path. It stops at the first that is too long to be named.
func (j *Journal) walk(top string) iter.Seq2[string, *node] {
	type visit struct {
		at string
		n  *node
	}
	return func(yield func(string, *node) bool) {
		n, known := j.lookUp(top)
		for stack := []visit{{top, n}}; known && len(stack) > 0; {
			v := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if v.at != "" && j.keeps(v.at) && !yield(v.at, v.n) {
				return
			}
			if v.n != nil && len(v.at) <= maxPath {
				for name, child := range v.n.entries {
					stack = append(stack, visit{v.at + "/" + name, child})
				}
			}
		}
	}
}

// changed returns the entries that differ from the stored ones, with the folders above
// them and all their other names.
func (j *Journal) changed() map[string]*node {
	entries := map[string]*node{}
	for at, level := range j.dirty {
		switch folder, _ := splitPath(at); {
		case j.replaced(folder):
		case level == dirtReplaced:
			maps.Insert(entries, j.walk(at))
		default:
			if n, known := j.lookUp(at); known && j.keeps(at) {
				entries[at] = n
			}
		}
	}
	if j.markOtherNames(entries) {
		return j.changed()
	}
	return entries
}

// markOtherNames finds the names of changed files that are not among the entries, and reports whether there were any.
func (j *Journal) markOtherNames(entries map[string]*node) (found bool) {
	names, wanted := map[*node]int32{}, map[*node]bool{}
	for _, n := range entries {
		if _, linked := j.linked[n]; linked {
			names[n]++
		}
	}
	for n, stored := range j.linked {
		if names[n] < n.links && (names[n] > 0 || !n.changed.Equal(stored)) {
			wanted[n] = true
		}
	}
	if len(wanted) == 0 {
		return false
	}
	for at, n := range j.walk("") {
		if wanted[n] && entries[at] == nil && j.dirty[at] < dirtChanged {
			j.mark(at, dirtChanged)
			found = true
		}
	}
	return found
}

// Pending reports whether Take may have anything to return.
func (j *Journal) Pending() bool {
	j.files.mu.RLock()
	defer j.files.mu.RUnlock()
	for n, stored := range j.linked {
		if !n.changed.Equal(stored) {
			return true
		}
	}
	return len(j.dirty)+len(j.dirtyBases) > 0
}

// Take returns the changes, and Done must follow. tooDeep is
// a folder whose files were left out because their paths are too long, if there is one.
func (j *Journal) Take() (d Delta, tooDeep string) {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	d.Contents, j.takenNodes = map[int64][][]byte{}, nil
	for at, n := range j.changed() {
		if n != nil {
			j.takeNode(n, d.Contents)
			if len(at) > maxPath && len(n.entries) > 0 {
				tooDeep = at
			}
		}
		d.Records = append(d.Records, record(at, n))
	}
	for at, level := range j.dirty {
		_, known := j.lookUp(at)
		if folder, _ := splitPath(at); (level == dirtReplaced || !known && level > dirtBelow) && !j.replaced(folder) {
			d.Records = append(d.Records, Record{Path: at})
		}
	}
	j.takeBases(&d)
	slices.SortFunc(d.Records, byPath) // a database takes them fastest so
	for n := range j.linked {
		j.linked[n] = n.changed
	}
	maps.DeleteFunc(j.linked, func(n *node, _ time.Time) bool { return n.links < 2 })
	j.taken, j.dirty = j.dirty, map[string]dirt{}
	return d, tooDeep
}

func byPath(a, b Record) int { return strings.Compare(a.Path, b.Path) }

func (j *Journal) takeNode(n *node, contents map[int64][][]byte) {
	fresh := n.stored == 0
	if fresh {
		j.lastFile++
		n.stored = j.lastFile
	}
	if _, done := contents[n.stored]; !done && n.mode.IsRegular() {
		contents[n.stored] = n.content.unsaved(fresh)
	}
	j.takenNodes = append(j.takenNodes, n)
}

// Done ends a Take. Changes that were not stored count as changes again.
func (j *Journal) Done(stored bool) {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	if !stored {
		for _, n := range j.takenNodes {
			n.stored = 0
		}
		for at, level := range j.taken {
			j.dirty[at] = max(j.dirty[at], level)
		}
		for at := range j.takenBases {
			j.markBase(at)
		}
		j.doubtNew()
	}
	j.taken, j.takenNodes, j.takenBases = nil, nil, nil
}

// doubtNew is for when the store may have come by a path that was new.
func (j *Journal) doubtNew() {
	for at, level := range j.dirty {
		if level == dirtNew {
			j.dirty[at] = dirtChanged
		}
	}
}
