package vfs

import (
	"cmp"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/spf13/afero"
)

// With one of these flags, OpenFile returns a [Draft].
const (
	// ReplaceContent has the effect of O_CREATE|O_TRUNC. It follows symbolic links, and a
	// file that exists keeps its mode and its other hard links.
	ReplaceContent = 1 << 28

	// ReplaceName has the effect of renaming a new file into place, whose mode is exactly
	// the one given. With O_EXCL the name must be free. If the mode is fs.ModeSymlink,
	// the new file is a symbolic link, and what is written is its target.
	ReplaceName = 1 << 29
)

// A Draft is an empty file with no name, which takes the place of another all at once.
// Closing it drops it, and leaves the other as it was. Meanwhile it may pass the
// quota by the size of the file that it will free.
type Draft interface {
	afero.File

	// Commit puts the draft in place and closes it. It fails if any write to it did.
	Commit() error
}

// Commit commits a draft, and closes any other file.
func Commit(file afero.File) error {
	if draft, ok := file.(Draft); ok {
		return draft.Commit()
	}
	return file.Close()
}

type draft struct {
	afero.File // a *file, or a *mountedFile
	fs         *FS
	path       string // free of links
	flags      openFlags
	perm       fs.FileMode
	spare      *spareFile // nil if it is in memory

	mu     sync.Mutex
	failed error
}

// findReplaceable returns the place of a draft, if one may be committed there.
func (o *op) findReplaceable(name string, flags openFlags, perm fs.FileMode) (p place, err error) {
	if flags.has(ReplaceContent) {
		p, err = o.findOpenable(name, openFlags(os.O_WRONLY|os.O_CREATE))
		if err != nil || p.node != nil {
			return p, err
		}
	} else {
		p, err = o.resolve(name, followNever)
	}
	switch {
	case err != nil:
		return p, err
	case p.node != nil && flags.has(os.O_EXCL):
		return p, syscall.EEXIST
	case p.slash || p.node != nil && p.node.isDir():
		return p, syscall.EISDIR
	case p.node != nil && p.node.keep != 0:
		return p, syscall.EACCES
	}
	return p, cmp.Or(p.checkAddable(false), o.guardNew(p, &node{mode: perm & permissionBits}))
}

func (o *op) openDraft(name string, flags openFlags, perm fs.FileMode) (afero.File, error) {
	p, err := o.findReplaceable(name, flags, perm)
	if err != nil {
		return nil, err
	}
	d := &draft{fs: o.FS, path: p.path(), flags: flags, perm: perm}
	frees := p.node != nil && (flags.has(ReplaceContent) || p.node.info("").inode.Links == 1)
	if p.dir.mountedAs(ReadWrite) && p.dir.allows(mayWrite) && perm.IsRegular() {
		err := o.openSpare(d, p, name, frees)
		if err == nil {
			return d, nil
		} else if p.node == nil || !flags.has(ReplaceContent) { // else the file may be writable, though its folder is not
			return nil, err
		}
	}
	inMemory := &file{fs: o.FS, node: newNode(perm & permissionBits), name: name, flags: openFlags(os.O_RDWR)}
	if frees {
		inMemory.slack = min(p.node.content.size, o.quota) + nodeCost
	}
	if err := o.affordWith(nodeCost, inMemory.slack); err != nil {
		return nil, err
	}
	o.account(nodeCost)
	inMemory.node.opens++
	d.File = inMemory
	return d, nil
}

// remember keeps the first failure, since a writer in another process may commit before it hears of one.
func (d *draft) remember(n int, err error) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failed = cmp.Or(d.failed, err)
	return n, err
}

func (d *draft) Write(p []byte) (int, error)       { return d.remember(d.File.Write(p)) }
func (d *draft) WriteString(s string) (int, error) { return d.Write([]byte(s)) }

func (d *draft) WriteAt(p []byte, offset int64) (int, error) {
	return d.remember(d.File.WriteAt(p, offset))
}

func (d *draft) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failed = pathError("close", d.Name(), fs.ErrClosed)
	if d.spare != nil {
		return d.spare.drop(d.File)
	}
	return d.File.Close()
}

func (d *draft) Commit() error {
	defer d.Close()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failed != nil {
		return d.failed
	}
	o := d.fs.write()
	defer o.end()
	return pathError("write", d.Name(), o.commit(d))
}

func (o *op) commit(d *draft) error {
	p, err := o.findReplaceable(d.path, d.flags, d.perm)
	if err != nil {
		return err
	}
	fresh := &node{}
	if inMemory, ok := d.File.(*file); ok {
		fresh = inMemory.node
	}
	if d.perm.Type() == fs.ModeSymlink {
		fresh.mode, fresh.target, fresh.content = fs.ModeSymlink|0o777, string(fresh.content.bytes()), content{}
		if err := cmp.Or(checkPath(fresh.target), o.guardNew(p, fresh)); err != nil {
			return err
		}
	}
	inPlace := p.node != nil && d.flags.has(ReplaceContent)
	switch {
	case p.dir.mountedAs(ReadWrite):
		err = o.commitOnHost(d, p, fresh, inPlace)
	case d.spare != nil: // a link on the way has been changed
		err = syscall.ESTALE
	case inPlace:
		err = o.takeContent(p.node, fresh)
	default:
		err = o.takePlace(p, fresh)
	}
	if p.node == nil {
		return o.report(Created, p, fresh, err)
	}
	if err == nil && !inPlace {
		o.watch.follow(p.path(), "")
	}
	return o.report(Written, p, fresh, err)
}

func (o *op) takeContent(n, from *node) (err error) {
	if n.origin != nil {
		if n, err = o.copyUp(n, false); err != nil {
			return err
		}
	}
	n.content, from.content = from.content, n.content
	n.markModified()
	return nil
}

func (o *op) takePlace(p place, n *node) error {
	if err := o.pinAll(&p.dir); err != nil {
		return err
	}
	if _, paid := p.dir.entries[p.name]; !paid {
		if err := o.afford(nameCost(p.name)); err != nil {
			return err
		}
	}
	if p.node != nil {
		o.keepBase(p.node, shareIfWritten)
		o.unlink(p)
		o.release(p.node)
	}
	n.mount = p.dir.mount
	o.attach(p.dir, p.name, n)
	n.markAddedTo(p.dir)
	return nil
}
