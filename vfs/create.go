package vfs

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"time"
)

// Mkdir makes a folder.
func (f *FS) Mkdir(name string, perm fs.FileMode) error {
	return pathError("mkdir", name, f.create(name, newNode(fs.ModeDir|perm&(fs.ModePerm|fs.ModeSticky))))
}

// MkdirAll makes a folder, and those above it that are missing.
func (f *FS) MkdirAll(name string, perm fs.FileMode) error {
	err := f.Mkdir(name, perm)
	if above := strings.LastIndexByte(strings.TrimRight(name, "/"), '/'); above > 0 && errors.Is(err, syscall.ENOENT) {
		if err := f.MkdirAll(name[:above], perm); err != nil {
			return err
		}
		err = f.Mkdir(name, perm)
	}
	if errors.Is(err, syscall.EEXIST) {
		if info, statErr := f.Stat(name); statErr == nil && info.IsDir() {
			return nil
		} else if statErr == nil {
			return pathError("mkdir", name, syscall.ENOTDIR)
		}
	}
	return err
}

// Mkfifo makes a named pipe; see [ErrSpecial].
func (f *FS) Mkfifo(name string, perm fs.FileMode) error {
	return pathError("mkfifo", name, f.create(name, newNode(fs.ModeNamedPipe|perm&permissionBits)))
}

// Symlink makes name a symbolic link to target.
func (f *FS) Symlink(target, name string) error {
	err := checkPath(target)
	if err == nil {
		link := newNode(fs.ModeSymlink | 0o777)
		link.target = strings.Clone(target)
		err = f.create(name, link)
	}
	return linkError("symlink", target, name, err)
}

// SymlinkIfPossible is Symlink, for afero.
func (f *FS) SymlinkIfPossible(target, name string) error { return f.Symlink(target, name) }

func (f *FS) create(name string, n *node) error {
	o := f.write()
	defer o.end()
	p, err := o.findFree(name, n.isDir())
	if err != nil {
		return err
	}
	return o.report(Created, p, n, o.add(p, n))
}

// findFree is resolve for a name that is about to be made.
func (o *op) findFree(name string, folder bool) (place, error) {
	p, err := o.resolve(name, followNever)
	switch {
	case err != nil:
		return p, err
	case p.node != nil:
		return p, syscall.EEXIST
	case p.slash && !folder:
		return p, syscall.ENOENT
	}
	return p, nil
}

// checkFolderWritable checks that the place's folder may gain or lose a name.
func (p place) checkFolderWritable() error {
	switch {
	case p.dir.mountedAs(ReadOnly):
		return syscall.EROFS
	case !p.dir.allows(mayWrite):
		return syscall.EACCES
	}
	return nil
}

// checkAddable checks that a file may be given the place's name. A new, empty
// folder may lie on the way to a hidden path; nothing else may.
func (p place) checkAddable(newFolder bool) error {
	if err := p.checkFolderWritable(); err != nil {
		return err
	}
	if veil := p.veil(); veil == hidden || veil == leadsToHidden && !newFolder {
		return syscall.EACCES
	}
	return nil
}

// add puts a new node in a free place.
func (o *op) add(p place, n *node) error {
	if err := cmp.Or(p.checkAddable(n.isDir()), o.guardNew(p, n)); err != nil {
		return err
	}
	if p.dir.mountedAs(ReadWrite) {
		return o.addOnHost(p, n)
	}
	dir, err := o.pin(p.dir)
	if err = cmp.Or(err, o.afford(nameCost(p.name)+n.cost())); err != nil {
		return err
	}
	n.mount = dir.mount
	if n.isDir() {
		n.mode |= dir.mode & fs.ModeSetgid
	}
	o.account(n.cost())
	o.attach(dir, p.name, n)
	n.markAddedTo(dir)
	return nil
}

// Link makes newname a hard link to oldname, which is not followed.
func (f *FS) Link(oldname, newname string) error {
	o := f.write()
	defer o.end()
	return linkError("link", oldname, newname, o.link(oldname, newname))
}

func (o *op) link(oldname, newname string) error {
	from, err := o.find(oldname, followAtSlash)
	if err != nil {
		return err
	}
	to, err := o.findFree(newname, false)
	switch {
	case err != nil:
		return err
	case from.node.mount != to.dir.mount:
		return syscall.EXDEV
	}
	switch err := cmp.Or(to.checkAddable(false), o.guardChange(from), o.guardNew(to, from.node)); {
	case err != nil:
		return err
	case from.node.isDir() || from.node.keep != 0:
		return syscall.EPERM
	case to.dir.mountedAs(ReadWrite):
		return o.report(Created, to, from.node, o.linkOnHost(from, to))
	}
	if err := cmp.Or(o.pinAll(&from.node, &to.dir), o.afford(nameCost(to.name))); err != nil {
		return err
	}
	o.attach(to.dir, to.name, from.node)
	to.dir.markModified()
	from.node.markChanged()
	return o.report(Created, to, from.node, nil)
}

// Chmod sets a file's permissions, following symbolic links.
func (f *FS) Chmod(name string, mode fs.FileMode) error {
	return pathError("chmod", name, f.change(name, followAlways, attributes{setMode: true, mode: mode & permissionBits}))
}

const ownerID = 1000

// Chown fails with EPERM unless each id is 1000, which owns all files, or -1.
func (f *FS) Chown(name string, uid, gid int) error {
	_, err := f.stat("chown", name, followAlways)
	if err == nil && (uid != ownerID && uid != -1 || gid != ownerID && gid != -1) {
		return pathError("chown", name, syscall.EPERM)
	}
	return err
}

// Chtimes sets a file's times, following symbolic links. A zero time is left as it is.
func (f *FS) Chtimes(name string, accessed, modified time.Time) error {
	return pathError("chtimes", name, f.change(name, followAlways, attributes{accessed: accessed, modified: modified}))
}

// Lchtimes is Chtimes for a file, or for a symbolic link itself.
func (f *FS) Lchtimes(name string, accessed, modified time.Time) error {
	return pathError("chtimes", name, f.change(name, followAtSlash, attributes{accessed: accessed, modified: modified}))
}

// attributes are what Chmod or Chtimes sets.
type attributes struct {
	setMode            bool
	mode               fs.FileMode
	accessed, modified time.Time
}

func (f *FS) change(name string, last follow, to attributes) error {
	o := f.write()
	defer o.end()
	p, err := o.find(name, last)
	if err != nil {
		return err
	}
	return o.report(Touched, p, p.node, o.change(p, to))
}

func (o *op) change(p place, to attributes) error {
	switch err := o.guardChange(p); {
	case err != nil:
		return err
	case p.node.mountedAs(ReadOnly):
		return syscall.EROFS
	case p.node.guarded() && !p.node.isDir() && to.mode&setID != 0:
		return p.refuse(syscall.EPERM, whySetID)
	case to.setMode && p.node.keep == keepMode:
		return syscall.EPERM
	case p.node.mountedAs(ReadWrite):
		return o.changeOnHost(p.node, to)
	}
	n, err := o.pin(p.node)
	if err != nil {
		return err
	}
	if !n.isDir() {
		o.keepBase(n, shareIfTouched)
	}
	if to.setMode {
		n.mode = n.mode.Type() | to.mode
	}
	if !to.accessed.IsZero() {
		n.accessed = to.accessed.UTC()
	}
	if !to.modified.IsZero() {
		n.modified = to.modified.UTC()
	}
	n.markChanged()
	return nil
}
