package vfs

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"
)

// Open opens a file or folder for reading.
func (f *FS) Open(name string) (afero.File, error) { return f.OpenFile(name, os.O_RDONLY, 0) }

// Create makes or empties a file and opens it for reading and writing.
func (f *FS) Create(name string) (afero.File, error) {
	return f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// openFlags are os.OpenFile's.
type openFlags int

func (f openFlags) has(flags int) bool { return int(f)&flags == flags }
func (f openFlags) reads() bool        { return !f.has(os.O_WRONLY) }
func (f openFlags) writes() bool       { return f.has(os.O_WRONLY) || f.has(os.O_RDWR) }

func (f openFlags) access() (access fs.FileMode) {
	if f.reads() {
		access |= mayRead
	}
	if f.writes() || f.has(os.O_TRUNC) {
		access |= mayWrite
	}
	return access
}

// OpenFile is os.OpenFile. It knows O_CREATE, O_EXCL, O_TRUNC and O_APPEND, and
// passes over other flags. A file lives on without a name until it is closed.
func (f *FS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	o := f.write()
	defer o.end()
	flags := openFlags(flag)
	n, err := o.open(name, flags, perm&permissionBits)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	n.opens++
	return &file{fs: f, node: n, name: name, flags: flags}, nil
}

func (o *op) open(name string, flags openFlags, perm fs.FileMode) (*node, error) {
	exclusive := flags.has(os.O_CREATE | os.O_EXCL)
	last := followAlways
	if exclusive || flags.has(os.O_CREATE) && name != "" && name[len(name)-1] == '/' {
		last = followNever
	}
	p, err := o.resolve(name, last)
	switch {
	case err != nil:
		return nil, err
	case flags.has(os.O_CREATE) && p.slash && p.isEntry():
		return nil, syscall.EISDIR
	case flags.has(os.O_CREATE) && p.node == nil:
		n := newNode(perm)
		return n, o.add(p, n)
	case exclusive:
		return nil, syscall.EEXIST
	}
	if err := p.checkOpenable(flags); err != nil {
		return nil, err
	}
	if flags.has(os.O_TRUNC) {
		return p.node, o.truncate(p.node, 0)
	}
	return p.node, nil
}

func (p place) checkOpenable(flags openFlags) error {
	if err := p.checkExists(); err != nil {
		return err
	}
	switch {
	case p.node.isDir() && (flags.access()&mayWrite != 0 || flags.has(os.O_CREATE)):
		return syscall.EISDIR
	case !p.node.allows(flags.access()):
		return syscall.EACCES
	case !p.node.isDir() && !p.node.mode.IsRegular():
		return ErrSpecial
	}
	return nil
}

func (f *FS) truncate(n *node, size int64) error {
	if err := f.charge(size - n.content.size); err != nil {
		return err
	}
	n.content.truncate(size)
	n.markModified()
	return nil
}
