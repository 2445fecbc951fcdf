package vfs

import (
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"sync"
	"syscall"
)

// A file is an open file or folder in memory.
type file struct {
	fs     *FS
	node   *node
	name   string
	flags  openFlags
	writer *writer
	slack  int64 // by how much its writes may pass the quota

	mu      sync.Mutex // taken before the tree's
	closed  bool
	offset  int64
	listing []fs.FileInfo // what Readdir has yet to return; nil before its first call
}

func (f *file) Name() string { return f.name }

// do runs an operation on the file, unless it is closed.
func (f *file) do(verb string, operation func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return pathError(verb, f.name, fs.ErrClosed)
	}
	err := operation()
	if err == io.EOF { //nolint:errorlint // callers compare with it
		return err
	}
	return pathError(verb, f.name, err)
}

func (f *file) Close() error {
	return f.do("close", func() error {
		f.fs.mu.Lock()
		defer f.fs.mu.Unlock()
		f.closed = true
		f.writer.close()
		f.node.opens--
		f.fs.release(f.node)
		return nil
	})
}

func (f *file) Sync() error { return f.do("sync", func() error { return nil }) }

func (f *file) Stat() (info fs.FileInfo, err error) {
	err = f.do("stat", func() error {
		info = f.info()
		return nil
	})
	return info, err
}

func (f *file) info() *fileInfo {
	f.fs.mu.RLock()
	defer f.fs.mu.RUnlock()
	return f.node.info(path.Base(f.name))
}

func (f *file) Read(p []byte) (n int, err error) {
	err = f.do("read", func() (err error) {
		n, err = f.readAt(p, f.offset)
		f.offset += int64(n)
		if n > 0 {
			return nil
		}
		return err
	})
	return n, err
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do("read", func() (err error) {
		n, err = f.readAt(p, offset)
		return err
	})
	return n, err
}

func (f *file) readAt(p []byte, offset int64) (int, error) {
	f.fs.mu.RLock()
	defer f.fs.mu.RUnlock()
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case !f.flags.reads():
		return 0, syscall.EBADF
	case f.node.isDir():
		return 0, syscall.EISDIR
	}
	return f.node.content.ReadAt(p, offset)
}

func (f *file) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

func (f *file) Write(p []byte) (int, error) {
	return written(p, f.do("write", func() error {
		end, err := f.writeAt(p, f.offset)
		if err == nil {
			f.offset = end
		}
		return err
	}))
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	return written(p, f.do("write", func() error {
		if f.flags.has(os.O_APPEND) {
			return syscall.EINVAL
		}
		_, err := f.writeAt(p, offset)
		return err
	}))
}

// written gives the results of a write, which takes all of p or none.
func written(p []byte, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *file) writeAt(p []byte, offset int64) (end int64, err error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case !f.flags.writes():
		return 0, syscall.EBADF
	case len(p) == 0:
		return offset, nil
	case f.flags.has(os.O_APPEND):
		offset = f.node.content.size
	}
	if offset > maxFileSize-int64(len(p)) {
		return 0, ErrQuota
	}
	end = offset + int64(len(p))
	growth := max(end-f.node.content.size, 0)
	if err := f.fs.affordWith(growth, f.slack); err != nil {
		return 0, err
	}
	f.fs.account(growth)
	f.node.content.writeAt(p, offset)
	f.node.markModified()
	f.writer.wrote()
	return end, nil
}

// maxFileSize bounds a file's table of chunks, however large the quota.
const maxFileSize = 1 << 38

func (f *file) Truncate(size int64) error {
	return f.do("truncate", func() error {
		if size < 0 || !f.flags.writes() {
			return syscall.EINVAL
		}
		if size > maxFileSize {
			return ErrQuota
		}
		f.fs.mu.Lock()
		defer f.fs.mu.Unlock()
		if err := f.fs.truncate(f.node, size); err != nil {
			return err
		}
		f.writer.wrote()
		return nil
	})
}

func (f *file) Seek(offset int64, whence int) (position int64, err error) {
	err = f.do("seek", func() error {
		var base int64
		switch whence {
		case io.SeekStart:
		case io.SeekCurrent:
			base = f.offset
		case io.SeekEnd:
			base = f.info().size
		default:
			return syscall.EINVAL
		}
		if offset < -base || offset > math.MaxInt64-base {
			return syscall.EINVAL
		}
		position = base + offset
		f.offset, f.listing = position, nil
		return nil
	})
	return position, err
}

func (f *file) Readdir(count int) (infos []fs.FileInfo, err error) {
	err = f.do("readdir", func() error {
		if err := f.startListing(); err != nil {
			return err
		}
		switch {
		case count > 0 && len(f.listing) == 0:
			return io.EOF
		case count <= 0 || count > len(f.listing):
			count = len(f.listing)
		}
		infos, f.listing = f.listing[:count:count], f.listing[count:]
		return nil
	})
	return infos, err
}

func (f *file) startListing() (err error) {
	o := f.fs.read()
	defer o.end()
	if !f.node.isDir() {
		return syscall.ENOTDIR
	}
	if f.listing == nil {
		f.listing, err = o.list(f.node)
	}
	return err
}

func (f *file) Readdirnames(count int) ([]string, error) {
	infos, err := f.Readdir(count)
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name()
	}
	return names, err
}
