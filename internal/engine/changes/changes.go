// Package changes reads what overlays hold as git would see it, prints that as a patch, and
// applies it to the host.
//
// Start with [Open]. The host is reached only through a vfs mount, so its guards and hidden paths hold.
package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// A Set is the changes that one overlay held when it was opened. It is for one goroutine.
type Set struct {
	*vfs.Layer
	Files []Change // sorted by path

	overlay, host *vfs.FS
	edits         []vfs.Edit              // all but what is left out
	ignored       []string                // the files that are left out, sorted
	newFolder     func() (string, error)  // for what a .git has gained; if nil, that is not kept
	copied        map[*vfs.Version][]byte // read once, so that what was shown is what is applied
}

// A Change is to a regular file or a symbolic link.
type Change struct {
	From, Path string       // within the mount; they differ if it was renamed
	old, new   *vfs.Version // one is nil if it was added or deleted
	similarity int          // of a renamed file, in percent
}

// Sets are a workspace's overlays.
type Sets []*Set

// Open returns the changes of each overlay, as they are now. Close them after use.
func Open(files *vfs.FS) (sets Sets, err error) {
	for _, layer := range files.Layers() {
		s := &Set{Layer: layer, overlay: files, copied: map[*vfs.Version][]byte{}}
		sets = append(sets, s)
		if s.host, err = layer.Beneath("/"+workFolder, "/"+workFolder+"/*"); err != nil {
			sets.Close()
			return nil, err
		}
		s.list()
	}
	return sets, nil
}

// Close lets go of the host's folders.
func (sets Sets) Close() {
	for _, s := range sets {
		_ = s.host.Close()
	}
}

// Changed returns the sets that have a change.
func (sets Sets) Changed() Sets {
	return slices.DeleteFunc(slices.Clone(sets), func(s *Set) bool { return len(s.Files) == 0 && s.Err == nil })
}

// Count returns how many files a workspace's overlays have changed, or 0 if that cannot be told.
func Count(files *vfs.FS) (count int) {
	sets, _ := Open(files)
	defer sets.Close()
	for _, s := range sets {
		count += len(s.Files)
	}
	return count
}

// Narrow keeps only the changes at or below some absolute paths, to be printed or reverted.
func (sets Sets) Narrow(paths []string) error {
	for _, at := range paths {
		known := func(s *Set) bool {
			_, missing := s.overlay.Lstat(at)
			name := strings.TrimPrefix(at, s.Guest+"/")
			return missing == nil || s.Find(name).Old != nil || slices.Contains(s.Repositories, name)
		}
		if !slices.ContainsFunc(sets, func(s *Set) bool { return within(at, s.Guest) || within(s.Guest, at) }) {
			return fmt.Errorf("%s: %w", quote(at), vfs.ErrNoOverlay)
		} else if !slices.ContainsFunc(sets, known) {
			return fmt.Errorf("%s: no such file in the overlay, and none was removed there", quote(at))
		}
	}
	for _, s := range sets {
		outside := func(name string) bool {
			return len(paths) > 0 && !slices.ContainsFunc(paths, func(at string) bool { return within(s.at(name), at) })
		}
		s.Files = slices.DeleteFunc(s.Files, func(c Change) bool { return outside(c.Path) && outside(c.From) })
		s.ignored = slices.DeleteFunc(s.ignored, outside)
		s.Repositories = slices.DeleteFunc(s.Repositories, func(name string) bool {
			return outside(name) && !slices.ContainsFunc(paths, func(at string) bool { return within(at, s.at(name)) })
		})
	}
	return nil
}

func within(name, folder string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}

func (s *Set) at(name string) string { return path.Join(s.Guest, name) }

func isFolder(v *vfs.Version) bool { return v != nil && v.Mode.IsDir() }

func asFile(v *vfs.Version) *vfs.Version {
	if isFolder(v) {
		return nil
	}
	return v
}

func (s *Set) list() {
	var added, deleted []Change
	ignored := s.findIgnored()
	for _, e := range s.Edits {
		c := Change{From: e.Path, Path: e.Path, old: asFile(e.Old), new: asFile(e.New)}
		switch {
		case c.old == nil && c.new == nil:
		case c.old == nil:
			added = append(added, c)
		case c.new == nil:
			deleted = append(deleted, c)
		case gitMode(c.old.Mode) != gitMode(c.new.Mode) || !s.sameContent(c):
			s.Files = append(s.Files, c)
		}
	}
	for _, c := range s.pairRenames(deleted, added, ignored) {
		if c.old != nil || !ignored[c.Path] {
			s.Files, ignored[c.Path] = append(s.Files, c), false
		}
	}
	slices.SortFunc(s.Files, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	s.leaveOut(ignored)
}

// gitMode is all that git keeps of a mode.
func gitMode(mode fs.FileMode) string {
	switch {
	case mode.Type() == fs.ModeSymlink:
		return "120000"
	case mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// keepsContent reports whether the file is still the host's own, under another name or mode.
func (c Change) keepsContent() bool { return c.old != nil && c.new != nil && c.new.Origin == c.From }

func (s *Set) sameContent(c Change) bool {
	if c.keepsContent() || c.old.Size != c.new.Size {
		return c.keepsContent()
	}
	before, oldErr := s.read(c.old)
	after, newErr := s.read(c.new)
	return oldErr == nil && newErr == nil && bytes.Equal(before, after)
}

// maxRead bounds a file of the host that is taken into memory.
const maxRead = 256 << 20

// open reads a version. One that is missing, or gone from the host, is empty.
func (s *Set) open(v *vfs.Version) (io.ReadCloser, error) {
	if v == nil || v.Origin == "" {
		data, _ := s.read(v)
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	if info := s.look(v.Origin); info == nil || !info.Mode().IsRegular() {
		return s.open(nil)
	}
	return s.host.Open(s.at(v.Origin))
}

func (s *Set) read(v *vfs.Version) ([]byte, error) {
	switch {
	case v == nil:
		return nil, nil
	case v.Origin == "":
		return v.Bytes(), nil
	case v.Size > maxRead:
		return nil, fmt.Errorf("%s has more than %d MB, so it can only be renamed or deleted", v.Origin, maxRead>>20)
	}
	file, err := s.open(v)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// after returns a change's new content.
func (s *Set) after(c Change) (data []byte, err error) {
	data = s.copied[c.new]
	if data == nil {
		data, err = s.read(c.new)
	}
	if c.new != nil && c.new.Origin != "" {
		s.copied[c.new] = data
	}
	return data, err
}

// look describes a file of the host, or returns nil if it is not there or lies behind a link.
func (s *Set) look(name string) fs.FileInfo {
	folder := s.at(path.Dir(name))
	if resolved, _ := s.host.EvalSymlinks(folder); resolved != folder {
		return nil
	}
	info, _ := s.host.Lstat(s.at(name))
	return info
}

// content returns a file's bytes or a link's target.
func content(files *vfs.FS, at string) ([]byte, error) {
	if target, err := files.Readlink(at); err == nil {
		return []byte(target), nil
	}
	if info, err := files.Stat(at); err == nil && info.Size() > maxRead {
		return nil, errors.New("it is too large to be merged")
	}
	return afero.ReadFile(files, at)
}
