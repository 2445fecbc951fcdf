package vfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// These make the changes of ReadWrite mounts. The caller has made the checks that
// hold everywhere.

const setID = fs.ModeSetuid | fs.ModeSetgid

// hostEntryCost is about what a disk spends on a file.
const hostEntryCost = 4096

// makeOnHost calls create for a free place, if the host may grow.
func (o *op) makeOnHost(p place, create func(parent *os.Root, name string) error) error {
	parent, name, err := o.cursor(p.dir.mount).locate(p.hostPath())
	if err != nil {
		return err
	}
	if err := o.host.grow(hostEntryCost, o.quota); err != nil {
		return err
	}
	if err := create(parent, name); err != nil {
		o.host.shrink(hostEntryCost)
		return cause(err)
	}
	return nil
}

func (o *op) addOnHost(p place, n *node) error {
	switch {
	case n.isDir():
		return o.makeOnHost(p, func(parent *os.Root, name string) error { return parent.Mkdir(name, n.mode.Perm()) })
	case n.isSymlink():
		return o.makeOnHost(p, func(parent *os.Root, name string) error { return parent.Symlink(n.target, name) })
	}
	return syscall.EPERM
}

// staysInside reports whether a symbolic link at a path would lead to a visible
// part of the mount, for the host's programs too. It may climb only at its start,
// since a .. after a name climbs from wherever that name comes to lead.
func (h *hostFolder) staysInside(at, target string) bool {
	if path.IsAbs(target) {
		return false
	}
	reached, descended := path.Dir(at), false
	for part := range strings.SplitSeq(target, "/") {
		if part == ".." && (descended || reached == ".") || !isPlainName(part) {
			return false
		}
		descended = descended || part != ".." && part != "." && part != ""
		reached = path.Join(reached, part)
		if h.hiding.veil(reached) == hidden || h.hiding.matches(reached, part != path.Base(target)) {
			return false
		}
	}
	_, err := h.root.Stat(reached) // fails with no errno if a link on the way leads out
	_, isErrno := errors.AsType[syscall.Errno](err)
	return err == nil || isErrno
}

func (o *op) linkOnHost(from, to place) error {
	c := o.cursor(to.dir.mount)
	return o.makeOnHost(to, func(*os.Root, string) error { return c.root.Link(from.hostPath(), to.hostPath()) })
}

func (o *op) removeOnHost(p place) error {
	parent, name, err := o.cursor(p.dir.mount).locate(p.hostPath())
	if err == nil {
		err = cause(parent.Remove(name))
	}
	if err == nil {
		o.host.shrink(p.node.hostCost())
	}
	return err
}

// hostCost returns what removing one name of a host file frees.
func (n *node) hostCost() int64 {
	if n.mode.IsRegular() && n.origin.links == 1 {
		return hostEntryCost + n.origin.size
	}
	return hostEntryCost
}

func (o *op) renameOnHost(from, to place) error {
	c := o.cursor(from.dir.mount)
	parent, name, err := c.locate(to.hostPath())
	if err != nil {
		return err
	}
	if to.node == nil {
		if _, err := parent.Lstat(name); err == nil { // a hard link to a hidden file
			return syscall.EACCES
		}
	} else if to.node.isDir() { // os.Root will not replace one
		if err := parent.Remove(name); err != nil {
			return cause(err)
		}
	}
	if err := c.root.Rename(from.hostPath(), to.hostPath()); err != nil {
		return cause(err)
	}
	if to.node != nil {
		o.host.shrink(to.node.hostCost())
	}
	return nil
}

func (o *op) changeOnHost(n *node, to attributes) error {
	c := o.cursor(n.mount)
	if n.origin == nil || !n.isDir() && !n.isSymlink() && !n.mode.IsRegular() {
		return syscall.EPERM
	}
	parent, name, err := c.locate(n.origin.path)
	switch {
	case err != nil:
		return err
	case n.isSymlink():
		return cause(setLinkTimes(parent, name, cmp.Or(to.accessed, n.accessed), cmp.Or(to.modified, n.modified)))
	case !to.setMode:
		return cause(parent.Chtimes(name, to.accessed, to.modified))
	case c.hiding.veil(n.origin.path) != visible && to.mode != o.describe(n, "").mode&permissionBits:
		return syscall.EPERM
	}
	if err := parent.Chmod(name, to.mode); err != nil {
		return cause(err)
	}
	n.mode = n.mode.Type() | to.mode
	return nil
}
