package builtins

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var lnCommand = command.Command{
	Name:    "ln",
	Usage:   "[OPTION]... TARGET... [LINK_NAME | DIRECTORY]",
	Summary: "Make hard or symbolic links.",
	Run:     runLn,
}

type lnLinker struct {
	c *command.Call
	files.Overwrite
	symbolic, force, relative, follow, verbose bool
}

func runLn(c *command.Call) error {
	ln := lnLinker{c: c}
	var targets files.Targets
	f := c.Flags()
	f.Bool(&ln.symbolic, "-s, --symbolic", "make symbolic links")
	f.On("-f, --force", "replace a name that exists", func() { ln.force, ln.Ask = true, false })
	f.On("-i, --interactive", "ask on stdin before replacing", func() { ln.force, ln.Ask = false, true })
	f.Bool(&targets.NoFollow, "-n, --no-dereference", "take a link to a folder as the name to replace")
	f.Bool(&ln.relative, "-r, --relative", "with -s, store the way from the link to the target")
	f.Bool(&ln.follow, "-L, --logical", "link to what a symbolic link leads to")
	f.On("-P, --physical", "link to a symbolic link itself (the default)", func() { ln.follow = false })
	f.Bool(&ln.verbose, "-v, --verbose", "print each link")
	ln.DeclareBackup(c, f)
	targets.Declare(f)
	operands := f.Operands()
	if ln.relative && !ln.symbolic {
		return errors.New("cannot do --relative without --symbolic")
	}
	if len(operands) == 1 && targets.Dir == "" && !targets.NotDir {
		targets.Dir = "."
	}
	pairs, err := targets.Pairs(c.FS, operands)
	for _, pair := range pairs {
		ln.link(pair)
	}
	return err
}

func (ln *lnLinker) link(p files.Pair) {
	c := ln.c
	target, ok := ln.target(p)
	if !ok {
		return
	}
	backup, ok := ln.makeWay(p)
	if !ok {
		return
	}
	link, replace, kind, arrow := c.FS.Link, files.ReplaceWithHardLink, "hard", "=>"
	if ln.symbolic {
		link, replace, kind, arrow = c.FS.Symlink, files.ReplaceWithLink, "symbolic", "->"
	}
	if ln.replaces() {
		link = func(target, name string) error { return replace(c, target, name) }
	}
	if err := link(target, p.To); err != nil {
		files.Fail(c, "failed to create "+kind+" link", p.To, err)
		files.UndoBackup(c, p.To, backup)
		return
	}
	if ln.verbose && backup != "" {
		c.Stdout.Printf("%s ~ ", files.Quote(backup))
	}
	if ln.verbose {
		c.Stdout.Printf("%s %s %s\n", files.Quote(p.To), arrow, files.Quote(target))
	}
}

// target returns what to hand to Link or Symlink.
func (ln *lnLinker) target(p files.Pair) (string, bool) {
	c := ln.c
	if ln.relative {
		target, _ := files.Canonical(c, p.From, files.NoPart)
		dir, _ := files.Canonical(c, files.Dir(p.To), files.NoPart)
		if target != "" && dir != "" {
			return files.Relative(target, dir), true
		}
	}
	if ln.symbolic {
		return p.From, true
	}
	info, err := files.Describe(c.FS, p.From, ln.follow)
	target := p.From
	if err == nil && ln.follow {
		target, err = c.FS.EvalSymlinks(p.From)
	}
	if err != nil {
		files.Fail(c, "failed to access", p.From, err)
	} else if info.IsDir() {
		c.Errorf("%s: hard link not allowed for directory", files.QuoteIfNeeded(p.From))
	}
	return target, err == nil && !info.IsDir()
}

func (ln *lnLinker) replaces() bool { return ln.force || ln.Ask || ln.BacksUp() }

func (ln *lnLinker) makeWay(p files.Pair) (backup string, ok bool) {
	c := ln.c
	if !ln.replaces() {
		return "", true
	}
	old, err := c.FS.Lstat(p.To)
	switch {
	case err != nil:
		return "", true
	case old.IsDir():
		c.Errorf("%s: cannot overwrite directory", files.QuoteIfNeeded(p.To))
		return "", false
	case ln.isOwnTarget(p, old):
		c.Errorf("%s and %s are the same file", files.Quote(p.From), files.Quote(p.To))
		return "", false
	case ln.Ask && !files.Confirm(c, "replace "+files.Quote(p.To)):
		return "", false
	}
	return ln.BackUp(c, p, true)
}

// isOwnTarget reports whether removing the old name would remove the target.
func (ln *lnLinker) isOwnTarget(p files.Pair, old fs.FileInfo) bool {
	source, err := files.Describe(ln.c.FS, p.From, ln.symbolic || ln.follow)
	if err != nil || !files.Same(source, old) {
		return false
	}
	from, _ := ln.c.FS.EvalSymlinks(p.From)
	to, _ := ln.c.FS.EvalSymlinks(p.To)
	return from == to
}

var linkCommand = command.Command{
	Name:    "link",
	Usage:   "FILE NEW",
	Summary: "Give a file another name.",
	Run: func(c *command.Call) error {
		names := c.Flags().Between(2, 2)
		files.Fail(c, "cannot create link "+files.Quote(names[1])+" to", names[0], c.FS.Link(names[0], names[1]))
		return nil
	},
}

var unlinkCommand = command.Command{
	Name:    "unlink",
	Usage:   "FILE",
	Summary: "Remove one file.",
	Run: func(c *command.Call) error {
		names := c.Flags().Between(1, 1)
		if info, err := c.FS.Lstat(names[0]); err == nil && info.IsDir() {
			files.Fail(c, "cannot unlink", names[0], syscall.EISDIR)
		} else {
			files.Fail(c, "cannot unlink", names[0], c.FS.Remove(names[0]))
		}
		return nil
	},
}
