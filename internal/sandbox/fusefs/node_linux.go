package fusefs

import (
	"io/fs"
	"slices"
	"strings"
	"sync"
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
	extra  fs.FileInfo // nil unless it is one of Config.Extra

	parent   *node // nil once its name is gone
	name     string
	children map[string]*node // in a pinned folder, nil for a name that the kernel knows to be free
	number   uint64           // the FS's, which changes when an overlay copies the file
	written  bool             // since number was noted
	lookups  uint64
	lookedAt run

	mu    sync.Mutex
	opens int
	files map[int]afero.File // by the flags of each; all that have it open share them
}

const (
	// The host can change a mounted folder without a word, so nothing is cached for long.
	cacheTime  = time.Second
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

// enter gives the kernel one more reference to the file that has a name in dir.
func (s *Server) enter(dir *node, name string, info fs.FileInfo, out *fuse.EntryOut) *node {
	number := inodeOf(info).Number
	pinned := dir.pinned && s.isPinned(s.path(dir, name))
	s.mu.Lock()
	defer s.mu.Unlock()
	n := dir.children[name]
	if n == nil || n.kind != info.Mode().Type() || n.number != number && !n.written && !n.pinned {
		s.lastID++
		n = &node{id: s.lastID, kind: info.Mode().Type(), pinned: pinned}
		if _, isExtra := info.(extraInfo); isExtra {
			n.extra = info
		}
		s.nodes[n.id] = n
		dir.put(name, n)
	}
	n.number, n.written = number, false
	n.lookups++
	out.NodeId = n.id
	out.SetAttrTimeout(s.describe(info, &out.Attr))
	out.SetEntryTimeout(cacheTime)
	if n.pinned {
		out.SetEntryTimeout(pinnedTime)
	}
	return n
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
	if n.parent != nil {
		n.parent.take(n.name)
	}
}

func inodeOf(info fs.FileInfo) *vfs.Inode { return info.Sys().(*vfs.Inode) }

// describe fills in attributes, and returns for how long they may be cached. Files
// belong to user 0 of the mount's namespace, who is the person.
func (s *Server) describe(info fs.FileInfo, out *fuse.Attr) time.Duration {
	inode, modified := inodeOf(info), info.ModTime()
	*out = fuse.Attr{Ino: inode.Number, Size: uint64(info.Size()), Blocks: uint64(info.Size()+511) / 512, Blksize: blockSize,
		Nlink: uint32(inode.Links), Mode: s.unixMode(info)}
	out.SetTimes(&inode.Accessed, &modified, &inode.Changed)
	if isShared(info) {
		return 0
	}
	return cacheTime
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
