package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/vfs"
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

var mountModes = map[string]vfs.MountMode{"ro": vfs.ReadOnly, "overlay": vfs.Overlay, "rw": vfs.ReadWrite}

// ModeName returns a mount mode as a person writes it.
func ModeName(mode vfs.MountMode) string {
	for name, known := range mountModes {
		if known == mode {
			return name
		}
	}
	return ""
}

// ParseMount reads HOST:GUEST[:ro|overlay|rw]. A relative HOST starts at base.
func ParseMount(text, base string) (vfs.Mount, error) {
	mount := vfs.Mount{Mode: vfs.ReadOnly}
	host, guest := cutLast(text)
	if mode, ok := mountModes[guest]; ok {
		mount.Mode = mode
		host, guest = cutLast(host)
	}
	if host == "" || !path.IsAbs(guest) {
		return mount, fmt.Errorf("mount %q: write HOST:GUEST[:ro|overlay|rw], where GUEST starts with /, as in ./project:/project:overlay", text)
	}
	mount.Host, mount.Guest = absolute(host, base), path.Clean(guest)
	return mount, nil
}

// cutLast splits at the last colon, because a Windows HOST has one of its own.
func cutLast(text string) (before, after string) {
	at := strings.LastIndexByte(text, ':')
	return text[:max(at, 0)], text[at+1:]
}
