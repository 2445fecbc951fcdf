package vfs

import "maps"

// Fork returns a copy of the tree, for changes that are to be thrown away.
// Contents are shared until one side writes, and ReadWrite mounts act as overlays.
// Mounted folders are not copied: the fork sees later changes to them.
func (f *FS) Fork() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	fork := newTree(f.quota)
	fork.total, fork.forked = f.total, true
	fork.bases, fork.baseBytes = maps.Clone(f.bases), f.baseBytes
	fork.account(f.used)
	mounts := map[*mount]*mount{}
	for _, m := range f.mounts {
		twin := *m
		twin.mode, twin.borrowed = min(m.mode, Overlay), true
		mounts[m], fork.mounts = &twin, append(fork.mounts, &twin)
	}
	linked := map[*node]*node{}
	clone := func(n *node) *node {
		twin := linked[n]
		if twin == nil {
			twin = n.clone(mounts[n.mount])
		}
		if n.links > 1 {
			linked[n] = twin
		}
		return twin
	}
	fork.root = clone(f.root)
	fork.root.parent = fork.root
	for folders := []*node{fork.root}; len(folders) > 0; {
		dir := folders[len(folders)-1]
		folders = folders[:len(folders)-1]
		for name, n := range dir.entries {
			if n == nil {
				continue
			}
			twin := clone(n)
			dir.entries[name] = twin
			if twin.isDir() {
				twin.parent, folders = dir, append(folders, twin)
			}
		}
	}
	return fork
}

// IsFork reports whether [FS.Fork] made the tree.
func (f *FS) IsFork() bool { return f.forked }

// clone copies a node into a mount of the fork. A folder's entries are still the original's.
func (n *node) clone(into *mount) *node {
	twin := *n
	twin.opens, twin.mount, twin.entries = 0, into, maps.Clone(n.entries)
	twin.content = n.content.share()
	if n.origin != nil {
		twin.origin = new(*n.origin)
	}
	if into != nil && into.top == n {
		into.top = &twin
	}
	return &twin
}
