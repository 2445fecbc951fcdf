package fusefs

import (
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/toolpipe/toolpipe/vfs"
)

// A staleItem is something that the kernel has to forget.
type staleItem struct {
	what staleKind
	node *node
	name string
}

// The kinds are dealt with in this order. Forgetting a name waits for the requests that
// are under way in its folder, so none of those brings back an old listing.
type staleKind uint8

const (
	doubted  staleKind = iota // a name in the node, which may mean what it did
	entry                     // a name in the node
	contents                  // the node's attributes, and its bytes or listing
)

// A staleQueue holds what the kernel has yet to be told. It cannot be told where the
// change is made: it may wait for a request that waits for the FS's lock.
type staleQueue struct {
	changes atomic.Uint64 // counts all changes
	foreign atomic.Uint64 // and those that were not made through the kernel

	items   map[staleItem]bool // under Server.mu
	telling sync.Mutex         // held while items that were taken are being told
}

func (q *staleQueue) noteChange(foreign bool) {
	q.changes.Add(1)
	if foreign {
		q.foreign.Add(1)
	}
}

// changed hears of each change to the FS.
func (s *Server) changed(c vfs.Change) {
	foreign := !c.By(s.files())
	s.stale.noteChange(foreign)
	if !foreign {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var moved *node
	if c.Kind == vfs.Renamed {
		moved = s.unname(s.find(path.Dir(c.From)), path.Base(c.From))
	}
	dir, name := s.find(path.Dir(c.Path)), path.Base(c.Path)
	if c.Kind != vfs.Written && c.Kind != vfs.Touched {
		s.unname(dir, name)
	}
	if moved != nil && dir != nil {
		dir.put(name, moved)
	}
	if c.Kind == vfs.Created && c.Type.IsRegular() { // it may be a link to a file that is cached
		s.queue(staleItem{doubted, s.root, c.Path[1:]})
	}
	if n := s.find(c.Path); n != nil {
		n.written = n.written || c.Kind == vfs.Written
		s.queue(staleItem{what: contents, node: n})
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

// unname has the kernel forget what a name meant, and returns the node that had it.
// Of a pinned folder, it forgets what that holds.
func (s *Server) unname(dir *node, name string) *node {
	if dir == nil {
		return nil
	}
	if n := dir.children[name]; n != nil && n.pinned {
		for below := range n.children {
			s.unname(n, below)
		}
		s.queue(staleItem{what: contents, node: n})
		return nil
	}
	s.queue(staleItem{entry, dir, name})
	s.queue(staleItem{what: contents, node: dir})
	n := dir.take(name)
	if n != nil {
		s.queue(staleItem{what: contents, node: n})
	}
	return n
}

func (s *Server) queue(item staleItem) {
	if s.stale.items == nil {
		s.stale.items = map[staleItem]bool{}
		go s.Settle()
	}
	s.stale.items[item] = true
}

func (s *Server) takeQueue(kind staleKind) (taken []staleItem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for item := range s.stale.items {
		if item.what == kind {
			taken = append(taken, item)
			delete(s.stale.items, item)
		}
	}
	return taken
}

// Settle returns once programs can see all the changes made to the FS so far. They
// come to see them without it too, a moment later.
func (s *Server) Settle() {
	s.stale.telling.Lock()
	defer s.stale.telling.Unlock()
	for _, item := range s.takeQueue(doubted) {
		s.recheck(item.node, item.name)
	}
	s.mu.Lock()
	items := s.stale.items
	s.stale.items = nil
	for item := range items {
		if item.what == doubted { // it has only just come
			s.queue(item)
		}
	}
	s.mu.Unlock()
	for item := range items {
		if item.what == entry {
			s.kernel.EntryNotify(item.node.id, item.name)
		}
	}
	for item := range items {
		if item.what == contents {
			s.forgetContents(item.node)
		}
	}
}

// recheck queues what has become stale of a name in dir, or of a path below it. Most often
// the host only tells of a program's own change, and a name that is forgotten for nothing
// would take a program's current folder with it.
func (s *Server) recheck(dir *node, name string) {
	s.renaming.Lock() // so that no request is half done
	defer s.renaming.Unlock()
	info, err := s.files().Lstat(s.path(dir, name))
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && isShared(info) {
		s.doubtLinks(inodeOf(info).Number)
	}
	switch n := dir.children[name]; {
	case strings.Contains(name, "/"):
	case n == nil || err != nil || !n.isStill(info):
		s.unname(dir, name)
	case n.told != stampOf(info):
		s.queue(staleItem{what: contents, node: n})
	}
}

// doubtLinks is for a file that has got another name, by which it may be changed.
func (s *Server) doubtLinks(number uint64) {
	if n := s.lone[number]; n != nil {
		delete(s.lone, number)
		s.queue(staleItem{what: contents, node: n})
	}
}

func (s *Server) forgetContents(n *node) {
	if n.kind.IsRegular() {
		s.renaming.RLock()
		n.mu.Lock()
		s.followCopy(n)
		n.mu.Unlock()
		s.renaming.RUnlock()
	}
	if s.kernel.InodeNotify(n.id, 0, 0) != fuse.ENOENT {
		return
	}
	s.mu.Lock() // the answer that tells the kernel of it may still be on its way
	parent, name := n.parent, n.name
	s.mu.Unlock()
	if parent != nil && !n.pinned {
		s.kernel.EntryNotify(parent.id, name)
	}
}

// Refresh has the kernel forget what lies where we do not hear of changes. It is for
// when no program runs: one that does could lose its current folder.
func (s *Server) Refresh() {
	s.host.use(s.readEvents)
	s.stale.noteChange(true)
	s.mu.Lock()
	s.forgetUnheard(s.root)
	s.host.lost = false
	s.mu.Unlock()
	s.Settle()
}

func (s *Server) forgetUnheard(dir *node) {
	dir.listing.Store(nil)
	heard := dir.heard.Load() && !s.host.lost
	if !heard {
		s.queue(staleItem{what: contents, node: dir})
	}
	for name, n := range dir.children {
		switch isDir := n != nil && n.kind == fs.ModeDir; {
		case isDir && (n.pinned || heard && n.heard.Load()):
			s.forgetUnheard(n)
		case n != nil && n.pinned:
		case !heard || isDir && n.entered:
			s.queue(staleItem{entry, dir, name})
			dir.take(name)
		}
	}
}
