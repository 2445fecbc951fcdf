package fusefs

import (
	"cmp"
	"hash/maphash"
	"io/fs"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// A listing is a folder's entries at one moment. It never changes.
type listing struct {
	entries []listed // by position
	changes uint64   // how many there had been before it was made
	made    time.Time
}

// A listed entry has a position that depends on its name alone, so that a reader can
// go on in a later listing, or in the kernel's copy of one, and miss nothing.
type listed struct {
	position uint64
	info     fs.FileInfo
}

var positionSeed = maphash.MakeSeed()

func positionOf(name string) uint64 { return 3 + maphash.String(positionSeed, name)>>2 }

// from returns the entries at a position and after it.
func (l *listing) from(position uint64) []listed {
	at, _ := slices.BinarySearchFunc(l.entries, position, func(e listed, position uint64) int { return cmp.Compare(e.position, position) })
	return l.entries[at:]
}

// isCurrent reports whether a listing may stand in for a look at its files.
func (s *Server) isCurrent(l *listing) bool {
	return l != nil && l.changes == s.stale.changes.Load() && time.Since(l.made) < shortTime
}

func (s *Server) list(dir *node) (*listing, error) {
	l := &listing{changes: s.stale.changes.Load(), made: time.Now()}
	infos, err := s.files().ReadDir(s.path(dir))
	if err != nil {
		return nil, err
	}
	if dir == s.root {
		for name, target := range s.config.Extra {
			infos = slices.DeleteFunc(infos, func(info fs.FileInfo) bool { return info.Name() == name })
			infos = append(infos, extraInfo{name, target})
		}
	}
	l.entries = append(make([]listed, 0, len(infos)+2), listed{1, extraInfo{name: "."}}, listed{2, extraInfo{name: ".."}})
	for _, info := range infos {
		l.entries = append(l.entries, listed{positionOf(info.Name()), info})
	}
	slices.SortFunc(l.entries, func(a, b listed) int { return cmp.Compare(a.position, b.position) })
	dir.listing.Store(l)
	return l, nil
}

// OpenDir has the kernel open folders by itself from now on, and keep their listings.
func (s *Server) OpenDir(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status {
	return fuse.ENOSYS
}

// ReadDirPlus lists a folder with each entry's attributes, which saves the kernel a lookup for each.
func (s *Server) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	dir := s.node(in.NodeId)
	s.examine(dir)
	seen, l := s.stale.foreign.Load(), dir.listing.Load()
	if l == nil || in.Offset == 0 && !s.isCurrent(l) {
		var err error
		if l, err = s.list(dir); err != nil {
			return s.status(err)
		}
	}
	current := s.isCurrent(l)
	for _, e := range l.from(in.Offset + 1) {
		name := e.info.Name()
		entry := out.AddDirLookupEntry(fuse.DirEntry{Name: name, Mode: s.unixMode(e.info), Ino: inodeOf(e.info).Number, Off: e.position})
		if entry == nil {
			break
		}
		if current && name != "." && name != ".." {
			s.enter(dir, e.info, seen, entry)
		}
	}
	return fuse.OK
}

// look describes a name in a folder. Once several have been asked for, as git does for
// each file in its index, the folder is listed: that costs less than a few more looks.
func (s *Server) look(dir *node, name string) (fs.FileInfo, error) {
	const several, hugeFolder = 3, 64 << 10
	s.mu.Lock()
	if time.Since(dir.looksSince) > shortTime {
		dir.looks, dir.looksSince = 0, time.Now()
	}
	dir.looks++
	due := dir.looks == several && dir.told.size <= hugeFolder && len(dir.children) < 2*several
	s.mu.Unlock()
	if due && !s.isCurrent(dir.listing.Load()) {
		_, _ = s.list(dir)
	}
	if l := dir.listing.Load(); s.isCurrent(l) {
		if found := l.from(positionOf(name)); len(found) > 0 && found[0].info.Name() == name {
			return found[0].info, nil
		}
	}
	return s.files().Lstat(s.path(dir, name))
}
