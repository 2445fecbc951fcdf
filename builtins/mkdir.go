package builtins

import (
	"io/fs"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var mkdirCommand = command.Command{
	Name:    "mkdir",
	Usage:   "[OPTION]... DIRECTORY...",
	Summary: "Make folders.",
	Run:     runMkdir,
}

func runMkdir(c *command.Call) error {
	var parents, verbose bool
	var mode files.ModeChange
	f := c.Flags()
	f.Bool(&parents, "-p, --parents", "make the folders on the way, and accept one that exists")
	f.Bool(&verbose, "-v, --verbose", "print each new folder")
	mode.Declare(f)
	names := f.AtLeast(1)
	made := func(dir string) {
		if verbose {
			c.Stdout.Printf("mkdir: created directory %s\n", files.Quote(dir))
		}
	}
	for _, name := range names {
		err := c.FS.Mkdir(name, 0o777)
		if parents && err != nil {
			if files.IsDir(c.FS, name) {
				continue
			}
			var failed string
			if failed, err = files.MakeParents(c, name, made); err != nil {
				name = failed
			} else if err = c.FS.Mkdir(name, 0o777); err != nil && files.IsDir(c.FS, name) {
				continue
			}
		}
		if err == nil && mode != nil {
			err = c.FS.Chmod(name, mode.Apply(fs.ModeDir|0o777, c.Shell.Umask()))
		}
		if err != nil {
			c.Errorf("cannot create directory ‘%s’: %s", name, command.Reason(err))
			continue
		}
		made(name)
	}
	return nil
}
