package vfs

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A base is what the host held at a path when an overlay stopped showing it there, so that
// the overlay's changes can be told from those made on the host since. Where there is none,
// the host had nothing. A base is a node outside the tree, and is never changed. One of a
// regular file whose content was not kept has the file's size as its target.
//
// Bases do not count against the quota, or a full workspace could remove no file. They have
// room of their own, of which files that are only removed get little: those seldom need a merge.

const maxBase = 8 << 20

// How many times the room for the contents of bases goes into the quota.
const (
	shareIfWritten = 2
	shareIfRemoved = 16
	shareIfTouched = 1 << 62 // the content still comes from the host
)

func (f *FS) setBase(at string, n *node) {
	f.journal.markBase(at)
	if old := f.bases[at]; old != nil {
		f.baseBytes -= old.content.size
	}
	if n == nil {
		delete(f.bases, at)
		delete(f.told, at)
		return
	}
	if f.bases == nil {
		f.bases = map[string]*node{}
	}
	f.bases[at], f.untidy = n, f.untidy || n.isApplied()
	f.baseBytes += n.content.size
}

// isLayer reports whether the mount is an overlay, and not only for a dry run.
func (m *mount) isLayer() bool { return m != nil && m.mode == Overlay && !m.guarded }

func isGit(name string) bool { return strings.EqualFold(name, ".git") }

// showsHost reports whether nothing in the tree covers the host's file at a path in the mount.
func (m *mount) showsHost(name string) bool {
	dir, at := m.top, "."
	for part := range strings.SplitSeq(name, "/") {
		n, known := dir.entries[part]
		at = path.Join(at, part)
		if !known || !n.standsFor(at) {
			return !known
		}
		dir = n
	}
	return true
}

func (n *node) standsFor(at string) bool { return n != nil && n.origin != nil && n.origin.path == at }

// keepBase is called before a change to n, and before one that takes a folder away with all that it holds.
func (o *op) keepBase(n *node, share int64) {
	if n == nil || n.origin == nil || !n.mount.isLayer() || slices.ContainsFunc(strings.Split(n.origin.path, "/"), isGit) {
		return
	}
	m, name := n.mount, n.origin.path
	old := o.bases[path.Join(m.guest, name)]
	if old != nil && !m.showsHost(name) {
		return
	}
	base := newNode(n.mode)
	if old != nil && !n.loose && !old.isApplied() {
		base.mode = n.mode.Type() | old.mode&permissionBits
	}
	base.target = n.target
	if n.mode.IsRegular() {
		o.fillBase(base, n, o.quota/share-o.baseBytes)
	}
	o.setBase(path.Join(m.guest, name), base)
	if n.isDir() {
		infos, _ := o.list(n)
		for _, info := range infos {
			below, _ := o.child(n, info.Name())
			o.keepBase(below, share)
		}
	}
}

func (o *op) fillBase(base, n *node, room int64) {
	info, err := o.source(n.mount).lstat(n.origin.path)
	if err != nil {
		base.target = "-1"
		return
	}
	base.modified, base.target = info.modified, strconv.FormatInt(info.size, 10)
	if info.size > min(room, maxBase) {
		return
	}
	if data := o.readHost(n.mount, n.origin.path, info.size); data != nil {
		base.target = ""
		base.content.writeAt(data, 0)
	}
}

// readHost returns nil unless the file can be read and has that size.
func (o *op) readHost(m *mount, name string, size int64) []byte {
	data := make([]byte, size+1)
	if count, err := o.source(m).read(name, data); err != nil || int64(count) != size {
		return nil
	}
	return data[:size]
}

// child is step, whatever the folder's mode.
func (o *op) child(dir *node, name string) (*node, error) {
	if n, known := dir.entries[name]; known || dir.origin == nil {
		return n, nil
	}
	return o.load(dir, name)
}

func (n *node) isStamp() bool { return n.mode.IsRegular() && n.target != "" }

// hostHolds reports whether the host's file still has the content of its base.
func (o *op) hostHolds(m *mount, name string, base *node, now *fileInfo) bool {
	switch {
	case now == nil || now.mode.Type() != base.mode.Type():
		return false
	case base.isStamp():
		return now.modified.Equal(base.modified) && strconv.FormatInt(now.size, 10) == base.target
	case base.isSymlink():
		target, _ := o.source(m).readlink(name)
		return target == base.target
	}
	return now.size == base.content.size && (now.modified.Equal(base.modified) || bytes.Equal(o.readHost(m, name, now.size), base.content.bytes()))
}

// mountAt returns the innermost mount that holds a clean, absolute path, and the path within it.
func (f *FS) mountAt(at string) (*mount, string) {
	for _, m := range slices.Backward(f.mounts) {
		if below, ok := strings.CutPrefix(at+"/", m.guest+"/"); ok {
			return m, path.Clean("./" + below)
		}
	}
	return nil, ""
}

// Outdated looks at up to most of the files that overlays cover, picked at random, and returns
// those that the host has changed since, sorted, and once for each such change.
// A copy that holds no change of its own is dropped instead, so that the host's file shows.
func (f *FS) Outdated(most int) (changed []string) {
	o := f.write()
	defer o.end()
	o.tidyBases()
	for at, base := range f.bases {
		most--
		if most < 0 {
			break
		}
		m, name := f.mountAt(at)
		if !m.isLayer() || base.isDir() || m.showsHost(name) {
			continue
		}
		now, _ := o.source(m).lstat(name)
		own := m.pinned(name)
		switch {
		case own == nil && now == nil, o.hostHolds(m, name, base, now):
		case own != nil && own.origin == nil && own.links == 1 && own.opens == 0 && !base.isStamp() && own.mode == base.mode &&
			own.target == base.target && own.content.size == base.content.size && bytes.Equal(own.content.bytes(), base.content.bytes()):
			_ = o.revert(m, name)
		default:
			version := "gone"
			if now != nil {
				version = fmt.Sprint(now.size, now.modified.UnixNano())
			}
			if f.told[at] != version {
				f.told[at], changed = version, append(changed, at)
			}
		}
	}
	slices.Sort(changed)
	return changed
}

// pinned returns the tree's own node for a path in the mount, or nil.
func (m *mount) pinned(name string) *node {
	n := m.top
	for part := range strings.SplitSeq(name, "/") {
		if n != nil && part != "." {
			n = n.entries[part]
		}
	}
	return n
}

func isFile(mode fs.FileMode) bool { return mode.IsRegular() || mode.Type() == fs.ModeSymlink }
