// Package sandbox runs the host's real programs over a workspace's files, and lets
// them reach nothing else.
//
// A [Host] is what a config allows. It gives each workspace a [Space], and each run in
// that is a [Run], whose first program brings up these processes:
//
//	server   serves the workspace by FUSE, holds the limits and is the proxy
//	└ keeper   this binary, in namespaces of its own: it makes the mounts, so that the host never has one
//	  └ bwrap    makes the workspace the root, and takes away the network and all capabilities
//	    └ init     this binary, as process 1: it starts, signals and reaps the programs
//
// The server relies on init for nothing that confines. Each process dies with the one
// above it. Between a workspace's runs they stay for a while, with no program in them.
//
// Call [Main] first in main.
package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// Config is the key "programs" of a config file, and what goes with it.
type Config struct {
	Allow []string          `json:"allow"` // names, or "*"
	Paths []string          `json:"paths"` // more host folders to show
	Env   map[string]string `json:"env"`
	Hosts []string          `json:"hosts"` // HOST or HOST:PORT

	Reserved []string      `json:"-"` // as in [command.ProgramSetup]
	Hide     []string      `json:"-"` // host paths that no folder shows
	CacheDir string        `json:"-"` // holds a folder for each workspace; in the user's cache folder if empty
	Limits   policy.Limits `json:"-"`
}

// A Host is the programs, folders and hosts that a config allows. It is safe for concurrent use.
type Host struct {
	config  Config
	folders []folder
	links   map[string]string // the host's /bin, /lib and their kin, where they are symbolic links
	etc     *vfs.FS
	hosts   []allowedHost
	setup   command.ProgramSetup

	mu        sync.Mutex
	idle      []idleBox // the longest idle first
	preparing int       // sandboxes that are being brought up ahead of need
}

// cacheGuest is where programs find their workspace's folder on disk.
const cacheGuest = "/var/cache/agent"

// Check finds what is wrong with a config on any machine.
func (c Config) Check() error {
	for i, name := range c.Allow {
		if name != "*" && (name == "" || strings.ContainsAny(name, "/*?[ ,")) {
			return fmt.Errorf(`programs.allow[%d]: %q is not a program's name or "*"; a folder goes under programs.paths`, i, name)
		}
	}
	_, err := parseHosts(c.Hosts)
	return err
}

// New finds a config's folders. Where there can be no sandbox it still succeeds, and each start is refused.
func New(config Config) (*Host, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.Limits = config.Limits.WithDefaults()
	if config.CacheDir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("programs need a cache folder: %w", err)
		}
		config.CacheDir = filepath.Join(base, "toolpipe", "programs")
	}
	config.Hide = append(slices.Clone(config.Hide), config.CacheDir)
	h := &Host{config: config, setup: command.ProgramSetup{Allow: config.Allow, Reserved: config.Reserved}}
	h.hosts, _ = parseHosts(config.Hosts)
	if !supported {
		h.setup.Unavailable = errUnsupported.Error()
		return h, nil
	}
	if err := h.findFolders(); err != nil {
		return nil, err
	}
	h.setup.Env = h.environment()
	go dropOldCaches(config.CacheDir)
	var err error
	h.etc, err = newEtc()
	return h, err
}

// Close lets go of the host's folders. Close each [Space] first.
func (h *Host) Close() error {
	if h == nil || h.etc == nil {
		return nil
	}
	return h.etc.Close()
}

// toolchainHomes are the variables by which a toolchain finds a folder that it would look for in $HOME.
var toolchainHomes = map[string]string{"/go/pkg/mod": "GOMODCACHE", "/.rustup": "RUSTUP_HOME"}

func (h *Host) environment() []string {
	env := map[string]string{
		"PATH":           strings.Join(h.searchPath(), ":"),
		"XDG_CACHE_HOME": cacheGuest, "GOMODCACHE": cacheGuest + "/go-mod", "npm_config_cache": cacheGuest + "/npm",
		"GOTMPDIR":           cacheGuest + "/" + scratchFolder,
		"GIT_OPTIONAL_LOCKS": "0", // or git status would leave a copy of the index in the overlay
	}
	for _, folder := range h.folders {
		for suffix, name := range toolchainHomes {
			if strings.HasSuffix(folder.guest, suffix) {
				env[name] = folder.guest
			}
		}
	}
	maps.Copy(env, proxyVariables(h.hosts))
	maps.Copy(env, h.config.Env)
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// searchPath is the part of the person's PATH that programs can see, so that a name means what it does to them.
func (h *Host) searchPath() (dirs []string) {
	candidates := filepath.SplitList(os.Getenv("PATH"))
	for _, folder := range h.folders {
		if !folder.system {
			candidates = append(candidates, filepath.Join(folder.guest, "bin"))
		}
	}
	for _, dir := range append(candidates, "/usr/local/bin", "/usr/bin", "/bin") {
		dir = filepath.Clean(dir)
		if h.setup.Holds(dir) && isFolder(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Open shows a workspace the folders that programs see, once its own mounts are made.
// Workspaces of one key share a cache folder, also from one server to the next.
func (h *Host) Open(files *vfs.FS, key string) (*Space, error) {
	s := &Space{host: h, setup: h.setup, links: maps.Clone(h.links), key: key}
	if !supported {
		return s, nil
	}
	if err := s.openCache(); err != nil {
		return nil, err
	}
	var taken []string
	for _, m := range files.Mounts() {
		taken = append(taken, m.Guest)
		if h.setup.Holds(m.Guest) {
			s.setup.Except = append(s.setup.Except, m.Guest)
		}
	}
	err := files.Mount(vfs.Mount{Host: s.cache.dir, Guest: cacheGuest, HidePatterns: []string{}})
	if !slices.Contains(taken, "/etc") {
		err = errors.Join(err, files.Attach("/etc", h.etc, "/etc"))
	}
	for _, folder := range h.folders {
		err = errors.Join(err, s.show(files, folder, taken))
	}
	return s, err
}

func (s *Space) openCache() error {
	sum := sha256.Sum256([]byte(s.key))
	s.cache = &cache{dir: filepath.Join(s.host.config.CacheDir, fmt.Sprintf("%x", sum[:10]))}
	if err := s.cache.prepare(); err != nil {
		return fmt.Errorf("programs need a cache folder: %w", err)
	}
	return nil
}
