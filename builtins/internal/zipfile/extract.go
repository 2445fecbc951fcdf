package zipfile

import (
	"archive/zip"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/vfs"
)

// parts returns the steps from the folder to an entry's place, none of which leads out of it.
func (u *unpacker) parts(entry *zip.File) []string {
	parts := slices.DeleteFunc(strings.Split(nameOf(&entry.FileHeader), "/"), func(part string) bool {
		return part == "" || part == "." || part == ".."
	})
	if u.flat {
		return parts[max(len(parts)-1, 0):]
	}
	return parts
}

func (u *unpacker) place(parts []string) string {
	return files.Join(u.dir, path.Join(parts...))
}

func isFolder(entry *zip.File) bool { return strings.HasSuffix(nameOf(&entry.FileHeader), "/") }

// makeFolders makes those on the way to a place, and refuses to pass through a symbolic link.
func (u *unpacker) makeFolders(parts []string) (made bool, err error) {
	if u.dir != "" && len(u.folders) == 0 {
		u.folders[""], err = true, u.c.FS.MkdirAll(u.dir, 0o777)
	}
	for i := 1; i <= len(parts) && err == nil; i++ {
		dir := u.place(parts[:i])
		if u.folders[dir] {
			continue
		}
		info, missing := u.c.FS.Lstat(dir)
		if missing != nil {
			made, err = true, u.c.FS.Mkdir(dir, 0o777)
		} else if !info.IsDir() {
			err = errors.New(dir + " is a file or a symbolic link, not a folder")
		}
		u.folders[dir] = err == nil
	}
	return made, err
}

func (u *unpacker) extract(entry *zip.File) {
	name, parts := nameOf(&entry.FileHeader), u.parts(entry)
	if path.IsAbs(name) || u.quiet == 0 && slices.Contains(strings.Split(name, "/"), "..") {
		u.warn(statusWarning, `warning:  dropped a leading / or "../" from %s`, name)
	}
	switch place := u.place(parts); {
	case len(parts) == 0 || isFolder(entry) && (u.flat || u.freshen):
	case isFolder(entry):
		if made, err := u.makeFolders(parts); u.check(place, err) && made {
			u.say("   creating: %s/\n", place)
			u.made = append(u.made, entry)
		}
	case !u.mayWrite(place, entry):
	case entry.Mode()&fs.ModeSymlink != 0:
		u.links = append(u.links, entry)
		u.say("    linking: %s  -> %s \n", padded(place), u.target(entry))
	default:
		if _, err := u.makeFolders(parts[:len(parts)-1]); u.check(place, err) && u.check(place, u.writeFile(place, entry)) {
			u.say("%11s: %s  \n", verb(entry), padded(place))
		}
	}
}

func (u *unpacker) mayWrite(place string, entry *zip.File) bool {
	info, err := u.c.FS.Lstat(place)
	switch {
	case err != nil:
		return !u.freshen
	case u.keep || (u.update || u.freshen) && info.ModTime().Unix() >= timeOf(&entry.FileHeader, u.zone).Unix():
		return false
	case !u.overwrite:
		u.warn(statusWarning, "unzip: %s exists, and was kept; use -o to overwrite or -n to keep", place)
	}
	return u.overwrite
}

func (u *unpacker) permissions(entry *zip.File) fs.FileMode {
	const unix = 3
	if mode := entry.Mode().Perm(); entry.CreatorVersion>>8 == unix && mode != 0 {
		return mode
	}
	if isFolder(entry) {
		return 0o777 &^ u.c.Shell.Umask()
	}
	return 0o666 &^ u.c.Shell.Umask()
}

// writeFile takes the name from what has it, so it follows no link, and a damaged entry replaces nothing.
func (u *unpacker) writeFile(place string, entry *zip.File) error {
	draft, err := files.Draft(u.c, place, vfs.ReplaceName, u.permissions(entry))
	if err != nil {
		return err
	}
	if err := files.Finish(u.c, draft, u.copy(draft, entry)); err != nil {
		return err
	}
	return u.restoreTime(place, entry)
}

func (u *unpacker) restoreTime(place string, entry *zip.File) error {
	if u.noTimes {
		return nil
	}
	return u.c.FS.Chtimes(place, time.Time{}, timeOf(&entry.FileHeader, u.zone))
}

func (u *unpacker) target(link *zip.File) string {
	const longest = 4096
	var target strings.Builder
	if link.UncompressedSize64 > longest || u.copy(&target, link) != nil {
		return "" // which no link can have
	}
	return target.String()
}

func (u *unpacker) makeLinks() {
	if len(u.links) > 0 {
		u.say("finishing deferred symbolic links:\n")
	}
	for _, link := range u.links {
		parts := u.parts(link)
		place, target := u.place(parts), u.target(link)
		if _, err := u.makeFolders(parts[:len(parts)-1]); u.check(place, err) && u.check(place, files.ReplaceWithLink(u.c, target, place)) {
			u.say("  %s -> %s\n", padded(place), target)
		}
	}
}

func (u *unpacker) restoreFolders() {
	for _, entry := range slices.Backward(u.made) {
		place := u.place(u.parts(entry))
		u.check(place, cmp.Or(u.restoreTime(place, entry), u.c.FS.Chmod(place, u.permissions(entry))))
	}
}
