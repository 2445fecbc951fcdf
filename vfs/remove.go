package vfs

import (
	"cmp"
	"errors"
	"io/fs"
	"syscall"
)

// Remove removes a file or an empty folder.
func (f *FS) Remove(name string) error {
	o := f.write()
	defer o.end()
	p, err := o.find(name, followNever)
	if err == nil {
		err = o.remove(p)
	}
	return pathError("remove", name, err)
}

func (o *op) remove(p place) error {
	switch p.name {
	case ".":
		return syscall.EINVAL
	case "..":
		return syscall.ENOTEMPTY
	case "/":
		return syscall.EBUSY
	}
	if err := p.checkRemovable(); err != nil {
		return err
	}
	if len(p.node.entries) > 0 {
		return syscall.ENOTEMPTY
	}
	o.unlink(p)
	return nil
}

func (p place) checkRemovable() error {
	if !p.dir.allows(mayWrite) || p.node.keep != 0 {
		return syscall.EACCES
	}
	return nil
}

func (o *op) unlink(p place) {
	p.dir.take(p.name)
	p.dir.markModified()
	p.node.changed = p.dir.changed
	o.used -= nameCost(p.name)
	o.release(p.node)
}

// RemoveAll removes a file, or a folder with all that it holds. It removes what
// it can and returns the first error. A name that does not exist is no error.
func (f *FS) RemoveAll(name string) error {
	o := f.write()
	defer o.end()
	p, err := o.find(name, followNever)
	switch {
	case errors.Is(err, syscall.ENOENT):
		return nil
	case err != nil:
	case !p.isEntry():
		err = syscall.EINVAL
	default:
		err = o.removeAll(p)
	}
	return pathError("remove", name, err)
}

// removeAll keeps a stack of its own, since a tree can be deeper than any path.
func (o *op) removeAll(top place) (first error) {
	type visit struct {
		place
		entered bool
	}
	for stack := []visit{{place: top}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if v.entered || len(v.node.entries) == 0 {
			first = cmp.Or(first, o.remove(v.place))
			continue
		}
		if !v.node.allows(mayRead | maySearch) {
			first = cmp.Or(first, error(syscall.EACCES))
			continue
		}
		stack = append(stack, visit{v.place, true})
		for name, n := range v.node.entries {
			stack = append(stack, visit{place: place{dir: v.node, name: name, node: n}})
		}
	}
	return first
}

// Rename moves a file as rename(2) does: it replaces a file with a file, or an
// empty folder with a folder.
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
	if err := checkRenamePlaces(from, to); err != nil || from.node == to.node {
		return err
	}
	if err := checkRenameAccess(from, to); err != nil {
		return err
	}
	if to.node != nil {
		if len(to.node.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		o.unlink(to)
		o.used += nameCost(to.name) - nameCost(from.name)
	} else if err := o.charge(nameCost(to.name) - nameCost(from.name)); err != nil {
		return err
	}
	from.dir.take(from.name)
	to.dir.put(to.name, from.node)
	from.dir.markModified()
	to.dir.markModified()
	from.node.changed = to.dir.changed
	return nil
}

func checkRenamePlaces(from, to place) error {
	switch {
	case !from.isEntry() || !to.isEntry():
		return syscall.EBUSY
	case from.node == nil:
		return syscall.ENOENT
	case !from.node.isDir() && (from.slash || to.slash):
		return syscall.ENOTDIR
	case from.node.holds(to.dir):
		return syscall.EINVAL
	case to.node != nil && to.node.holds(from.dir):
		return syscall.ENOTEMPTY
	}
	return nil
}

func checkRenameAccess(from, to place) error {
	if err := from.checkRemovable(); err != nil {
		return err
	}
	switch {
	case !to.dir.allows(mayWrite) || to.node != nil && to.node.keep != 0:
		return syscall.EACCES
	case to.node != nil && from.node.isDir() && !to.node.isDir():
		return syscall.ENOTDIR
	case to.node != nil && !from.node.isDir() && to.node.isDir():
		return syscall.EISDIR
	case from.node.mode&(fs.ModeDir|mayWrite) == fs.ModeDir && from.dir != to.dir: // its ".." changes
		return syscall.EACCES
	}
	return nil
}

// holds reports whether n is the folder dir or one above it.
func (n *node) holds(dir *node) bool {
	if !n.isDir() {
		return false
	}
	for dir != n && dir != dir.parent {
		dir = dir.parent
	}
	return dir == n
}
