package shell

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/regex"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/internal/stream"
	"github.com/toolpipe/toolpipe/vfs"
)

// A view is the files as one process sees them: from its folder, under its umask,
// and with its descriptors in /dev. It only reads the runner.
type view struct {
	r  *runner
	fs command.FS
}

func (r *runner) files() view { return view{r, r.sh.config.FS} }

// abs leaves ".." and a final slash in place, since their meaning depends on links.
func (v view) abs(name string) string {
	if name == "" || name[0] == '/' {
		return name
	}
	return strings.TrimSuffix(v.r.dir, "/") + "/" + name
}

// asGiven words an error with the path that the caller used.
func asGiven(err error, name string) error {
	if e, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the bare error is reworded
		return &fs.PathError{Op: e.Op, Path: name, Err: e.Err}
	}
	return err
}

func bothAsGiven(err error, oldname, newname string) error {
	if e, ok := err.(*os.LinkError); ok { //nolint:errorlint // only the bare error is reworded
		return &os.LinkError{Op: e.Op, Old: oldname, New: newname, Err: e.Err}
	}
	return asGiven(err, newname)
}

// descriptor returns the descriptor that an absolute path names.
func descriptor(abs string) (fd int, ok bool) {
	switch abs {
	case "/dev/stdin":
		return 0, true
	case "/dev/stdout":
		return 1, true
	case "/dev/stderr":
		return 2, true
	}
	for _, prefix := range []string{"/dev/fd/", "/proc/self/fd/"} {
		if digits, found := strings.CutPrefix(abs, prefix); found {
			fd, err := strconv.Atoi(digits)
			return fd, err == nil
		}
	}
	return 0, false
}

// openSpecial opens a descriptor or device by its path. It returns nil, nil for other paths.
func (v view) openSpecial(abs string) (*stream.File, error) {
	if fd, ok := descriptor(abs); ok {
		if v.r.fd(fd) == nil {
			return nil, syscall.ENOENT
		}
		return v.r.fd(fd).Retain(), nil
	}
	name, inDev := strings.CutPrefix(abs, "/dev/")
	switch {
	case !inDev:
		return nil, nil
	case name == "tty":
		return nil, v.r.refusal("a terminal", "use stdin, stdout and stderr")
	case strings.HasPrefix(name, "tcp/") || strings.HasPrefix(name, "udp/"):
		return nil, v.r.refusal("a network connection", "call a tool instead (run tools to list them)")
	}
	return stream.Device(name), nil
}

// openNode opens the named pipe or device that the file system holds only the name of.
func (v view) openNode(abs string, flag int) (*stream.File, error) {
	info, err := v.fs.Stat(abs)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if inode, ok := info.Sys().(*vfs.Inode); ok && info.Mode()&fs.ModeNamedPipe != 0 && !v.inDev(abs) {
		pipe, _ := v.r.sh.fifos.LoadOrStore(inode.Number, &namedPipe{Pipe: stream.NewNamedPipe()})
		return pipe.(*namedPipe).open(v.r, abs, flag&os.O_WRONLY == 0, flag&(os.O_WRONLY|os.O_RDWR) != 0)
	}
	target, _ := v.fs.EvalSymlinks(abs)
	file, err := v.openSpecial(target)
	if file == nil && err == nil {
		err = syscall.ENXIO
	}
	return file, err
}

func (v view) inDev(abs string) bool {
	target, _ := v.fs.EvalSymlinks(abs)
	_, ok := descriptor(target)
	return ok
}

// open returns either a file of the file system or a stream.
func (v view) open(name string, flag int, perm fs.FileMode) (afero.File, *stream.File, error) {
	abs := v.abs(name)
	if flag&vfs.ReplaceName != 0 {
		file, err := v.fs.OpenFile(abs, flag, perm)
		return file, nil, asGiven(err, name)
	}
	special, err := v.openSpecial(abs)
	if special == nil && err == nil {
		var file afero.File
		file, err = v.fs.OpenFile(abs, flag, perm&^v.r.umask)
		if !errors.Is(err, vfs.ErrSpecial) {
			return file, nil, asGiven(err, name)
		}
		special, err = v.openNode(abs, flag)
	}
	if err != nil {
		return nil, nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return nil, special, nil
}

func (v view) openStream(name string, flag int) (*stream.File, error) {
	file, special, err := v.open(name, flag, 0o666)
	if err != nil || special != nil {
		return special, err
	}
	opened := stream.FromFile(file)
	opened.Path = v.abs(name)
	return opened, nil
}

func (v view) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	file, special, err := v.open(name, flag, perm)
	if err != nil || special == nil {
		return file, err
	}
	handle := &stream.Handle{Ctx: v.r.ctx, File: special, Path: name}
	handle.Holds.Store(true)
	return handle, nil
}

func (v view) Open(name string) (afero.File, error) { return v.OpenFile(name, os.O_RDONLY, 0) }

func (v view) Create(name string) (afero.File, error) {
	return v.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// replace writes a file whole or not at all.
func (v view) replace(name string, content []byte) error {
	draft, err := v.OpenFile(name, os.O_WRONLY|os.O_CREATE|vfs.ReplaceContent, 0o666)
	if err != nil {
		return err
	}
	if _, err := draft.Write(content); err != nil {
		_ = draft.Close()
		return err
	}
	return asGiven(vfs.Commit(draft), name)
}

func (v view) Stat(name string) (fs.FileInfo, error)  { return v.stat(name, v.fs.Stat) }
func (v view) Lstat(name string) (fs.FileInfo, error) { return v.stat(name, v.fs.Lstat) }

func (v view) stat(name string, stat func(string) (fs.FileInfo, error)) (fs.FileInfo, error) {
	abs := v.abs(name)
	if fd, ok := descriptor(abs); ok && v.r.fd(fd) != nil {
		return v.r.fd(fd).Stat()
	}
	info, err := stat(abs)
	if err != nil && v.r.sh.isProgram(standardName(abs)) {
		return programInfo(path.Base(abs)), nil
	}
	return info, asGiven(err, name)
}

// programInfo describes a command as the file that it would be in /usr/bin.
type programInfo string

func (p programInfo) Name() string     { return string(p) }
func (programInfo) Size() int64        { return 0 }
func (programInfo) Mode() fs.FileMode  { return 0o555 }
func (programInfo) ModTime() time.Time { return time.Unix(0, 0) }
func (programInfo) IsDir() bool        { return false }
func (programInfo) Sys() any           { return &vfs.Inode{Links: 1} }

func (v view) ReadSmall(names []string) [][]byte { return v.Sift(names, regex.Sieve{}) }

var _ regex.Sifter = view{}

func (v view) Sift(names []string, sieve regex.Sieve) [][]byte {
	const batch = 512
	paths := make([]string, min(len(names), batch))
	for i := range paths {
		paths[i] = v.abs(names[i])
	}
	if files, ok := v.fs.(regex.Sifter); ok {
		return files.Sift(paths, sieve)
	}
	return v.fs.ReadSmall(paths)
}

func (v view) ReadDir(name string) ([]fs.FileInfo, error) {
	infos, err := v.fs.ReadDir(v.abs(name))
	return infos, asGiven(err, name)
}

// Lister returns a ReadDir for one walk, which gives at least the detail asked for.
func (v view) Lister(detail vfs.Detail) func(name string) ([]fs.FileInfo, error) {
	var list func(name string) []fs.FileInfo // nil leaves the folder to ReadDir
	switch files := v.fs.(type) {
	case *vfs.FS:
		list = func(name string) []fs.FileInfo { return files.ReadTree([]string{name}, detail, 0)[0] }
	case interface {
		ListAhead(vfs.Detail) func(string) []fs.FileInfo
	}:
		list = files.ListAhead(detail)
	default:
		return v.ReadDir
	}
	return func(name string) ([]fs.FileInfo, error) {
		if infos := list(v.abs(name)); infos != nil {
			return infos, nil
		}
		return v.ReadDir(name)
	}
}

func (v view) Readlink(name string) (string, error) {
	target, err := v.fs.Readlink(v.abs(name))
	return target, asGiven(err, name)
}

func (v view) EvalSymlinks(name string) (string, error) {
	target, err := v.fs.EvalSymlinks(v.abs(name))
	return target, asGiven(err, name)
}

func (v view) Volumes() []vfs.Volume { return vfs.VolumesOf(v.fs) }

func (v view) Name() string { return v.fs.Name() }

func (v view) Mkdir(name string, perm fs.FileMode) error {
	return asGiven(v.fs.Mkdir(v.abs(name), perm&^v.r.umask), name)
}

func (v view) MkdirAll(name string, perm fs.FileMode) error {
	return asGiven(v.fs.MkdirAll(v.abs(name), perm&^v.r.umask), name)
}

func (v view) Mkfifo(name string, perm fs.FileMode) error {
	return asGiven(v.fs.Mkfifo(v.abs(name), perm&^v.r.umask), name)
}

func (v view) Remove(name string) error    { return asGiven(v.fs.Remove(v.abs(name)), name) }
func (v view) RemoveAll(name string) error { return asGiven(v.fs.RemoveAll(v.abs(name)), name) }

func (v view) Chmod(name string, mode fs.FileMode) error {
	return asGiven(v.fs.Chmod(v.abs(name), mode), name)
}

func (v view) Chown(name string, uid, gid int) error {
	return asGiven(v.fs.Chown(v.abs(name), uid, gid), name)
}

func (v view) Chtimes(name string, accessed, modified time.Time) error {
	abs := v.abs(name)
	if fd, ok := descriptor(abs); ok {
		file := v.r.fd(fd)
		switch open, err := file.Stat(); {
		case err != nil:
			return &fs.PathError{Op: "chtimes", Path: name, Err: syscall.ENOENT}
		case file.Path == "":
			return nil // a pipe keeps no times
		case !v.stillNames(file.Path, open):
			return &fs.PathError{Op: "chtimes", Path: name, Err: syscall.EBADF}
		}
		abs = file.Path
	}
	return asGiven(v.fs.Chtimes(abs, accessed, modified), name)
}

// stillNames reports whether an open file has kept the path that it was opened by.
func (v view) stillNames(abs string, open fs.FileInfo) bool {
	named, err := v.fs.Stat(abs)
	return err == nil && inodeOf(named).Number == inodeOf(open).Number
}

func (v view) Lchtimes(name string, accessed, modified time.Time) error {
	return asGiven(v.fs.Lchtimes(v.abs(name), accessed, modified), name)
}

func (v view) Rename(oldname, newname string) error {
	return bothAsGiven(v.fs.Rename(v.abs(oldname), v.abs(newname)), oldname, newname)
}

func (v view) Link(oldname, newname string) error {
	return bothAsGiven(v.fs.Link(v.abs(oldname), v.abs(newname)), oldname, newname)
}

func (v view) Symlink(target, name string) error {
	return bothAsGiven(v.fs.Symlink(target, v.abs(name)), target, name)
}
