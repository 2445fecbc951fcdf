package vfs

import "path/filepath"

// Source says where a folder's entries can change without a [Change]: in a folder of the
// host, whose path it returns, or in an attached tree. For one in memory it returns neither.
func (f *FS) Source(dir string) (host string, attached bool, err error) {
	o := f.read()
	defer o.end()
	p, err := o.find(dir, followNever)
	switch {
	case err != nil || p.node.origin == nil:
		return "", false, pathError("lstat", dir, err)
	case p.node.mount.host == nil:
		return "", true, nil
	}
	return filepath.Join(p.node.mount.host.root.Name(), p.node.origin.path), false, nil
}
