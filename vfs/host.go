package vfs

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/afero"
)

// A hostFolder is the host's side of a mount.
type hostFolder struct {
	root   *os.Root
	hiding hiding
	top    zone        // for the guard of a ReadWrite mount
	git    *gitConfigs // likewise
	salt   uint64      // sets an overlay's folders apart from the host's own
}

func openHostFolder(m Mount) (*hostFolder, error) {
	info, err := os.Stat(m.Host)
	if err != nil {
		return nil, cause(err)
	}
	if !info.IsDir() {
		return nil, errors.New("only a folder can be mounted")
	}
	host := &hostFolder{}
	resolved, err := trace(m.Host, func(string, veil) {})
	if err != nil {
		return nil, err
	}
	if host.hiding, err = newHiding(resolved, info, m); err != nil {
		return nil, err
	}
	if m.Mode == ReadWrite {
		host.top, host.git = topZone(resolved, info), &gitConfigs{host: resolved, top: info}
		host.top.linked = host.git.guardAround(host.top.linked)
	}
	if m.Mode == Overlay {
		host.salt = lastNumber.Add(1)
	}
	host.root, err = os.OpenRoot(m.Host)
	return host, cause(err)
}

// identity tells one host file from another.
type identity struct {
	device, inode uint64
	path          string //nolint:unused // on Windows, which has no inodes
}

var numberSeed = maphash.MakeSeed()

// convert describes a host file. Its number is the same in every mount, so that
// cp sees when it would copy a file onto itself, and far from those of files in memory.
// Its low half is the host's, which git compares with its index.
func (h *hostFolder) convert(name string, host fs.FileInfo) *fileInfo {
	id, inode := hostInode(h.root.Name(), name, host)
	if host.IsDir() {
		id.device ^= h.salt << 32
	}
	inode.Number = 1<<62 | maphash.Comparable(numberSeed, id)>>2
	if id.inode != 0 {
		inode.Number = inode.Number&^math.MaxUint32 | id.inode&math.MaxUint32
	}
	mode := host.Mode() & (fs.ModeType | permissionBits)
	return &fileInfo{name: path.Base(name), size: host.Size(), mode: mode, modified: host.ModTime(), inode: inode}
}

// maxHostDepth bounds the descriptors that a cursor holds.
const maxHostDepth = 128

// A cursor is a host folder as a source, for one operation. It holds the folders
// of its last path open. It hands the host one name at a time, and checks that
// what it opened is what it looked at, so the host never follows a link for it.
type cursor struct {
	*hostFolder
	folders []openFolder

	lastName string // what was last looked at
	last     fs.FileInfo

	hiddenFiles map[identity]bool // nil until a file with several names is met
}

type openFolder struct {
	path string
	root *os.Root
}

func (o *op) cursor(m *mount) *cursor {
	for _, c := range o.cursors {
		if c.hostFolder == m.host {
			return c
		}
	}
	c := &cursor{hostFolder: m.host}
	o.cursors = append(o.cursors, c)
	return c
}

// leave closes the open folders from a depth on.
func (c *cursor) leave(depth int) {
	for _, folder := range c.folders[depth:] {
		_ = folder.root.Close()
	}
	c.folders = c.folders[:depth]
}

func (c *cursor) enter(dir string) (*os.Root, error) {
	if dir == "." {
		return c.root, nil
	}
	depth := strings.Count(dir, "/")
	if depth < len(c.folders) && c.folders[depth].path == dir {
		return c.folders[depth].root, nil
	}
	if depth >= maxHostDepth {
		return nil, syscall.ENAMETOOLONG
	}
	parent, name, seen, err := c.look(dir)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, syscall.ENOTDIR
	}
	root, err := parent.OpenRoot(name + "/.") // the dot has it opened only as a folder
	if err != nil {
		return nil, cause(err)
	}
	c.leave(depth)
	if opened, err := root.Lstat("."); err != nil || !os.SameFile(seen, opened) {
		_ = root.Close()
		return nil, syscall.ESTALE
	}
	c.folders = append(c.folders, openFolder{dir, root})
	return root, nil
}

// locate returns the open folder that holds a path, and the name in it.
func (c *cursor) locate(at string) (*os.Root, string, error) {
	name := path.Base(at)
	if !isPlainName(name) {
		return nil, "", syscall.EINVAL
	}
	parent, err := c.enter(path.Dir(at))
	return parent, name, err
}

// look is locate for a file that exists and is not hidden.
func (c *cursor) look(at string) (parent *os.Root, name string, info fs.FileInfo, err error) {
	if parent, name, err = c.locate(at); err != nil {
		return nil, "", nil, err
	}
	if at != c.lastName {
		info, err := parent.Lstat(name)
		if err != nil {
			return nil, "", nil, cause(err)
		}
		if err := c.checkShown(at, info); err != nil {
			return nil, "", nil, err
		}
		c.lastName, c.last = at, info
	}
	return parent, name, c.last, nil
}

var errHidden = fmt.Errorf("hidden by a pattern: %w", syscall.ENOENT)

func (c *cursor) checkShown(at string, info fs.FileInfo) error {
	switch {
	case c.hides(at, info):
		return syscall.ENOENT
	case c.hiding.matches(at, info.IsDir()):
		return errHidden
	}
	return nil
}

func (c *cursor) hides(at string, info fs.FileInfo) bool {
	if c.hiding.veil(at) == hidden || isSpare(info.Name()) {
		return true
	}
	id, inode := hostInode("", at, info)
	if info.IsDir() || inode.Links < 2 {
		return false
	}
	if c.hiddenFiles == nil {
		c.hiddenFiles = c.hiding.files()
	}
	return c.hiddenFiles[id]
}

func (c *cursor) lstat(at string) (*fileInfo, error) {
	_, _, info, err := c.look(at)
	if err != nil {
		return nil, err
	}
	return c.convert(at, info), nil
}

// entries returns all that a folder holds, hidden or not.
func (c *cursor) entries(dir string) ([]fs.FileInfo, error) {
	root, err := c.enter(dir)
	if err != nil {
		return nil, err
	}
	folder, err := root.OpenFile(".", os.O_RDONLY|openSafely, 0)
	if err != nil {
		return nil, cause(err)
	}
	defer folder.Close()
	return folder.Readdir(0)
}

func (c *cursor) list(dir string) ([]*fileInfo, error) {
	entries, err := c.entries(dir)
	infos := make([]*fileInfo, 0, len(entries))
	for _, entry := range entries {
		if at := path.Join(dir, entry.Name()); c.checkShown(at, entry) == nil {
			infos = append(infos, c.convert(at, entry))
		}
	}
	return infos, cause(err)
}

func (c *cursor) readlink(at string) (string, error) {
	parent, name, err := c.locate(at)
	if err != nil {
		return "", err
	}
	target, err := parent.Readlink(name)
	return filepath.ToSlash(target), cause(err)
}

func (c *cursor) open(at string) (afero.File, error) { return c.openFile(at, os.O_RDONLY) }

// openFile opens a regular file. Should a pipe take its place meanwhile, it does not wait.
func (c *cursor) openFile(at string, flag int) (afero.File, error) {
	parent, name, seen, err := c.look(at)
	if err != nil {
		return nil, err
	}
	if !seen.Mode().IsRegular() {
		return nil, syscall.EACCES
	}
	file, err := parent.OpenFile(name, flag|openSafely, 0)
	if err != nil {
		return nil, cause(err)
	}
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(seen, opened) {
		_ = file.Close()
		return nil, syscall.ESTALE
	}
	return file, nil
}
