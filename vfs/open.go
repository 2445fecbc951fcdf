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
func (f openFlags) changes() bool      { return f.writes() || f.has(os.O_TRUNC) }

func (f openFlags) access() (access fs.FileMode) {
	if f.reads() {
		access |= mayRead
	}
	if f.changes() {
		access |= mayWrite
	}
	return access
}

// OpenFile is os.OpenFile. It knows O_CREATE, O_EXCL, O_TRUNC, O_APPEND,
// [ReplaceContent] and [ReplaceName], and passes over other flags.
// A file lives on without a name until it is closed.
func (f *FS) OpenFile(name string, flag int, perm fs.FileMode) (opened afero.File, err error) {
	o := f.write()
	defer o.end()
	switch {
	case flag == ForLocking:
		opened, err = o.openLocker(name)
	case flag == CheckWhole:
		err = o.checkWhole(name)
	case flag&(ReplaceContent|ReplaceName) != 0:
		opened, err = o.openDraft(name, openFlags(flag), perm&(permissionBits|fs.ModeSymlink))
	default:
		opened, err = o.open(name, openFlags(flag), perm&permissionBits)
	}
	return opened, pathError("open", name, err)
}

func (o *op) open(name string, flags openFlags, perm fs.FileMode) (afero.File, error) {
	p, err := o.findOpenable(name, flags)
	if err != nil {
		return nil, err
	}
	if p.node != nil && !flags.changes() {
		return o.openAt(p, name, flags, perm, nil)
	}
	change := o.changeAt(Written, p, &node{})
	writer := o.watch.addWriter(change)
	opened, err := o.openAt(p, name, flags, perm, writer)
	switch {
	case err != nil:
		writer.close()
	case p.node == nil:
		change.Kind = Created
		o.watch.tell(change)
	case flags.has(os.O_TRUNC):
		writer.wrote()
	}
	return opened, err
}

func (o *op) openAt(p place, name string, flags openFlags, perm fs.FileMode, writer *writer) (_ afero.File, err error) {
	n := p.node
	switch {
	case n == nil && p.dir.mountedAs(ReadWrite):
		return o.createOnHost(p, name, flags, perm, writer)
	case n == nil:
		n = newNode(perm)
		err = o.add(p, n)
	case n.origin != nil && !n.isDir() && (!flags.changes() || n.mountedAs(ReadWrite)):
		return o.openOrigin(n, name, flags, writer)
	case n.origin != nil && !n.isDir():
		n, err = o.copyUp(n, !flags.has(os.O_TRUNC))
	case flags.has(os.O_TRUNC):
		err = o.truncate(n, 0)
	}
	if err != nil {
		return nil, err
	}
	n.opens++
	return &file{fs: o.FS, node: n, name: name, flags: flags, writer: writer}, nil
}

// findOpenable returns the file to open, or the free place in which to make it.
func (o *op) findOpenable(name string, flags openFlags) (place, error) {
	exclusive := flags.has(os.O_CREATE | os.O_EXCL)
	last := followAlways
	if exclusive {
		last = followNever
	} else if flags.has(os.O_CREATE) {
		last = followBare
	}
	p, err := o.resolve(name, last)
	switch {
	case err != nil:
		return p, err
	case flags.has(os.O_CREATE) && p.slash && p.isEntry():
		return p, syscall.EISDIR
	case flags.has(os.O_CREATE) && p.node == nil:
		return p, nil
	case exclusive:
		return p, syscall.EEXIST
	}
	if err := p.checkOpenable(flags); err != nil || !flags.changes() {
		return p, err
	}
	return p, o.guardWrite(p)
}

func (p place) checkOpenable(flags openFlags) error {
	if err := p.checkExists(); err != nil {
		return err
	}
	switch {
	case p.node.isDir() && (flags.changes() || flags.has(os.O_CREATE)):
		return syscall.EISDIR
	case flags.changes() && p.node.mountedAs(ReadOnly):
		return syscall.EROFS
	case !p.node.allows(flags.access()):
		return syscall.EACCES
	case p.node.isDir() || p.node.mode.IsRegular():
		return nil
	case p.node.origin != nil: // the host's own pipe, socket or device
		return syscall.EACCES
	}
	return ErrSpecial
}

func (f *FS) truncate(n *node, size int64) error {
	growth := size - n.content.size
	if err := f.afford(growth); err != nil {
		return err
	}
	f.account(growth)
	n.content.truncate(size)
	n.markModified()
	return nil
}
