package files

import (
	"errors"
	"path"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/command"
)

// Existence says how much of a path has to exist.
type Existence int

// The choices of readlink's -f, -e and -m.
const (
	AllButLast Existence = iota
	AllParts
	NoPart
)

// Canonical returns a name's absolute path, free of links, dots and spare slashes.
func Canonical(c *command.Call, name string, need Existence) (string, error) {
	if name == "" {
		return "", syscall.ENOENT
	}
	resolved, err := c.FS.EvalSymlinks(name)
	if err == nil || need == AllParts {
		return resolved, err
	}
	if need == AllButLast && !errors.Is(err, syscall.ENOENT) {
		return "", err
	}
	return resolveMissing(c.FS, Absolute(c, name), need)
}

// Absolute puts the current folder before a relative name.
func Absolute(c *command.Call, name string) string {
	if path.IsAbs(name) {
		return name
	}
	dir, err := c.FS.EvalSymlinks(".")
	if err != nil {
		dir = c.Shell.Dir()
	}
	return Join(dir, name)
}

func resolveMissing(fsys command.FS, rest string, need Existence) (string, error) {
	const maxSymlinks = 40
	resolved := "/"
	for symlinks := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		target, err := fsys.Readlink(next)
		switch {
		case err == nil && symlinks < maxSymlinks:
			symlinks++
			rest = target + "/" + rest
			if path.IsAbs(target) {
				resolved = "/"
			}
			continue
		case need == AllButLast && errors.Is(err, syscall.ENOENT) && strings.Trim(rest, "/") != "":
			return "", err
		}
		resolved = next
	}
	return resolved, nil
}

// Relative returns the way from the folder dir to name. Both are clean and absolute.
func Relative(name, dir string) string {
	up := ""
	for !Within(name, dir) {
		dir, up = path.Dir(dir), up+"../"
	}
	return path.Clean(up + "./" + name[len(dir):])
}
