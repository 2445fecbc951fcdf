package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A Change takes a file from one content to another. nil stands for no file.
type Change struct {
	Path     string
	From, To []byte
}

// Change returns what saving the file would do.
func (f *File) Change() Change { return Change{f.Path, f.Was, f.Bytes()} }

// Save makes all the changes or none. A file keeps its mode, its owner and its links, and a
// new one is private, because settings hold secrets. A file that is no longer as From says is an error.
func Save(changes ...Change) error {
	for i, change := range changes {
		if err := change.make(); err != nil {
			for _, made := range slices.Backward(changes[:i]) {
				err = errors.Join(err, Change{made.Path, made.To, made.From}.make())
			}
			return err
		}
	}
	return nil
}

func (c Change) make() error {
	if Same(c.From, c.To) {
		return nil
	}
	path := followLinks(c.Path)
	now, err := os.ReadFile(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case !Same(now, c.From):
		return fmt.Errorf("%s has changed since it was read; try again", c.Path)
	case c.To == nil:
		return os.Remove(path)
	case now == nil:
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return replace(path, c.To, nil)
	}
	return c.rewrite(path)
}

// Same reports whether two contents are one. An empty file is not the same as none.
func Same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func (c Change) rewrite(path string) error {
	old, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case old.Mode().Perm()&0o200 == 0:
		return fmt.Errorf("%s is read-only", c.Path)
	case !hasOtherNames(old):
		return replace(path, c.To, old)
	}
	// A rename would part it from its hard links.
	if err = os.WriteFile(path, c.To, 0); err != nil {
		_ = os.WriteFile(path, c.From, 0)
	}
	return err
}

// replace swaps a new file in whole, so that no reader and no crash sees half of it.
func replace(path string, content []byte, old fs.FileInfo) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if old != nil {
		err = errors.Join(err, keepOwner(file, old), file.Chmod(old.Mode().Perm()))
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return os.Rename(file.Name(), path)
}

// followLinks returns the file that a path leads to, even if that does not exist yet.
func followLinks(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}
