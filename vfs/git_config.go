package vfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// Git's config can have it run hooks from any folder, and read more config from any file. The guard covers those too.

var (
	gitSetting = lazy.Regexp(`(?m)^(?:\x{feff}|[ \t])*(?:\[([\w.-]+)(?:"(?:\\.|[^"\\])*"|[^\]"])*\][ \t]*)*` + // a section
		`(?:([\w-]+)[ \t]*=[ \t]*((?:\\\r?\n|\\.|"(?:\\\r?\n|\\.|[^"\\])*"|[ \t]*[^\s"\\#;]|[ \t]+(?:\\\r?\n|\\.|"[^"]*"))*))?`) // a key and its value
	gitQuoting = strings.NewReplacer("\\\r\n", "", "\\\n", "", `\\`, `\`, `\"`, `"`, `\t`, "\t", `"`, "")
	gitHooks   = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
		post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
		reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change`)
)

// gitConfigs follows the configs of the work trees in and around a mount.
type gitConfigs struct {
	host  string // free of links
	top   fs.FileInfo
	known sync.Map // a *gitConfig by the host path of its work tree
}

// A gitConfig is what one work tree's config leads to. It is not changed once it has been read.
type gitConfig struct {
	tree   string
	top    fs.FileInfo
	stamps map[string]string // of each file that was looked for
	linked map[string]veil   // as in a zone
}

func hostStamp(name string) string {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// guard returns linked, with all that the config of a host folder's repository now leads to.
func (g *gitConfigs) guard(tree string, linked map[string]veil) map[string]veil {
	known, _ := g.known.Load(tree)
	c, _ := known.(*gitConfig)
	if c == nil || c.isOutdated() {
		c = &gitConfig{tree: tree, top: g.top, stamps: map[string]string{}, linked: map[string]veil{}}
		c.readAll()
		g.known.Store(tree, c)
	}
	if len(c.linked) == 0 {
		return linked
	}
	all := maps.Clone(c.linked)
	for name, v := range linked {
		all[name] = max(all[name], v)
	}
	return all
}

func (c *gitConfig) isOutdated() bool {
	for name, stamp := range c.stamps {
		if hostStamp(name) != stamp {
			return true
		}
	}
	return false
}

func (c *gitConfig) text(name string) string {
	c.stamps[name] = hostStamp(name)
	if c.stamps[name] == "" {
		return ""
	}
	data, _ := os.ReadFile(name)
	return string(data)
}

// gitPath resolves a path as git's files spell it.
func gitPath(folder, name string) string {
	if below, ok := strings.CutPrefix(name, "~/"); ok {
		folder, _ = os.UserHomeDir()
		name = below
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(folder, name)
}

func (c *gitConfig) readAll() {
	own := filepath.Join(c.tree, ".git")
	if pointer, ok := strings.CutPrefix(c.text(own), "gitdir:"); ok {
		own = gitPath(c.tree, strings.TrimSpace(pointer))
	}
	common := gitPath(own, strings.TrimSpace(c.text(filepath.Join(own, "commondir"))))
	for _, name := range []string{"/etc/gitconfig", cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), "~/.gitconfig"),
		cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config") + "/git/config", filepath.Join(common, "config"), "config.worktree"} {
		c.read(gitPath(own, name), 0)
	}
}

// read takes every value, whichever would win, and every include, whatever its condition.
func (c *gitConfig) read(file string, depth int) {
	const deepest = 10 // as in git
	var section string
	for _, found := range gitSetting().FindAllStringSubmatch(c.text(file), -1) {
		section = cmp.Or(found[1], section)
		switch key, value := strings.ToLower(section+"."+found[2]), gitQuoting.Replace(found[3]); {
		case value == "":
		case key == "core.hookspath":
			c.markHooks(gitPath(c.tree, value))
		case (key == "include.path" || key == "includeif.path") && depth < deepest:
			included := gitPath(filepath.Dir(file), value)
			_, _ = trace(included, marker(c.linked, c.top))
			c.read(included, depth+1)
		}
	}
}

// markHooks marks each hook too, since it may be a link, or lie at the top of the work tree.
func (c *gitConfig) markHooks(folder string) {
	if folder != c.tree {
		_, _ = trace(folder, marker(c.linked, c.top))
	}
	for _, hook := range gitHooks {
		_, _ = trace(filepath.Join(folder, hook), marker(c.linked, c.top))
	}
}

// guardAround is guard for the repositories that can lead into the mount from elsewhere: those above it, and just below its top.
func (g *gitConfigs) guardAround(linked map[string]veil) map[string]veil {
	trees := []string{g.host}
	for at := g.host; at != filepath.Dir(at); at = filepath.Dir(at) {
		trees = append(trees, filepath.Dir(at))
	}
	entries, _ := os.ReadDir(g.host)
	for _, entry := range entries {
		trees = append(trees, filepath.Join(g.host, entry.Name()))
	}
	for _, tree := range trees {
		if _, err := os.Lstat(filepath.Join(tree, ".git")); err == nil || tree == filepath.Dir(tree) { // the root stands for the user's own config
			linked = g.guard(tree, linked)
		}
	}
	return linked
}
