package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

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
	return Folders{
		Config: userFolder("XDG_CONFIG_HOME", os.UserConfigDir),
		State:  userFolder("XDG_STATE_HOME", userStateDir),
		Cache:  userFolder("XDG_CACHE_HOME", os.UserCacheDir),
	}
}

// ConfigFile returns the path of the user's own config.
func (f Folders) ConfigFile() string { return filepath.Join(f.Config, "config.json") }

func userFolder(variable string, systemDefault func() (string, error)) string {
	dir := os.Getenv(variable)
	if !filepath.IsAbs(dir) {
		var err error
		if dir, err = systemDefault(); err != nil {
			dir = os.DevNull // with no home there is no config, and never one in the current folder
		}
	}
	return filepath.Join(dir, "toolpipe")
}

func userStateDir() (string, error) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Absolute resolves a path on the command line, which a shell may have left unexpanded.
func Absolute(name string) string {
	dir, _ := os.Getwd()
	return absolute(name, dir)
}

// absolute resolves a path that a person wrote, from base or from their home.
func absolute(name, base string) string {
	if home, err := os.UserHomeDir(); err == nil && (name == "~" || strings.HasPrefix(name, "~/")) {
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
