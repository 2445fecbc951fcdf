package demo

import (
	"embed"
	"io/fs"
	"os"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/vfs"
)

// Folder is where scripts see the demo's files: a table of orders, and a small project.
const Folder = "/demo"

//go:embed files
var files embed.FS

// CanAddFiles reports whether a config has room for the demo's files. A stored workspace
// has none: its mounts are part of its name, so one more would open another workspace.
func CanAddFiles(c *config.Config) bool {
	for _, mount := range c.Mounts {
		if strings.HasPrefix(mount.Guest+"/", Folder+"/") {
			return false
		}
	}
	return !c.Lasting
}

// AddFiles copies the demo's files into an empty folder of the host, and mounts that as an
// overlay. Changes can then be applied for real, to files that are not the person's.
func AddFiles(c *config.Config, host string) error {
	c.Mounts = append(c.Mounts, vfs.Mount{Host: host, Guest: Folder, Mode: vfs.Overlay})
	inside, _ := fs.Sub(files, "files")
	return os.CopyFS(host, inside)
}
