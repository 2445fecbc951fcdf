//go:build !linux

package vfs

import (
	"os"
	"syscall"
)

// A hostDir is an open folder of the host, for reading. Its methods take one name. Since
// os.Root follows links, they check that what they opened is what was looked at.
type hostDir struct {
	root     *os.Root
	borrowed bool
}

func openHostTop(root *os.Root) (hostDir, error) { return hostDir{root, true}, nil }

func (d hostDir) close() {
	if !d.borrowed {
		_ = d.root.Close()
	}
}

func (d hostDir) openDir(name string) (hostDir, error) {
	seen, err := d.root.Lstat(name)
	if err != nil {
		return hostDir{}, err
	}
	if !seen.IsDir() {
		return hostDir{}, syscall.ENOTDIR
	}
	root, err := d.root.OpenRoot(name + "/.") // the dot has it opened only as a folder
	if err != nil {
		return hostDir{}, err
	}
	if opened, err := root.Lstat("."); err != nil || !os.SameFile(seen, opened) {
		_ = root.Close()
		return hostDir{}, syscall.ESTALE
	}
	return hostDir{root: root}, nil
}

// is reports whether root is the same folder.
func (d hostDir) is(root *os.Root) bool {
	own, ownErr := d.root.Lstat(".")
	other, otherErr := root.Lstat(".")
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

func (d hostDir) lstat(name string) (*hostInfo, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	return describeHost(d.root.Name(), name, info), nil
}

// list returns the entries in no order.
func (d hostDir) list(bool) ([]*hostInfo, error) {
	folder, err := d.root.OpenFile(".", os.O_RDONLY|openSafely, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.Readdir(0)
	infos := make([]*hostInfo, len(entries))
	for i, entry := range entries {
		infos[i] = describeHost(d.root.Name(), entry.Name(), entry)
	}
	return infos, err
}

func (d hostDir) readlink(name string) (string, error) { return d.root.Readlink(name) }

// open opens the very file that was looked at. Should a pipe take its place meanwhile, it does not wait.
func (d hostDir) open(seen *hostInfo, flag int) (*os.File, error) {
	file, err := d.root.OpenFile(seen.name, flag|openSafely, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(seen.given, opened) {
		_ = file.Close()
		return nil, syscall.ESTALE
	}
	return file, nil
}

// read fills p from the start of a file, or reads it all if it is shorter.
func (d hostDir) read(seen *hostInfo, p []byte) (int, error) {
	file, err := d.open(seen, os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	return readStart(file, p)
}
