//go:build linux || darwin

package vfs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/vfs"
)

// withGit runs a script in a folder, and returns what it prints.
func withGit(t *testing.T, dir, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func TestTheGuardFollowsGitsConfig(t *testing.T) {
	const hooks = "git config core.hooksPath tools/hooks"
	for _, c := range [][2]string{
		{hooks, "mkdir tools/hooks"},
		{hooks + "; mkdir -p tools/hooks", "write tools/hooks/pre-commit"},
		{hooks, "mkdir d/hooks; write d/hooks/pre-commit; mv d tools"},
		{hooks, "mkdir d; symlink d tools"},
		{hooks + "; mkdir -p tools/hooks; ln -s ../../a tools/hooks/pre-push", "write a"},
		{"git config core.hooksPath .", "write pre-commit"},
		{`git config core.hooksPath "$PWD/h"`, "mkdir h"},
		{"git config --global core.hooksPath h", "mkdir h"},
		{`rm -rf .git; git config --global core.hooksPath "$PWD/h"`, "mkdir h"},
		{"git config include.path ../shared", "write shared"},
		{"git config includeIf.onbranch:x.path ../one; git config -f one include.path two", "write two"},
		{"git config include.path ../one; git config -f one core.hooksPath h", "mkdir h"},
		{"git init -q x/y/z; git -C x/y/z config core.hooksPath h", "mkdir x/y/z/h"},
		{"git init -q x; git -C x config core.hooksPath ../h", "mkdir h"},
		{"git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty; git worktree add -q w; " + hooks, "mkdir w/tools/hooks"},
	} {
		t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
		host := t.TempDir()
		withGit(t, host, "git init -q; "+c[0])
		tree := mounted(t, vfs.Mount{Host: host, Guest: "/p", Mode: vfs.ReadWrite})
		t.Run(c[0], func(t *testing.T) {
			refusedFor("starts programs")(t, do(tree.Fork(), c[1]))
			refusedFor("starts programs")(t, do(tree, c[1]))
			check(t, do(tree, "write other"))
		})
	}
}

func TestTheGuardReadsANewConfigAsGitDoes(t *testing.T) {
	for _, config := range []string{
		"[core]\nhooksPath = my hooks  # why\n", "\ufeff[CORE]\r\n\tHOOKSPATH=h\r\n", "[core] hookspath = \"a;b\" c\n",
		"[core]\nhooksPath = a\\\nb\n", "[core]\n; [user]\nbare\nhooksPath = a \"b\\\"\"", "[x \"]\"]\npath = other\n[core]\nhooksPath = ./h/",
	} {
		host := t.TempDir()
		withGit(t, host, "git init -q")
		tree := mounted(t, vfs.Mount{Host: host, Guest: "/p", Mode: vfs.ReadWrite})
		check(t, os.WriteFile(host+"/.git/config", []byte(config), 0o644))
		refusedFor("starts programs")(t, tree.Mkdir("/p/"+withGit(t, host, "git config core.hooksPath"), 0o755))
		check(t, do(tree, "write other"))
	}
}

func TestTheGuardFollowsTheConfigOfARepositoryAboveTheMount(t *testing.T) {
	host := t.TempDir()
	withGit(t, host, "git init -q; mkdir web; git config core.hooksPath web/h")
	eachGuarded(t, func(*testing.T) string { return host + "/web" }, "mkdir h", refusedFor("starts programs"))
}
