package sqlite

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	lite "github.com/ncruces/go-sqlite3/vfs"
	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

// storage is SQLite's VFS over the script's files. It serves one run of sqlite3.
type storage struct {
	c         *command.Call
	holding   bool // SQLite keeps its locks to the end: locking_mode is exclusive
	closing   bool
	databases map[string]*database // that are open, by path
}

func (s *storage) FullPathname(name string) (string, error) {
	return files.Canonical(s.c, name, files.NoPart)
}

func (s *storage) Access(name string, _ lite.AccessFlag) (bool, error) {
	info, err := s.c.FS.Stat(name)
	return err == nil && (info.Size() > 0 || info.IsDir()), nil
}

// owner returns the database in WAL mode whose log has this name, or nil.
func (s *storage) owner(name string) *database {
	if path, isLog := strings.CutSuffix(name, "-wal"); isLog && s.databases[path] != nil && s.databases[path].wal {
		return s.databases[path]
	}
	return nil
}

func (s *storage) Delete(name string, _ bool) error {
	if db := s.owner(name); db != nil {
		if err := db.claim(); err != nil {
			return err
		}
	}
	err := s.c.FS.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return sqlite3.IOERR_DELETE_NOENT
	}
	return err
}

func (s *storage) Open(name string, flags lite.OpenFlag) (lite.File, lite.OpenFlag, error) {
	if name == "" || flags&lite.OPEN_DELETEONCLOSE != 0 {
		return new(vfsutil.SliceFile), flags, nil
	}
	f := &file{s: s, name: name, perm: 0o644}
	if flags&lite.OPEN_MAIN_DB == 0 {
		// A journal holds the database's data, so it is no more readable than that.
		if info, err := s.c.FS.Stat(name[:max(strings.LastIndexByte(name, '-'), 0)]); err == nil {
			f.perm = info.Mode().Perm() | 0o600
		}
		f.owner = s.owner(name)
		return f, flags, nil
	}
	info, err := s.c.FS.Stat(name)
	if errors.Is(err, fs.ErrNotExist) && flags&lite.OPEN_CREATE != 0 {
		err = f.openToWrite()
	} else if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		return nil, flags, errors.New(command.Reason(err))
	}
	db := &database{file: f}
	f.owner, s.databases[name] = db, db
	return db, flags, nil
}

// A file is opened when it is first used, and for writing only when it is first written.
// So a query leaves no trace, and does not copy a mounted database into an overlay.
type file struct {
	s        *storage
	name     string
	perm     fs.FileMode
	owner    *database  // whose lock a write needs, if any
	handle   afero.File // nil until it is used, and while there is no such file
	writable bool
}

func (f *file) openToRead() (err error) {
	if f.handle == nil {
		f.handle, err = f.s.c.FS.Open(f.name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f *file) openToWrite() error {
	if f.owner != nil && f.owner.wal {
		if err := f.owner.claim(); err != nil {
			return err
		}
	}
	if f.writable {
		return nil
	}
	handle, err := f.s.c.FS.OpenFile(f.name, os.O_RDWR|os.O_CREATE, f.perm)
	if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
		return sqlite3.READONLY
	} else if err != nil {
		return err
	}
	_ = f.Close()
	f.handle, f.writable = handle, true
	return nil
}

func (f *file) Close() (err error) {
	if f.handle != nil {
		err = f.handle.Close()
	}
	f.handle, f.writable = nil, false
	return err
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.openToRead(); err != nil {
		return 0, err
	}
	if f.handle == nil {
		return 0, io.EOF
	}
	return f.handle.ReadAt(p, offset)
}

func (f *file) Size() (int64, error) {
	if err := f.openToRead(); err != nil || f.handle == nil {
		return 0, err
	}
	info, err := f.handle.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.openToWrite(); err != nil {
		return 0, err
	}
	return f.handle.WriteAt(p, offset)
}

func (f *file) Truncate(size int64) error {
	if err := f.openToWrite(); err != nil {
		return err
	}
	return f.handle.Truncate(size)
}

func (f *file) Sync(lite.SyncFlag) error {
	if !f.writable {
		return nil
	}
	return f.handle.Sync()
}

func (*file) SectorSize() int { return 4096 }

func (*file) DeviceCharacteristics() lite.DeviceCharacteristic {
	return lite.IOCAP_POWERSAFE_OVERWRITE | lite.IOCAP_SUBPAGE_READ
}

// SQLite locks only databases.
func (*file) Lock(lite.LockLevel) error        { return sqlite3.IOERR_LOCK }
func (*file) Unlock(lite.LockLevel) error      { return nil }
func (*file) CheckReservedLock() (bool, error) { return false, nil }
