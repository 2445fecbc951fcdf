package vfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A MountMode says what becomes of changes to a mounted folder.
type MountMode int

const (
	// ReadOnly refuses them with EROFS.
	ReadOnly MountMode = iota
	// Overlay keeps them in memory, under the quota. The host's files stay as they are.
	Overlay
	// ReadWrite makes them on the host. Its files may grow by as much as the quota.
	ReadWrite
)

// A Mount shows a folder of the host in an [FS]. Its symbolic links are resolved
// within the FS, so none leads to the rest of the host. Its pipes, sockets and
// devices are listed and never opened.
type Mount struct {
	Host  string
	Guest string // absolute
	Mode  MountMode

	// Hide lists host paths, of files or folders that need not exist yet, that can
	// be neither seen nor made. The folders on the way to them cannot be renamed or removed.
	Hide []string

	// HidePatterns are lines as in a .gitignore file at the top of the mount, for names that
	// it does not show in any letter case. Nil stands for the usual files of secrets, such
	// as .env and .ssh; an empty list hides none.
	HidePatterns []string
}

type mount struct {
	given   Mount
	guest   string
	mode    MountMode
	top     *node
	guarded bool // it is ReadWrite, or was before a fork

	host     *hostFolder // or else:
	attached attachment
	borrowed bool // from the tree that this one is a fork of
}

func (n *node) mountedAs(mode MountMode) bool { return n.mount != nil && n.mount.mode == mode }

// Mount adds a mount, and makes its guest folder if that is missing. Mounts may
// lie inside each other, and may be added in any order.
func (f *FS) Mount(m Mount) error {
	if m.Mode < ReadOnly || m.Mode > ReadWrite {
		return fmt.Errorf("mount %s: unknown mode %d", m.Host, m.Mode)
	}
	host, err := openHostFolder(m)
	if err != nil {
		return fmt.Errorf("mount %s: %w", m.Host, err)
	}
	if err := f.addMount(&mount{given: m, guest: m.Guest, mode: m.Mode, guarded: m.Mode == ReadWrite, host: host}); err != nil {
		return errors.Join(fmt.Errorf("mount %s on %s: %w", m.Host, m.Guest, err), host.root.Close())
	}
	return nil
}

// Mounts returns the Guest and Mode of each mount, sorted by Guest, and the Host of those that have one.
func (f *FS) Mounts() []Mount {
	f.mu.RLock()
	defer f.mu.RUnlock()
	mounts := make([]Mount, len(f.mounts))
	for i, m := range f.mounts {
		mounts[i] = Mount{Guest: m.guest, Mode: m.mode}
		if m.host != nil {
			mounts[i].Host = m.host.root.Name()
		}
	}
	return mounts
}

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

// Attach shows the folder dir of another tree at guest, read-only and as it is
// from moment to moment. A tree that is attached to others cannot attach any itself.
func (f *FS) Attach(guest string, other *FS, dir string) error {
	other.attached.Store(true)
	err := errors.New("a tree that is attached to others cannot attach any itself")
	if !f.attached.Load() {
		err = f.addMount(&mount{guest: guest, mode: ReadOnly, attached: attachment{other, dir}})
	}
	if err != nil {
		return fmt.Errorf("attach %s on %s: %w", dir, guest, err)
	}
	return nil
}

func (f *FS) addMount(m *mount) error {
	f.mu.Lock()
	o := &op{FS: f}
	defer func() {
		o.closeCursors()
		f.mu.Unlock()
	}()
	if err := checkGuest(m.guest); err != nil {
		return err
	}
	m.guest = path.Clean(m.guest)
	if slices.ContainsFunc(f.mounts, func(other *mount) bool { return other.guest == m.guest }) {
		return errors.New("something is mounted there already")
	}
	info, err := o.source(m).lstat(".")
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return err
	}
	m.top = originNode(m, ".", info)
	if err := o.graft(m); err != nil {
		return err
	}
	earlier := slices.Clone(f.mounts)
	f.mounts = append(f.mounts, m)
	slices.SortFunc(f.mounts, func(a, b *mount) int { return strings.Compare(a.guest, b.guest) })
	f.writesHost = f.writesHost || m.mode == ReadWrite
	for _, inner := range earlier {
		if strings.HasPrefix(inner.guest, m.guest+"/") {
			err = cmp.Or(err, o.graft(inner))
		}
	}
	return err
}

func checkGuest(guest string) error {
	switch clean := path.Clean(guest); {
	case !path.IsAbs(guest):
		return errors.New("the guest path must start with /")
	case clean == "/" || clean == "/home" || strings.HasPrefix(clean+"/", "/dev/"):
		return errors.New("the shell needs that folder; try one such as /project")
	}
	return checkPath(guest)
}

// graft puts a mount's top folder in the tree. It and the folders on the way cost
// nothing, and stay. Those that are missing are made in memory, never on the host.
func (o *op) graft(m *mount) error {
	dir, names := o.root, strings.Split(m.guest[1:], "/")
	for i, name := range names {
		n, err := o.step(dir, name)
		last := i == len(names)-1
		switch {
		case err != nil:
			return err
		case n != nil && !n.isDir():
			return fmt.Errorf("/%s is not a folder", strings.Join(names[:i+1], "/"))
		case last && n != nil && n != m.top && n.holdsOwnFiles():
			return errors.New("the guest folder is not empty")
		case last:
			n = m.top
		case n == nil:
			n = newNode(fs.ModeDir | 0o755)
			n.mount = dir.mount
			if n.mountedAs(ReadWrite) {
				n.mode, n.keep = fs.ModeDir|0o555, keepMode
			}
		}
		n.keep = max(n.keep, keepName)
		dir.take(name)
		dir.put(name, n)
		n.links, dir = 1, n
	}
	return nil
}

func (n *node) holdsOwnFiles() bool {
	for _, child := range n.entries {
		if child == nil || child.keep == 0 || child.mount == n.mount && child.holdsOwnFiles() {
			return true
		}
	}
	return false
}

// Close lets go of the files in memory, and of the host: its folders, and its files that
// are still open. The mounts fail from then on, also in forks. Closing a fork leaves the original whole.
func (f *FS) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.host.closeFiles()
	for _, m := range f.mounts {
		if m.host != nil && !m.borrowed {
			err = errors.Join(err, m.host.root.Close())
		}
	}
	f.root.entries, f.mounts, f.bases = nil, nil, nil
	f.account(-f.used)
	f.total = nil
	return err
}
