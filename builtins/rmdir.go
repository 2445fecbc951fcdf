package builtins

import (
	"errors"
	"strings"
	"syscall"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

var rmdirCommand = command.Command{
	Name:    "rmdir",
	Usage:   "[OPTION]... DIRECTORY...",
	Summary: "Remove empty folders.",
	Run:     runRmdir,
}

func runRmdir(c *command.Call) error {
	var parents, verbose, ignoreFull bool
	f := c.Flags()
	f.Bool(&parents, "-p, --parents", "then remove each folder in its path")
	f.Bool(&verbose, "-v, --verbose", "print each name")
	f.Bool(&ignoreFull, "--ignore-fail-on-non-empty", "pass over folders that are not empty")
	for _, name := range f.AtLeast(1) {
		for more := true; more; name = files.Dir(name) {
			if verbose {
				c.Stdout.Printf("rmdir: removing directory, %s\n", files.Quote(name))
			}
			err := rmdirOne(c.FS, name)
			if err != nil && (!ignoreFull || !errors.Is(err, syscall.ENOTEMPTY)) {
				files.Fail(c, "failed to remove", name, err)
			}
			more = err == nil && parents && strings.Contains(files.TrimSlashes(name), "/")
		}
	}
	return nil
}

func rmdirOne(fsys command.FS, name string) error {
	if name == "" {
		return syscall.ENOENT
	}
	return fsys.Remove(name + "/") // the slash keeps it from removing anything but a folder
}
