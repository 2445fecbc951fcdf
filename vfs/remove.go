package vfs

import (
	"cmp"
	"errors"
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
	if err := cmp.Or(p.checkRemovable(), o.guardRemoval(p), o.checkHoldsNoHidden(p)); err != nil {
		return err
	}
	if p.dir.mountedAs(ReadWrite) {
		return o.report(Removed, p, p.node, o.removeOnHost(p))
	}
	if err := cmp.Or(o.checkEmpty(p.node), o.pinAll(&p.dir)); err != nil {
		return err
	}
	if p.node.loose {
		if err := o.afford(nameCost(p.name)); err != nil {
			return err
		}
	}
	o.keepBase(p.node, shareIfRemoved)
	o.unlink(p)
	o.release(p.node)
	return o.report(Removed, p, p.node, nil)
}

func (p place) checkRemovable() error {
	switch err := p.checkFolderWritable(); {
	case err != nil:
		return err
	case p.node.keep != 0 || p.veil() != visible:
		return syscall.EACCES
	}
	return nil
}

// checkHoldsNoHidden keeps a folder that only looks empty.
func (o *op) checkHoldsNoHidden(p place) error {
	if p.node != nil && p.node.isDir() && len(o.hiddenIn(p.node)) > 0 {
		return p.refuse(syscall.ENOTEMPTY, whyHoldsHidden)
	}
	return nil
}

func (o *op) checkEmpty(n *node) error {
	count := len(n.entries)
	if n.isDir() && n.origin != nil {
		infos, err := o.list(n)
		if err != nil {
			return err
		}
		count = len(infos)
	}
	if count > 0 {
		return syscall.ENOTEMPTY
	}
	return nil
}

// unlink takes a name from a folder that is in the tree.
func (o *op) unlink(p place) {
	o.detach(p.dir, p.name)
	if p.dir.origin != nil {
		if below, err := o.load(p.dir, p.name); below != nil || err != nil {
			o.attach(p.dir, p.name, nil)
		}
	}
	p.dir.markModified()
	p.node.markChanged()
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
		depth   int
		entered bool
	}
	for stack := []visit{{place: top}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if v.entered || !v.node.isDir() || v.node.origin == nil && len(v.node.entries) == 0 {
			o.quiet = v.depth > maxHostDepth // naming each of an endless chain would take quadratic time
			first = cmp.Or(first, o.remove(v.place))
			continue
		}
		stack = append(stack, visit{v.place, v.depth, true})
		if !v.node.allows(mayRead) || v.node.mountedAs(ReadOnly) {
			continue
		}
		infos, err := o.list(v.node)
		first = cmp.Or(first, err)
		for _, info := range infos {
			n, err := o.step(v.node, info.Name())
			first = cmp.Or(first, err)
			if n != nil {
				stack = append(stack, visit{place: place{dir: v.node, name: info.Name(), node: n}, depth: v.depth + 1})
			}
		}
	}
	return first
}
