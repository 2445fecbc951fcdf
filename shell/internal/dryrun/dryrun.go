// Package dryrun keeps a dry run off the real files, whoever has put the run together.
package dryrun

import (
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// Is reports whether tools are those of a dry run.
func Is(tools command.Tools) bool {
	attended, ok := tools.(command.Attended)
	return ok && attended.DryRun()
}

// Fork returns the files for a script to work on in place of the given ones, or nil if
// it needs none: it is no dry run, or its files are a fork already.
func Fork(files command.FS, tools command.Tools) *vfs.FS {
	tree, ok := files.(*vfs.FS)
	if !ok || !Is(tools) || tree.IsFork() {
		return nil
	}
	return tree.Fork()
}
