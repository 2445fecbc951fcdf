package fusefs

import (
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/toolpipe/toolpipe/vfs"
)

// A heldLock is a range that fcntl has locked. It ends when its owner closes the file, or with
// the open file through which it was taken.
type heldLock struct {
	fuse.FileLock
	owner, file uint64
}

func overlap(a, b fuse.FileLock) bool { return a.Start <= b.End && b.Start <= a.End }

// SQLite's locks are taken in the FS too, where they bind the builtin, other runs and the host.
var (
	databaseBytes = []fuse.FileLock{{Start: 1 << 30, End: 1 << 30}, {Start: 1<<30 + 1, End: 1<<30 + 1}, {Start: 1<<30 + 2, End: 1<<30 + 511}}

	// Each user of a log's index locks this byte of NAME-shm. The index is mapped memory,
	// which only one mount's programs can share, so they claim the byte for themselves.
	indexBytes = []fuse.FileLock{{Start: 128, End: 128}}
)

// GetLk reports a lock that is in the way of another.
func (s *Server) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	n := s.node(in.NodeId)
	n.mu.Lock()
	defer n.mu.Unlock()
	out.Lk = n.inTheWay(in)
	asksForWriter := in.Lk.Typ == syscall.F_WRLCK && in.Lk.Start == databaseBytes[1].Start && in.Lk.End == in.Lk.Start
	if out.Lk.Typ == syscall.F_UNLCK && asksForWriter && n.locker != nil && n.locker.Lock(vfs.Probe, int64(in.Lk.Start), 1) != nil {
		out.Lk = fuse.FileLock{Start: in.Lk.Start, End: in.Lk.End, Typ: syscall.F_WRLCK}
	}
	return fuse.OK
}

func (n *node) inTheWay(in *fuse.LkIn) fuse.FileLock {
	for _, held := range n.locks {
		if held.owner != in.Owner && overlap(held.FileLock, in.Lk) && (held.Typ == syscall.F_WRLCK || in.Lk.Typ == syscall.F_WRLCK) {
			return held.FileLock
		}
	}
	return fuse.FileLock{Typ: syscall.F_UNLCK}
}

// SetLkw waits for a lock.
func (s *Server) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	for {
		if status := s.SetLk(cancel, in); status != fuse.EAGAIN {
			return status
		}
		select {
		case <-cancel:
			return fuse.EINTR
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// SetLk takes, changes or gives up a lock.
func (s *Server) SetLk(_ <-chan struct{}, in *fuse.LkIn) fuse.Status {
	n := s.node(in.NodeId)
	n.locking.Lock()
	defer n.locking.Unlock()
	first, err := s.setLock(n, in)
	if first && err == nil { // until now, others could change the database and its journal
		s.CatchUp()
		s.forgetContents(n)
	}
	return s.status(err)
}

// setLock reports whether the lock is the file's first in the FS.
func (s *Server) setLock(n *node, in *fuse.LkIn) (first bool, err error) {
	const mostLocks = 4096
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	before, unshared, after := n.locks, n.locker == nil, without(n.locks, in)
	switch {
	case in.Lk.Typ == syscall.F_UNLCK:
	case n.inTheWay(in).Typ != syscall.F_UNLCK:
		return false, syscall.EAGAIN
	default:
		after = append(after, heldLock{in.Lk, in.Owner, in.Fh})
	}
	if len(after) > mostLocks {
		return false, syscall.ENOLCK
	}
	n.locks = after
	if err := s.shareLocks(n); err != nil {
		n.locks = before
		_ = s.shareLocks(n)
		return false, err
	}
	return unshared && n.locker != nil, nil
}

// without returns locks with the request's range cut out of its owner's.
func without(locks []heldLock, in *fuse.LkIn) (rest []heldLock) {
	for _, held := range locks {
		if held.owner != in.Owner || !overlap(held.FileLock, in.Lk) {
			rest = append(rest, held)
			continue
		}
		below, above := held, held
		below.End, above.Start = in.Lk.Start-1, in.Lk.End+1
		if held.Start < in.Lk.Start {
			rest = append(rest, below)
		}
		if held.End > in.Lk.End {
			rest = append(rest, above)
		}
	}
	return rest
}

// shareLocks has the node hold in the FS the strongest lock that a program has on each of SQLite's ranges.
func (s *Server) shareLocks(n *node) error {
	path, ranges := s.path(n), databaseBytes
	isIndex := strings.HasSuffix(path, "-shm")
	if isIndex {
		ranges = indexBytes
	}
	kinds := make([]vfs.LockKind, len(ranges))
	for i, r := range ranges {
		for _, held := range n.locks {
			switch {
			case !overlap(held.FileLock, r) || held.Start < ranges[0].Start:
			case held.Typ == syscall.F_WRLCK || isIndex:
				kinds[i] = vfs.Exclusive
			default:
				kinds[i] = max(kinds[i], vfs.Shared)
			}
		}
	}
	if path == "" || slices.Max(kinds) == vfs.Unlock {
		n.closeLocker()
		return nil
	}
	if n.locker == nil {
		file, err := s.files().OpenFile(path, vfs.ForLocking, 0)
		if err != nil {
			return err
		}
		n.locker = file.(vfs.Locker)
	}
	for i, r := range ranges {
		if err := n.locker.Lock(kinds[i], int64(r.Start), int64(r.End-r.Start+1)); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) closeLocker() {
	if n.locker != nil {
		_ = n.locker.Close()
		n.locker = nil
	}
}

// dropLocks is for a file that is being closed. The caller holds the node's lock.
func (s *Server) dropLocks(n *node, which func(heldLock) bool) {
	if len(n.locks) > 0 {
		n.locks = slices.DeleteFunc(n.locks, which)
		_ = s.shareLocks(n)
	}
}
