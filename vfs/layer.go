package vfs

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
)

// A Layer is what one overlay held at some moment. Its paths are relative to the mount.
type Layer struct {
	Guest, Host  string
	Edits        []Edit   // sorted by path; they leave out all in .git, and pipes
	Repositories []string // each .git in which something was changed
	Err          error    // why the edits are not all there, if so

	files *FS
	mount *mount
}

// An Edit is a path at which an overlay does not simply show the host. It may well hold the same bytes.
type Edit struct {
	Path     string
	Old, New *Version // what the host held when the path was first changed, and what the overlay holds; nil for nothing
	ID       string   // differs after any further change to the path
}

// A Version is a regular file, a symbolic link or a folder.
type Version struct {
	Mode fs.FileMode
	Size int64

	// Origin, if set, names the host's file that holds the content. Outdated says that it has
	// been changed or removed since, so that the content is lost.
	Origin   string
	Outdated bool

	content content
}

// Bytes returns a file's content or a link's target, unless there is an Origin.
func (v *Version) Bytes() []byte { return v.content.bytes() }

// share returns the same bytes, which later writes do not reach.
func (c *content) share() content {
	for i := range c.chunks {
		c.chunks[i].shared = true
	}
	return content{chunks: slices.Clone(c.chunks), size: c.size}
}

func heldVersion(n *node) *Version {
	v := &Version{Mode: n.mode, content: n.content.share()}
	v.content.writeAt([]byte(n.target), 0)
	v.Size = v.content.size
	return v
}

// Layers returns what each overlay holds, sorted by Guest.
func (f *FS) Layers() (layers []*Layer) {
	o := f.write()
	defer o.end()
	for _, m := range f.mounts {
		if m.isLayer() {
			layers = append(layers, o.layer(m))
		}
	}
	return layers
}

func (o *op) layer(m *mount) *Layer {
	l, edits := &Layer{Guest: m.guest, Host: m.given.Host, files: o.FS, mount: m}, map[string]Edit{}
	l.Err = o.collect(l, edits, m.top, ".")
	for at, base := range o.bases {
		owner, name := o.mountAt(at)
		e, listed := edits[name]
		if owner != m || !listed && m.showsHost(name) || !base.isDir() && !isFile(base.mode) {
			continue
		}
		e.Path, e.Old, e.ID = name, o.baseVersion(m, name, base, e.New), fmt.Sprint(e.ID, " ", base.changed.UnixNano())
		edits[name] = e
	}
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		if e := edits[name]; e.Old != nil || e.New.Origin != name {
			l.Edits = append(l.Edits, e)
		}
	}
	slices.Sort(l.Repositories)
	return l
}

func (o *op) baseVersion(m *mount, name string, base *node, own *Version) *Version {
	switch {
	case own != nil && own.Origin == name:
		return &Version{Mode: base.mode, Size: own.Size, Origin: name}
	case !base.isStamp():
		return heldVersion(base)
	}
	now, _ := o.source(m).lstat(name)
	v := &Version{Mode: base.mode, Origin: name, Outdated: !o.hostHolds(m, name, base, now)}
	if now != nil {
		v.Size = now.size
	}
	return v
}

// collect adds what lies below a folder, but for what is seen on the host under its own name.
func (o *op) collect(l *Layer, edits map[string]Edit, dir *node, at string) error {
	if strings.Count(at, "/") >= maxHostDepth {
		return pathError("open", path.Join(l.Guest, at), syscall.ENAMETOOLONG)
	}
	names := slices.Collect(maps.Keys(dir.entries))
	if dir.origin != nil && dir.origin.path != at {
		infos, _ := o.source(dir.mount).list(dir.origin.path, Details) // the host may have removed it
		for _, info := range infos {
			if _, covered := dir.entries[info.name]; !covered {
				names = append(names, info.name)
			}
		}
	}
	for _, name := range names {
		below := path.Join(at, name)
		n, err := o.child(dir, name)
		if n != nil && n.loose && o.bases[path.Join(l.Guest, n.origin.path)] == nil && !l.mount.showsHost(n.origin.path) {
			o.keepBase(n, shareIfRemoved) // the host has since added it to a folder that was renamed, so it is renamed too
		}
		switch {
		case err != nil:
			return pathError("lstat", path.Join(l.Guest, below), err)
		case n != nil && n.mount != l.mount:
		case isGit(name):
			l.Repositories = append(l.Repositories, below)
		case n == nil:
		case n.isDir():
			if !n.standsFor(below) && n.keep == 0 {
				edits[below] = Edit{Path: below, New: &Version{Mode: n.mode}, ID: "folder"}
			}
			if err := o.collect(l, edits, n, below); err != nil {
				return err
			}
		case isFile(n.mode):
			edits[below] = o.fileEdit(n, below)
		}
	}
	return nil
}

func (o *op) fileEdit(n *node, at string) Edit {
	if n.origin == nil || n.isSymlink() {
		return Edit{Path: at, New: heldVersion(n), ID: fmt.Sprint(n.mode, n.content.size, n.target, n.modified.UnixNano(), n.changed.UnixNano())}
	}
	now, err := o.source(n.mount).lstat(n.origin.path)
	info := o.describe(n, "")
	v := &Version{Mode: info.mode, Size: info.size, Origin: n.origin.path, Outdated: err != nil || !now.mode.IsRegular()}
	return Edit{Path: at, New: v, ID: fmt.Sprint(n.mode, n.origin.path)}
}

// Beneath returns a new tree that has the layer's folder as a ReadWrite mount, with all
// its guards, and that shows the given patterns whatever the layer hides. Close it after use.
func (l *Layer) Beneath(show ...string) (*FS, error) {
	m := l.mount.given
	m.Mode, m.HidePatterns = ReadWrite, m.patterns()
	for _, pattern := range show {
		m.HidePatterns = append(slices.Clip(m.HidePatterns), "!"+pattern)
	}
	host := New(1 << 60)
	return host, host.Mount(m)
}
