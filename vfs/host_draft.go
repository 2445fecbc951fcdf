package vfs

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/afero"
)

// sparePrefix starts the name of a draft on the host. No mount shows such a name.
const sparePrefix = ".toolpipe-draft-"

func isSpare(name string) bool { return strings.HasPrefix(name, sparePrefix) }

// A spareFile holds a draft on the host, in the folder where it is to go. Where the
// system allows, it has no name until it is committed, so not even the death of this
// process leaves it behind.
type spareFile struct {
	*os.File
	folder *os.Root
	name   string // empty while it has none
	use    *hostUse
}

// newUnnamed is a variable so that tests can take the way of systems that lack it.
var newUnnamed = openUnnamed

func (o *op) openSpare(d *draft, p place, name string, frees bool) error {
	parent, _, err := o.cursor(p.dir.mount).locate(p.hostPath())
	if err != nil {
		return err
	}
	spare := &spareFile{use: &o.host}
	if spare.folder, err = parent.OpenRoot("."); err != nil {
		return cause(err)
	}
	f := o.newMountedFile(originNode(p.dir.mount, p.hostPath(), &fileInfo{}), name, openFlags(os.O_RDWR))
	if frees {
		f.slack = p.node.origin.size
	}
	perm := d.perm.Perm()
	if p.node != nil && d.flags.has(ReplaceContent) {
		perm = 0o600
	}
	err = o.host.track(f, func() (_ afero.File, err error) {
		if spare.File, err = newUnnamed(spare.folder, perm); err != nil {
			spare.name = sparePrefix + rand.Text()
			spare.File, err = spare.folder.OpenFile(spare.name, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
		}
		return spare.File, err
	})
	if err != nil {
		_ = spare.folder.Close()
		return cause(err)
	}
	d.File, d.spare = f, spare
	return nil
}

// drop closes the file that wraps a spare one, and removes what has not been installed.
func (s *spareFile) drop(file io.Closer) error {
	if info, err := s.Stat(); err == nil {
		s.use.shrink(info.Size())
	}
	err := file.Close()
	if s.name != "" {
		_ = s.folder.Remove(s.name)
	}
	_ = s.folder.Close()
	return err
}

func (o *op) commitOnHost(d *draft, p place, fresh *node, inPlace bool) error {
	c := o.cursor(p.dir.mount)
	parent, name, err := c.locate(p.hostPath())
	if err != nil {
		return err
	}
	if inPlace {
		return o.rewriteOnHost(d, p, parent, name)
	}
	install := func(parent *os.Root, name string) error {
		switch {
		case fresh.isSymlink():
			return replaceWithLink(parent, name, fresh.target)
		case d.spare == nil:
			return syscall.ESTALE
		case d.flags.has(ReplaceName):
			_ = d.spare.Chmod(d.perm.Perm()) // some file systems have no modes
		}
		return d.spare.install(parent, name)
	}
	if p.node == nil {
		if _, err := parent.Lstat(name); err == nil { // a hard link to a hidden file
			return syscall.EACCES
		}
		return o.makeOnHost(p, install)
	}
	if err := install(parent, name); err != nil {
		return cause(err)
	}
	o.host.shrink(p.node.hostCost() - hostEntryCost)
	return nil
}

func replaceWithLink(parent *os.Root, name, target string) error {
	spare := sparePrefix + rand.Text()
	if err := parent.Symlink(target, spare); err != nil {
		return err
	}
	err := parent.Rename(spare, name)
	if err != nil {
		_ = parent.Remove(spare)
	}
	return err
}

// install gives the file a name in its folder, which parent must still be.
func (s *spareFile) install(parent *os.Root, name string) error {
	here, hereErr := s.folder.Lstat(".")
	there, thereErr := parent.Lstat(".")
	if cmp.Or(hereErr, thereErr) != nil || !os.SameFile(here, there) {
		return syscall.ESTALE
	}
	if s.name == "" {
		s.name = sparePrefix + rand.Text()
		if err := nameUnnamed(s.File, s.folder, s.name); err != nil {
			return err
		}
	}
	// Some file systems tell of a full disk only on closing.
	if err := s.Close(); err != nil {
		return err
	}
	err := s.folder.Rename(s.name, name)
	if err == nil {
		s.name = ""
	}
	return err
}

// rewriteOnHost gives a file the draft's content. Renaming is the safer way. But where
// something would notice that the file is another (a hard link, a writer, its owner, a
// mount on it) the bytes are copied into it. So is emptiness: that is how a log is cleared.
func (o *op) rewriteOnHost(d *draft, p place, parent *os.Root, name string) error {
	opened, err := o.cursor(p.dir.mount).openFile(p.hostPath(), os.O_WRONLY)
	if err != nil {
		return err
	}
	old := opened.(*os.File)
	defer old.Close()
	var from io.ReaderAt
	var size int64
	limit := o.quota
	if d.spare != nil {
		from, limit = d.spare, math.MaxInt64 // its growth has been allowed already
		size, err = d.spare.Seek(0, io.SeekEnd)
	} else {
		content := &d.File.(*file).node.content
		from, size = content, content.size
	}
	if err != nil {
		return cause(err)
	}
	oldSize := p.node.origin.size
	if d.spare != nil && size > 0 && p.node.origin.links == 1 && !o.watch.isWritten(p.path()) && canStandIn(d.spare.File, old) {
		if err := cmp.Or(d.spare.Chmod(p.node.mode&fs.ModePerm), old.Close()); err != nil {
			return cause(err)
		}
		if err := d.spare.install(parent, name); err != nil {
			return cause(err)
		}
		o.host.shrink(oldSize)
		return nil
	}
	if err := o.host.grow(size-oldSize, limit); err != nil {
		return err
	}
	return cause(cmp.Or(overwrite(old, oldSize, from, size), old.Close()))
}

// overwrite writes first what makes the file longer, so that a full disk finds the old bytes untouched.
func overwrite(to *os.File, oldSize int64, from io.ReaderAt, size int64) error {
	copyPart := func(start, end int64) error {
		_, err := io.Copy(io.NewOffsetWriter(to, start), io.NewSectionReader(from, start, end-start))
		return err
	}
	shared := min(oldSize, size)
	if err := copyPart(shared, size); err != nil {
		return errors.Join(err, to.Truncate(oldSize))
	}
	if err := copyPart(0, shared); err != nil {
		return err
	}
	return to.Truncate(size)
}
