package vfs

import (
	"path"
	"slices"
	"strings"
	"syscall"
)

// Linux's limits.
const (
	maxName     = 255
	maxPath     = 4095
	maxSymlinks = 40
)

// A place is where a path leads: a name in a folder, which may be free.
type place struct {
	dir    *node
	name   string // "." or ".." if the path ends so, and "/" for the root
	node   *node  // nil if there is no such entry
	hidden bool   // the mount's patterns hide a file that is there
	slash  bool   // the path ended in a slash
}

// isEntry reports whether the place is a name that could be added or removed.
func (p place) isEntry() bool { return p.name != "." && p.name != ".." && p.name != "/" }

// follow says what becomes of a symbolic link at the end of a path.
type follow int

const (
	followNever   follow = 0
	followAtSlash follow = 1 // if a slash comes after it
	followBare    follow = 2 // if none does
	followAlways         = followAtSlash | followBare
)

func (f follow) applies(slash bool) bool {
	return slash && f&followAtSlash != 0 || !slash && f&followBare != 0
}

func checkPath(name string) error {
	switch {
	case name == "":
		return syscall.ENOENT
	case len(name) > maxPath:
		return syscall.ENAMETOOLONG
	case strings.IndexByte(name, 0) >= 0:
		return syscall.EINVAL
	}
	return nil
}

// resolve walks a path. Only its last part may be missing.
func (o *op) resolve(name string, last follow) (place, error) {
	if err := checkPath(name); err != nil {
		return place{}, err
	}
	dir, rest := o.root, name
	for symlinks := 0; ; {
		rest = strings.TrimLeft(rest, "/")
		if rest == "" {
			return place{dir: dir, name: "/", node: dir, slash: true}, nil
		}
		part, _, _ := strings.Cut(rest, "/")
		rest = rest[len(part):]
		final := strings.TrimLeft(rest, "/") == ""
		o.metHidden = false
		n, err := o.step(dir, part)
		switch {
		case err != nil:
			return place{}, err
		case n != nil && n.isSymlink() && (!final || last.applies(rest != "")):
			symlinks++
			if symlinks > maxSymlinks {
				return place{}, syscall.ELOOP
			}
			rest = n.target + rest
			if rest[0] == '/' {
				dir = o.root
			}
		case final:
			return place{dir: dir, name: part, node: n, slash: rest != "", hidden: o.metHidden}, nil
		case n == nil:
			return place{}, place{dir: dir, name: part, hidden: o.metHidden}.checkExists()
		case !n.isDir():
			return place{}, syscall.ENOTDIR
		default:
			dir = n
		}
	}
}

// step returns what a name means in a folder, or nil.
func (o *op) step(dir *node, name string) (*node, error) {
	switch {
	case !dir.allows(maySearch):
		return nil, syscall.EACCES
	case name == ".":
		return dir, nil
	case name == "..":
		return dir.parent, nil
	case len(name) > maxName:
		return nil, syscall.ENAMETOOLONG
	}
	return o.child(dir, name)
}

// find is resolve for a file that must exist.
func (o *op) find(name string, last follow) (place, error) {
	p, err := o.resolve(name, last)
	if err != nil {
		return p, err
	}
	return p, p.checkExists()
}

// findNear returns one of many files, most of which share folders with those before, or nil.
func (o *op) findNear(name string) *node {
	if folder, base := path.Split(name); len(folder) > 1 && base != "" && checkPath(name) == nil {
		dir := o.nearFolder(folder[:len(folder)-1])
		if dir == nil || !dir.isDir() {
			return nil
		}
		n, err := o.step(dir, base)
		if n == nil || err != nil {
			return nil
		}
		if !n.isSymlink() {
			return n
		}
	}
	p, err := o.find(name, followAlways)
	if err != nil {
		return nil
	}
	return p.node
}

func (o *op) nearFolder(name string) *node {
	const mostKept = 1024
	dir, known := o.near[name]
	if !known {
		dir = o.findNear(name)
		if len(o.near) == mostKept {
			clear(o.near)
		}
		o.near[name] = dir
	}
	return dir
}

func (p place) checkExists() error {
	switch {
	case p.hidden:
		return p.refuse(syscall.ENOENT, whyHidden)
	case p.node == nil:
		return syscall.ENOENT
	case p.slash && !p.node.isDir():
		return syscall.ENOTDIR
	}
	return nil
}

// path returns the place's absolute path, free of links.
func (p place) path() string {
	dir, parts := p.node, []string(nil)
	if p.isEntry() {
		dir, parts = p.dir, []string{p.name}
	}
	for ; dir.parent != dir; dir = dir.parent {
		parts = append(parts, dir.name)
	}
	slices.Reverse(parts)
	return "/" + strings.Join(parts, "/")
}
