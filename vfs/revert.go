package vfs

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
)

// ErrNoOverlay is the cause of a failure to revert a path that lies in no overlay.
var ErrNoOverlay = errors.New("not in an overlay mount")

// Revert drops all that an overlay holds at and below a clean, absolute path, so that the
// host's files show there again. It follows no link.
func (f *FS) Revert(at string) error {
	o := f.write()
	defer o.end()
	m, name := f.mountAt(at)
	if !m.isLayer() {
		return pathError("revert", at, ErrNoOverlay)
	}
	if err := o.revert(m, name); err != nil {
		return pathError("revert", at, err)
	}
	for below := range f.bases {
		if strings.HasPrefix(below, at+"/") {
			if owner, _ := f.mountAt(below); owner == m {
				f.setBase(below, nil)
			}
		}
	}
	return nil
}

// Settle calls write, which is to give the host some of the layer's edits, and then drops
// those and the layer's Repositories. The tree is locked meanwhile, and write is told what the
// overlay holds now. A file that has been written again, or is open, stays, as a change to what was given.
func (l *Layer) Settle(edits []Edit, write func(now *Layer) error) error {
	l.files.mu.Lock() // and not hostChanges, which write needs
	defer l.files.mu.Unlock()
	o, m := &op{FS: l.files}, l.mount
	now := o.layer(m)
	o.closeCursors()
	if now.Err != nil {
		return now.Err
	}
	if err := write(now); err != nil {
		return err
	}
	o = &op{FS: l.files, settling: true}
	defer o.closeCursors()
	applied := map[string]*Version{}
	for _, e := range edits {
		if e.New != nil && e.New.Origin == "" && (e.New.Mode.IsDir() || e.New.Mode.IsRegular() && m.pinned(path.Dir(e.Path)).standsFor(path.Dir(e.Path))) {
			applied[e.Path] = e.New
		}
	}
	for _, e := range edits {
		switch n := m.pinned(e.Path); {
		case e.New != nil && e.New.Mode.IsDir():
			_, _ = o.reach(m, e.Path)
			o.prune(m, e.Path)
		case e.New != nil && n != nil && (n.opens > 0 || now.Find(e.Path).ID != e.ID):
			applied[e.Path] = e.New
		default:
			_ = o.revert(m, e.Path)
		}
	}
	for name, v := range applied {
		o.setBase(path.Join(m.guest, name), &node{mode: v.Mode, content: v.content})
	}
	for _, name := range l.Repositories {
		_ = o.revert(m, name)
	}
	return nil
}

// isApplied reports whether a base is what Settle gave to the host. Such a one is left even where the
// overlay shows the host again, since a run in another process may be changing the file or adding to the folder.
func (n *node) isApplied() bool { return n.changed.IsZero() }

// tidyBases drops the applied bases that no run has come to need, and has an applied folder that came back show the host's.
func (o *op) tidyBases() {
	if !o.untidy {
		return
	}
	o.untidy = false
	var folders []string
	for at, base := range o.bases {
		m, name := o.mountAt(at)
		if !base.isApplied() || !m.isLayer() || !base.isDir() && !m.showsHost(name) {
			continue
		}
		o.setBase(at, nil)
		if n := m.pinned(name); n != nil && n.isDir() && n.origin == nil {
			folders = append(folders, at)
		}
	}
	for _, at := range folders {
		_, _ = o.reach(o.mountAt(at))
	}
}

// Find returns the edit at a path, or a zero one.
func (l *Layer) Find(name string) Edit {
	if i, found := slices.BinarySearchFunc(l.Edits, name, func(e Edit, name string) int { return cmp.Compare(e.Path, name) }); found {
		return l.Edits[i]
	}
	return Edit{}
}

func (o *op) revert(m *mount, name string) error {
	dir, err := o.reach(m, path.Dir(name))
	if err != nil && !o.settling {
		return err
	}
	o.setBase(path.Join(m.guest, name), nil)
	switch {
	case name == ".":
		m.top.origin.altered = false
		o.drop(m.top, slices.Collect(maps.Keys(m.top.entries))...)
	case dir != nil:
		o.drop(dir, path.Base(name))
	default:
		return nil
	}
	o.dropped(m, name)
	o.prune(m, path.Dir(name))
	return nil
}

func (o *op) dropped(m *mount, name string) {
	o.watch.tell(Change{Kind: Removed, Path: path.Join(m.guest, name), by: o.FS})
}

// drop takes names out of the tree, with all below them but other mounts and the way to those.
func (o *op) drop(dir *node, names ...string) {
	var found []place
	for _, name := range names {
		found = append(found, place{dir: dir, name: name, node: dir.entries[name]})
	}
	for i := 0; i < len(found); i++ {
		if n := found[i].node; n != nil && n.mount == dir.mount {
			for name, below := range n.entries {
				found = append(found, place{dir: n, name: name, node: below})
			}
		}
	}
	for _, p := range slices.Backward(found) {
		if p.node != nil && p.node.keep != 0 {
			continue
		}
		o.detach(p.dir, p.name)
		if p.node != nil {
			o.release(p.node)
		}
	}
}

// reach returns the tree's node for a folder, or nil if it has none. It first has the folder,
// and each on the way, show what the host has under that name.
func (o *op) reach(m *mount, name string) (*node, error) {
	if name == "." {
		return m.top, nil
	}
	above, err := o.reach(m, path.Dir(name))
	if above == nil {
		return nil, err
	}
	dir, known := above.entries[path.Base(name)]
	if !known || dir.standsFor(name) && dir.isDir() {
		return dir, nil
	}
	info, _ := o.source(m).lstat(name)
	onHost := info != nil && info.IsDir() && above.origin != nil
	switch {
	case dir != nil && !dir.isDir():
		return nil, syscall.ENOTDIR
	case dir == nil && !onHost:
		return nil, nil //nolint:nilnil // neither side has the folder
	case dir == nil:
		dir = newNode(info.mode)
		dir.mount = m
		o.account(dir.cost())
		o.attach(above, path.Base(name), dir)
	}
	if err := o.cutLoose(dir); err != nil {
		return nil, err
	}
	if onHost {
		o.ground(dir, name, info)
	}
	o.dropped(m, name)
	return dir, nil
}

// cutLoose parts a folder that was renamed from its origin. Its files are pinned, unless the host has just been given them.
func (o *op) cutLoose(dir *node) error {
	if dir.origin == nil {
		return nil
	}
	if !o.settling {
		infos, _ := o.list(dir)
		for _, info := range infos {
			if n, _ := o.child(dir, info.Name()); n != nil {
				if _, err := o.pin(n); err != nil {
					return err
				}
			}
		}
	}
	for _, name := range slices.Collect(maps.Keys(dir.entries)) {
		if dir.entries[name] == nil {
			o.detach(dir, name)
		}
	}
	o.setOrigin(dir, nil)
	return nil
}

// ground has a folder of the overlay's own show the host's too, but for the files that were removed.
func (o *op) ground(dir *node, name string, info *fileInfo) {
	at := path.Join(dir.mount.guest, name)
	o.setOrigin(dir, &origin{path: name})
	dir.adopt(info)
	o.setBase(at, nil)
	below, _ := o.source(dir.mount).list(name, Details)
	for _, info := range below {
		if dir.entries[info.name] == nil && o.bases[at+"/"+info.name] != nil {
			o.attach(dir, info.name, nil)
		}
	}
}

// prune unpins a folder, and those above it, while they hold no change.
func (o *op) prune(m *mount, name string) {
	for ; name != "."; name = path.Dir(name) {
		dir := m.pinned(name)
		if !dir.standsFor(name) || !dir.isDir() || len(dir.entries) > 0 || dir.keep != 0 || !m.showsHost(name) {
			return
		}
		o.drop(dir.parent, dir.name)
		o.dropped(m, name)
	}
}
