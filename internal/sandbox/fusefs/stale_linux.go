package fusefs

import (
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolpipe/toolpipe/vfs"
)

// A staleItem is what the kernel has to forget: a name in a folder, or with no name,
// a node's attributes and contents.
type staleItem struct {
	node *node
	name string
}

// A staleQueue holds what the kernel has yet to be told. It cannot be told where the
// change is made: it may wait for a request that waits for the FS's lock.
type staleQueue struct {
	changes atomic.Uint64 // counts all changes to the FS, ours too

	items   map[staleItem]bool // under Server.mu
	telling sync.Mutex         // held while items that were taken are being told
}

// changed hears of each change to the FS.
func (s *Server) changed(c vfs.Change) {
	s.stale.changes.Add(1)
	if c.By(s.files()) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var moved *node
	if c.Kind == vfs.Renamed {
		moved = s.unname(c.From)
	}
	if c.Kind != vfs.Written && c.Kind != vfs.Touched {
		s.unname(c.Path)
	}
	if dir := s.find(path.Dir(c.Path)); moved != nil && dir != nil {
		dir.put(path.Base(c.Path), moved)
	}
	if n := s.find(c.Path); n != nil {
		n.written = n.written || c.Kind == vfs.Written
		s.markStale(n, "")
	}
}

// find returns the node at a path, if the kernel knows one.
func (s *Server) find(at string) *node {
	n := s.root
	for name := range strings.SplitSeq(at, "/") {
		if n != nil && name != "" {
			n = n.children[name]
		}
	}
	return n
}

// unname has the kernel forget what a path meant, and returns the node that was there.
func (s *Server) unname(at string) *node {
	dir, name := s.find(path.Dir(at)), path.Base(at)
	if dir == nil || dir.children[name] != nil && dir.children[name].pinned {
		return nil
	}
	s.markStale(dir, name)
	n := dir.take(name)
	if n != nil {
		s.markStale(n, "")
	}
	return n
}

func (s *Server) markStale(n *node, name string) {
	if s.stale.items == nil {
		s.stale.items = map[staleItem]bool{}
		go s.Settle()
	}
	s.stale.items[staleItem{n, name}] = true
}

// Settle returns once programs can see all the changes made to the FS so far. They
// come to see them without it too, a moment later.
func (s *Server) Settle() {
	s.stale.telling.Lock()
	defer s.stale.telling.Unlock()
	s.mu.Lock()
	items := s.stale.items
	s.stale.items = nil
	s.mu.Unlock()
	for item := range items {
		if item.name != "" {
			s.kernel.EntryNotify(item.node.id, item.name)
			continue
		}
		s.renaming.RLock()
		item.node.mu.Lock()
		s.followCopy(item.node)
		item.node.mu.Unlock()
		s.renaming.RUnlock()
		s.kernel.InodeNotify(item.node.id, 0, 0)
	}
}

// Refresh has the kernel forget all that it can, so that what has changed on the host
// shows at once. It is for when no program runs: one that does would lose its current folder.
func (s *Server) Refresh() {
	s.mu.Lock()
	s.forgetBelow(s.root)
	s.mu.Unlock()
	s.Settle()
}

func (s *Server) forgetBelow(dir *node) {
	s.markStale(dir, "")
	for name, n := range dir.children {
		if n != nil && n.pinned {
			s.forgetBelow(n)
			continue
		}
		s.markStale(dir, name)
		dir.take(name)
	}
}
