package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// An unpacker lists or extracts an archive.
type unpacker struct {
	*job
	// afterwards has what must wait for the end: a folder's mode and time, and the
	// links through which a later member could be written outside the folder.
	afterwards []func()
}

func (j *job) read() error {
	source, err := j.c.Open(j.file)
	if err != nil {
		return fmt.Errorf("%s: Cannot open: %s", j.file, command.Reason(err))
	}
	defer source.Close()
	if j.toStdout && j.mode == 'x' {
		j.listing = j.c.Stderr
	}
	u := &unpacker{job: j}
	plain, err := decompress(source, j.gzip)
	if err == nil {
		err = u.members(plain)
	}
	for _, finish := range slices.Backward(u.afterwards) {
		finish()
	}
	switch {
	case errors.Is(err, errOtherCompression):
		return err
	case errors.Is(err, tar.ErrHeader):
		return errors.New("This does not look like a tar archive")
	case err != nil:
		return fmt.Errorf("%s: %s", j.file, GzipReason(err))
	}
	for _, operand := range j.operands {
		if !operand.found {
			j.c.Errorf("%s: Not found in archive", operand.name)
		}
	}
	return nil
}

func (u *unpacker) members(plain io.Reader) error {
	for reader := tar.NewReader(plain); u.c.Ctx.Err() == nil; {
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain) // to check the sum, and spare the writer a SIGPIPE
			return err
		} else if err != nil {
			return err
		}
		dir, wanted := u.selects(h.Name)
		switch {
		case !wanted || h.Typeflag == tar.TypeXGlobalHeader:
		case u.mode == 't':
			u.announce(h, u.verbose+1)
		default:
			if err := u.extract(dir, h, reader); err != nil {
				return err
			}
		}
	}
	return u.c.Ctx.Err()
}

// selects reports whether a member was asked for, and in which folder.
func (u *unpacker) selects(member string) (dir string, wanted bool) {
	member = files.TrimSlashes(member)
	dir, wanted = u.dir, len(u.operands)+len(u.lists) == 0
	for name := member; ; name = files.Dir(name) {
		if files.MatchesTail(u.exclude, name) {
			return "", false
		}
		for i, operand := range u.operands {
			pattern := files.TrimSlashes(operand.name)
			if (name == member || !u.flat) && (name == pattern || u.wildcards && glob.Match(pattern, name, glob.Options{})) {
				u.operands[i].found, dir, wanted = true, operand.dir, true
			}
		}
		if !strings.Contains(name, "/") || name == "/" {
			return dir, wanted
		}
	}
}

// destination returns where a member goes, or "" if nothing is left of its name.
func (u *unpacker) destination(dir, member string) string {
	name := files.StripFolders(u.safeName(member), u.strip)
	if name != "" {
		name = files.TrimSlashes(u.rename(name))
	}
	if name == "" {
		return ""
	}
	return in(dir, name)
}

func climbs(name string) bool { return strings.Contains("/"+name+"/", "/../") }

// extract unpacks one member. It returns only errors in reading the archive.
func (u *unpacker) extract(dir string, h *tar.Header, content io.Reader) error {
	if climbs(h.Name) && !u.absolute {
		u.c.Errorf("%s: Member name contains '..'", h.Name)
		return nil
	}
	name := u.destination(dir, h.Name)
	if name == "" {
		return nil
	}
	u.announce(h, u.verbose)
	if u.toStdout {
		_, err := files.Stream(u.c.Stdout, content)
		return err
	}
	fsys := u.c.FS
	switch h.Typeflag {
	case tar.TypeDir:
		u.makeFolder(name, h)
	case tar.TypeSymlink:
		link := func() { u.makeLink(name, h) }
		if path.IsAbs(h.Linkname) || climbs(h.Linkname) {
			u.afterwards = append(u.afterwards, link)
		} else {
			link()
		}
	case tar.TypeLink:
		if first := u.destination(dir, h.Linkname); first != name {
			u.make(name, "hard link", func() error { return fsys.Link(first, name) })
		}
	case tar.TypeFifo:
		u.make(name, "mkfifo", func() error { return fsys.Mkfifo(name, h.FileInfo().Mode().Perm()) })
	case tar.TypeChar, tar.TypeBlock:
		u.fail(name, "mknod", syscall.EPERM)
	default:
		return u.makeFile(name, h, content)
	}
	return nil
}

// make calls create, after making the folders on the way or removing what is in the way.
func (u *unpacker) make(name, what string, create func() error) (made bool) {
	err := create()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err = files.MakeParents(u.c, name, func(string) {}); err == nil {
			err = create()
		}
	case errors.Is(err, fs.ErrExist) && u.skipOld:
		return false
	case errors.Is(err, fs.ErrExist) && !u.keepOld && u.c.FS.Remove(name) == nil:
		err = create()
	}
	u.fail(name, what, err)
	return err == nil
}

func (u *unpacker) makeLink(name string, h *tar.Header) {
	made := u.make(name, "create symlink", func() error {
		err := u.c.FS.Symlink(h.Linkname, name)
		if errors.Is(err, fs.ErrExist) && !u.keepOld && !u.skipOld {
			if replaced := files.ReplaceWithLink(u.c, h.Linkname, name); !errors.Is(replaced, syscall.EISDIR) {
				return replaced
			}
		}
		return err
	})
	if made && !u.touch {
		_ = u.c.FS.Lchtimes(name, time.Time{}, h.ModTime) // not every host can
	}
}

func (u *unpacker) makeFolder(name string, h *tar.Header) {
	fsys, existed := u.c.FS, false
	made := u.make(name, "mkdir", func() error {
		err := fsys.Mkdir(name, h.FileInfo().Mode().Perm()|0o700)
		if errors.Is(err, fs.ErrExist) {
			if info, _ := fsys.Lstat(name); info != nil && info.IsDir() {
				existed, err = true, nil
			}
		}
		return err
	})
	if made && (!existed || !u.skipOld && !u.keepOld) {
		u.afterwards = append(u.afterwards, func() { u.restore(name, h, true) })
	}
}

func (u *unpacker) makeFile(name string, h *tar.Header, content io.Reader) error {
	how, mode := vfs.ReplaceName, h.FileInfo().Mode().Perm()
	if !u.keepMode {
		mode &^= u.c.Shell.Umask()
	}
	if u.keepOld || u.skipOld {
		how |= os.O_EXCL
	} else if u.overwrite {
		if old, err := u.c.FS.Lstat(name); err == nil && old.Mode().IsRegular() {
			how = vfs.ReplaceContent
		}
	}
	var file afero.File
	made := u.make(name, "open", func() (err error) {
		file, err = files.Draft(u.c, name, how, mode)
		if errors.Is(err, syscall.EISDIR) {
			return syscall.EEXIST // an empty folder gives way
		}
		return err
	})
	if !made {
		return nil
	}
	_, err := files.Stream(file, content)
	if err = files.Finish(u.c, file, err); err == nil {
		u.restore(name, h, u.keepMode || how == vfs.ReplaceContent)
	}
	return err
}

func (u *unpacker) restore(name string, h *tar.Header, withMode bool) {
	if !u.touch {
		u.fail(name, "utime", u.c.FS.Chtimes(name, time.Time{}, h.ModTime))
	}
	mode := h.FileInfo().Mode()
	if !u.keepMode {
		mode = mode.Perm() &^ u.c.Shell.Umask()
	}
	if withMode {
		u.fail(name, "change mode", u.c.FS.Chmod(name, mode))
	}
}
