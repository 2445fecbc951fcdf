package files

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// A Copier copies files and folders, as cp does.
type Copier struct {
	Call *command.Call
	Overwrite
	Follow Follow

	Recursive, Verbose             bool
	KeepMode, KeepTimes, KeepLinks bool
	DefaultMode                    bool         // new files get 0666, and folders 0777
	Mode                           *fs.FileMode // if not nil, new files get it
	Force                          bool         // a destination that does not open is removed
	RemoveFirst                    bool
	HardLink, Symlink, NoContent   bool
	Verb                           string // before each line of Verbose

	top     Pair
	topCopy fs.FileInfo
	copies  map[uint64]string // where files with several names went
	written map[string]string // the source of each operand's copy
	failed  bool
}

// Copy copies one operand, and reports whether all of it was copied.
func (cp *Copier) Copy(p Pair) bool {
	c := cp.Call
	info, err := Describe(c.FS, p.From, cp.Follow != FollowNone)
	if err != nil {
		Fail(c, "cannot stat", p.From, err)
		return false
	}
	if info.IsDir() && !cp.Recursive {
		c.Errorf("-r not specified; omitting directory %s", Quote(p.From))
		return false
	}
	if cp.copies == nil {
		cp.copies, cp.written = map[uint64]string{}, map[string]string{}
	}
	if earlier, again := cp.written[p.To]; again && !info.IsDir() && !cp.Never && cp.backup != "numbered" {
		if earlier == p.From {
			c.Warnf("warning: source file %s specified more than once", Quote(p.From))
			return true
		}
		c.Errorf("will not overwrite just-created %s with %s", Quote(p.To), Quote(p.From))
		return false
	}
	NoteHidden(c, p.From, info)
	cp.top, cp.topCopy, cp.failed = p, nil, false
	cp.copy(&Entry{Path: p.From, Info: info}, p.To, false, nil)
	if !cp.failed {
		cp.written[p.To] = p.From
	}
	return !cp.failed
}

func (cp *Copier) fail(what, name string, err error) {
	cp.failed = cp.failed || err != nil
	Fail(cp.Call, what, name, err)
}

func (cp *Copier) refuse(format string, names ...any) {
	for i, name := range names {
		names[i] = Quote(name.(string))
	}
	cp.failed = true
	cp.Call.Errorf(format, names...)
}

// copy copies from to a name that may be known to be free. The content may have been read already.
func (cp *Copier) copy(from *Entry, to string, free bool, content []byte) {
	var old fs.FileInfo
	if !free {
		var err error
		old, err = cp.Call.FS.Lstat(to)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			cp.fail("cannot stat", to, err)
			return
		}
	}
	if from.Info.IsDir() {
		cp.copyFolder(from, to, old)
		return
	}
	backup := ""
	if old != nil {
		var ok bool
		if backup, ok = cp.makeWay(from, to, old); !ok {
			return
		}
	}
	if cp.Verbose {
		Announce(cp.Call, cp.Verb, Pair{from.Path, to}, backup)
	}
	failedBefore := cp.failed
	cp.failed = false
	cp.copyFile(from, to, old != nil, content)
	if cp.failed && (cp.HardLink || cp.Symlink) {
		UndoBackup(cp.Call, to, backup)
	}
	cp.failed = cp.failed || failedBefore
}

// byContent reports whether a file is copied by reading it, rather than made anew.
func (cp *Copier) byContent(info fs.FileInfo) bool {
	return !cp.HardLink && !cp.Symlink && (info.Mode().IsRegular() || !cp.Recursive && !IsLink(info))
}

// writesThrough reports whether a destination that exists is written, rather than replaced by another file.
func (cp *Copier) writesThrough() bool { return !cp.RemoveFirst && !cp.BacksUp() }

// makeWay deals with a destination that exists, and reports whether to go on.
func (cp *Copier) makeWay(from *Entry, to string, old fs.FileInfo) (backup string, ok bool) {
	c := cp.Call
	linked := cp.HardLink || cp.Symlink || cp.copies[Inode(from.Info).Number] != ""
	atAStroke := linked || IsLink(from.Info) || cp.byContent(from.Info) && !cp.NoContent
	through := !linked && cp.byContent(from.Info) && cp.writesThrough()
	if through && IsLink(old) {
		var err error
		if old, err = c.FS.Stat(to); err != nil {
			cp.refuse("not writing through dangling symlink %s", to)
			return "", false
		}
	}
	switch same := Same(from.Info, old) || cp.leadsTo(from, old); {
	case cp.Never || same && cp.HardLink:
		return "", false
	case same:
		cp.refuse("%s and %s are the same file", from.Path, to)
		return "", false
	case old.IsDir():
		cp.refuse("cannot overwrite directory %s with non-directory", to)
		return "", false
	case !cp.Allows(c, to, from.Info, old):
		return "", false
	case cp.BacksUp():
		backup, ok = cp.BackUp(c, Pair{from.Path, to}, atAStroke)
		cp.failed = cp.failed || !ok
		return backup, ok
	case through || atAStroke:
		return "", true
	}
	err := c.FS.Remove(to)
	cp.fail("cannot remove", to, err)
	return "", err == nil
}

// leadsTo reports whether from is a symbolic link to the file old.
func (cp *Copier) leadsTo(from *Entry, old fs.FileInfo) bool {
	if !IsLink(from.Info) {
		return false
	}
	target, err := cp.Call.FS.Stat(from.Path)
	return err == nil && Same(target, old)
}

func (cp *Copier) copyFile(from *Entry, to string, taken bool, content []byte) {
	fsys, inode := cp.Call.FS, Inode(from.Info)
	forced := taken && (cp.Force || !cp.writesThrough())
	switch first := cp.copies[inode.Number]; {
	case cp.HardLink:
		cp.fail("cannot create hard link "+Quote(to)+" to", from.Path, cp.hardLink(cp.followed(from), to, forced))
		return
	case cp.Symlink && !path.IsAbs(from.Path) && Dir(to) != ".":
		cp.refuse("%s: can make relative symbolic links only in current directory", to)
		return
	case cp.Symlink:
		cp.fail("cannot create symbolic link "+Quote(to)+" to", from.Path, cp.symlink(from.Path, to, forced))
		return
	case first != "":
		cp.fail("cannot create hard link "+Quote(to)+" to", first, cp.hardLink(first, to, taken))
		return
	case IsLink(from.Info):
		cp.fail("cannot create symbolic link", to, cp.copyLink(from, to, taken))
		return
	case cp.byContent(from.Info):
		if !cp.copyContent(from, to, taken, content) {
			return
		}
	case from.Info.Mode()&fs.ModeNamedPipe != 0:
		cp.fail("cannot create fifo", to, fsys.Mkfifo(to, from.Info.Mode().Perm()))
	default:
		cp.fail("cannot create special file", to, syscall.EPERM)
		return
	}
	if cp.KeepLinks && inode.Links > 1 {
		cp.copies[inode.Number] = to
	}
	cp.keepAttributes(from.Info, to)
}

// followed returns the path of the file that an entry describes, which may lie behind a symbolic link.
func (cp *Copier) followed(from *Entry) string {
	if cp.Follow != FollowNone && !IsLink(from.Info) {
		if target, err := cp.Call.FS.EvalSymlinks(from.Path); err == nil {
			return target
		}
	}
	return from.Path
}

func (cp *Copier) hardLink(target, name string, replace bool) error {
	if replace {
		return ReplaceWithHardLink(cp.Call, target, name)
	}
	return cp.Call.FS.Link(target, name)
}

func (cp *Copier) symlink(target, name string, replace bool) error {
	if replace {
		return ReplaceWithLink(cp.Call, target, name)
	}
	return cp.Call.FS.Symlink(target, name)
}

func (cp *Copier) copyLink(from *Entry, to string, taken bool) error {
	target, err := cp.Call.FS.Readlink(from.Path)
	if err == nil {
		err = cp.symlink(target, to, taken)
	}
	if err == nil && cp.KeepTimes {
		_ = cp.Call.FS.Lchtimes(to, Inode(from.Info).Accessed, from.Info.ModTime()) // not every host can
	}
	return err
}

func (cp *Copier) copyContent(from *Entry, to string, taken bool, content []byte) bool {
	c := cp.Call
	var source *command.Input
	if content == nil && !cp.NoContent {
		var err error
		if source, err = Open(c, from.Path); err != nil {
			cp.failed = true
			c.Errorf("cannot open %s for reading: %s", Quote(from.Path), command.Reason(err))
			return false
		}
		defer source.Close()
	}
	dest, err := cp.create(to, from.Info.Mode().Perm(), !taken && from.Depth > 0)
	if err != nil {
		cp.fail("cannot create regular file", to, err)
		return false
	}
	if source != nil {
		_, err = Stream(dest, source)
	} else if len(content) > 0 && !cp.NoContent {
		_, err = dest.Write(content)
	}
	if err = Finish(c, dest, err); err != nil {
		cp.fail("error copying "+Quote(from.Path)+" to", to, err)
	}
	return err == nil
}

// create opens a draft. A new file in a folder's copy needs none, and saves its round trip.
func (cp *Copier) create(name string, perm fs.FileMode, newInFolder bool) (file afero.File, err error) {
	c := cp.Call
	if cp.DefaultMode {
		perm = 0o666
	}
	c.Stdout.Flush() // the destination may be /dev/stdout
	switch {
	case cp.NoContent || newInFolder:
		file, err = c.FS.OpenFile(name, os.O_WRONLY|os.O_CREATE, perm)
	case cp.writesThrough():
		file, err = Draft(c, name, vfs.ReplaceContent, perm)
	}
	if file == nil && (err == nil || cp.Force && !cp.NoContent) {
		if cp.Mode != nil {
			perm = *cp.Mode
		} else if !cp.KeepMode {
			perm &^= c.Shell.Umask()
		}
		file, err = Draft(c, name, vfs.ReplaceName, perm)
	}
	if errors.Is(err, syscall.EISDIR) {
		err = syscall.ENOTDIR // the name ends in a slash
	}
	return file, err
}

func (cp *Copier) keepAttributes(info fs.FileInfo, to string) {
	if cp.KeepTimes {
		cp.fail("preserving times for", to, cp.Call.FS.Chtimes(to, Inode(info).Accessed, info.ModTime()))
	}
	if cp.KeepMode {
		cp.fail("preserving permissions for", to, cp.Call.FS.Chmod(to, info.Mode()))
	}
}

func (cp *Copier) copyFolder(from *Entry, to string, old fs.FileInfo) {
	c := cp.Call
	perm := from.Info.Mode() & (fs.ModePerm | fs.ModeSticky)
	if cp.DefaultMode {
		perm = 0o777
	}
	switch {
	case cp.topCopy != nil && Same(from.Info, cp.topCopy):
		cp.refuse("cannot copy a directory, %s, into itself, %s", cp.top.From, cp.top.To)
		return
	case from.Loop() != nil:
		cp.refuse("cannot copy cyclic symbolic link %s", from.Path)
		return
	case old != nil && Same(from.Info, old):
		cp.refuse("%s and %s are the same file", from.Path, to)
		return
	case old != nil && !old.IsDir():
		cp.refuse("cannot overwrite non-directory %s with directory %s", to, from.Path)
		return
	case old == nil:
		if err := c.FS.Mkdir(to, perm|0o700); err != nil {
			cp.fail("cannot create directory", to, err)
			return
		}
		if cp.Verbose {
			Announce(c, cp.Verb, Pair{from.Path, to}, "")
		}
	}
	if from.Depth == 0 {
		cp.topCopy, _ = c.FS.Stat(to)
	}
	cp.copyEntries(from, to, old == nil)
	if old == nil && perm&0o700 != 0o700 {
		cp.fail("setting permissions for", to, c.FS.Chmod(to, perm&^c.Shell.Umask()))
	}
	cp.keepAttributes(from.Info, to)
}

func (cp *Copier) copyEntries(from *Entry, to string, empty bool) {
	c := cp.Call
	infos, err := c.FS.ReadDir(from.Path)
	cp.fail("cannot access", from.Path, err)
	contents := NewPrefetch(c.FS, from.Path, infos)
	for _, info := range infos {
		if c.Ctx.Err() != nil {
			cp.refuse("interrupted")
			return
		}
		child := from.Child(info)
		var content []byte
		if cp.byContent(info) {
			content = contents.Next(info)
		}
		if cp.Follow == FollowAll {
			if err := child.Follow(c.FS); err != nil {
				cp.fail("cannot stat", child.Path, err)
				continue
			}
		}
		cp.copy(child, Join(to, info.Name()), empty, content)
	}
}
