package vfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
)

// Stat describes a file, following symbolic links.
func (f *FS) Stat(name string) (fs.FileInfo, error) { return f.stat("stat", name, followAlways) }

// Lstat describes a file, or a symbolic link itself.
func (f *FS) Lstat(name string) (fs.FileInfo, error) { return f.stat("lstat", name, followAtSlash) }

// LstatIfPossible is Lstat, for afero.
func (f *FS) LstatIfPossible(name string) (fs.FileInfo, bool, error) {
	info, err := f.Lstat(name)
	return info, true, err
}

func (f *FS) stat(verb, name string, last follow) (fs.FileInfo, error) {
	o := f.read()
	defer o.end()
	p, err := o.find(name, last)
	if err != nil {
		return nil, pathError(verb, name, err)
	}
	return o.describe(p.node, path.Base(name)), nil
}

// Readlink returns a symbolic link's target.
func (f *FS) Readlink(name string) (string, error) {
	o := f.read()
	defer o.end()
	p, err := o.find(name, followAtSlash)
	if err == nil && !p.node.isSymlink() {
		err = syscall.EINVAL
	}
	if err != nil {
		return "", pathError("readlink", name, err)
	}
	return p.node.target, nil
}

// ReadlinkIfPossible is Readlink, for afero.
func (f *FS) ReadlinkIfPossible(name string) (string, error) { return f.Readlink(name) }

// EvalSymlinks returns the absolute path, free of links, of a file that exists.
func (f *FS) EvalSymlinks(name string) (string, error) {
	o := f.read()
	defer o.end()
	p, err := o.find(name, followAlways)
	if err != nil {
		return "", pathError("lstat", name, err)
	}
	resolved := p.path()
	if err := checkPath(resolved); err != nil {
		return "", pathError("lstat", name, err)
	}
	return resolved, nil
}

// ReadDir returns what Lstat would for each entry of a folder, sorted by name.
func (f *FS) ReadDir(name string) ([]fs.FileInfo, error) {
	o := f.read()
	defer o.end()
	p, err := o.find(name, followAlways)
	switch {
	case err != nil:
	case !p.node.isDir():
		err = syscall.ENOTDIR
	case !p.node.allows(mayRead):
		err = syscall.EACCES
	}
	if err != nil {
		return nil, pathError("open", name, err)
	}
	infos, err := o.list(p.node)
	return infos, pathError("readdir", name, err)
}

func (o *op) list(dir *node) ([]fs.FileInfo, error) { return o.listWith(dir, Details) }

// listWith gives at least the detail that is asked for.
func (o *op) listWith(dir *node, detail Detail) ([]fs.FileInfo, error) {
	var below []*fileInfo
	if dir.origin != nil {
		var err error
		below, err = o.source(dir.mount).list(dir.origin.path, detail)
		hostLostIt := errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR)
		if err != nil && (!hostLostIt || dir.loose || dir.keep != 0) { // else the overlay's own files still show
			return nil, err
		}
	}
	infos := make([]fs.FileInfo, 0, len(below)+len(dir.entries))
	for _, info := range below {
		if _, covered := dir.entries[info.name]; !covered {
			infos = append(infos, info)
		}
	}
	for name, n := range dir.entries {
		switch {
		case n == nil:
		case detail == NamesAndTypes && !n.isDir():
			infos = append(infos, &fileInfo{name: name, mode: n.mode.Type()})
		default:
			infos = append(infos, o.describe(n, name))
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return infos, nil
}
