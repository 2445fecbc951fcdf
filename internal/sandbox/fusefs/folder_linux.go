package fusefs

import (
	"io/fs"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// A listing is an open folder. The kernel reads it one request at a time.
type listing struct {
	entries []fs.FileInfo
	changes uint64 // how many the FS had seen when it was made
	made    time.Time
}

// OpenDir opens a folder.
func (s *Server) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	out.Fh = in.Unique
	s.listings.Store(out.Fh, new(listing))
	return fuse.OK
}

// ReleaseDir closes a folder.
func (s *Server) ReleaseDir(in *fuse.ReleaseIn) { s.listings.Delete(in.Fh) }

// ReadDirPlus lists a folder with each entry's attributes, which saves the kernel a lookup for each.
func (s *Server) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	dir := s.node(in.NodeId)
	open, _ := s.listings.Load(in.Fh)
	l := open.(*listing)
	if in.Offset == 0 || l.made.IsZero() {
		if err := s.list(dir, l); err != nil {
			return s.status(err)
		}
	}
	current := l.changes == s.stale.changes.Load() && time.Since(l.made) < cacheTime
	for _, info := range l.entries[min(in.Offset, uint64(len(l.entries))):] {
		name := info.Name()
		entry := out.AddDirLookupEntry(fuse.DirEntry{Name: name, Mode: s.unixMode(info), Ino: inodeOf(info).Number})
		if entry == nil {
			break
		}
		if current && name != "." && name != ".." {
			s.enter(dir, name, info, entry)
		}
	}
	return fuse.OK
}

func (s *Server) list(dir *node, l *listing) error {
	l.changes, l.made = s.stale.changes.Load(), time.Now()
	entries, err := s.files().ReadDir(s.path(dir))
	if dir == s.root {
		for name, target := range s.config.Extra {
			entries = slices.DeleteFunc(entries, func(info fs.FileInfo) bool { return info.Name() == name })
			entries = append(entries, extraInfo{name, target})
		}
	}
	l.entries = append([]fs.FileInfo{extraInfo{name: "."}, extraInfo{name: ".."}}, entries...)
	return err
}

// A run counts the lookups in one folder since a moment.
type run struct {
	since time.Time
	count int
}

// listAhead has a folder listed once many of its names are being looked up, as git
// does for each file in its index. A listing answers for all of them at once.
func (s *Server) listAhead(dir *node) {
	const many = 4
	s.mu.Lock()
	if time.Since(dir.lookedAt.since) > cacheTime {
		dir.lookedAt = run{since: time.Now()}
	}
	dir.lookedAt.count++
	due := dir.lookedAt.count == many
	s.mu.Unlock()
	if due {
		s.config.List(s.path(dir))
	}
}
