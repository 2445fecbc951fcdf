package vfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"syscall"

	"github.com/spf13/afero"
)

// The tree holds nodes only for those of a mount's files that have been changed,
// and for the folders on the way to them. Any other is loaded from the mount's
// source, as a loose node, by each operation that meets it. Before a change in an
// overlay, the node is pinned in the tree. It goes on reading from its origin, even
// under another name, until its content is written.

// A source is where a mount's files come from. Paths are relative to its top, which is ".".
type source interface {
	lstat(name string) (*fileInfo, error)
	list(name string, detail Detail) ([]*fileInfo, error)
	readlink(name string) (string, error)
	open(name string) (afero.File, error)

	// read fills p from the start of a regular file, or reads it all if it is shorter.
	read(name string, p []byte) (int, error)
}

// An origin is a node's file in its mount's source.
type origin struct {
	path    string
	size    int64
	links   int
	altered bool // the node's own mode and times hold, not the source's
}

func (o *op) source(m *mount) source {
	if m.host == nil {
		return m.attached
	}
	return o.cursor(m)
}

func originNode(m *mount, name string, info *fileInfo) *node {
	n := &node{mount: m, loose: true, number: info.inode.Number, origin: &origin{path: name}}
	n.adopt(info)
	return n
}

func (n *node) adopt(info *fileInfo) {
	n.origin.size, n.origin.links = info.size, info.inode.Links
	if !n.origin.altered {
		n.mode, n.modified, n.accessed, n.changed = info.mode, info.modified, info.inode.Accessed, info.inode.Changed
	}
}

// load returns a loose node for a name in a folder's origin, or nil.
func (o *op) load(dir *node, name string) (*node, error) {
	from, at := o.source(dir.mount), within(dir.origin.path, name)
	info, err := from.lstat(at)
	if errors.Is(err, fs.ErrNotExist) {
		o.metHidden = errors.Is(err, errHidden)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	n := originNode(dir.mount, at, info)
	n.parent, n.name = dir, name
	if n.isSymlink() {
		n.target, err = from.readlink(at)
		err = cmp.Or(err, checkPath(n.target))
	}
	return n, err
}

// describe is info, with what the node takes from its origin brought up to date.
func (o *op) describe(n *node, name string) *fileInfo {
	if n.origin == nil || n.loose {
		return n.info(name)
	}
	current := *n
	current.origin = new(*n.origin)
	if info, err := o.source(n.mount).lstat(n.origin.path); err == nil && info.mode.Type() == n.mode.Type() {
		current.adopt(info)
	}
	return current.info(name)
}

// pin returns the node in the tree that stands for n, and puts n there if there is none.
func (o *op) pin(n *node) (*node, error) {
	if !n.loose {
		return n, nil
	}
	dir, err := o.pin(n.parent)
	if err != nil {
		return nil, err
	}
	if pinned := dir.entries[n.name]; pinned != nil {
		return pinned, nil
	}
	if err := o.afford(nameCost(n.name) + n.cost()); err != nil {
		return nil, err
	}
	o.account(n.cost())
	o.attach(dir, n.name, n)
	return n, nil
}

func (o *op) pinAll(nodes ...**node) (err error) {
	for _, n := range nodes {
		if *n, err = o.pin(*n); err != nil {
			return err
		}
	}
	return nil
}

// copyUp makes a regular file the overlay's own, with its content or empty.
func (o *op) copyUp(n *node, withContent bool) (*node, error) {
	n, err := o.pin(n)
	if err != nil {
		return nil, err
	}
	o.keepBase(n, shareIfWritten)
	var copied content
	if withContent {
		if copied, err = o.readOrigin(n); err != nil {
			return nil, err
		}
	} else {
		n.markModified()
	}
	o.account(-n.cost())
	n.content, n.origin, n.number = copied, nil, lastNumber.Add(1)
	o.account(n.cost())
	return n, nil
}

func (o *op) readOrigin(n *node) (copied content, err error) {
	if err := o.afford(n.origin.size); err != nil {
		return copied, err
	}
	from, err := o.source(n.mount).open(n.origin.path)
	if err != nil {
		return copied, err
	}
	defer from.Close()
	for buffer := make([]byte, chunkSize); ; {
		count, err := from.Read(buffer)
		if err := o.afford(copied.size + int64(count)); err != nil {
			return copied, err
		}
		copied.writeAt(buffer[:count], copied.size)
		if errors.Is(err, io.EOF) {
			return copied, nil
		} else if err != nil {
			return copied, cause(err)
		}
	}
}

// cause returns the errno of an error from a source, whose message may name a host path.
func cause(err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return syscall.ENOENT
	case errors.Is(err, fs.ErrClosed):
		return syscall.EBADF
	case ok:
		return errno
	}
	return syscall.EACCES
}

// An attachment is a folder of another tree, as a source.
type attachment struct {
	from *FS
	dir  string
}

func (a attachment) lstat(name string) (*fileInfo, error) {
	info, err := a.from.Lstat(path.Join(a.dir, name))
	own, _ := info.(*fileInfo)
	return own, cause(err)
}

func (a attachment) list(name string, _ Detail) ([]*fileInfo, error) {
	infos, err := a.from.ReadDir(path.Join(a.dir, name))
	own := make([]*fileInfo, len(infos))
	for i, info := range infos {
		own[i] = info.(*fileInfo)
	}
	return own, cause(err)
}

func (a attachment) readlink(name string) (string, error) {
	target, err := a.from.Readlink(path.Join(a.dir, name))
	return target, cause(err)
}

func (a attachment) open(name string) (afero.File, error) {
	file, err := a.from.Open(path.Join(a.dir, name))
	return file, cause(err)
}

func (a attachment) read(name string, p []byte) (int, error) {
	file, err := a.open(name)
	if err != nil {
		return 0, err
	}
	return readStart(file, p)
}

// readStart reads as a source does, and closes the file.
func readStart(file afero.File, p []byte) (int, error) {
	defer file.Close()
	count, err := file.ReadAt(p, 0)
	if errors.Is(err, io.EOF) {
		return count, nil
	}
	return count, cause(err)
}
