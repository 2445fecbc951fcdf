package builtins

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/spf13/afero"
)

var installCommand = command.Command{
	Name:    "install",
	Usage:   "[OPTION]... SOURCE... DEST | -d DIRECTORY...",
	Summary: "Copy files and set their permissions, which are 755 unless -m says otherwise.",
	Run:     runInstall,
}

type installer struct {
	files.Copier
	mode    files.ModeChange
	compare bool
}

func runInstall(c *command.Call) error {
	in := installer{Copier: files.Copier{Call: c, Follow: files.FollowAll, RemoveFirst: true}}
	var targets files.Targets
	var folders, parents bool
	checkOwner := func(name string) error {
		if ours, _ := files.LookUpOwner(name); !ours {
			return fmt.Errorf("cannot change ownership to ‘%s’: Operation not permitted", name)
		}
		return nil
	}
	f := c.Flags()
	in.mode.Declare(f)
	f.Bool(&folders, "-d, --directory", "make the folders named, and those on the way")
	f.Bool(&parents, "-D", "make the folders on the way to DEST")
	f.Bool(&in.KeepTimes, "-p, --preserve-timestamps", "keep the sources' times")
	f.Bool(&in.compare, "-C, --compare", "leave a destination that is already right")
	f.Bool(&in.Verbose, "-v, --verbose", "print each file and folder")
	f.Func("-o, --owner=OWNER", "only agent", checkOwner)
	f.Func("-g, --group=GROUP", "only agent", checkOwner)
	in.DeclareBackup(c, f)
	targets.Declare(f)
	f.Accept("-c", "it has no meaning")
	f.Refuse("-s, --strip", "leave it out")
	operands := f.AtLeast(1)
	if folders {
		for _, dir := range operands {
			if in.makeFolder(dir) {
				in.setMode(dir, fs.ModeDir)
			}
		}
		return nil
	}
	if parents && !in.makeFolder(cmp.Or(targets.Dir, files.Dir(operands[len(operands)-1]))) {
		return nil
	}
	in.Mode = new(in.permissions(0).Perm())
	pairs, err := targets.Pairs(c.FS, operands)
	for _, pair := range pairs {
		if (!in.compare || !in.isCurrent(pair)) && in.Copy(pair) {
			in.setMode(pair.To, 0)
		}
	}
	return err
}

func (in *installer) makeFolder(dir string) bool {
	c := in.Call
	failed, err := files.MakeParents(c, files.Join(dir, "."), func(made string) {
		if in.Verbose {
			c.Stdout.Printf("install: creating directory %s\n", files.Quote(made))
		}
	})
	files.Fail(c, "cannot create directory", failed, err)
	return err == nil
}

func (in *installer) permissions(kind fs.FileMode) fs.FileMode {
	if in.mode == nil {
		return 0o755
	}
	return in.mode.Apply(kind, 0)
}

func (in *installer) setMode(name string, kind fs.FileMode) {
	files.Fail(in.Call, "cannot change permissions of", name, in.Call.FS.Chmod(name, in.permissions(kind)))
}

func (in *installer) isCurrent(p files.Pair) bool {
	fsys := in.Call.FS
	if old, err := fsys.Lstat(p.To); err != nil || old.Mode() != in.permissions(0) {
		return false
	}
	source, sourceErr := afero.ReadFile(fsys, p.From)
	dest, destErr := afero.ReadFile(fsys, p.To)
	return sourceErr == nil && destErr == nil && bytes.Equal(source, dest)
}
