package vfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/toolpipe/toolpipe/internal/text/gitignore"
)

// A veil is how far a path in a mount is kept from scripts.
type veil uint8

const (
	visible veil = iota
	leadsToHidden
	hidden
)

// hiding is a mount's hidden paths.
type hiding struct {
	veils map[string]veil // by folded path within the mount
	paths []string        // on the host, free of links, within the mount or not

	patterns gitignore.Rules
}

// defaultPatterns hide the usual files of secrets. A folder named .env is a Python environment.
var defaultPatterns = strings.Fields(`
	.env .env.* !.env/ !.env.*/ !.env*.example !.env*.sample !.env*.template
	!.env*.example.bak !.env*.sample.bak !.env*.template.bak
	.ssh .aws .azure .gnupg .kube .netrc _netrc .git-credentials .npmrc .pypirc .pgpass .vault-token
	**/.docker/config.json **/.config/gcloud **/.config/gh !**/node_modules/**`)

func (m Mount) patterns() []string {
	if m.HidePatterns == nil {
		return defaultPatterns
	}
	return m.HidePatterns
}

// matches reports whether the patterns hide a path whose folder they do not.
func (h hiding) matches(name string, isDir bool) bool {
	return len(h.patterns) > 0 && name != "." && h.patterns.Judge(strings.Split(fold(name), "/"), isDir) == gitignore.Matched
}

// kernelFolders would show the server's own environment and memory.
var kernelFolders = []string{"/proc", "/sys"}

// newHiding takes the mount's host path free of links.
func newHiding(host string, top fs.FileInfo, m Mount) (hiding, error) {
	h, hide := hiding{veils: map[string]veil{}}, m.Hide
	for _, line := range m.patterns() {
		h.patterns.Add(foldLetters(line), false)
	}
	mark := func(hostPath string, v veil) {
		if inside, ok := pathBelow(hostPath, top); ok {
			h.veils[fold(inside)] = max(h.veils[fold(inside)], v)
		}
	}
	for i, name := range slices.Concat(hide, kernelFolders) {
		resolved, err := trace(name, mark)
		if err != nil {
			return h, fmt.Errorf("hiding %s: %w", name, err)
		}
		if info, err := os.Stat(resolved); err == nil {
			if _, inside := pathBelow(host, info); inside {
				return h, fmt.Errorf("%s is hidden from scripts", name)
			}
		}
		if i < len(hide) {
			h.paths = append(h.paths, resolved)
		}
	}
	return h, nil
}

// trace resolves a host path whose end need not exist, and tells mark about each
// name that decides where it leads.
func trace(name string, mark func(hostPath string, v veil)) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	var at, rest string
	restart := func(absolute string) {
		volume := filepath.VolumeName(absolute)
		at, rest = volume+string(filepath.Separator), filepath.ToSlash(absolute[len(volume):])+"/"+rest
	}
	restart(name)
	for symlinks := 0; symlinks <= maxSymlinks; {
		var part string
		part, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		if part == "" {
			mark(at, hidden)
			return at, nil
		}
		next := filepath.Join(at, part)
		mark(next, leadsToHidden)
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		symlinks++
		if strings.Trim(rest, "/") == "" {
			mark(next, hidden)
		}
		if filepath.IsAbs(target) {
			restart(target)
		} else {
			rest = filepath.ToSlash(target) + "/" + rest
		}
	}
	return "", syscall.ELOOP
}

// pathBelow returns the way from the folder top to a host path, if that is top or lies below it.
func pathBelow(hostPath string, top fs.FileInfo) (string, bool) {
	for below := "."; ; {
		if info, err := os.Lstat(hostPath); err == nil && os.SameFile(info, top) {
			return below, true
		}
		above := filepath.Dir(hostPath)
		if above == hostPath {
			return "", false
		}
		hostPath, below = above, path.Join(filepath.Base(hostPath), below)
	}
}

// fold gives one spelling to all the paths that some file system takes for one:
// in another case, composed otherwise, with invisible characters or with trailing dots.
func fold(name string) string {
	name = foldLetters(name)
	if !strings.Contains(name, "./") && !strings.Contains(name, " /") && strings.TrimRight(name, ". ") == name {
		return name
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = cmp.Or(strings.TrimRight(part, ". "), part)
	}
	return strings.Join(parts, "/")
}

func foldLetters(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(name)
	}
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(name))
	return strings.ReplaceAll(name, "ß", "ss")
}

// veil is for a path whose folder is not hidden.
func (h hiding) veil(name string) veil {
	if len(h.veils) == 0 {
		return visible
	}
	return h.veils[fold(name)]
}

// linked returns the files that are hidden now and have several names, so that a hard
// link to one can be told. It gives up after looking at limit files.
func (h hiding) linked(limit int) (files map[identity]bool, complete bool) {
	files = map[identity]bool{}
	for _, top := range h.paths {
		_ = filepath.Walk(top, func(name string, info fs.FileInfo, err error) error {
			if err != nil {
				return nil
			}
			if id, inode := hostInode("", name, info); !info.IsDir() && inode.Links > 1 {
				files[id] = true
			}
			limit--
			if limit < 0 {
				return filepath.SkipAll
			}
			return nil
		})
	}
	return files, limit >= 0
}

func (p place) hostPath() string { return path.Join(p.dir.origin.path, p.name) }

func (p place) veil() veil {
	if p.dir.origin == nil || p.dir.mount.host == nil {
		return visible
	}
	return p.dir.mount.host.hiding.veil(p.hostPath())
}

// CheckWhole is a flag that, alone, makes OpenFile open nothing. It fails with a [Refusal]
// if a copy of the folder would lack a hidden file, and else with another error.
const CheckWhole = 1 << 27

func (o *op) checkWhole(name string) error {
	p, err := o.find(name, followAlways)
	if err != nil {
		return err
	}
	return cmp.Or[error](o.findHidden(p), syscall.EISDIR)
}

func (o *op) findHidden(p place) error {
	if len(o.hiddenIn(p.node)) > 0 {
		return p.refuse(syscall.EACCES, whyLeftOut)
	}
	infos, _ := o.list(p.node)
	for _, info := range infos {
		if !info.IsDir() {
			continue
		}
		if n, _ := o.step(p.node, info.Name()); n != nil && n.isDir() {
			if err := o.findHidden(place{dir: p.node, name: info.Name(), node: n}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Bars reports whether a ReadWrite mount's patterns keep a file or folder from being made at a clean, absolute path.
func (f *FS) Bars(at string, isDir bool) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	m, name := f.mountAt(at)
	return m != nil && m.guarded && m.host.hiding.matches(name, isDir)
}
