package vfs

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

const (
	whyGit           = "in an rw mount only git's data can be changed; its hooks, config and pointers decide what git runs on the host"
	whyNewRepository = "no new git repository can be made in an rw mount, since its hooks and config would run on the host; use /tmp or an overlay"
	whyStartup       = "read-only in an rw mount, since a client, an editor, git or a login shell starts programs by it; write it elsewhere and ask the user to move it"
)

// startupFiles are the files and folders by which the host's programs start others,
// under the name of the folder that they must be in, or "" for any. Names are folded.
var startupFiles = map[string][]string{
	"": strings.Fields(`
		.mcp.json .claude .claude.json claude_desktop_config.json .codex .cursor .gemini .windsurf .codeium
		.continue .roo .kiro .amazonq .opencode opencode.json opencode.jsonc .aider.conf.yml
		.vscode .idea .zed .devcontainer .devcontainer.json .vim .vimrc .exrc .nvimrc .nvim.lua
		.emacs .emacs.d .dir-locals.el .helix
		.envrc .direnv .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases
		.zshrc .zshenv .zprofile .zlogin .zlogout .kshrc .cshrc .tcshrc .login .xprofile .xinitrc .tmux.conf
		.gitconfig .githooks .husky`),
	".config": strings.Fields("autostart claude code cursor direnv environment.d fish git nvim opencode systemd toolpipe zed"),
	".github": {"hooks"},
	"library": {"launchagents"},
}

// gitData matches the folded paths, within a repository's own folder, that start no
// program and point nowhere. A rebase's plan is not among them: it can hold commands.
var gitData = lazy.Regexp(`^((objects|refs|logs|reftable|rr-cache|sequencer|lfs)(/.*)?|info(/(refs.*|exclude|sparse-checkout))?|` +
	`([a-z_]*head|[a-z_]*msg|merge_[a-z]*|auto_merge|bisect_[a-z_]*|index|packed-refs|shallow|gc|(shared|next-)index[^/]*|shallow_[^/]*)(\.[^/]*)?)$`)

var (
	gitPointers     = []string{"objects/info/alternates", "objects/info/http-alternates"}
	repositoryParts = []string{"head", "objects", "refs", "commondir"}
)

// A zone is what the guard knows of a path in a mount, from the names on the way to it.
type zone struct {
	path     string // within the mount
	name     string // the last one, folded
	git      string // the folded path within a repository's own folder, if it is in one
	startup  bool
	packages bool // below node_modules, where packages bring settings that nothing reads

	linked map[string]veil // where the mount's guarded links and git's configs lead, by folded path
}

func (z zone) child(name string) zone {
	folder := z.name
	z.path, z.name = path.Join(z.path, name), fold(name)
	switch {
	case z.name == ".git":
		z.git = "."
	case z.git != "":
		z.git = path.Join(z.git, z.name)
	case z.name == "node_modules":
		z.packages = true
	case !z.packages:
		z.startup = z.startup || slices.Contains(startupFiles[""], z.name) || slices.Contains(startupFiles[folder], z.name)
	}
	z.startup = z.startup || len(z.linked) > 0 && z.linked[fold(z.path)] == hidden
	return z
}

// why says why the path cannot be changed, or is empty.
func (z zone) why() string {
	switch {
	case z.startup:
		return whyStartup
	case z.git != "" && (!gitData().MatchString(z.git) || slices.Contains(gitPointers, z.git)):
		return whyGit
	}
	return ""
}

// topZone returns the zone of a mount's top folder, given its host path free of links.
// A folder such as .vscode that is itself mounted was meant to be written; .git is never.
func topZone(host string, top fs.FileInfo) zone {
	var z zone
	for name := range strings.SplitSeq(filepath.ToSlash(host), "/") {
		z = z.child(name)
	}
	z = zone{path: ".", name: z.name, git: z.git}
	linked := map[string]veil{}
	z.traceLinks(host, marker(linked, top))
	z.linked = linked
	return z
}

// marker returns a function for trace, which notes in linked the paths below the folder top.
func marker(linked map[string]veil, top fs.FileInfo) func(hostPath string, v veil) {
	return func(hostPath string, v veil) {
		if inside, ok := pathBelow(hostPath, top); ok && inside != "." {
			linked[fold(inside)] = max(linked[fold(inside)], v)
		}
	}
}

// traceLinks tells mark where the symbolic links lead that are among the guarded files
// at the top of a mount: a .bashrc or a hook is often a link into an ordinary folder.
func (z zone) traceLinks(host string, mark func(hostPath string, v veil)) {
	const depth = 3
	entries, _ := os.ReadDir(host)
	for _, entry := range entries {
		below, at := z.child(entry.Name()), filepath.Join(host, entry.Name())
		switch guarded := below.why() != ""; {
		case guarded && below.git != "." && entry.Type() == fs.ModeSymlink:
			_, _ = trace(at, mark)
		case entry.IsDir() && (guarded || startupFiles[below.name] != nil) && strings.Count(below.path, "/") < depth-1:
			below.traceLinks(at, mark)
		}
	}
}
