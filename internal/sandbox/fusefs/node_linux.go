package fusefs

import (
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// A node is a file that the kernel knows, under one name. Each hard link has a node
// of its own, so nothing of a file with several names is cached.
type node struct {
	id     uint64
	kind   fs.FileMode
	pinned bool        // it is on the way to a mount point, or is one of Config.Extra
	extra  fs.FileInfo // nil unless it is one of Config.Extra, or a *trackedInfo

	parent   *node // nil once its name is gone
	name     string
	children map[string]*node // in a pinned folder, nil for a name that the kernel knows to be free
	number   uint64           // the FS's, which changes when an overlay copies the file
	written  bool             // since number was noted
	lookups  uint64
	told     stamp // as the kernel last heard

	// These are a folder's.
	examined   sync.Once
	entered    bool        // it has been examined
	heard      atomic.Bool // we hear of each change in it
	watch      int32       // by inotify, or 0
	listing    atomic.Pointer[listing]
	looks      int
	looksSince time.Time

	trackedListed time.Time // of the folder that holds a .git: when listTracked last ran

	locking sync.Mutex // held until the caches are fit for a new lock; it comes before Server.renaming

	mu     sync.Mutex
	opens  int
	files  map[int]afero.File // by the flags of each; all that have it open share them
	locks  []heldLock
	locker vfs.Locker // while one of them is SQLite's
}

const (
	shortTime  = time.Second
	longTime   = 5 * time.Minute
	pinnedTime = 1000 * time.Hour
	blockSize  = 4096
)

func (s *Server) node(id uint64) *node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nodes[id]
}

// path returns the path of n, or of a name in it. For a node whose name is gone it
// returns "", at which the FS finds nothing.
func (s *Server) path(n *node, name ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts := append(make([]string, 0, 16), name...)
	for ; n != s.root; n = n.parent {
		if n == nil || n.extra != nil {
			return ""
		}
		parts = append(parts, n.name)
	}
	slices.Reverse(parts)
	return "/" + strings.Join(parts, "/")
}

func (n *node) put(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.take(name)
	n.children[name] = child
	if child != nil {
		child.parent, child.name = n, name
	}
}

// take removes a name from the folder n, and returns the node that had it, if any.
func (n *node) take(name string) *node {
	child := n.children[name]
	delete(n.children, name)
	if child != nil {
		child.parent = nil
	}
	return child
}

// enter gives the kernel one more reference to a file in dir. seen is the count of
// foreign changes from before info was taken: after another, it may be old already.
func (s *Server) enter(dir *node, info fs.FileInfo, seen uint64, out *fuse.EntryOut) *node {
	name := info.Name()
	pinned := dir.pinned && s.isPinned(s.path(dir, name))
	s.mu.Lock()
	defer s.mu.Unlock()
	n := dir.children[name]
	if n == nil || !n.isStill(info) || n.extra != nil && n.told != stampOf(info) {
		s.lastID++
		n = &node{id: s.lastID, kind: info.Mode().Type(), pinned: pinned}
		switch info.(type) {
		case extraInfo, *trackedInfo:
			n.extra = info
		}
		s.nodes[n.id] = n
		dir.put(name, n)
	}
	n.lookups++
	out.NodeId = n.id
	out.SetAttrTimeout(s.describe(n, info, &out.Attr))
	out.SetEntryTimeout(dir.cacheTime())
	if s.stale.foreign.Load() != seen {
		out.SetAttrTimeout(0)
		out.SetEntryTimeout(0)
	}
	if n.pinned {
		out.SetEntryTimeout(pinnedTime)
	}
	return n
}

// isStill reports whether info, found under the node's name, is the node's file.
func (n *node) isStill(info fs.FileInfo) bool {
	return n.kind == info.Mode().Type() && (n.number == inodeOf(info).Number || n.written || n.pinned)
}

// cacheTime is for what lies in the folder n.
func (n *node) cacheTime() time.Duration {
	if n != nil && n.heard.Load() {
		return longTime
	}
	return shortTime
}

// A stamp changes when a file does.
type stamp struct{ size, modified, changed int64 }

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), inodeOf(info).Changed.UnixNano()}
}

func (s *Server) isPinned(path string) bool {
	_, isExtra := s.config.Extra[strings.TrimPrefix(path, "/")]
	return isExtra || slices.ContainsFunc(s.config.MountPoints, func(point string) bool { return strings.HasPrefix(point+"/", path+"/") })
}

// Forget drops references that the kernel had.
func (s *Server) Forget(id, lookups uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.nodes[id]
	if n == nil || n == s.root {
		return
	}
	n.lookups -= lookups
	if n.lookups > 0 {
		return
	}
	delete(s.nodes, id)
	if s.lone[n.number] == n {
		delete(s.lone, n.number)
	}
	if n.watch != 0 {
		s.host.unwatch(n)
	}
	if n.parent != nil {
		n.parent.take(n.name)
	}
}

func inodeOf(info fs.FileInfo) *vfs.Inode { return info.Sys().(*vfs.Inode) }

// describe fills in attributes, and returns for how long they may be cached. Files
// belong to user 0 of the mount's namespace, who is the person. The caller holds s.mu.
func (s *Server) describe(n *node, info fs.FileInfo, out *fuse.Attr) time.Duration {
	inode, modified := inodeOf(info), info.ModTime()
	*out = fuse.Attr{Ino: inode.Number, Size: uint64(info.Size()), Blocks: uint64(info.Size()+511) / 512, Blksize: blockSize,
		Nlink: uint32(inode.Links), Mode: s.unixMode(info)}
	out.SetTimes(&inode.Accessed, &modified, &inode.Changed)
	if s.lone[n.number] == n {
		delete(s.lone, n.number)
	}
	n.number, n.written, n.told = inode.Number, false, stampOf(info)
	switch {
	case isShared(info):
		return 0
	case info.IsDir():
		return n.cacheTime()
	}
	s.lone[n.number] = n
	return n.parent.cacheTime()
}

func isShared(info fs.FileInfo) bool { return !info.IsDir() && inodeOf(info).Links > 1 }

var specialBits = map[fs.FileMode]uint32{fs.ModeSetuid: syscall.S_ISUID, fs.ModeSetgid: syscall.S_ISGID, fs.ModeSticky: syscall.S_ISVTX}

func (s *Server) unixMode(info fs.FileInfo) uint32 {
	mode := info.Mode()
	bits := uint32(mode.Perm())
	if mode&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeSticky) != 0 {
		for ours, unix := range specialBits {
			if mode&ours != 0 {
				bits |= unix
			}
		}
	}
	switch mode.Type() {
	case 0:
		return bits | syscall.S_IFREG
	case fs.ModeDir:
		return bits | syscall.S_IFDIR
	case fs.ModeSymlink:
		return bits | syscall.S_IFLNK
	case fs.ModeSocket: // the host's own: this inode has no listener
		return bits | syscall.S_IFSOCK
	case fs.ModeNamedPipe:
		if _, isSocket := s.sockets.Load(inodeOf(info).Number); isSocket {
			return bits | syscall.S_IFSOCK
		}
		return bits | syscall.S_IFIFO
	}
	return bits | syscall.S_IFCHR // which the mount's nodev keeps shut
}

func permissions(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	for ours, unix := range specialBits {
		if bits&unix != 0 {
			mode |= ours
		}
	}
	return mode
}

// extraInfo describes one of Config.Extra.
type extraInfo struct{ name, target string }

func (i extraInfo) Name() string     { return i.name }
func (i extraInfo) Size() int64      { return int64(len(i.target)) }
func (extraInfo) ModTime() time.Time { return time.Unix(0, 0) }
func (i extraInfo) IsDir() bool      { return i.target == "" }

func (i extraInfo) Sys() any {
	return &vfs.Inode{Number: 1 << 61, Links: 1, Accessed: i.ModTime(), Changed: i.ModTime()}
}

func (i extraInfo) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir | 0o555
	}
	return fs.ModeSymlink | 0o777
}
