package vfs

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/gitignore"
)

// maxHostDepth bounds the descriptors that a cursor holds.
const maxHostDepth = 128

// A cursor is a host folder as a source, for one operation. It holds the folders
// of its last path open. It hands the host one name at a time, and the host never
// follows a link for it.
type cursor struct {
	*hostFolder
	folders []*openFolder // from the top down

	lastName string // what was last looked at
	last     *hostInfo

	listed      int               // how many entries it has listed
	hiddenFiles map[identity]bool // those that have several names; nil until that matters
}

type openFolder struct {
	hostDir
	path   string
	folded []string // the path's parts, as the patterns see them
	root   *os.Root // nil until locate needs it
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

// within is path.Join for a clean path in a source and one name.
func within(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// leave closes the open folders from a depth on.
func (c *cursor) leave(depth int) {
	for _, folder := range c.folders[depth:] {
		folder.close()
		if folder.root != nil {
			_ = folder.root.Close()
		}
	}
	c.folders = c.folders[:depth]
}

func (c *cursor) enter(dir string) (*openFolder, error) {
	depth := 0
	if dir != "." {
		depth = 1 + strings.Count(dir, "/")
	}
	if depth < len(c.folders) && c.folders[depth].path == dir {
		return c.folders[depth], nil
	}
	if depth > maxHostDepth {
		return nil, syscall.ENAMETOOLONG
	}
	folder, err := c.openFolder(dir)
	if err != nil {
		return nil, err
	}
	c.leave(depth)
	c.folders = append(c.folders, folder)
	return folder, nil
}

func (c *cursor) openFolder(dir string) (*openFolder, error) {
	if dir == "." {
		top, err := openHostTop(c.root)
		return &openFolder{hostDir: top, path: dir}, cause(err)
	}
	parent, name, err := c.enterAbove(dir)
	if err != nil {
		return nil, err
	}
	if err := c.checkName(parent, name, true); err != nil {
		return nil, err
	}
	opened, err := parent.openDir(name)
	return &openFolder{hostDir: opened, path: dir, folded: slices.Clone(parent.foldedWith(name))}, cause(err)
}

// enterAbove returns the open folder that holds a path, and the name in it.
func (c *cursor) enterAbove(at string) (*openFolder, string, error) {
	dir, name := ".", at
	if slash := strings.LastIndexByte(at, '/'); slash >= 0 {
		dir, name = at[:slash], at[slash+1:]
	}
	// The guards know a file only by its clean path.
	if at != "." && (name == "" || name == "." || name == ".." || strings.HasPrefix(at, "./")) || !isPlainName(name) {
		return nil, "", syscall.EINVAL
	}
	parent, err := c.enter(dir)
	return parent, name, err
}

// locate is enterAbove for what needs all of an os.Root, as a change does.
func (c *cursor) locate(at string) (*os.Root, string, error) {
	parent, name, err := c.enterAbove(at)
	switch {
	case err != nil:
		return nil, "", err
	case parent.path == ".":
		return c.root, name, nil
	case parent.root != nil:
		return parent.root, name, nil
	}
	root, err := c.root.OpenRoot(parent.path + "/.") // the dot has it opened only as a folder
	if err != nil {
		return nil, "", cause(err)
	}
	if !parent.is(root) { // a link may have taken the place of a folder on the way
		_ = root.Close()
		return nil, "", syscall.ESTALE
	}
	parent.root = root
	return root, name, nil
}

// look is enterAbove for a file that exists and is not hidden.
func (c *cursor) look(at string) (*openFolder, *hostInfo, error) {
	parent, name, err := c.enterAbove(at)
	if err != nil {
		return nil, nil, err
	}
	if at != c.lastName {
		info, err := parent.lstat(name)
		if err != nil {
			return nil, nil, cause(err)
		}
		if err := c.checkShown(parent, info); err != nil {
			return nil, nil, err
		}
		c.lastName, c.last = at, info
	}
	return parent, c.last, nil
}

var errHidden = fmt.Errorf("hidden by a pattern: %w", syscall.ENOENT)

func (c *cursor) checkShown(parent *openFolder, info *hostInfo) error {
	if !info.IsDir() && info.inode.Links > 1 {
		if c.hiddenFiles == nil {
			c.hiddenFiles, _ = c.hiding.linked(math.MaxInt)
		}
		if c.hiddenFiles[info.id] {
			return syscall.ENOENT
		}
	}
	return c.checkName(parent, info.name, info.IsDir())
}

func (c *cursor) checkName(parent *openFolder, name string, isDir bool) error {
	switch {
	case isSpare(name), len(c.hiding.veils) > 0 && c.hiding.veil(within(parent.path, name)) == hidden:
		return syscall.ENOENT
	case name != "." && c.hiding.patterns.Judge(parent.foldedWith(name), isDir) == gitignore.Matched:
		return errHidden
	}
	return nil
}

// foldedWith returns the folded parts of an entry's path, which are good until the next call.
func (f *openFolder) foldedWith(name string) []string {
	f.folded = slices.Grow(f.folded, 1)
	parts := f.folded
	for part := range strings.SplitSeq(fold(name), "/") { // some characters fold to a slash
		parts = append(parts, part)
	}
	return parts
}

func (c *cursor) lstat(at string) (*fileInfo, error) {
	_, info, err := c.look(at)
	if err != nil {
		return nil, err
	}
	return c.convert(info), nil
}

// entries returns the name and type of all that a folder holds, hidden or not.
func (c *cursor) entries(dir string) ([]*hostInfo, error) {
	folder, err := c.enter(dir)
	if err != nil {
		return nil, err
	}
	return folder.list(true)
}

func (c *cursor) list(dir string, detail Detail) ([]*fileInfo, error) {
	folder, err := c.enter(dir)
	if err != nil {
		return nil, err
	}
	entries, err := folder.list(detail == NamesAndTypes && c.namesSuffice())
	c.listed += len(entries)
	infos := make([]*fileInfo, 0, len(entries))
	for _, entry := range entries {
		if c.checkShown(folder, entry) == nil {
			infos = append(infos, c.convert(entry))
		}
	}
	return infos, cause(err)
}

// namesSuffice reports whether no entry can be a hard link to a hidden file, which only its
// details would show. Finding out takes a look at each hidden file, so a short walk does not.
func (c *cursor) namesSuffice() bool {
	const worthALook, fewFiles = 32, 128
	if c.hiddenFiles == nil && c.listed >= worthALook && !c.hidesMany.Load() {
		if files, complete := c.hiding.linked(fewFiles); complete {
			c.hiddenFiles = files
		} else {
			c.hidesMany.Store(true)
		}
	}
	return c.hiddenFiles != nil && len(c.hiddenFiles) == 0
}

func (c *cursor) readlink(at string) (string, error) {
	parent, name, err := c.enterAbove(at)
	if err != nil {
		return "", err
	}
	target, err := parent.readlink(name)
	return filepath.ToSlash(target), cause(err)
}

// lookAtFile is look for a regular file. No other kind is ever opened.
func (c *cursor) lookAtFile(at string) (*openFolder, *hostInfo, error) {
	parent, seen, err := c.look(at)
	if err == nil && !seen.mode.IsRegular() {
		err = syscall.EACCES
	}
	return parent, seen, err
}

func (c *cursor) open(at string) (afero.File, error) { return c.openFile(at, os.O_RDONLY) }

func (c *cursor) openFile(at string, flag int) (afero.File, error) {
	parent, seen, err := c.lookAtFile(at)
	if err != nil {
		return nil, err
	}
	file, err := parent.open(seen, flag)
	if err != nil {
		return nil, cause(err)
	}
	return file, nil
}

func (c *cursor) read(at string, p []byte) (int, error) {
	parent, seen, err := c.lookAtFile(at)
	if err != nil {
		return 0, err
	}
	count, err := parent.read(seen, p)
	return count, cause(err)
}
