package worker

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

// A fileServer carries out one worker's file operations, one at a time.
type fileServer struct {
	fs      command.FS
	conn    *wire.Conn
	open    map[int64]afero.File
	last    int64
	scratch []byte
	shared  []byte // with the worker; may be nil
	readers sync.WaitGroup
	beside  chan struct{} // holds a token for each batch that is being read beside the other operations

	explained map[string]bool // the reasons for refusal that the run has a note about
}

const maxOpenFiles = 1024

func newFileServer(fs command.FS, conn *wire.Conn) *fileServer {
	return &fileServer{fs: fs, conn: conn, open: map[int64]afero.File{}, beside: make(chan struct{}, maxBeside), explained: map[string]bool{}}
}

// closeAll drops the drafts that were not committed.
func (s *fileServer) closeAll() {
	for _, file := range s.open {
		_ = file.Close()
	}
	clear(s.open)
	clear(s.explained)
}

// handle carries out one operation. An error ends the run: the quota is passed, or
// something failed that the worker has already taken for done.
func (s *fileServer) handle(h wire.Header, in *wire.Reader, note func(string)) error {
	var do operation
	switch {
	case h.Op >= wire.FileRead:
		do = s.onFile(h, in)
	case h.Op == wire.ReadSmall:
		do = s.onReadSmall(h, in)
	case h.Op == wire.ReadTree:
		do = s.onReadTree(in)
	default:
		do = s.onPath(h.Op, in)
	}
	if do == nil || in.Malformed() {
		return errBadMessage
	}
	result, err := do()
	if refusal, ok := errors.AsType[*vfs.Refusal](err); ok && !s.explained[refusal.Why] {
		s.explained[refusal.Why] = true
		note(refusal.Path + ": " + refusal.Why)
	}
	switch {
	case errors.Is(err, errAnswered):
	case errors.Is(err, vfs.ErrQuota):
		return err
	case h.ID == 0 && err != nil:
		return fmt.Errorf("a write failed, so the script was stopped: %s", command.Describe(err))
	case h.ID != 0:
		_ = s.conn.Send(wire.Reply, h.ID, wire.Fields{}.Cause(err), result)
	}
	return nil
}

// An operation is decoded whole, and checked, before it is carried out.
type operation func() (wire.Fields, error)

var errAnswered = errors.New("the operation sent its own reply")

func (s *fileServer) onPath(op wire.Op, in *wire.Reader) operation {
	name := in.ShortText(wire.MaxPath)
	switch op {
	case wire.Open:
		flag, perm := int(in.Int()), fs.FileMode(in.Int())
		return func() (wire.Fields, error) { return s.openFile(name, flag, perm) }
	case wire.Stat:
		return func() (wire.Fields, error) { return infoField(s.fs.Stat(name)) }
	case wire.Lstat:
		return func() (wire.Fields, error) { return infoField(s.fs.Lstat(name)) }
	case wire.ReadDir:
		return func() (wire.Fields, error) { return infosField(s.fs.ReadDir(name)) }
	case wire.Readlink:
		return func() (wire.Fields, error) { return textField(s.fs.Readlink(name)) }
	case wire.EvalSymlinks:
		return func() (wire.Fields, error) { return textField(s.fs.EvalSymlinks(name)) }
	case wire.Volumes:
		return s.volumes
	case wire.Remove:
		return func() (wire.Fields, error) { return nil, s.fs.Remove(name) }
	case wire.RemoveAll:
		return func() (wire.Fields, error) { return nil, s.fs.RemoveAll(name) }
	case wire.Mkdir:
		return change(s.fs.Mkdir, name, fs.FileMode(in.Int()))
	case wire.MkdirAll:
		return change(s.fs.MkdirAll, name, fs.FileMode(in.Int()))
	case wire.Mkfifo:
		return change(s.fs.Mkfifo, name, fs.FileMode(in.Int()))
	case wire.Chmod:
		return change(s.fs.Chmod, name, fs.FileMode(in.Int()))
	case wire.Rename:
		return change(s.fs.Rename, name, in.ShortText(wire.MaxPath))
	case wire.Link:
		return change(s.fs.Link, name, in.ShortText(wire.MaxPath))
	case wire.Symlink:
		return change(s.fs.Symlink, name, in.ShortText(wire.MaxPath))
	case wire.Chown:
		uid, gid := int(in.Int()), int(in.Int())
		return func() (wire.Fields, error) { return nil, s.fs.Chown(name, uid, gid) }
	case wire.Chtimes:
		accessed, modified := in.Time(), in.Time()
		return func() (wire.Fields, error) { return nil, s.fs.Chtimes(name, accessed, modified) }
	case wire.Lchtimes:
		accessed, modified := in.Time(), in.Time()
		return func() (wire.Fields, error) { return nil, s.fs.Lchtimes(name, accessed, modified) }
	}
	return nil
}

func change[T any](apply func(string, T) error, name string, value T) operation {
	return func() (wire.Fields, error) { return nil, apply(name, value) }
}

func (s *fileServer) onFile(h wire.Header, in *wire.Reader) operation {
	handle := in.Int()
	file := s.open[handle]
	if file == nil {
		return nil
	}
	switch h.Op {
	case wire.FileRead:
		return s.read(h.ID, in.Count(wire.MaxChunk), nil, file.Read)
	case wire.FileReadAt:
		size, offset, slot := in.Count(wire.MaxChunk), in.Int(), s.slot(in)
		return s.read(h.ID, size, slot, func(p []byte) (int, error) { return file.ReadAt(p, offset) })
	case wire.FileWrite:
		return func() (wire.Fields, error) { return noField(file.Write(in.Tail())) }
	case wire.FileWriteAt:
		offset := in.Int()
		return func() (wire.Fields, error) { return noField(file.WriteAt(in.Tail(), offset)) }
	case wire.FileSeek:
		offset, whence := in.Int(), in.Count(2)
		return func() (wire.Fields, error) {
			at, err := file.Seek(offset, whence)
			return wire.Fields{}.Int(at), err
		}
	case wire.FileStat:
		return func() (wire.Fields, error) { return infoField(file.Stat()) }
	case wire.FileTruncate:
		size := in.Int()
		return func() (wire.Fields, error) { return nil, file.Truncate(size) }
	case wire.FileReaddir:
		count := int(in.Int())
		return func() (wire.Fields, error) { return infosField(file.Readdir(count)) }
	case wire.FileCommit:
		return func() (wire.Fields, error) {
			delete(s.open, handle)
			return nil, vfs.Commit(file)
		}
	case wire.FileLock:
		kind, start, length := vfs.LockKind(in.Int()), in.Int(), in.Int()
		return func() (wire.Fields, error) {
			if locker, ok := file.(vfs.Locker); ok {
				return nil, locker.Lock(kind, start, length)
			}
			return nil, syscall.ENOLCK
		}
	case wire.FileClose:
		return func() (wire.Fields, error) {
			delete(s.open, handle)
			return nil, file.Close()
		}
	}
	return nil
}

func (s *fileServer) openFile(name string, flag int, perm fs.FileMode) (wire.Fields, error) {
	if len(s.open) >= maxOpenFiles {
		return nil, syscall.EMFILE
	}
	file, err := s.fs.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	s.last++
	s.open[s.last] = file
	reply := wire.Fields(s.scratch[:0]).Int(s.last)
	if flag == os.O_RDONLY {
		if info, start, whole := readStart(file); info != nil {
			return s.keep(reply.Bool(true).Info(info).Bool(whole).Bytes(start)), nil
		}
	}
	return reply.Bool(false), nil
}

// readStart describes a regular file and reads its first bytes, which go with the answer to Open.
func readStart(file afero.File) (info fs.FileInfo, start []byte, whole bool) {
	const most = 32 << 10
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, false
	}
	start = make([]byte, min(info.Size()+1, most))
	n, err := file.ReadAt(start, 0)
	return info, start[:n], errors.Is(err, io.EOF)
}

// keep lets the next reply be built in the memory of this one.
func (s *fileServer) keep(reply wire.Fields) wire.Fields {
	s.scratch = reply
	return reply
}

// slot returns the shared memory that a request names, or nil. A wrapper of the files gets
// none, since it may use its reader's buffer for bytes that the script must not see.
func (s *fileServer) slot(in *wire.Reader) []byte {
	number := in.Count(wire.Slots)
	if _, isTree := s.tree(); !isTree {
		return nil
	}
	return wire.SlotIn(s.shared, number)
}

func (s *fileServer) read(id uint32, size int, slot []byte, read func([]byte) (int, error)) operation {
	return func() (wire.Fields, error) {
		into := slot
		if slot == nil {
			s.scratch = slices.Grow(s.scratch[:0], size)
			into = s.scratch
		}
		n, err := read(into[:size])
		if slot != nil && n > 0 {
			_ = s.conn.Send(wire.InSlot, id, wire.Fields{}.Int(int64(n)), nil)
		} else {
			sendRead(s.conn, id, into[:n], err)
		}
		return nil, errAnswered
	}
}

func (s *fileServer) volumes() (wire.Fields, error) {
	volumes := vfs.VolumesOf(s.fs)
	fields := wire.Fields{}.Int(int64(len(volumes)))
	for _, v := range volumes {
		fields = fields.Text(v.Guest).Int(int64(v.Mode)).Int(v.Size).Int(v.Used).Int(v.Free)
	}
	return fields, nil
}

func noField(_ int, err error) (wire.Fields, error) { return nil, err }

func textField(text string, err error) (wire.Fields, error) { return wire.Fields{}.Text(text), err }

func infosField(infos []fs.FileInfo, err error) (wire.Fields, error) {
	return wire.Fields{}.Infos(infos, vfs.Details), err
}

func infoField(info fs.FileInfo, err error) (wire.Fields, error) {
	if err != nil {
		return nil, err
	}
	return wire.Fields{}.Info(info), nil
}
