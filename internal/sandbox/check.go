package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/vfs"
)

// Try brings a sandbox up and down again. Its error names the cause and the cure.
func (h *Host) Try() error {
	if !supported {
		return errUnsupported
	}
	files := vfs.New(1 << 20)
	defer files.Close()
	space, err := h.Open(files, "")
	if err != nil {
		return err
	}
	defer space.Close()
	r := space.Begin(RunOptions{Files: files, End: func(error) {}, Note: func(string) {}})
	defer r.Close()
	b, err := r.enter()
	r.box.Store(b)
	return err
}

// A Resolution says what a program's name comes to.
type Resolution struct {
	File string // in the sandbox; empty if there is none

	// Own is the file that the name means to the person, if programs cannot see that
	// one, and Needs the entry of programs.paths that would show it.
	Own, Needs string
}

// Resolve looks a name up in the sandbox's PATH, and in the person's.
func (h *Host) Resolve(name string) (r Resolution) {
	at := slices.IndexFunc(h.setup.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	if at < 0 {
		return r
	}
	for _, dir := range filepath.SplitList(strings.TrimPrefix(h.setup.Env[at], "PATH=")) {
		if file, err := exec.LookPath(filepath.Join(dir, name)); err == nil && h.unseen(file) == "" {
			r.File = file
			break
		}
	}
	if own, err := exec.LookPath(name); err == nil && h.unseen(own) != "" {
		r.Own, r.Needs = own, installFolder(h.unseen(own))
	}
	return r
}

// Installed reports whether a program's name is one that the config lists or the host has,
// and so not of a script's making.
func (h *Host) Installed(name string) bool {
	return slices.Contains(h.config.Allow, name) || slices.ContainsFunc(h.searchPath(), func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// unseen returns the file or its link's target, whichever programs cannot see, or "".
func (h *Host) unseen(file string) string {
	for _, path := range []string{resolved(file), file} {
		shows := func(f folder) bool { return within(path, f.guest) || within(path, f.host) }
		if !slices.ContainsFunc(h.folders, shows) {
			return path
		}
	}
	return ""
}

// installFolder guesses which folder holds all that a program needs. It never names the whole home folder.
func installFolder(file string) string {
	home, _ := os.UserHomeDir()
	dir := filepath.Dir(file)
	above := filepath.Dir(dir)
	if base := filepath.Base(dir); (base == "bin" || base == "shims") && !slices.Contains([]string{"/", home, home + "/.local", home + "/.cargo"}, above) {
		dir = above
	}
	if home != "" && within(dir, home) {
		return "~" + strings.TrimPrefix(dir, home)
	}
	return dir
}
