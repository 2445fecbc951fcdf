// Package folders says where toolpipe keeps the current user's files. They need not exist.
package folders

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
)

// Config holds config.json.
func Config() string { return find("XDG_CONFIG_HOME", ".config", "Application Support", "AppData") }

// ConfigFile is the user's own config.
func ConfigFile() string { return filepath.Join(Config(), "config.json") }

// State holds the audit log, logins and the runs that wait.
func State() string { return find("XDG_STATE_HOME", ".local/state", "Application Support", "AppData") }

// Cache holds the catalog of the last start.
func Cache() string { return find("XDG_CACHE_HOME", ".cache", "Caches", "LocalAppData") }

func find(variable, underHome, underLibrary, windowsVariable string) string {
	dir := os.Getenv(variable)
	switch {
	case filepath.IsAbs(dir):
	case runtime.GOOS == "windows":
		dir = os.Getenv(windowsVariable)
	case runtime.GOOS == "darwin":
		dir = filepath.Join(Home(), "Library", underLibrary)
	default:
		dir = filepath.Join(Home(), underHome)
	}
	if !filepath.IsAbs(dir) { // never the current folder, where anyone may have left a config
		dir = NoHome
	}
	return filepath.Join(dir, "toolpipe")
}

// NoHome stands for the home of a user who has none. Nothing can be made under it.
var NoHome = filepath.Join(os.DevNull, "HOME-is-not-set")

// Home returns the user's home folder, also where a job runner has left HOME out, or "".
func Home() string {
	if home, err := os.UserHomeDir(); err == nil {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
}
