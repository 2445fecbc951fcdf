package builtins

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var mvCommand = command.Command{
	Name:    "mv",
	Usage:   "[OPTION]... SOURCE... DEST",
	Summary: "Rename files and folders, or move them into a folder.",
	Run:     runMv,
}

type mvMover struct {
	c *command.Call
	files.Overwrite
	verbose bool
	moved   map[string]bool
}

func runMv(c *command.Call) error {
	mv := mvMover{c: c, moved: map[string]bool{}}
	var targets files.Targets
	var stripSlashes bool
	f := c.Flags()
	f.On("-f, --force", "replace files without asking", func() { mv.Ask, mv.Never = false, false })
	f.Bool(&mv.verbose, "-v, --verbose", "print each move")
	f.Bool(&stripSlashes, "--strip-trailing-slashes", "drop the slashes that end a source")
	mv.DeclareChoices(f)
	mv.DeclareBackup(c, f)
	targets.Declare(f)
	operands := f.Operands()
	pairs, err := targets.Pairs(c.FS, operands)
	for _, pair := range pairs {
		if stripSlashes {
			pair.From = files.TrimSlashes(pair.From)
		}
		mv.move(pair)
	}
	return err
}

func (mv *mvMover) move(p files.Pair) {
	c := mv.c
	source, err := c.FS.Lstat(p.From)
	if err != nil {
		files.Fail(c, "cannot stat", p.From, err)
		return
	}
	backup := ""
	if old, err := c.FS.Lstat(p.To); err == nil {
		ok := mv.mayReplace(p, source, old)
		if ok {
			backup, ok = mv.BackUp(c, p, !source.IsDir() && !old.IsDir())
		}
		if !ok {
			return
		}
	}
	switch err := c.FS.Rename(p.From, p.To); {
	case errors.Is(err, syscall.EXDEV):
		mv.moveAcross(p, source)
	case errors.Is(err, syscall.EINVAL):
		c.Errorf("cannot move %s to a subdirectory of itself, %s", files.Quote(p.From), files.Quote(p.To))
	case err != nil:
		files.Fail(c, "cannot move "+files.Quote(p.From)+" to", p.To, err)
	default:
		mv.moved[p.To] = true
		if mv.verbose {
			files.Announce(c, "renamed ", p, backup)
		}
	}
}

func (mv *mvMover) mayReplace(p files.Pair, source, old fs.FileInfo) bool {
	c, from, to := mv.c, files.Quote(p.From), files.Quote(p.To)
	target := source
	if files.IsLink(source) {
		if followed, err := c.FS.Stat(p.From); err == nil && !followed.IsDir() {
			target = followed
		}
	}
	switch {
	case mv.Never:
	case files.Same(source, old) || files.Same(target, old):
		c.Errorf("%s and %s are the same file", from, to)
	case !mv.Allows(c, p.To, source, old):
	case mv.BacksUp():
		return true
	case source.IsDir() && !old.IsDir():
		c.Errorf("cannot overwrite non-directory %s with directory %s", to, from)
	case !source.IsDir() && old.IsDir():
		c.Errorf("cannot overwrite directory %s with non-directory", to)
	case mv.moved[p.To] && !old.IsDir():
		c.Errorf("will not overwrite just-created %s with %s", to, from)
	default:
		return true
	}
	return false
}

// moveAcross moves between mounts. The source goes only once all of it is copied.
func (mv *mvMover) moveAcross(p files.Pair, source fs.FileInfo) {
	c := mv.c
	if source.IsDir() {
		if err := c.FS.Remove(p.To); err != nil && !errors.Is(err, fs.ErrNotExist) {
			files.Fail(c, "cannot move "+files.Quote(p.From)+" to", p.To, err)
			return
		}
	}
	cp := files.Copier{Call: c, Recursive: true, RemoveFirst: true, KeepMode: true, KeepTimes: true, KeepLinks: true, Verbose: mv.verbose, Verb: "copied "}
	if cp.Copy(p) {
		mv.moved[p.To] = true
		rm := files.Remover{Call: c, Recursive: true, Verbose: mv.verbose}
		rm.Remove(p.From)
	}
}
