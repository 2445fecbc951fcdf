//go:build linux || darwin

package vfs_test

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/vfs"
	"github.com/spf13/afero"
)

var allModes = map[string]vfs.MountMode{"ro": vfs.ReadOnly, "overlay": vfs.Overlay, "rw": vfs.ReadWrite}

// project makes a folder with files and links ("-> TARGET") in it, beside a file named outside.
func project(t *testing.T, entries map[string]string) string {
	t.Helper()
	dir := t.TempDir() + "/project"
	check(t, errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(dir+"/../outside", []byte("secret"), 0o644)))
	for name, content := range entries {
		check(t, os.MkdirAll(path.Dir(dir+"/"+name), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(t, os.Symlink(target, dir+"/"+name))
		} else {
			check(t, os.WriteFile(dir+"/"+name, []byte(content), 0o644))
		}
	}
	return dir
}

func mounted(t *testing.T, mounts ...vfs.Mount) *vfs.FS {
	t.Helper()
	tree := vfs.New(1 << 20)
	t.Cleanup(func() { check(t, tree.Close()) })
	for _, m := range mounts {
		check(t, tree.Mount(m))
	}
	return tree
}

func eachMode(t *testing.T, test func(*testing.T, vfs.MountMode)) {
	for name, mode := range allModes {
		t.Run(name, func(t *testing.T) { test(t, mode) })
	}
}

func wantFailure(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil {
		t.Errorf("%s succeeded", what)
	}
}

func TestNothingLeadsOut(t *testing.T) {
	eachMode(t, func(t *testing.T, mode vfs.MountMode) {
		dir := project(t, map[string]string{"f": "inside", "up": "-> ..", "out": "-> ../outside", "d/in": "-> ../f"})
		check(t, os.Symlink(path.Dir(dir)+"/outside", dir+"/absolute"))
		tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Mode: mode})
		wantContent(t, tree, "/p/d/in", "inside")
		wantNames(t, tree, "/p/up", "dev home p tmp")
		for _, name := range []string{"/p/../outside", "/p/up/outside", "/p/out", "/p/absolute", "/p/d/../../outside"} {
			wantError(t, errorOf(tree.Open(name)), syscall.ENOENT)
		}
		check(t, write(tree, "/p/out", "in memory"))
		wantContent(t, afero.NewOsFs(), dir+"/../outside", "secret")
		wantError(t, tree.Link("/p/f", "/tmp/f"), syscall.EXDEV)
		wantError(t, tree.Link("/outside", "/p/g"), syscall.EXDEV)
		wantError(t, tree.Rename("/p/f", "/tmp/f"), syscall.EXDEV)
	})
}

func TestHostPipeIsNotOpened(t *testing.T) {
	eachMode(t, func(t *testing.T, mode vfs.MountMode) {
		dir := project(t, nil)
		check(t, syscall.Mkfifo(dir+"/pipe", 0o644))
		tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Mode: mode})
		wantError(t, errorOf(tree.Open("/p/pipe")), syscall.EACCES)
		wantError(t, errorOf(tree.ReadDir("/p/pipe")), syscall.ENOTDIR)
		wantFailure(t, "writing", write(tree, "/p/pipe", ""))
		if got := tree.ReadSmall([]string{"/p/pipe"}); got[0] != nil {
			t.Errorf("ReadSmall gave %q", got)
		}
	})
}

func TestReadOnly(t *testing.T) {
	tree := mounted(t, vfs.Mount{Host: project(t, map[string]string{"d/f": "x"}), Guest: "/p"})
	for _, err := range []error{
		write(tree, "/p/d/f", ""), write(tree, "/p/new", ""), tree.Mkdir("/p/new", 0o755), tree.Symlink("d", "/p/new"),
		tree.Mkfifo("/p/new", 0o644), tree.Link("/p/d/f", "/p/new"), tree.Rename("/p/d", "/p/new"), tree.Remove("/p/d/f"),
		tree.RemoveAll("/p/d"), tree.Chmod("/p/d/f", 0), tree.Chtimes("/p", time.Now(), time.Now()),
		errorOf(tree.OpenFile("/p/d/f", os.O_RDONLY|os.O_TRUNC, 0)),
	} {
		wantError(t, err, syscall.EROFS)
	}
	wantContent(t, tree, "/p/d/f", "x")
}

func TestWritesMakeNoWayOut(t *testing.T) {
	dir := project(t, map[string]string{"f": "", "a/b/link": "-> ../../f", "out": "-> ..", "private/key": ""})
	tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Mode: vfs.ReadWrite, Hide: []string{dir + "/private"}})
	check(t, errors.Join(tree.Symlink(".", "/p/here"), tree.Symlink("../f", "/p/a/fine"), tree.Rename("/p/a", "/p/z")))
	for _, target := range []string{"/etc/passwd", "/p/f", "..", "../project/f", "here/..", "out/outside", "private/key"} {
		wantError(t, tree.Symlink(target, "/p/new"), syscall.EPERM)
	}
	for _, err := range []error{
		tree.Rename("/p/z/b/link", "/p/new"), tree.Rename("/p/z/b", "/p/new"), tree.Link("/p/z/b/link", "/p/new"),
		tree.Rename("/p/out", "/p/new"), tree.Symlink("../f", "/p/here/new"), tree.Mkfifo("/p/new", 0o644),
		tree.Chmod("/p/f", fs.ModeSetuid|0o755), errorOf(tree.OpenFile("/p/new", os.O_CREATE, fs.ModeSetgid|0o755)),
	} {
		wantError(t, err, syscall.EPERM)
	}
	wantNames(t, tree, "/p", "f here out z")
}

func TestHiddenPaths(t *testing.T) {
	eachMode(t, func(t *testing.T, mode vfs.MountMode) {
		dir := project(t, map[string]string{
			"f": "", "d/config": "", "etc/config": "-> ../dotfiles/réal", "dotfiles/réal": "secret", "dotfiles/other": "",
			"state/log": "secret", "sneak": "-> state/log",
		})
		check(t, errors.Join(os.Link(dir+"/state/log", dir+"/hard"), os.Link(dir+"/../outside", dir+"/harder")))
		hide := []string{dir + "/etc/config", dir + "/state", dir + "/later/config", dir + "/../outside"}
		tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Mode: mode, Hide: hide})
		wantNames(t, tree, "/p", "d dotfiles etc f sneak")
		wantNames(t, tree, "/p/etc", "")
		wantNames(t, tree, "/p/dotfiles", "other")
		for _, name := range []string{"etc/config", "dotfiles/réal", "state", "state/log", "sneak", "hard", "harder", "d/../state/log"} {
			wantError(t, errorOf(tree.Open("/p/"+name)), syscall.ENOENT)
		}
		_ = tree.Mkdir("/p/later", 0o755)
		for _, name := range []string{"etc/config", "etc/CONFIG", "etc/config.", "dotfiles/re\u0301al", "State", "state/log"} {
			wantFailure(t, "writing "+name, write(tree, "/p/"+name, ""))
			wantFailure(t, "replacing "+name, tree.Rename("/p/f", "/p/"+name))
			wantFailure(t, "linking "+name, tree.Link("/p/f", "/p/"+name))
		}
		wantFailure(t, "renaming a parent", tree.Rename("/p/dotfiles", "/p/moved"))
		wantFailure(t, "replacing a parent", tree.Rename("/p/d", "/p/later"))
		wantFailure(t, "removing a parent", tree.RemoveAll("/p/etc"))
		if mode == vfs.ReadWrite {
			wantFailure(t, "making a hidden file", write(tree, "/p/later/config", ""))
			wantFailure(t, "writing to a hard link", write(tree, "/p/hard", ""))
			wantFailure(t, "locking a parent", tree.Chmod("/p/etc", 0))
		}
		wantContent(t, afero.NewOsFs(), dir+"/etc/config", "secret")
		wantContent(t, afero.NewOsFs(), dir+"/state/log", "secret")
	})
}

func TestNestedMounts(t *testing.T) {
	outer, inner := project(t, map[string]string{"d/f": "outer"}), project(t, map[string]string{"f": "inner"})
	eachMode(t, func(t *testing.T, mode vfs.MountMode) {
		mounts := []vfs.Mount{{Host: outer, Guest: "/home/agent", Mode: mode}, {Host: inner, Guest: "/home/agent/d/new/in/", Mode: vfs.Overlay}}
		for range 2 {
			tree := mounted(t, mounts...)
			wantContent(t, tree, "/home/agent/d/new/in/f", "inner")
			wantContent(t, tree, "/home/agent/d/new/in/../../f", "outer")
			check(t, write(tree, "/home/agent/d/new/in/f", "changed"))
			wantFailure(t, "moving a mount", tree.Rename("/home/agent/d", "/home/agent/e"))
			wantError(t, errorOf(os.Stat(outer+"/d/new")), fs.ErrNotExist)
			slices.Reverse(mounts)
		}
	})
}

func TestMountErrors(t *testing.T) {
	dir := project(t, map[string]string{"f": "", "state/d/f": ""})
	tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p"})
	check(t, write(tree, "/tmp/f", ""))
	for want, m := range map[string]vfs.Mount{
		"no such file":      {Host: dir + "/missing", Guest: "/q"},
		"only a folder":     {Host: dir + "/f", Guest: "/q"},
		"must start with /": {Host: dir, Guest: "q"},
		"the shell needs":   {Host: dir, Guest: "/"},
		"there already":     {Host: dir, Guest: "/p/"},
		"not empty":         {Host: dir, Guest: "/tmp"},
		"/p/f is not a":     {Host: dir, Guest: "/p/f/q"},
		"is hidden":         {Host: dir + "/state/d", Guest: "/q", Hide: []string{dir + "/state"}},
	} {
		if err := tree.Mount(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestOverlayAndQuota(t *testing.T) {
	big := strings.Repeat("x", 2<<20)
	dir := project(t, map[string]string{"d/big": big, "d/live": "old"})
	tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Mode: vfs.Overlay})
	check(t, errors.Join(tree.Rename("/p/d", "/p/e"), tree.Chmod("/p/e/big", 0o600), tree.Chmod("/p/e/live", 0o600)))
	wantError(t, errorOf(tree.OpenFile("/p/e/big", os.O_WRONLY|os.O_APPEND, 0)), vfs.ErrQuota)
	wantContent(t, tree, "/p/e/big", big)
	check(t, os.WriteFile(dir+"/d/live", []byte("newer"), 0o644))
	if got := tree.ReadSmall([]string{"/p/e/live"}); got[0] != nil && string(got[0]) != "newer" {
		t.Errorf("ReadSmall gave %q", got)
	}
	wantContent(t, tree, "/p/e/live", "newer")
	check(t, errors.Join(write(tree, "/p/e/big", "small"), tree.RemoveAll("/p/e")))
	wantNames(t, tree, "/p", "")
	if used := tree.Usage(); used <= 0 || used > 100 {
		t.Errorf("one removed name uses %d bytes", used)
	}
}

func TestHostUseIsBounded(t *testing.T) {
	tree := mounted(t, vfs.Mount{Host: project(t, map[string]string{"f": ""}), Guest: "/p", Mode: vfs.ReadWrite})
	half := strings.Repeat("x", 600<<10)
	check(t, errors.Join(write(tree, "/p/a", half), write(tree, "/p/a", half)))
	wantError(t, write(tree, "/p/b", half), vfs.ErrQuota)
	check(t, errors.Join(tree.Remove("/p/a"), write(tree, "/p/b", half)))

	first, err := tree.Open("/p/f")
	for opened := 0; err == nil && opened < 5000; opened++ {
		_, err = tree.Open("/p/f")
	}
	wantError(t, err, syscall.EMFILE)
	check(t, first.Close())
	wantContent(t, tree, "/p/f", "")
}
