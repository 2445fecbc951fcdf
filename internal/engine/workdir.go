package engine

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/vfs"
)

// startFolder returns Workdir. It makes that if it is missing, but never in a folder of the host.
func (c Config) startFolder(files *vfs.FS) string {
	holds := func(m vfs.Mount) bool { return strings.HasPrefix(c.Workdir+"/", m.Guest+"/") }
	if c.Workdir != "" && !slices.ContainsFunc(c.Mounts, holds) {
		_ = files.MkdirAll(c.Workdir, 0o755) // the shell says so if it cannot start there
	}
	return c.Workdir
}
