package vfs

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Git's index, HEAD and current branch make sense only together: with an overlay's index and a
// newer commit of the host's, git would commit the undoing of that commit. So an overlay that
// covers one of the three covers them all, and its HEAD has the time since when it has.

// A gitReader returns the text of a file in a repository's own folder, or "".
type gitReader func(name string) string

// head returns the file of the current branch, if there is one, and the current commit.
func (read gitReader) head() (branch, commit string) {
	ref, symbolic := strings.CutPrefix(read("HEAD"), "ref: ")
	if !symbolic || !fs.ValidPath(ref) {
		return "", ref
	}
	branch = path.Join(read("commondir"), ref)
	if commit := read(branch); commit != "" {
		return branch, commit
	}
	if before, _, found := strings.Cut(read(path.Join(read("commondir"), "packed-refs"))+"\n", " "+ref+"\n"); found {
		commit = before[strings.LastIndexByte(before, '\n')+1:]
	}
	return branch, commit
}

func (o *op) hostText(m *mount, name string) string {
	info, err := o.source(m).lstat(name)
	if err != nil || !info.mode.IsRegular() || info.size > 8*maxBase {
		return ""
	}
	return strings.TrimSpace(string(o.readHost(m, name, info.size)))
}

func (o *op) gitReader(repository string) gitReader {
	return func(name string) string {
		p, err := o.find(path.Join(repository, name), followNever)
		if err != nil {
			return ""
		} else if p.node.origin != nil {
			return o.hostText(p.node.mount, p.node.origin.path)
		}
		return strings.TrimSpace(string(p.node.content.bytes()))
	}
}

// holdHead is called once a file has been renamed to a place, which is how git writes.
func (o *op) holdHead(to place) {
	at, dir := to.path(), to.dir
	if !dir.mount.isLayer() || !strings.Contains(at, "/.git/") || to.name != "index" && to.name != "HEAD" && !strings.Contains(at, "/refs/heads/") {
		return
	}
	for dir != dir.mount.top && !o.isRepository(dir, "") {
		dir = dir.parent
	}
	repository := place{dir: dir.parent, name: dir.name}.path()
	branch, commit := o.gitReader(repository).head()
	held := []string{repository + "/HEAD", repository + "/index", path.Join(repository, cmp.Or(branch, "HEAD"))}
	if dir.origin == nil || !slices.Contains(held, at) {
		return
	}
	if commit != "" { // if it is only among the packed refs, it gets a file
		o.supply(held[2], 0o644, commit+"\n")
	}
	for _, name := range held {
		o.cover(name)
	}
}

// tellAll reports a change that its maker did not ask for, and so has to hear of too.
func (o *op) tellAll(kind ChangeKind, p place, mode fs.FileMode) {
	o.watch.tell(Change{Kind: kind, Path: p.path(), Type: mode.Type()})
}

// supply makes a file and its folders, unless they are there.
func (o *op) supply(name string, mode fs.FileMode, text string) {
	if _, err := o.find(path.Dir(name), followNever); err != nil {
		o.supply(path.Dir(name), fs.ModeDir|0o755, "")
	}
	n := newNode(mode)
	n.content.writeAt([]byte(text), 0)
	if p, err := o.findFree(name, n.isDir()); err == nil && p.dir.mount.isLayer() && o.add(p, n) == nil {
		o.tellAll(Created, p, mode)
	}
}

// cover keeps a file, or its absence, as it now is, whatever the host does.
func (o *op) cover(name string) {
	p, err := o.resolve(name, followNever)
	switch {
	case err != nil || !p.dir.mount.isLayer():
	case p.node == nil:
		if dir, err := o.pin(p.dir); err == nil && dir.origin != nil {
			o.attach(dir, p.name, nil)
			o.tellAll(Removed, p, 0)
		}
	case p.node.origin != nil && p.node.mode.IsRegular():
		if n, err := o.copyUp(p.node, true); err == nil {
			if p.name == "HEAD" {
				n.markModified()
			}
			o.tellAll(Written, p, 0)
		}
	}
}

// A MovedHead is a git repository whose current commit the host has changed beneath an overlay.
type MovedHead struct {
	Repository string // its own folder
	Commit     string // the host's
}

// MovedHeads returns each such move once. It also has the overlays' folders of git
// objects show the host's objects, where the host has since made a folder of the same name.
func (f *FS) MovedHeads() (moved []MovedHead) {
	o := f.write()
	defer o.end()
	var visit func(m *mount, dir *node, name string)
	visit = func(m *mount, dir *node, name string) {
		inGit := strings.Contains("/"+name+"/", "/.git/")
		if own := dir.entries["HEAD"]; inGit && own != nil && own.origin == nil && o.isRepository(dir, "") {
			moved = append(moved, o.movedHead(m, name, own)...)
		}
		for entry, n := range dir.entries {
			if n == nil || !n.isDir() || n.mount != m {
				continue
			}
			if below := path.Join(name, entry); n.standsFor(below) {
				visit(m, n, below)
			} else if inGit && dir.name == "objects" {
				if info, _ := o.source(m).lstat(below); info != nil && info.IsDir() {
					_, _ = o.reach(m, below)
				}
			}
		}
	}
	for _, m := range f.mounts {
		if m.isLayer() {
			visit(m, m.top, ".")
		}
	}
	return moved
}

func (o *op) movedHead(m *mount, name string, own *node) []MovedHead {
	at := path.Join(m.guest, name)
	branch, theirs := gitReader(func(file string) string { return o.hostText(m, path.Join(name, file)) }).head()
	_, ours := o.gitReader(at).head()
	isLater := func(file string) bool {
		info, _ := o.source(m).lstat(path.Join(name, file))
		return info != nil && info.modified.After(own.modified)
	}
	isCommit := theirs != "" && strings.Trim(theirs, "0123456789abcdef") == ""
	if !isCommit || theirs == ours || theirs == o.told[at] || !slices.ContainsFunc([]string{"HEAD", "logs/HEAD", cmp.Or(branch, "HEAD")}, isLater) {
		return nil
	}
	o.told[at] = theirs
	return []MovedHead{{at, theirs}}
}
