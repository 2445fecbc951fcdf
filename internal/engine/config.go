package engine

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/vfs"
)

// Config is all that an engine is made from. Its zero value is a shell with no tools
// that keeps nothing on disk.
type Config struct {
	Servers  map[string]capabilities.Server
	APIs     map[string]capabilities.API
	CLIs     map[string]capabilities.CLI
	Sites    []capabilities.Site
	Funcs    []Func
	Mounts   []vfs.Mount
	Hide     []string // as vfs.Mount.HidePatterns, for the mounts that have none
	Workdir  string   // where runs start, if not in /home/agent
	Programs sandbox.Config
	Policy   policy.Policy
	Callers  capabilities.Callers
	Limits   policy.Limits

	Store     string // the SQLite file or PostgreSQL URL in which workspaces last; with none they live in memory
	Source    string // the config file's path, which sets its workspaces apart in the store
	Workspace string // the one that the person has asked for, in place of "default"

	Database     string // the PostgreSQL URL through which it shares runs, approvals, rates, tokens and the audit log
	RedactionKey string // in place of the one in StateDir

	Audit    string   // the audit log's path
	StateDir string   // for logins, the redaction key and the runs that wait
	CacheDir string   // for tool lists and result shapes
	Private  []string // more host paths that no mount shows

	Log      *slog.Logger
	Patience time.Duration // how long a run waits for the person; ten minutes if zero
}

// mounts reports whether a path lies below the top of a mount.
func (c Config) mounts(path string) bool {
	return slices.ContainsFunc(c.Mounts, func(m vfs.Mount) bool { return strings.HasPrefix(path, m.Guest+"/") })
}

// startFolder returns Workdir. It makes that if it is missing, but never in a folder of the host.
func (c Config) startFolder(files *vfs.FS) string {
	if c.Workdir != "" && !c.mounts(c.Workdir+"/") {
		_ = files.MkdirAll(c.Workdir, 0o755) // the shell says so if it cannot start there
	}
	return c.Workdir
}

// MountModes has the word for each [vfs.MountMode].
var MountModes = []string{vfs.ReadOnly: "ro", vfs.Overlay: "overlay", vfs.ReadWrite: "rw"}

// MountText returns a mount as --mount takes it, and as the store's keys have it.
func MountText(m vfs.Mount) string { return m.Host + ":" + m.Guest + ":" + MountModes[m.Mode] }

// A Func is a Go function as a tool.
type Func struct {
	add func(*capabilities.Broker) error
}

// NewFunc takes what [capabilities.AddFunc] does.
func NewFunc[In, Out any](f capabilities.Func, fn func(context.Context, In) (Out, error)) Func {
	return Func{func(b *capabilities.Broker) error { return capabilities.AddFunc(b, f, fn) }}
}
