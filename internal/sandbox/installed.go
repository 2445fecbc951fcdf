package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// Installed reports whether a program's name is one that the config lists or the host has,
// and so not of a script's making.
func (h *Host) Installed(name string) bool {
	return slices.Contains(h.config.Allow, name) || slices.ContainsFunc(h.searchPath(), func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}
