package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/toolpipe/toolpipe/internal/engine/folders"
)

// Folders are where toolpipe keeps its files. They need not exist.
type Folders struct {
	Config string
	State  string // the audit log, logins and waiting approvals
	Cache  string // the catalog of the last start
}

// UserFolders returns the current user's folders.
func UserFolders() Folders {
	return Folders{Config: folders.Config(), State: folders.State(), Cache: folders.Cache()}
}

// ConfigFile returns the path of the user's own config.
func (f Folders) ConfigFile() string { return filepath.Join(f.Config, "config.json") }

// Absolute resolves a path on the command line, which a shell may have left unexpanded.
func Absolute(name string) string {
	dir, _ := os.Getwd()
	return absolute(name, dir)
}

// absolute resolves a path that a person wrote, from base or from their home.
func absolute(name, base string) string {
	if home := folders.Home(); home != "" && (name == "~" || strings.HasPrefix(name, "~/")) {
		return filepath.Join(home, name[1:])
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(base, name)
}
