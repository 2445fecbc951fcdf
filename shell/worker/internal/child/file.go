package child

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

// A remoteFile is an afero.File that is open in the parent.
type remoteFile struct {
	openFile
	mu     sync.RWMutex // held while the handle is in use, so that Close cannot overtake
	closed bool
}

type openFile struct {
	fs     *remoteFS
	handle wire.Fields
	name   string
	flag   int
	named  stamp // of its name leading to it
}

// use calls do with the fields that name the file, unless it is closed.
func (f *remoteFile) use(verb string, do func(handle wire.Fields) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	err := error(syscall.EBADF)
	if !f.closed {
		err = do(slices.Clip(f.handle))
	}
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return &fs.PathError{Op: verb, Path: f.name, Err: err}
}

func (f *remoteFile) ask(op wire.Op, verb string, more wire.Fields) (*wire.Reader, error) {
	in := wire.NewReader(nil)
	err := f.use(verb, func(handle wire.Fields) (err error) {
		in, err = f.fs.link.ask(op, append(handle, more...))
		return err
	})
	return in, err
}

func (f *remoteFile) Name() string { return f.name }

func (f *remoteFile) Read(p []byte) (n int, err error) {
	p = p[:min(len(p), wire.MaxChunk)]
	err = f.use("read", func(handle wire.Fields) (err error) {
		n, err = f.fs.link.read(wire.FileRead, handle.Int(int64(len(p))), p)
		return err
	})
	return n, err
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (total int, err error) {
	err = f.use("read", func(handle wire.Fields) (err error) {
		var n int
		for ; total < len(p) && err == nil; total += n {
			part := p[total:min(len(p), total+wire.MaxChunk)]
			n, err = f.readAt(handle, part, offset+int64(total))
		}
		return err
	})
	return total, err
}

// readAt reads at most one chunk.
func (f *remoteFile) readAt(handle wire.Fields, p []byte, offset int64) (int, error) {
	link := f.fs.link
	into := link.parent.slots.take()
	defer link.parent.slots.giveBack(into)
	if into.bytes == nil {
		return link.read(wire.FileReadAt, readFields(handle, len(p), offset, into), p)
	}
	n, err := link.read(wire.FileReadAt, readFields(handle, len(p), offset, into), into.bytes)
	return copy(p, into.bytes[:n]), err
}

func readFields(handle wire.Fields, size int, offset int64, into slot) wire.Fields {
	return handle.Int(int64(size)).Int(offset).Int(int64(into.number))
}

// Write does not wait: if the parent cannot carry it out, it ends the run.
func (f *remoteFile) Write(p []byte) (n int, err error) {
	err = f.use("write", func(handle wire.Fields) (err error) {
		if f.flag&(os.O_WRONLY|os.O_RDWR) == 0 {
			return syscall.EBADF
		}
		n, err = f.fs.link.write(wire.FileWrite, handle, p)
		f.fs.link.contentChanged()
		return err
	})
	return n, err
}

func (f *remoteFile) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

func (f *remoteFile) WriteAt(p []byte, offset int64) (total int, err error) {
	defer f.fs.link.contentChanged()
	for part := range slices.Chunk(p, wire.MaxChunk) {
		if _, err := f.ask(wire.FileWriteAt, "write", append(wire.Fields{}.Int(offset+int64(total)), part...)); err != nil {
			return total, err
		}
		total += len(part)
	}
	return total, nil
}

func (f *remoteFile) Seek(offset int64, whence int) (int64, error) {
	in, err := f.ask(wire.FileSeek, "seek", wire.Fields{}.Int(offset).Int(int64(whence)))
	return in.Int(), err
}

func (f *remoteFile) Stat() (fs.FileInfo, error) { return info(f.ask(wire.FileStat, "stat", nil)) }

// Sync waits until the parent has carried out every write.
func (f *remoteFile) Sync() error {
	_, err := f.Stat()
	return err
}

func (f *remoteFile) Truncate(size int64) error {
	defer f.fs.link.contentChanged()
	_, err := f.ask(wire.FileTruncate, "truncate", wire.Fields{}.Int(size))
	return err
}

// Lock drops what was read ahead: whoever held the lock before may have changed it.
func (f *remoteFile) Lock(kind vfs.LockKind, start, length int64) error {
	defer f.fs.link.nameChanged()
	_, err := f.ask(wire.FileLock, "lock", wire.Fields{}.Int(int64(kind)).Int(start).Int(length))
	return err
}

func (f *remoteFile) Readdir(count int) ([]fs.FileInfo, error) {
	in, err := f.ask(wire.FileReaddir, "readdir", wire.Fields{}.Int(int64(count)))
	return in.Infos(), err
}

func (f *remoteFile) Readdirnames(count int) ([]string, error) {
	infos, err := f.Readdir(count)
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name()
	}
	return names, err
}

func (f *remoteFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return &fs.PathError{Op: "close", Path: f.name, Err: syscall.EBADF}
	}
	f.closed = true
	f.fs.park(f)
	return nil
}

func (f *openFile) release() { _ = f.fs.link.post(wire.FileClose, f.handle, nil) }

// A remoteDraft is a vfs.Draft in the parent, which drops it if this process dies.
type remoteDraft struct{ *remoteFile }

func (d remoteDraft) Commit() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := error(syscall.EBADF)
	if !d.closed {
		d.closed = true
		_, err = d.fs.link.ask(wire.FileCommit, d.handle)
		d.fs.link.nameChanged()
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: d.name, Err: err}
	}
	return nil
}
