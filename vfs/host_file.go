package vfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"sync"
	"syscall"

	"github.com/spf13/afero"
)

// maxHostFiles bounds the mounted files that one tree has open.
const maxHostFiles = 4096

// hostUse is what a tree takes of the host.
type hostUse struct {
	mu     sync.Mutex
	files  map[*mountedFile]bool
	growth int64 // of ReadWrite mounts
}

func (u *hostUse) grow(bytes, limit int64) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if bytes > 0 && bytes > limit-u.growth {
		return ErrQuota
	}
	u.growth = max(u.growth+bytes, 0)
	return nil
}

func (u *hostUse) shrink(bytes int64) { _ = u.grow(-bytes, 0) }

// track opens a file, if one more may be open.
func (u *hostUse) track(f *mountedFile, open func() (afero.File, error)) (err error) {
	u.mu.Lock()
	full := len(u.files) >= maxHostFiles
	u.mu.Unlock()
	if full {
		return syscall.EMFILE
	}
	if f.File, err = open(); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.files == nil {
		u.files = map[*mountedFile]bool{}
	}
	u.files[f] = true
	return nil
}

func (u *hostUse) closeFiles() (err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for f := range u.files {
		err = errors.Join(err, f.File.Close())
	}
	u.files = nil
	return err
}

// A mountedFile is an open regular file of a mount's source. Its errors name no host path.
type mountedFile struct {
	afero.File
	fs     *FS
	name   string
	flags  openFlags
	writer *writer
	slack  int64 // by how much its writes may pass the quota
	node   node  // as it was when opened
}

func (o *op) newMountedFile(n *node, name string, flags openFlags) *mountedFile {
	f := &mountedFile{fs: o.FS, name: name, flags: flags, node: *n}
	f.node.origin = new(*n.origin)
	return f
}

// hostFlag keeps only the flags that are safe to hand to the host.
func (f openFlags) hostFlag() int {
	flag := int(f) & os.O_APPEND
	switch {
	case f.changes() && f.reads():
		return flag | os.O_RDWR
	case f.changes():
		return flag | os.O_WRONLY
	}
	return flag
}

func (o *op) openOrigin(n *node, name string, flags openFlags, writer *writer) (afero.File, error) {
	f := o.newMountedFile(n, name, flags)
	err := o.host.track(f, func() (afero.File, error) {
		if flags.changes() {
			return o.cursor(n.mount).openFile(n.origin.path, flags.hostFlag())
		}
		return o.source(n.mount).open(n.origin.path)
	})
	if err != nil {
		return nil, err
	}
	if flags.has(os.O_TRUNC) {
		if err := f.resize(0); err != nil {
			_ = f.Close()
			return nil, cause(err)
		}
	}
	f.writer = writer
	return f, nil
}

func (o *op) createOnHost(p place, name string, flags openFlags, perm fs.FileMode, writer *writer) (afero.File, error) {
	if err := cmp.Or(p.checkAddable(false), o.guardNew(p, &node{mode: perm})); err != nil {
		return nil, err
	}
	f := o.newMountedFile(originNode(p.dir.mount, p.hostPath(), &fileInfo{}), name, flags)
	f.writer = writer
	err := o.makeOnHost(p, func(parent *os.Root, name string) error {
		return o.host.track(f, func() (afero.File, error) {
			return parent.OpenFile(name, flags.hostFlag()|os.O_CREATE|os.O_EXCL|openSafely, perm.Perm())
		})
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *mountedFile) Name() string { return f.name }

func (f *mountedFile) wrap(verb string, err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, ErrQuota):
		return pathError(verb, f.name, ErrQuota)
	case errors.Is(err, fs.ErrClosed):
		return pathError(verb, f.name, fs.ErrClosed)
	}
	return pathError(verb, f.name, cause(err))
}

func (f *mountedFile) Close() error {
	f.fs.host.mu.Lock()
	delete(f.fs.host.files, f)
	f.fs.host.mu.Unlock()
	f.writer.close()
	return f.wrap("close", f.File.Close())
}

func (f *mountedFile) Stat() (fs.FileInfo, error) {
	info, err := f.File.Stat()
	if err != nil {
		return nil, f.wrap("stat", err)
	}
	own, converted := info.(*fileInfo)
	if !converted {
		own = f.node.mount.host.convert(describeHost(f.node.mount.host.root.Name(), f.node.origin.path, info))
	}
	current := f.node
	current.number, current.origin = own.inode.Number, new(*f.node.origin)
	current.adopt(own)
	return current.info(path.Base(f.name)), nil
}

func (f *mountedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	return n, f.wrap("read", err)
}

func (f *mountedFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, f.wrap("read", syscall.EINVAL)
	}
	n, err := f.File.ReadAt(p, offset)
	return n, f.wrap("read", err)
}

func (f *mountedFile) Seek(offset int64, whence int) (int64, error) {
	if whence < io.SeekStart || whence > io.SeekEnd {
		return 0, f.wrap("seek", syscall.EINVAL)
	}
	position, err := f.File.Seek(offset, whence)
	return position, f.wrap("seek", err)
}

func (f *mountedFile) Sync() error { return f.wrap("sync", f.File.Sync()) }

func (f *mountedFile) Readdir(int) ([]fs.FileInfo, error) {
	return nil, f.wrap("readdir", syscall.ENOTDIR)
}
func (f *mountedFile) Readdirnames(int) ([]string, error) {
	return nil, f.wrap("readdir", syscall.ENOTDIR)
}

func (f *mountedFile) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

func (f *mountedFile) Write(p []byte) (n int, err error) {
	offset, err := f.File.Seek(0, io.SeekCurrent)
	if err = cmp.Or(err, f.reserve(offset, len(p))); err == nil {
		n, err = f.File.Write(p)
		f.writer.wrote()
	}
	return n, f.wrap("write", err)
}

func (f *mountedFile) WriteAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || f.flags.has(os.O_APPEND) {
		return 0, f.wrap("write", syscall.EINVAL)
	}
	if err = f.reserve(offset, len(p)); err == nil {
		n, err = f.File.WriteAt(p, offset)
		f.writer.wrote()
	}
	return n, f.wrap("write", err)
}

// reserve counts what a write will add to the host.
func (f *mountedFile) reserve(offset int64, length int) error {
	info, err := f.File.Stat()
	switch {
	case err != nil:
		return err
	case !f.flags.writes():
		return syscall.EBADF
	case f.flags.has(os.O_APPEND) || length == 0:
		offset = info.Size()
	case offset > math.MaxInt64-int64(length):
		return ErrQuota
	}
	return f.fs.host.grow(max(offset+int64(length)-info.Size(), 0), f.fs.quota+min(f.slack, math.MaxInt64-f.fs.quota))
}

func (f *mountedFile) Truncate(size int64) error {
	if size < 0 || !f.flags.writes() {
		return f.wrap("truncate", syscall.EINVAL)
	}
	return f.wrap("truncate", f.resize(size))
}

func (f *mountedFile) resize(size int64) error {
	info, err := f.File.Stat()
	if err != nil {
		return err
	}
	if err := f.fs.host.grow(size-info.Size(), f.fs.quota); err != nil {
		return err
	}
	defer f.writer.wrote()
	return f.File.Truncate(size)
}
