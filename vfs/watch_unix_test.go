//go:build linux || darwin

package vfs_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/vfs"
)

func TestWatchTellsEachChangeAndWhoMadeIt(t *testing.T) {
	for _, mode := range []vfs.MountMode{vfs.Overlay, vfs.ReadWrite} {
		tree := mounted(t, vfs.Mount{Host: project(t, map[string]string{"old": "x"}), Guest: "/p", Mode: mode})
		check(t, tree.Symlink("/p", "/link"))
		run := tree.Handle()
		var got []string
		stop := tree.Watch(func(c vfs.Change) {
			if c.By(run) {
				kind := []string{"", "created", "written", "removed", "renamed", "touched"}[c.Kind]
				got = append(got, strings.TrimSpace(fmt.Sprintln(kind, c.Path, c.From)))
			}
			if c.OnHost != (mode == vfs.ReadWrite) {
				t.Errorf("mode %d: %+v", mode, c)
			}
		})
		check(t, write(tree, "/p/by-another", "x"))
		check(t, run.Handle().Mkdir("/link/d", 0o755))
		file, err := run.Create("/p/d/f")
		check(t, err)
		check(t, run.Rename("/p/d", "/p/e"))
		check(t, errorOf(file.WriteString("x")))
		check(t, run.Chmod("/p/old", 0o600))
		check(t, errorOf(run.OpenFile("/p/old", os.O_WRONLY, 0)))
		check(t, errorOf(run.Create("/p/old")))
		check(t, run.Link("/p/old", "/p/twin"))
		wantFailure(t, "rmdir", run.Remove("/p/e"))
		check(t, run.RemoveAll("/p/e"))
		check(t, errorOf(file.WriteString("x")))
		stop()
		check(t, run.Remove("/p/twin"))
		want := "created /p/d, created /p/d/f, renamed /p/e /p/d, written /p/e/f, touched /p/old, written /p/old, created /p/twin, removed /p/e/f, removed /p/e"
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("mode %d:\n got %s\nwant %s", mode, got, want)
		}
	}
}

func TestALinkHasItsOwnTimes(t *testing.T) {
	for _, mode := range []vfs.MountMode{vfs.Overlay, vfs.ReadWrite} {
		tree := mounted(t, vfs.Mount{Host: project(t, map[string]string{"f": "x"}), Guest: "/p", Mode: mode})
		then := time.Unix(1e9, 0)
		check(t, tree.Symlink("f", "/p/l"))
		check(t, tree.Lchtimes("/p/l", time.Time{}, then))
		link, err := tree.Lstat("/p/l")
		check(t, err)
		file, err := tree.Stat("/p/l")
		check(t, err)
		if !link.ModTime().Equal(then) || file.ModTime().Equal(then) {
			t.Errorf("mode %d: the link has %v, the file %v", mode, link.ModTime(), file.ModTime())
		}
	}
}
