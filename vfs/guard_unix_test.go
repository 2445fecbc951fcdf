//go:build linux || darwin

package vfs_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/toolpipe/toolpipe/vfs"
)

// do carries out steps such as "write a; mv a b" below /p, and stops at the first failure.
func do(tree *vfs.FS, steps string) error {
	for step := range strings.SplitSeq(steps, "; ") {
		words := strings.Split(step, " ")
		first, last := "/p/"+words[1], "/p/"+words[len(words)-1]
		err := map[string]func() error{
			"read":    func() error { return errorOf(tree.Stat(first)) },
			"write":   func() error { return write(tree, first, "new") },
			"replace": func() error { return replace(tree, first, vfs.ReplaceName, 0o644, "new") },
			"rewrite": func() error { return replace(tree, first, vfs.ReplaceContent, 0o644, "new") },
			"relink":  func() error { return replace(tree, last, vfs.ReplaceName, fs.ModeSymlink, words[1]) },
			"mkdir":   func() error { return tree.MkdirAll(first, 0o755) },
			"chmod":   func() error { return tree.Chmod(first, 0o755) },
			"rm":      func() error { return tree.RemoveAll(first) },
			"mv":      func() error { return tree.Rename(first, last) },
			"ln":      func() error { return tree.Link(first, last) },
			"symlink": func() error { return tree.Symlink(words[1], last) },
		}[words[0]]()
		if err != nil {
			return err
		}
	}
	return nil
}

func repository(t *testing.T) string {
	entries := map[string]string{".git/hooks/pre-push": "-> ../../scripts/pre-push", ".bashrc": "-> dotfiles/bashrc"}
	for name := range strings.FieldsSeq(`a scripts/pre-push dotfiles/bashrc .vscode/tasks.json app/.envrc
		.git/HEAD .git/config .git/hooks/pre-commit.sample .git/objects/info/packs .git/refs/heads/main .git/info/exclude
		sub/.git .git/modules/lib/sub/HEAD .git/modules/lib/sub/config .git/modules/lib/sub/objects/x .git/modules/lib/sub/refs/x
		.git/worktrees/w/HEAD .git/worktrees/w/commondir .git/worktrees/w/gitdir
		bare/HEAD bare/config bare/objects/x bare/refs/x node_modules/x/.vscode/tasks.json`) {
		entries[name] = "old"
	}
	return project(t, entries)
}

// eachGuarded runs steps on a new rw mount, and on a fork of one.
func eachGuarded(t *testing.T, host func(*testing.T) string, steps string, want func(*testing.T, error)) {
	t.Run(steps, func(t *testing.T) {
		tree := mounted(t, vfs.Mount{Host: host(t), Guest: "/p", Mode: vfs.ReadWrite})
		want(t, do(tree.Fork(), steps))
		want(t, do(tree, steps))
	})
}

func refusedFor(reason string) func(*testing.T, error) {
	return func(t *testing.T, err error) {
		t.Helper()
		if refusal, ok := errors.AsType[*vfs.Refusal](err); !ok || !strings.Contains(refusal.Why, reason) {
			t.Errorf("got %v, want a refusal with %q", err, reason)
		}
	}
}

func allowed(t *testing.T, err error) { t.Helper(); check(t, err) }

func TestTheGuardRefusesWhatTheHostWouldRun(t *testing.T) {
	for reason, cases := range map[string][]string{
		"git's data": {
			"write .git/hooks/pre-commit", "write .git/config", "replace .git/config", "rewrite .git/config", "write .git/config.lock",
			"write .git/CONFIG", "write .git/config.worktree", "write .git/commondir", "write .git/info/attributes",
			"write .git/objects/info/alternates", "mkdir .git/rebase-merge", "rm .git/config", "mv .git elsewhere", "mv .git/hooks h",
			"mv .git/hooks/pre-commit.sample .git/hooks/pre-commit", "mv a .git/config", "chmod .git/hooks/pre-commit.sample",
			"ln .git/config twin", "ln a .git/hooks/pre-commit", "symlink .git/hooks h; write h/pre-commit",
			"symlink ../../a .git/refs/x", "relink ../a .git/HEAD", "mkdir d; symlink x d/l; mv d .git/refs/d",
			"rm .git/objects/info; mkdir d; write d/alternates; mv d .git/objects/info",
			"write sub/.git", "write .git/modules/lib/sub/config", "mkdir .git/modules/lib/sub/hooks", "write .git/worktrees/w/gitdir",
			"rm .git/modules/lib/sub/HEAD; write .git/modules/lib/sub/config", "write bare/config",
		},
		"no new git repository": {
			"mkdir app/.git", "write app/.git", "mkdir app/.GIT", "mkdir app/.git.", "mkdir app/.g\u200cit", "symlink ../bare app/.git",
			"mkdir d; mv d app/.git", "mkdir d/objects; mkdir d/refs; write d/config; write d/HEAD",
			"mkdir d/objects; write d/HEAD; mkdir r; mv r d/refs", "rm bare/HEAD; write bare/config; write bare/HEAD",
		},
		"starts programs": {
			"write .mcp.json", "write .MCP.json", "replace .mcp.json", "mkdir .claude", "write .vscode/tasks.json", "write app/.envrc",
			"rm .vscode", "mv .vscode v", "mv a .envrc", "symlink a .zshrc", "ln .vscode/tasks.json twin", "mkdir .config/fish",
			"mkdir c/fish; write c/fish/config.fish; mv c .config", "symlink app .config", "mv node_modules/x x",
			"write .bashrc", "write dotfiles/bashrc", "write scripts/pre-push", "mv scripts old",
		},
	} {
		for _, steps := range cases {
			eachGuarded(t, repository, steps, refusedFor(reason))
		}
	}
}

func TestTheGuardLetsWorkAndGitsDataThrough(t *testing.T) {
	for _, steps := range []string{
		"write a; write .gitignore; mkdir .github/workflows; write scripts/other", "mv app app2", "mv sub sub2", "rm node_modules",
		"write .git/index.lock; mv .git/index.lock .git/index", "write .git/HEAD.lock; mv .git/HEAD.lock .git/HEAD",
		"mkdir .git/objects/ab; write .git/objects/ab/tmp; ln .git/objects/ab/tmp .git/objects/ab/cd; rm .git/objects/ab",
		"mkdir .git/refs/heads/hooks; write .git/refs/heads/config", "write .git/COMMIT_EDITMSG; write .git/ORIG_HEAD; write .git/gc.pid",
		"write .git/modules/lib/sub/index; write .git/worktrees/w/index; write bare/refs/y",
	} {
		eachGuarded(t, repository, steps, allowed)
	}
}

func TestAMountInsideGitsFolderIsGuarded(t *testing.T) {
	hooks := func(t *testing.T) string { return repository(t) + "/.git/hooks" }
	eachGuarded(t, hooks, "write pre-commit", refusedFor("git's data"))
}

func secrets(t *testing.T) string {
	entries := map[string]string{"link": "-> .env"}
	for name := range strings.FieldsSeq(`a .env .env.local .env.example .env.local.sample app/.ENV app/code
		.ssh/id py/.env/bin/python .docker/config.json node_modules/x/code`) {
		entries[name] = "old"
	}
	return project(t, entries)
}

func TestSecretsAreHiddenByDefault(t *testing.T) {
	eachMode(t, func(t *testing.T, mode vfs.MountMode) {
		tree := mounted(t, vfs.Mount{Host: secrets(t), Guest: "/p", Mode: mode})
		wantNames(t, tree, "/p", ".docker .env.example .env.local.sample a app link node_modules py")
		wantContent(t, tree, "/p/py/.env/bin/python", "old")
		for _, name := range []string{".env", ".env.local", "app/.ENV", ".ssh/id", "link", ".docker/config.json"} {
			err := do(tree, "read "+name)
			refusedFor(`"hide"`)(t, err)
			wantError(t, err, syscall.ENOENT)
		}
		if got := tree.ReadSmall([]string{"/p/.env"}); got[0] != nil {
			t.Errorf("ReadSmall gave %q", got[0])
		}
	})
}

func TestAHiddenFileIsNeitherLostNorLaidBare(t *testing.T) {
	for _, steps := range []string{
		"write .env", "replace .env", "mv a .env", "ln .env twin", "write .env.new", "rm app", "rm app/code; mkdir d; mv d app",
		"mv .docker docker", "mv app node_modules/app", "mkdir d; write d/config.json; mv d app/.docker",
	} {
		eachGuarded(t, secrets, steps, refusedFor(`"hide"`))
	}
	eachGuarded(t, secrets, "mv app app2; read app2/.ENV", refusedFor(`"hide"`))
	host := secrets(t)
	overlay := mounted(t, vfs.Mount{Host: host, Guest: "/p", Mode: vfs.Overlay})
	for _, steps := range []string{"write .env", "rm app", "mv .docker docker; read docker/config.json"} {
		refusedFor(`"hide"`)(t, do(overlay, steps))
	}
	check(t, do(overlay, "write py/.env.test; read py/.env.test"))
	check(t, errorOf(os.Stat(host+"/app/.ENV")))
}

func TestPatternsReplaceTheDefault(t *testing.T) {
	tree := mounted(t, vfs.Mount{Host: secrets(t), Guest: "/p", HidePatterns: []string{"/A", "node_*/", ".*", "!.env"}})
	wantNames(t, tree, "/p", ".env app link py")
	wantContent(t, mounted(t, vfs.Mount{Host: secrets(t), Guest: "/p", HidePatterns: []string{}}), "/p/.ssh/id", "old")
}

func TestAGuardedFolderThatIsNotEmptyIsNoRefusal(t *testing.T) {
	wantError(t, mounted(t, vfs.Mount{Host: repository(t), Guest: "/p", Mode: vfs.ReadWrite}).Remove("/p/.git"), syscall.ENOTEMPTY)
}
