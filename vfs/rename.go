package vfs

import (
	"cmp"
	"io/fs"
	"syscall"
)

// Rename moves a file as rename(2) does: it replaces a file with a file, or an
// empty folder with a folder. Between mounts it fails with EXDEV.
func (f *FS) Rename(oldname, newname string) error {
	o := f.write()
	defer o.end()
	return linkError("rename", oldname, newname, o.rename(oldname, newname))
}

func (o *op) rename(oldname, newname string) error {
	from, err := o.resolve(oldname, followNever)
	if err != nil {
		return err
	}
	to, err := o.resolve(newname, followNever)
	if err != nil {
		return err
	}
	if see := o.watch.crossings.Load(); see != nil && from.dir.mount != to.dir.mount && from.node != nil {
		(*see)(Crossing{from.path(), to.path(), from.node.mountedAs(ReadWrite), to.dir.mountedAs(ReadWrite)})
	}
	if err := checkRenamePlaces(from, to); err != nil || to.node != nil && from.node.number == to.node.number {
		return err
	}
	if err := checkRenameAccess(from, to); err != nil {
		return err
	}
	if err := cmp.Or(o.guardMove(from, to), o.checkHoldsNoHidden(to)); err != nil {
		return err
	}
	change, move := o.changeAt(Renamed, to, from.node), o.move
	change.From, change.Replaced = from.path(), to.node != nil
	if from.dir.mountedAs(ReadWrite) {
		move = o.renameOnHost
	}
	if err := move(from, to); err != nil {
		return err
	}
	o.watch.follow(change.Path, "")
	o.watch.follow(change.From, change.Path)
	o.watch.tell(change)
	o.holdHead(to)
	return nil
}

func (o *op) move(from, to place) error {
	if to.node != nil {
		if err := o.checkEmpty(to.node); err != nil {
			return err
		}
	}
	if err := o.pinAll(&from.dir, &to.dir, &from.node); err != nil {
		return err
	}
	var growth int64
	if _, paid := to.dir.entries[to.name]; !paid {
		growth = nameCost(to.name)
		if from.dir.origin == nil {
			growth -= nameCost(from.name)
		}
	}
	if err := o.afford(growth); err != nil {
		return err
	}
	o.keepBase(to.node, shareIfWritten)
	o.keepBase(from.node, shareIfRemoved)
	if to.node != nil {
		o.unlink(to)
		o.release(to.node)
	}
	o.unlink(from)
	o.attach(to.dir, to.name, from.node)
	to.dir.markModified()
	return nil
}

func checkRenamePlaces(from, to place) error {
	switch {
	case from.dir.mount != to.dir.mount:
		return syscall.EXDEV
	case !from.isEntry() || !to.isEntry():
		return syscall.EBUSY
	case from.node == nil:
		return from.checkExists()
	case from.node.holds(to.dir):
		return syscall.EINVAL
	case to.node != nil && to.node.holds(from.dir):
		return syscall.ENOTEMPTY
	case !from.node.isDir() && (from.slash || to.slash):
		return syscall.ENOTDIR
	}
	return nil
}

func checkRenameAccess(from, to place) error {
	if err := cmp.Or(from.checkRemovable(), to.checkAddable(false)); err != nil {
		return err
	}
	switch {
	case to.node != nil && to.node.keep != 0:
		return syscall.EACCES
	case to.node != nil && from.node.isDir() && !to.node.isDir():
		return syscall.ENOTDIR
	case to.node != nil && !from.node.isDir() && to.node.isDir():
		return syscall.EISDIR
	case from.node.mode&(fs.ModeDir|mayWrite) == fs.ModeDir && from.dir.number != to.dir.number: // its ".." changes
		return syscall.EACCES
	}
	return nil
}

// holds reports whether n is the folder dir or one above it.
func (n *node) holds(dir *node) bool {
	if !n.isDir() {
		return false
	}
	for dir.number != n.number && dir != dir.parent {
		dir = dir.parent
	}
	return dir.number == n.number
}
