package files

import (
	"io/fs"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// Follow says which symbolic links a walk follows.
type Follow int

// The choices of -P, -H and -L.
const (
	FollowNone Follow = iota
	FollowOperands
	FollowAll
)

// Declare adds -H, -L and -P.
func (follow *Follow) Declare(f *command.Flags) {
	f.On("-H", "follow symbolic links that are operands", func() { *follow = FollowOperands })
	f.On("-L, --dereference", "follow all symbolic links", func() { *follow = FollowAll })
	f.On("-P, --no-dereference", "follow no symbolic links", func() { *follow = FollowNone })
}

// An Entry is a file met on a walk.
type Entry struct {
	Path   string
	Info   fs.FileInfo
	Depth  int
	Parent *Entry
}

// Child returns the entry for a file in the folder e.
func (e *Entry) Child(info fs.FileInfo) *Entry {
	return &Entry{Path: Join(e.Path, info.Name()), Info: info, Depth: e.Depth + 1, Parent: e}
}

// Follow makes an entry that is a symbolic link describe what the link leads to.
func (e *Entry) Follow(fsys command.FS) error {
	if !IsLink(e.Info) {
		return nil
	}
	info, err := fsys.Stat(e.Path)
	if err == nil {
		e.Info = info
	}
	return err
}

// Loop returns the folder above e that is e itself, reached by a link, or nil.
func (e *Entry) Loop() *Entry {
	for above := e.Parent; above != nil && e.Info.IsDir(); above = above.Parent {
		if Same(above.Info, e.Info) {
			return above
		}
	}
	return nil
}

// A Lister is ReadDir for one walk. It is quickest when folders are listed depth first, in order of name.
type Lister func(dir string) ([]fs.FileInfo, error)

// NewLister returns a Lister. Without details, an entry that is not a folder may have only its name and type.
func NewLister(fsys command.FS, details bool) Lister {
	walkable, ok := fsys.(interface {
		Lister(vfs.Detail) func(string) ([]fs.FileInfo, error)
	})
	switch {
	case !ok:
		return fsys.ReadDir
	case details:
		return walkable.Lister(vfs.Details)
	}
	return walkable.Lister(vfs.NamesAndTypes)
}

// Walk calls visit for a file and, if that returns true for a folder, for all
// that the folder holds. It reports the folders that it cannot read.
func Walk(c *command.Call, e *Entry, visit func(*Entry) bool) {
	if c.Ctx.Err() != nil || !visit(e) || !e.Info.IsDir() {
		return
	}
	infos, err := c.FS.ReadDir(e.Path)
	Fail(c, "cannot read directory", e.Path, err)
	for _, info := range infos {
		Walk(c, e.Child(info), visit)
	}
}

// NoteHidden has the run say so if a copy of the file, being a folder, will lack hidden files.
func NoteHidden(c *command.Call, name string, info fs.FileInfo) {
	if !info.IsDir() {
		return
	}
	if opened, err := c.FS.OpenFile(name, vfs.CheckWhole, 0); err == nil { // another kind of FS has ignored the flag
		_ = opened.Close()
	}
}

// MakeParents makes the folders that lead to name, and calls made for each new one.
func MakeParents(c *command.Call, name string, made func(dir string)) (failed string, err error) {
	dir := Dir(name)
	if dir == "." || dir == "/" || IsDir(c.FS, dir) {
		return "", nil
	}
	if failed, err := MakeParents(c, dir, made); err != nil {
		return failed, err
	}
	if err := c.FS.Mkdir(dir, 0o777); err != nil {
		return dir, folderError(c.FS, dir, err)
	}
	made(dir)
	if umask := c.Shell.Umask(); umask&0o300 != 0 {
		return dir, c.FS.Chmod(dir, 0o777&^umask|0o300)
	}
	return "", nil
}

// folderError gives the reason why a folder on the way could not be made, if it is still missing.
func folderError(fsys command.FS, dir string, mkdirErr error) error {
	switch info, err := fsys.Stat(dir); {
	case err != nil:
		return mkdirErr
	case !info.IsDir():
		return syscall.ENOTDIR
	}
	return nil
}
