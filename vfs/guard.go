package vfs

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"syscall"
)

// The guard keeps a script from leaving, in a ReadWrite mount, anything that the
// host's own programs would run by themselves. It judges the tree as scripts see
// it, so it holds in a fork too: changes can be rehearsed there before they are made.

// A Refusal is the cause of a failure that one of a mount's guards decided.
type Refusal struct {
	Path string
	Why  string
	Err  syscall.Errno // what a program is told
}

func (r *Refusal) Error() string { return r.Err.Error() + " (" + r.Why + ")" }
func (r *Refusal) Unwrap() error { return r.Err }

const (
	whyHidden      = `the config key "hide" keeps this name from scripts`
	whyHoldsHidden = `this folder holds a file that the config key "hide" keeps from scripts, so it stays`
	whyLeftOut     = `a copy or archive of this folder lacks the files that the config key "hide" keeps from scripts`
	whyMovesHidden = `moving this folder would change which of its files the config key "hide" keeps from scripts`
	whyLeadsOut    = "in an rw mount, a symbolic link must be relative and lead to a visible part of the mount"
	whySetID       = "in an rw mount, set-user-ID and set-group-ID files cannot be made or written"
	whyNoPipe      = "in an rw mount, named pipes cannot be made; use /tmp"
)

func (p place) refuse(errno syscall.Errno, why string) error {
	if why == "" {
		return nil
	}
	return &Refusal{Path: p.path(), Why: why, Err: errno}
}

func (n *node) guarded() bool { return n.mount != nil && n.mount.guarded }

// entry names a folder by its own name, however the path to it ended.
func (p place) entry() place {
	if p.isEntry() {
		return p
	}
	return place{dir: p.node.parent, name: p.node.name, node: p.node}
}

// zoneOf returns the zone of a folder in a guarded mount.
func (o *op) zoneOf(dir *node) zone {
	z := dir.mount.host.top
	if dir != dir.mount.top {
		z = o.zoneOf(dir.parent).child(dir.name)
	}
	return o.inside(z, dir)
}

// inside returns the zone for what a folder holds.
func (o *op) inside(z zone, dir *node) zone {
	if o.isRepository(dir, "") {
		z.git = "."
	}
	if own, _ := o.step(dir, ".git"); own != nil && dir.origin != nil {
		configs := dir.mount.host.git
		z.linked = configs.guard(filepath.Join(configs.host, dir.origin.path), z.linked)
	}
	return z
}

// isRepository reports whether git would take a folder for its own, whatever its
// name, once it has gained the folded name added.
func (o *op) isRepository(dir *node, added string) bool {
	has := func(name string) bool {
		n, _ := o.step(dir, name)
		return n != nil || added != "" && added == fold(name)
	}
	return has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

// guardChange checks that the file at a place may be written, removed, linked to or given another mode.
func (o *op) guardChange(p place) error {
	if !p.node.guarded() || p.node == p.node.mount.top {
		return nil
	}
	p = p.entry()
	return p.refuse(syscall.EACCES, o.zoneOf(p.dir).child(p.name).why())
}

// guardRemoval is guardChange, but a folder that is not empty fails as it would anyway: git tries to remove .git when it tidies up.
func (o *op) guardRemoval(p place) error {
	err := o.guardChange(p)
	if err != nil && p.node.isDir() {
		return cmp.Or(o.checkEmpty(p.node), err)
	}
	return err
}

// guardWrite is guardChange for the content of a file.
func (o *op) guardWrite(p place) error {
	if p.node.guarded() && p.node.mode&setID != 0 {
		return p.refuse(syscall.EPERM, whySetID)
	}
	return o.guardChange(p)
}

// guardName checks that the file n may take a place.
func (o *op) guardName(p place, n *node) error {
	if p.hidden {
		return p.refuse(syscall.EACCES, whyHidden)
	}
	if !p.dir.guarded() {
		return nil
	}
	if isSpare(p.name) {
		return syscall.EACCES
	}
	host, above := p.dir.mount.host, o.zoneOf(p.dir)
	z := above.child(p.name)
	switch name := fold(p.name); {
	case host.hiding.matches(z.path, n.isDir()):
		return p.refuse(syscall.EACCES, whyHidden)
	case name == ".git", above.git != "." && slices.Contains(repositoryParts, name) && o.isRepository(p.dir, name):
		return p.refuse(syscall.EACCES, whyNewRepository)
	}
	return cmp.Or(p.refuse(syscall.EACCES, z.why()), p.refuse(syscall.EPERM, host.whyNotLink(z, n)))
}

// guardNew is guardName for a file or hard link that is being made.
func (o *op) guardNew(p place, n *node) error {
	switch {
	case !p.dir.guarded():
	case n.mode.IsRegular() && n.mode&setID != 0:
		return p.refuse(syscall.EPERM, whySetID)
	case n.mode&fs.ModeNamedPipe != 0:
		return p.refuse(syscall.EPERM, whyNoPipe)
	}
	return o.guardName(p, n)
}

func (h *hostFolder) whyNotLink(z zone, n *node) string {
	switch {
	case !n.isSymlink():
		return ""
	case z.git != "":
		return whyGit
	case startupFiles[z.name] != nil || z.linked[fold(z.path)] != visible:
		return whyStartup
	case !h.staysInside(z.path, n.target):
		return whyLeadsOut
	}
	return ""
}

// guardMove checks a rename.
func (o *op) guardMove(from, to place) error {
	if err := cmp.Or(o.guardChange(from), o.guardName(to, from.node)); err != nil || !from.dir.guarded() {
		return err
	}
	return o.guardContents(from, o.zoneOf(from.dir).child(from.name), o.zoneOf(to.dir).child(to.name))
}

// guardContents checks that all below a place is as guarded, and as hidden, in one zone as in another.
func (o *op) guardContents(p place, from, to zone) error {
	dir, host := p.node, p.node.mount.host
	if !dir.isDir() {
		return nil
	}
	from, to = o.inside(from, dir), o.inside(to, dir)
	infos, err := o.list(dir)
	if err != nil {
		return err
	}
	for _, info := range slices.Concat(infos, o.hiddenIn(dir)) {
		was, next := from.child(info.Name()), to.child(info.Name())
		hidden := host.hiding.matches(was.path, info.IsDir())
		below := place{dir: dir, name: info.Name()}
		switch {
		case hidden != host.hiding.matches(next.path, info.IsDir()):
			return p.refuse(syscall.EACCES, whyMovesHidden)
		case was.why() != next.why():
			return below.refuse(syscall.EACCES, cmp.Or(next.why(), was.why()))
		case hidden || info.Mode().IsRegular():
			continue
		}
		if below.node, err = o.step(dir, below.name); below.node == nil {
			return cmp.Or[error](err, syscall.ESTALE)
		}
		if err := cmp.Or(below.refuse(syscall.EPERM, host.whyNotLink(next, below.node)), o.guardContents(below, was, next)); err != nil {
			return err
		}
	}
	return nil
}

// hiddenIn returns the files of a folder's origin that the mount's patterns hide.
func (o *op) hiddenIn(dir *node) (hidden []fs.FileInfo) {
	if dir.origin == nil || dir.mount.host == nil {
		return nil
	}
	entries, _ := o.cursor(dir.mount).entries(dir.origin.path)
	for _, entry := range entries {
		if dir.mount.host.hiding.matches(path.Join(dir.origin.path, entry.Name()), entry.IsDir()) {
			hidden = append(hidden, entry)
		}
	}
	return hidden
}
