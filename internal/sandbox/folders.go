package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/vfs"
)

// A folder is one of the host's that programs and the shell may read.
type folder struct {
	guest, host string // host is free of symbolic links
	system      bool
	hide        []string // host paths
}

var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

func (h *Host) findFolders() error {
	var hide []string
	for _, path := range h.config.Hide {
		hide = append(hide, resolved(path))
	}
	home, _ := os.UserHomeDir()
	h.links = map[string]string{}
	for _, guest := range systemFolders {
		f := folder{guest: guest, host: resolved(guest), system: true, hide: hide}
		if !isFolder(guest) {
			continue
		}
		if home != "" && within(resolved(home), f.host) {
			f.hide = append(slices.Clone(hide), resolved(home))
		}
		if f.host != guest && within(f.host, "/usr") && filepath.Dir(guest) == "/" {
			h.links[guest[1:]] = f.host[1:]
		}
		h.addFolder(f)
	}
	for i, path := range h.config.Paths {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = home + path[1:]
		}
		f := folder{guest: filepath.Clean(path), host: resolved(path), hide: hide}
		if err := f.check(); err != nil {
			return fmt.Errorf("programs.paths[%d]: %s %w", i, path, err)
		}
		h.addFolder(f)
	}
	return nil
}

func (f folder) check() error {
	isSpecial := func(path string) bool {
		return slices.Contains([]string{"/", "/home", "/home/agent", "/tmp", "/etc", "/var", "/var/cache"}, path) ||
			within(path, "/proc") || within(path, "/sys") || within(path, "/dev")
	}
	switch {
	case !filepath.IsAbs(f.guest):
		return errors.New("must start with / or ~/")
	case !isFolder(f.host):
		return errors.New("is not a folder")
	case isSpecial(f.guest) || isSpecial(f.host):
		return errors.New("cannot be shown; name the folders that programs need")
	case slices.ContainsFunc(f.hide, func(hidden string) bool { return within(f.host, hidden) }):
		return errors.New("holds toolpipe's own files")
	}
	return nil
}

func (h *Host) addFolder(f folder) {
	if !slices.Contains(h.setup.Folders, f.guest) {
		h.folders = append(h.folders, f)
		h.setup.Folders = append(h.setup.Folders, f.guest)
	}
}

// show mounts a folder in a workspace whose own mounts are at the paths taken.
func (s *Space) show(files *vfs.FS, f folder, taken []string) error {
	if slices.ContainsFunc(taken, func(guest string) bool { return within(guest, f.guest) }) {
		delete(s.links, f.guest[1:])
	}
	if slices.Contains(taken, f.guest) {
		return nil
	}
	hide := slices.DeleteFunc(slices.Clone(f.hide), func(hidden string) bool { return !within(hidden, f.host) })
	if s.links[f.guest[1:]] == "" {
		except := slices.DeleteFunc(slices.Clone(taken), func(guest string) bool { return !within(guest, f.guest) })
		for _, hidden := range hide {
			except = append(except, f.guest+strings.TrimPrefix(hidden, f.host))
		}
		s.binds = append(s.binds, bindAround(bind{Host: f.host, Guest: f.guest, Layered: !f.system || f.guest == "/opt"}, except)...)
	}
	return files.Mount(vfs.Mount{Host: f.host, Guest: f.guest, Hide: hide, HidePatterns: []string{}})
}

// A bind lets programs reach a folder past FUSE. For one that is read-only this only
// saves time: without it they see the workspace's mount of the same folder.
type bind struct {
	Host, Guest string
	Writable    bool

	// Layered puts an overlay file system in between, through which no socket or named
	// pipe leads to the host's processes. A read-only mount does not stop those.
	Layered bool
}

// bindAround returns binds for as much of a folder as does not lead to the guest paths in except.
func bindAround(whole bind, except []string) (binds []bind) {
	if !slices.ContainsFunc(except, func(path string) bool { return within(path, whole.Guest) }) {
		return []bind{whole}
	}
	if slices.Contains(except, whole.Guest) {
		return nil
	}
	const mostParts = 64
	entries, _ := os.ReadDir(whole.Host)
	for _, entry := range entries[:min(len(entries), mostParts)] {
		if entry.IsDir() {
			part := whole
			part.Host, part.Guest = filepath.Join(whole.Host, entry.Name()), filepath.Join(whole.Guest, entry.Name())
			binds = append(binds, bindAround(part, except)...)
		}
	}
	return binds
}
