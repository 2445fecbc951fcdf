package vfs

import (
	"io/fs"
	"maps"
	"strings"
	"sync/atomic"
	"time"
)

// What the parts of the tree take in memory, and so cost of the quota.
const (
	nodeCost   = 288
	folderCost = 288 // more, for a folder's table
	originCost = 48  // more, for what stands in for a mounted file, and its path's bytes
	entryCost  = 64  // and the name's bytes
)

const (
	mayRead   fs.FileMode = 0o400
	mayWrite  fs.FileMode = 0o200
	maySearch fs.FileMode = 0o100

	permissionBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky
)

// keep says how much of a node a script cannot change.
type keep uint8

const (
	keepName keep = iota + 1 // it cannot be removed or renamed
	keepMode                 // nor can its mode be changed
)

// A node is a file of any kind, apart from its names.
type node struct {
	number                      uint64
	stored                      int64 // its Record.File; 0 if its content is not stored
	mode                        fs.FileMode
	keep                        keep
	links, opens                int32
	modified, accessed, changed time.Time

	content content // a regular file's
	target  string  // a symbolic link's

	mount  *mount  // nil outside mounts
	origin *origin // nil unless the content or more entries lie in the mount's source
	loose  bool    // made for one operation from the mount's source, and not in the tree

	// These are a folder's; a loose node has the first two too.
	parent     *node
	name       string
	entries    map[string]*node // nil for a name of the origin that has been removed
	peak       int32            // the most entries that the map has held
	subfolders int32
}

var lastNumber atomic.Uint64

func newNode(mode fs.FileMode) *node {
	now := time.Now()
	return &node{number: lastNumber.Add(1), mode: mode, modified: now, accessed: now, changed: now}
}

func (n *node) isDir() bool     { return n.mode.IsDir() }
func (n *node) isSymlink() bool { return n.mode&fs.ModeSymlink != 0 }

func (n *node) allows(access fs.FileMode) bool { return n.mode&access == access }

func (n *node) cost() int64 {
	cost := nodeCost + n.content.size + int64(len(n.target))
	if n.isDir() {
		cost += folderCost
	}
	if n.origin != nil {
		cost += originCost + int64(len(n.origin.path))
	}
	return cost
}

func nameCost(name string) int64 { return entryCost + int64(len(name)) }

func (n *node) markChanged() {
	n.changed = time.Now()
	if n.origin != nil {
		n.origin.altered = true
	}
}

func (n *node) markModified() {
	n.markChanged()
	n.modified = n.changed
}

// markAddedTo gives a new node and its folder one time, lest `find -newer` take the folder for a later change.
func (n *node) markAddedTo(dir *node) {
	dir.markModified()
	n.modified, n.accessed, n.changed = dir.changed, dir.changed, dir.changed
}

// put gives child a name in the folder n, or marks the name as removed if child is nil.
func (n *node) put(name string, child *node) {
	name = strings.Clone(name) // or it would hold on to a whole path
	if n.entries == nil {
		n.entries = map[string]*node{}
	}
	n.entries[name] = child
	n.peak = max(n.peak, int32(len(n.entries)))
	if child == nil {
		return
	}
	child.links++
	child.loose, child.parent, child.name = false, nil, ""
	if child.isDir() {
		child.parent, child.name = n, name
		n.subfolders++
	}
}

// take undoes put.
func (n *node) take(name string) {
	if child := n.entries[name]; child != nil {
		child.links--
		if child.isDir() {
			n.subfolders--
		}
	}
	delete(n.entries, name)
	if n.peak > 8 && len(n.entries) < int(n.peak/2) { // a map never gives memory back
		n.entries, n.peak = maps.Collect(maps.All(n.entries)), int32(len(n.entries))
	}
}

// attach is put, with the name charged to the quota, which the caller has checked.
func (f *FS) attach(dir *node, name string, child *node) {
	if _, paid := dir.entries[name]; !paid {
		f.account(nameCost(name))
	}
	dir.put(name, child)
}

// detach undoes attach.
func (f *FS) detach(dir *node, name string) {
	if _, paid := dir.entries[name]; paid {
		f.account(-nameCost(name))
		dir.take(name)
	}
}

// setOrigin has a node in the tree stand for another of the source's files, or for none, and charges the difference.
func (f *FS) setOrigin(n *node, to *origin) {
	f.account(-n.cost())
	n.origin = to
	f.account(n.cost())
}

// release gives back the cost of a node that has no name and is not open.
func (f *FS) release(n *node) {
	if n.links > 0 || n.opens > 0 || n.loose {
		return
	}
	f.account(-n.cost())
	for removed := range n.entries {
		f.account(-nameCost(removed))
	}
	n.content, n.entries, n.origin = content{}, nil, nil
}

// Inode is what Sys returns for each fs.FileInfo of an [FS].
type Inode struct {
	Number            uint64 // the same for two names only if they are one file
	Links             int
	Accessed, Changed time.Time // reading does not move Accessed
}

type fileInfo struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
	inode    Inode
}

func (i *fileInfo) Name() string       { return i.name }
func (i *fileInfo) Size() int64        { return i.size }
func (i *fileInfo) Mode() fs.FileMode  { return i.mode }
func (i *fileInfo) ModTime() time.Time { return i.modified }
func (i *fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i *fileInfo) Sys() any           { return &i.inode }

const folderSize = 4096

func (n *node) info(name string) *fileInfo {
	info := &fileInfo{
		name: name, size: n.content.size + int64(len(n.target)), mode: n.mode, modified: n.modified.Round(0),
		inode: Inode{Number: n.number, Links: int(n.links), Accessed: n.accessed.Round(0), Changed: n.changed.Round(0)},
	}
	if n.origin != nil {
		info.size, info.inode.Links = n.origin.size, n.origin.links+max(int(n.links)-1, 0)
	} else if n.isDir() && n.links > 0 {
		info.size, info.inode.Links = folderSize, 2+int(n.subfolders)
	}
	return info
}
