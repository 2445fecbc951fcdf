package child

import (
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
	"github.com/toolpipe/toolpipe/vfs"
)

// remoteFS is the parent's command.FS.
type remoteFS struct {
	link *link

	// A loop of `echo >> log` would wait for an open on every pass. So the handle of
	// the last append stays open, and serves again while no name can have changed.
	parked atomic.Pointer[remoteFile]
}

func (r *remoteFS) ask(op wire.Op, verb, name string, more wire.Fields) (*wire.Reader, error) {
	in, err := wire.NewReader(nil), error(syscall.ENAMETOOLONG)
	if len(name) <= wire.MaxPath && len(more) <= wire.MaxPath {
		in, err = r.link.ask(op, append(wire.Fields{}.Text(name), more...))
	}
	if err != nil {
		return in, &fs.PathError{Op: verb, Path: name, Err: err}
	}
	return in, nil
}

func (r *remoteFS) change(op wire.Op, verb, name string, more wire.Fields) error {
	if parked := r.parked.Swap(nil); parked != nil {
		parked.release() // or a file that is removed would go on counting against the quota
	}
	_, err := r.ask(op, verb, name, more)
	r.link.nameChanged()
	return err
}

func (r *remoteFS) Name() string { return "workspace" }

func (r *remoteFS) Open(name string) (afero.File, error) { return r.OpenFile(name, os.O_RDONLY, 0) }

func (r *remoteFS) Create(name string) (afero.File, error) {
	return r.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (r *remoteFS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	if parked := r.parked.Load(); parked != nil && flag != os.O_RDONLY && r.parked.CompareAndSwap(parked, nil) {
		if parked.name == name && parked.flag == flag && parked.named.fresh() {
			return &remoteFile{openFile: parked.openFile}, nil
		}
		parked.release()
	}
	named, opened := r.link.toNames.stamp(), r.link.toAnything.stamp()
	in, err := r.ask(wire.Open, "open", name, wire.Fields{}.Int(int64(flag)).Int(int64(perm)))
	if flag != os.O_RDONLY {
		r.link.contentChanged()
	}
	if err != nil {
		return nil, err
	}
	file := &remoteFile{openFile: openFile{fs: r, handle: wire.Fields{}.Int(in.Int()), name: name, flag: flag, named: named}}
	if flag&(vfs.ReplaceContent|vfs.ReplaceName) != 0 {
		return remoteDraft{file}, nil
	}
	if hasStart := in.Bool(); hasStart {
		return &fileReader{remoteFile: file, opened: opened, asked: opened, info: in.Info(), isLast: in.Bool(), atHand: in.Bytes()}, nil
	}
	return file, nil
}

// park keeps a closed file's handle for the next append, or lets it go.
func (r *remoteFS) park(file *remoteFile) {
	if file.flag == os.O_WRONLY|os.O_CREATE|os.O_APPEND {
		file = r.parked.Swap(file)
	}
	if file != nil {
		file.release()
	}
}

func (r *remoteFS) Stat(name string) (fs.FileInfo, error) {
	return info(r.ask(wire.Stat, "stat", name, nil))
}

func (r *remoteFS) Lstat(name string) (fs.FileInfo, error) {
	return info(r.ask(wire.Lstat, "lstat", name, nil))
}

func info(in *wire.Reader, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return in.Info(), nil
}

func (r *remoteFS) ReadDir(name string) ([]fs.FileInfo, error) {
	in, err := r.ask(wire.ReadDir, "open", name, nil)
	return in.Infos(), err
}

func (r *remoteFS) Readlink(name string) (string, error) {
	in, err := r.ask(wire.Readlink, "readlink", name, nil)
	return in.Text(), err
}

func (r *remoteFS) EvalSymlinks(name string) (string, error) {
	in, err := r.ask(wire.EvalSymlinks, "lstat", name, nil)
	return in.Text(), err
}

func (r *remoteFS) Volumes() (volumes []vfs.Volume) {
	in, _ := r.ask(wire.Volumes, "statfs", "/", nil)
	for range in.Int() {
		volumes = append(volumes, vfs.Volume{Guest: in.Text(), Mode: vfs.MountMode(in.Int()), Size: in.Int(), Used: in.Int(), Free: in.Int()})
	}
	return volumes
}

func modeField(mode fs.FileMode) wire.Fields { return wire.Fields{}.Int(int64(mode)) }

func (r *remoteFS) Mkdir(name string, perm fs.FileMode) error {
	return r.change(wire.Mkdir, "mkdir", name, modeField(perm))
}

func (r *remoteFS) MkdirAll(name string, perm fs.FileMode) error {
	return r.change(wire.MkdirAll, "mkdir", name, modeField(perm))
}

func (r *remoteFS) Mkfifo(name string, perm fs.FileMode) error {
	return r.change(wire.Mkfifo, "mkfifo", name, modeField(perm))
}

func (r *remoteFS) Chmod(name string, mode fs.FileMode) error {
	return r.change(wire.Chmod, "chmod", name, modeField(mode))
}

func (r *remoteFS) Chown(name string, uid, gid int) error {
	return r.change(wire.Chown, "chown", name, wire.Fields{}.Int(int64(uid)).Int(int64(gid)))
}

func (r *remoteFS) Chtimes(name string, accessed, modified time.Time) error {
	return r.change(wire.Chtimes, "chtimes", name, wire.Fields{}.Time(accessed).Time(modified))
}

func (r *remoteFS) Lchtimes(name string, accessed, modified time.Time) error {
	return r.change(wire.Lchtimes, "chtimes", name, wire.Fields{}.Time(accessed).Time(modified))
}

func (r *remoteFS) Remove(name string) error { return r.change(wire.Remove, "remove", name, nil) }

func (r *remoteFS) RemoveAll(name string) error { return r.change(wire.RemoveAll, "remove", name, nil) }

func (r *remoteFS) Rename(oldname, newname string) error {
	return r.change(wire.Rename, "rename", oldname, wire.Fields{}.Text(newname))
}

func (r *remoteFS) Link(oldname, newname string) error {
	return r.change(wire.Link, "link", oldname, wire.Fields{}.Text(newname))
}

func (r *remoteFS) Symlink(target, name string) error {
	return r.change(wire.Symlink, "symlink", target, wire.Fields{}.Text(name))
}
