package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/toolpipe/toolpipe/internal/engine/folders"
)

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
