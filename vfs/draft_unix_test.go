//go:build linux || darwin

package vfs_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/vfs"
)

func replace(tree *vfs.FS, name string, how int, mode fs.FileMode, content string) error {
	draft, err := tree.OpenFile(name, os.O_WRONLY|how, mode)
	if err != nil {
		return err
	}
	_, _ = draft.WriteString(content) // Commit must notice a failure by itself
	return vfs.Commit(draft)
}

// eachWritable gives test a tree in which /p/f holds "old" with mode 0640, and /p/link leads to it.
func eachWritable(t *testing.T, test func(t *testing.T, tree *vfs.FS, host string)) {
	for name, mode := range map[string]vfs.MountMode{"memory": vfs.Overlay, "overlay": vfs.Overlay, "rw": vfs.ReadWrite, "named": vfs.ReadWrite} {
		t.Run(name, func(t *testing.T) {
			host := project(t, map[string]string{"f": "old", "link": "-> f"})
			check(t, os.Chmod(host+"/f", 0o640))
			tree := mounted(t, vfs.Mount{Host: host, Guest: "/p", Mode: mode})
			switch name {
			case "memory":
				check(t, write(tree, "/p/f", "old"))
			case "named":
				vfs.NameDrafts(t)
			}
			test(t, tree, host)
			entries, _ := os.ReadDir(host)
			for _, entry := range entries {
				if strings.HasPrefix(entry.Name(), ".") {
					t.Errorf("%s was left on the host", entry.Name())
				}
			}
		})
	}
}

func wantMode(t *testing.T, tree *vfs.FS, name string, want fs.FileMode) {
	t.Helper()
	info, err := tree.Lstat(name)
	if check(t, err); info.Mode() != want {
		t.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
	}
}

func TestADraftThatIsClosedLeavesNothing(t *testing.T) {
	eachWritable(t, func(t *testing.T, tree *vfs.FS, _ string) {
		before := tree.Usage()
		for _, name := range []string{"/p/f", "/p/new", "/p/f", "/p/new"} {
			draft, err := tree.OpenFile(name, os.O_WRONLY|vfs.ReplaceContent, 0o666)
			check(t, err)
			check(t, errorOf(draft.Write(make([]byte, 600<<10))))
			wantContent(t, tree, "/p/f", "old")
			wantNames(t, tree, "/p", "f link")
			check(t, draft.Close())
			wantFailure(t, "a commit after Close", vfs.Commit(draft))
		}
		if tree.Usage() != before {
			t.Errorf("usage went from %d to %d", before, tree.Usage())
		}
	})
}

func TestReplacingContentKeepsModeLinksAndWriters(t *testing.T) {
	eachWritable(t, func(t *testing.T, tree *vfs.FS, _ string) {
		check(t, replace(tree, "/p/link", vfs.ReplaceContent, 0o666, "through the link"))
		wantContent(t, tree, "/p/f", "through the link")
		wantMode(t, tree, "/p/f", 0o640)

		log, err := tree.OpenFile("/p/f", os.O_WRONLY|os.O_APPEND, 0)
		check(t, err)
		check(t, replace(tree, "/p/f", vfs.ReplaceContent, 0o666, "a"))
		check(t, errors.Join(errorOf(log.WriteString("b")), log.Close()))
		wantContent(t, tree, "/p/f", "ab")

		check(t, tree.Link("/p/f", "/p/twin"))
		check(t, replace(tree, "/p/f", vfs.ReplaceContent, 0o666, "for both"))
		wantContent(t, tree, "/p/twin", "for both")
	})
}

func TestReplacingANamePartsItFromItsLinks(t *testing.T) {
	eachWritable(t, func(t *testing.T, tree *vfs.FS, _ string) {
		check(t, tree.Link("/p/f", "/p/twin"))
		check(t, replace(tree, "/p/link", vfs.ReplaceName, 0o777, "new"))
		wantMode(t, tree, "/p/link", 0o777)
		check(t, replace(tree, "/p/f", vfs.ReplaceName, fs.ModeSymlink, "link"))
		wantContent(t, tree, "/p/f", "new")
		wantContent(t, tree, "/p/twin", "old")
		wantError(t, replace(tree, "/p/twin", vfs.ReplaceName|os.O_EXCL, 0o644, ""), fs.ErrExist)
	})
}

func TestADraftMayUseTheRoomThatItFrees(t *testing.T) {
	eachWritable(t, func(t *testing.T, tree *vfs.FS, _ string) {
		wantError(t, replace(tree, "/p/f", vfs.ReplaceContent, 0o666, strings.Repeat("x", 2<<20)), vfs.ErrQuota)
		wantContent(t, tree, "/p/f", "old")
		for _, how := range []int{vfs.ReplaceContent, vfs.ReplaceContent, vfs.ReplaceName, vfs.ReplaceName} {
			check(t, replace(tree, "/p/f", how, 0o666, strings.Repeat("x", 900<<10)))
		}
		wantError(t, write(tree, "/p/more", strings.Repeat("x", 200<<10)), vfs.ErrQuota)
	})
}

func TestAHostFileLargerThanTheQuotaCanBeReplaced(t *testing.T) {
	tree := mounted(t, vfs.Mount{Host: project(t, map[string]string{"f": strings.Repeat("x", 3<<20)}), Guest: "/p", Mode: vfs.ReadWrite})
	check(t, replace(tree, "/p/f", vfs.ReplaceContent, 0o666, strings.Repeat("y", 3<<20)))
	wantContent(t, tree, "/p/f", strings.Repeat("y", 3<<20))
}
