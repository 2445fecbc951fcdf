package vfs

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
)

// A merge brings another tree's stored changes into one that may have changes of its own.
// No content is lost: where both changed a file, the stored one keeps the name.
type merge struct {
	*Journal
	op *op

	// ours has the entries that the journal has yet to store, and the folders above
	// them. It is false for those that stand only for removals.
	ours      map[string]bool
	conflicts []string
}

// Merge takes in what was stored by others, or earlier, even if that passes the quota.
// It describes each file that both sides had changed. If it fails, it has changed nothing.
func (j *Journal) Merge(d Delta) (conflicts []string, err error) {
	if len(d.Records) == 0 && d.Standing == nil && !d.Anew {
		return nil, nil
	}
	nodes := map[int64]*node{}
	for _, r := range d.Records {
		if nodes[r.File], err = r.decode(d.Contents[r.File]); err != nil {
			return nil, fmt.Errorf("%q: %w", r.Path, err)
		}
	}
	m := &merge{Journal: j, op: j.files.write(), ours: map[string]bool{}}
	defer m.op.end()
	records := append(m.catchUp(d), d.Records...)
	slices.SortFunc(records, byPath)
	m.findOurs()
	for _, r := range records {
		folder, name := splitPath(r.Path)
		if at, isBase := baseOfRecord(r); isBase {
			m.applyBase(at, nodes[r.File])
		} else if dir, _ := j.lookUp(folder); dir != nil && dir.isDir() && j.keeps(r.Path) {
			m.apply(r, place{dir: dir, name: name, node: dir.entries[name]}, nodes[r.File])
		}
	}
	return m.conflicts, nil
}

// catchUp deals with a store that has lost track, and returns the removals that it has forgotten.
func (m *merge) catchUp(d Delta) (removals []Record) {
	if !d.Anew && d.Standing == nil {
		return nil
	}
	for at, n := range m.walk("") {
		switch {
		case n != nil && n.stored == 0:
		case d.Anew:
			m.mark(at, dirtChanged)
		case !d.Standing[at]:
			removals = append(removals, Record{Path: at})
		}
	}
	for at := range m.baseFiles {
		if d.Anew {
			m.markBase(at)
		} else if !d.Standing[baseRecordPath(at)] {
			removals = append(removals, Record{Path: baseRecordPath(at)})
		}
	}
	return removals
}

func (m *merge) findOurs() {
	watch := &m.files.watch
	watch.mu.Lock()
	for writer := range watch.writers { // or its next write would go to a file with no name
		m.see(*writer.change.Load())
	}
	watch.mu.Unlock()
	m.doubtNew()
	for at, n := range m.changed() {
		if m.dirty[at] == dirtBelow && !m.replaced(at) {
			continue
		}
		if n != nil {
			n.stored = 0 // the others may have changed or removed the stored content
		}
		for ; at != "" && !m.ours[at]; at, _ = splitPath(at) {
			m.ours[at] = n != nil
		}
	}
}

func (m *merge) apply(r Record, p place, theirs *node) {
	have := p.node
	if theirs != nil && theirs.mount == nil {
		theirs.mount, _ = m.files.mountAt(r.Path)
		m.findOrigin(theirs)
	}
	folders := have != nil && theirs != nil && have.isDir() && theirs.isDir()
	switch {
	case folders && !(m.replaced(r.Path) && theirs.movedTo(r.Path) && !sameOrigin(have, theirs)):
		m.joinFolders(r.Path, have, theirs)
	case have != nil && have.keep != 0:
	case theirs == nil:
		m.remove(r, p)
	default:
		m.put(r.Path, p, theirs)
	}
}

// findOrigin has a node take from the host what is not stored.
func (m *merge) findOrigin(n *node) {
	if n.origin == nil {
		return
	}
	if n.mount == nil {
		n.origin = nil
	} else if info, err := m.op.source(n.mount).lstat(n.origin.path); err == nil && info.mode.Type() == n.mode.Type() {
		n.number = info.inode.Number
		n.adopt(info)
	}
}

func (m *merge) joinFolders(at string, have, theirs *node) {
	if m.replaced(at) {
		return
	}
	if have.keep == 0 && !sameOrigin(have, theirs) {
		m.setOrigin(at, have, theirs.origin)
		have.number = theirs.number
	}
	if m.dirty[at] < dirtChanged {
		have.mode, have.modified, have.accessed, have.changed = theirs.mode, theirs.modified, theirs.accessed, theirs.changed
		if have.origin != nil && theirs.origin != nil {
			have.origin.altered = theirs.origin.altered
		}
	}
	have.stored = theirs.stored
	m.tell(Touched, at, have)
}

func sameOrigin(a, b *node) bool {
	return (a.origin == nil) == (b.origin == nil) && (a.origin == nil || a.origin.path == b.origin.path)
}

// setOrigin has a folder show another of the host's, or none.
func (m *merge) setOrigin(at string, dir *node, to *origin) {
	m.files.setOrigin(dir, to)
	for name, n := range dir.entries {
		switch below := at + "/" + name; {
		case to != nil:
		case n == nil:
			m.files.detach(dir, name)
			m.mark(below, dirtReplaced)
		case n.stored == 0 && n.keep == 0 && n.isDir() && n.origin != nil && !n.movedTo(below): // no record will speak of it
			m.setOrigin(below, n, nil)
			m.mark(below, dirtChanged)
		}
	}
	m.tell(Removed, at, dir) // so that watchers forget all that it held
	m.tell(Created, at, dir)
}

func (m *merge) remove(r Record, p place) {
	ours, touched := m.ours[r.Path]
	showsHost := r.Meta == nil && p.dir.origin != nil // they have gone back to the host's file
	switch {
	case ours && p.node != nil && !p.node.isDir():
		m.conflicts = append(m.conflicts, r.Path+" was removed there and changed here, and stays")
	case ours && p.node != nil:
		if !m.replaced(r.Path) && p.node.origin != nil && (!showsHost || p.node.movedTo(r.Path)) {
			m.setOrigin(r.Path, p.node, nil)
		}
	case touched && showsHost:
	default:
		m.clear(r.Path, p)
		if r.Meta != nil && p.dir.origin != nil {
			m.files.attach(p.dir, p.name, nil)
		}
	}
}

func (m *merge) put(at string, p place, theirs *node) {
	_, known := p.dir.entries[p.name]
	switch removed := p.node == nil && m.replaced(at); {
	case p.node != nil && m.ours[at] && !sameFile(p.node, theirs):
		m.moveAside(at, p)
	case removed && !theirs.isDir():
		m.conflicts = append(m.conflicts, at+" was changed there and removed here, and is back")
	case removed && (known || p.dir.origin == nil) && !theirs.movedTo(at):
		theirs.origin = nil // the host's files in it stay removed
	}
	m.clear(at, place{dir: p.dir, name: p.name, node: p.dir.entries[p.name]})
	if theirs.links == 0 {
		m.files.account(theirs.cost())
	} else {
		m.linked[theirs] = theirs.changed
	}
	m.files.attach(p.dir, p.name, theirs)
	if !theirs.isDir() {
		delete(m.dirty, at)
	}
	m.tell(Created, at, theirs)
}

func sameFile(ours, theirs *node) bool {
	return ours.opens == 0 && ours.mode == theirs.mode && ours.target == theirs.target && sameOrigin(ours, theirs) &&
		!ours.isDir() && ours.content.size == theirs.content.size && bytes.Equal(ours.content.bytes(), theirs.content.bytes())
}

func (m *merge) moveAside(at string, p place) {
	suffix := ".conflict-" + strings.ToLower(rand.Text()[:6])
	name := p.name[:min(len(p.name), maxName-len(suffix))] + suffix
	aside := strings.TrimSuffix(at, p.name) + name
	m.files.detach(p.dir, p.name)
	m.files.attach(p.dir, name, p.node)
	m.files.watch.follow(at, aside)
	m.files.watch.tell(Change{Kind: Renamed, Path: aside, From: at, Type: p.node.mode.Type(), by: m.files})
	m.mark(aside, dirtReplaced)
	for _, n := range m.walk(aside) {
		if n != nil {
			n.stored = 0 // as in findOurs, for the files that a folder takes along
		}
	}
	m.conflicts = append(m.conflicts, fmt.Sprintf("%s has the version from there, and the one from here is %s", at, aside))
}

// clear empties a place, and all below it.
func (m *merge) clear(at string, top place) {
	gone := top.node
	if gone == nil {
		gone = &node{}
	}
	for stack := []place{top}; len(stack) > 0; {
		p := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		m.files.detach(p.dir, p.name)
		if p.node == nil {
			continue
		}
		if len(p.node.entries) > 0 { // it is released after them
			stack = append(stack, p)
			for name, n := range p.node.entries {
				stack = append(stack, place{dir: p.node, name: name, node: n})
			}
			continue
		}
		m.files.release(p.node)
	}
	m.tell(Removed, at, gone)
}

func (m *merge) tell(kind ChangeKind, at string, n *node) {
	m.files.watch.tell(Change{Kind: kind, Path: at, Type: n.mode.Type(), by: m.files})
}
