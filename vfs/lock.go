package vfs

import (
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/spf13/afero"
)

// ForLocking is a flag of OpenFile, given alone, that opens a regular file as a [Locker].
const ForLocking = 1 << 30

// A LockKind is what [Locker.Lock] does to a byte range.
type LockKind int

// The kinds of lock.
const (
	Unlock LockKind = iota
	Shared
	Exclusive
	Probe // fail if Exclusive would, and take nothing
)

// A Locker takes advisory locks on ranges of bytes, as fcntl does, and holds them until it is closed.
//
// They bind the tree's other Lockers of the same path, and on a mounted file the host's processes too.
// Where the host's file cannot be written, an Exclusive lock fails if a process has any lock there, but
// then holds only a Shared one against such processes.
type Locker interface {
	afero.File

	// Lock sets the lock on a range, which is either the same as an earlier one or apart from it.
	// It never waits, and fails with EAGAIN if another's lock is in the way.
	Lock(kind LockKind, start, length int64) error
}

// maxLocks bounds the locks of one Locker.
const maxLocks = 8

type lock struct {
	owner         *lockFile
	kind          LockKind
	start, length int64
}

// locks are a tree's, by path: a file in an overlay changes its node when it is first written.
type locks struct {
	mu   sync.Mutex
	held map[string][]lock
}

type lockFile struct {
	afero.File
	locks    *locks
	path     string
	host     *os.File // nil for a file in memory
	writable bool     // host is
}

func (o *op) openLocker(name string) (afero.File, error) {
	p, err := o.findOpenable(name, 0)
	if err != nil {
		return nil, err
	}
	f := &lockFile{locks: &o.locks, path: p.path()}
	if p.node.mountedAs(ReadWrite) { // the host gives exclusive locks only to writers
		f.File, err = o.open(name, openFlags(os.O_RDWR), 0)
		f.writable = err == nil
	}
	if !f.writable {
		f.File, err = o.open(name, 0, 0)
	}
	if err != nil {
		return nil, err
	}
	if mounted, ok := f.File.(*mountedFile); ok {
		f.host, _ = mounted.File.(*os.File)
	}
	return f, nil
}

func (f *lockFile) Lock(kind LockKind, start, length int64) error {
	if kind < Unlock || kind > Probe || start < 0 || length <= 0 || start+length < 0 {
		return pathError("lock", f.Name(), syscall.EINVAL)
	}
	f.locks.mu.Lock()
	defer f.locks.mu.Unlock()
	return pathError("lock", f.Name(), f.set(lock{f, kind, start, length}))
}

func (f *lockFile) set(wanted lock) error {
	held, own := f.locks.held[f.path], 0
	for _, other := range held {
		overlaps := other.start < wanted.start+wanted.length && wanted.start < other.start+other.length
		switch {
		case other.owner == f:
			own++
		case overlaps && wanted.kind != Unlock && (wanted.kind != Shared || other.kind != Shared):
			return syscall.EAGAIN
		}
	}
	if own >= maxLocks && wanted.kind != Unlock {
		return syscall.ENOLCK
	}
	if err := f.setOnHost(wanted); err != nil || wanted.kind == Probe {
		return err
	}
	f.drop(func(old lock) bool { return old.start == wanted.start })
	if wanted.kind != Unlock {
		f.locks.held[f.path] = append(f.locks.held[f.path], wanted)
	}
	return nil
}

func (f *lockFile) setOnHost(l lock) error {
	switch {
	case f.host == nil:
		return nil
	case l.kind != Exclusive || f.writable:
		return cause(lockOnHost(f.host, l.kind, l.start, l.length))
	}
	if err := lockOnHost(f.host, Probe, l.start, l.length); err != nil {
		return cause(err)
	}
	return cause(lockOnHost(f.host, Shared, l.start, l.length))
}

func (f *lockFile) drop(which func(lock) bool) {
	rest := slices.DeleteFunc(f.locks.held[f.path], func(l lock) bool { return l.owner == f && which(l) })
	if len(rest) == 0 {
		delete(f.locks.held, f.path)
		return
	}
	f.locks.held[f.path] = rest
}

func (f *lockFile) Close() error {
	err := f.File.Close() // first, so that whoever gets the tree's locks next gets the host's too
	f.locks.mu.Lock()
	defer f.locks.mu.Unlock()
	f.drop(func(lock) bool { return true })
	return err
}
