// Package vfs is a workspace's files: a Unix-like tree in memory, under a quota,
// into which folders of the host can be mounted.
//
// Start with [New]. Paths are absolute and are resolved as Linux resolves them,
// for a user who owns every file and is not root. No umask is applied. Errors are
// *fs.PathError or *os.LinkError around the syscall.Errno that Linux would give.
package vfs

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/budget"
)

var (
	// ErrQuota is the cause of a change that would take the files past their quota.
	// Such a change has no effect. It wraps ENOSPC.
	ErrQuota = fmt.Errorf("over the quota for files: %w", syscall.ENOSPC)

	// ErrSpecial is the cause of a failure to open a named pipe or a device. The
	// tree holds only their names; serving them is up to the caller. It wraps ENXIO.
	ErrSpecial = fmt.Errorf("a pipe or device: %w", syscall.ENXIO)
)

// FS is a tree of files. It is safe for concurrent use, and so are its open files.
type FS struct {
	*tree
	above *FS // the handle that this one was derived from
}

// A tree is what all the handles of an FS share.
type tree struct {
	mu    sync.RWMutex
	root  *node
	quota int64
	used  int64
	total *budget.Budget // nil if it shares none

	journal   *Journal         // nil if it is not stored
	bases     map[string]*node // by path; see base.go
	baseBytes int64
	untidy    bool              // there may be work for tidyBases
	told      map[string]string // the host's version of each path that Outdated has returned

	forked     bool
	mounts     []*mount
	writesHost bool        // a mount is ReadWrite
	attached   atomic.Bool // another tree shows part of this one
	host       hostUse
	watch      watch
	locks      locks
}

var (
	_ afero.Fs        = (*FS)(nil)
	_ afero.Symlinker = (*FS)(nil)
)

func newTree(quota int64) *FS {
	return &FS{tree: &tree{
		quota: quota,
		told:  map[string]string{},
		watch: watch{writers: map[*writer]bool{}},
		locks: locks{held: map[string][]lock{}},
	}}
}

// New returns a tree that holds /home/agent, /tmp and the usual names in /dev.
// What is added to it may take quotaBytes: contents, and a few hundred bytes an entry.
func New(quotaBytes int64) *FS {
	f := newTree(quotaBytes)
	f.root = newNode(fs.ModeDir | 0o755)
	f.root.parent, f.root.links, f.root.keep = f.root, 1, keepMode
	add := func(dir *node, name string, mode fs.FileMode, keep keep) *node {
		n := newNode(mode)
		n.keep = keep
		dir.put(name, n)
		return n
	}
	add(add(f.root, "home", fs.ModeDir|0o755, keepMode), "agent", fs.ModeDir|0o755, keepName)
	add(f.root, "tmp", fs.ModeDir|fs.ModeSticky|0o777, keepMode)
	dev := add(f.root, "dev", fs.ModeDir|0o555, keepMode)
	add(dev, "fd", fs.ModeDir|0o555, keepMode)
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr", "tty"} {
		add(dev, name, fs.ModeDevice|fs.ModeCharDevice|0o666, keepMode)
	}
	return f
}

// Name returns "vfs".
func (f *FS) Name() string { return "vfs" }

// An op is one operation on the tree, which is locked until its end.
type op struct {
	*FS
	writing bool
	quiet   bool // watchers are not told
	cursors []*cursor

	settling  bool // the host has just been given what the overlay holds
	metHidden bool // load has passed over a file that the mount's patterns hide

	near map[string]*node // the folders that findNear has reached, as they were spelt; nil for one that it cannot
}

// hostChanges keeps one tree from changing a host folder between another's checks and its change.
var hostChanges sync.Mutex

func (f *FS) read() *op {
	f.mu.RLock()
	return &op{FS: f}
}

func (f *FS) write() *op {
	f.mu.Lock()
	if f.writesHost {
		hostChanges.Lock()
	}
	return &op{FS: f, writing: true}
}

func (o *op) closeCursors() {
	for _, c := range o.cursors {
		c.leave(0)
	}
}

func (o *op) end() {
	o.closeCursors()
	if !o.writing {
		o.mu.RUnlock()
		return
	}
	if o.writesHost {
		hostChanges.Unlock()
	}
	o.mu.Unlock()
}

func pathError(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: verb, Path: name, Err: err}
}

func linkError(verb, oldname, newname string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: verb, Old: oldname, New: newname, Err: err}
}
