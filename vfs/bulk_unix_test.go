//go:build linux || darwin

package vfs_test

import (
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// wantSameInBulk compares ReadTree and ReadSmall with ReadDir and Open on all below top, and returns the paths.
func wantSameInBulk(t *testing.T, tree *vfs.FS, top string) (paths []string) {
	t.Helper()
	var want [][]fs.FileInfo
	var walk func(dir string)
	walk = func(dir string) {
		infos, _ := tree.ReadDir(dir)
		want = append(want, infos)
		for _, info := range infos {
			paths = append(paths, dir+"/"+info.Name())
			if info.IsDir() {
				walk(dir + "/" + info.Name())
			}
		}
	}
	walk(top)
	for _, detail := range []vfs.Detail{vfs.Details, vfs.NamesAndTypes} {
		got, expected := spell(tree.ReadTree([]string{top}, detail, 1<<20), detail), spell(want, detail)
		if !reflect.DeepEqual(got, expected) {
			t.Errorf("with detail %d, got\n%q, want\n%q", detail, got, expected)
		}
	}
	for i, got := range tree.ReadSmall(paths) {
		content, err := afero.ReadFile(tree, paths[i])
		if (got == nil) != (err != nil) || string(got) != string(content) {
			t.Errorf("%s: got %q, want %q (%v)", paths[i], got, content, err)
		}
	}
	return paths
}

func spell(listings [][]fs.FileInfo, detail vfs.Detail) (lines []string) {
	for _, infos := range listings {
		lines = append(lines, fmt.Sprint("listed ", infos != nil))
		for _, info := range infos {
			line := fmt.Sprint(info.Name(), info.Mode().Type())
			if detail == vfs.Details || info.IsDir() {
				line += fmt.Sprint(info.Mode(), info.Size(), info.ModTime(), info.Sys().(*vfs.Inode).Number)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// busyProject is a project in which a walk has listed enough to go by names alone when it comes to z.
func busyProject(t *testing.T, entries map[string]string) string {
	for i := range 50 {
		entries[fmt.Sprint("a/", i)] = fmt.Sprint(i)
	}
	return project(t, entries)
}

func wantUnder(t *testing.T, paths []string, dir, want string) {
	t.Helper()
	var got []string
	for _, name := range paths {
		if rest, under := strings.CutPrefix(name, dir); under {
			got = append(got, rest)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func TestBulkReadsKeepEveryGuard(t *testing.T) {
	eachMode(t, func(t *testing.T, mode vfs.MountMode) {
		dir := busyProject(t, map[string]string{
			"z/.env": "secret", "z/.ENV.local": "secret", "z/.env.example": "", "z/.ssh/key": "secret", "z/.docker/config.json": "secret",
			"z/node_modules/.npmrc": "", "z/state/log": "secret", "z/sneak": "-> state/log", "z/toenv": "-> .env",
			"z/out": "-> ../../outside", "z/up": "-> ../..", "z/in": "-> ../a/1",
		})
		check(t, errors.Join(syscall.Mkfifo(dir+"/z/pipe", 0o644), os.Mkdir(dir+"/z/shut", 0o300)))
		t.Cleanup(func() { check(t, os.Remove(dir+"/z/shut")) })
		tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Mode: mode, Hide: []string{dir + "/z/state", dir + "/../outside"}})
		const shown = ".docker .env.example in node_modules node_modules/.npmrc out pipe shut sneak toenv up"
		wantUnder(t, wantSameInBulk(t, tree, "/p"), "/p/z/", shown)

		check(t, errors.Join(os.Link(dir+"/z/state/log", dir+"/z/hard"), os.Link(dir+"/../outside", dir+"/z/harder")))
		wantUnder(t, wantSameInBulk(t, tree, "/p"), "/p/z/", shown)

		for _, name := range []string{".env", ".ssh/key", "./.ssh/../.env", "state/log", "/state//log", "hard", "harder", "up/outside"} {
			if got := tree.ReadSmall([]string{"/p/z/.env.example", "/p/z/" + name}); got[0] == nil || got[1] != nil {
				t.Errorf("%s: got %q", name, got)
			}
		}
		if got := tree.ReadTree([]string{"/p/z/.ssh", "/p/z/state", "/p/z/pipe"}, vfs.Details, 9); !reflect.DeepEqual(got, make([][]fs.FileInfo, 3)) {
			t.Errorf("listed %v", got)
		}
	})
}

func TestALinkToOneOfManyHiddenFilesIsNotListed(t *testing.T) {
	entries := map[string]string{"z/f": "", "z/g": ""}
	for i := range 200 {
		entries[fmt.Sprint("state/", 100+i)] = "secret"
	}
	dir := busyProject(t, entries)
	check(t, errors.Join(os.Link(dir+"/state/299", dir+"/z/hard"), os.Link(dir+"/state/298", dir+"/z/harder")))
	tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Hide: []string{dir + "/state"}})
	wantUnder(t, wantSameInBulk(t, tree, "/p"), "/p/z/", "f g")
}

func TestBulkReadsOfAnOverlay(t *testing.T) {
	dir := busyProject(t, map[string]string{"z/gone": "", "z/edited": "old", "z/moved/f": "1", "z/emptied/f": "2", "z/kind/f": ""})
	tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p", Mode: vfs.Overlay},
		vfs.Mount{Host: project(t, map[string]string{"f": "inner"}), Guest: "/p/z/inner"})
	check(t, errors.Join(tree.Remove("/p/z/gone"), write(tree, "/p/z/edited", "new"), tree.Rename("/p/z/moved", "/p/z/there"),
		tree.RemoveAll("/p/z/emptied"), tree.Mkdir("/p/z/emptied", 0o755), tree.RemoveAll("/p/z/kind"), write(tree, "/p/z/kind", "file"),
		tree.MkdirAll("/p/z/added/d", 0o755), tree.Symlink("there/f", "/p/z/link"), os.WriteFile(dir+"/z/moved/late", nil, 0o644)))
	const shown = "added added/d edited emptied inner inner/f kind link there there/f there/late"
	wantUnder(t, wantSameInBulk(t, tree, "/p"), "/p/z/", shown)
	wantUnder(t, wantSameInBulk(t, tree.Fork(), "/p"), "/p/z/", shown)

	other := vfs.New(1 << 20)
	check(t, other.Attach("/q", tree, "/p/z"))
	wantUnder(t, wantSameInBulk(t, other, "/q"), "/q/", shown)
}

func TestReadTreeStopsPastItsLimit(t *testing.T) {
	tree := mounted(t, vfs.Mount{Host: project(t, map[string]string{"a/b/f": "", "a/c/f": "", "d/f": ""}), Guest: "/p"})
	for limit, want := range map[int]int{0: 1, 2: 1, 3: 2, 5: 3, 7: 4, 99: 4} {
		if got := len(tree.ReadTree([]string{"/p/a", "/p/d"}, vfs.Details, limit)); got != want {
			t.Errorf("with the limit %d, %d listings, want %d", limit, got, want)
		}
	}
}

func TestAHostFileIsDescribedAsOSDoes(t *testing.T) {
	dir := project(t, map[string]string{"f": "text", "link": "-> f", "d/f": ""})
	check(t, errors.Join(os.Chmod(dir+"/f", fs.ModeSetuid|0o751), os.Chmod(dir+"/d", fs.ModeSticky|fs.ModeSetgid|0o775), syscall.Mkfifo(dir+"/pipe", 0o600)))
	infos, err := mounted(t, vfs.Mount{Host: dir, Guest: "/p"}).ReadDir("/p")
	if err != nil || len(infos) != 4 {
		t.Fatal(infos, err)
	}
	for _, got := range infos {
		want, err := os.Lstat(dir + "/" + got.Name())
		if err != nil || got.Mode() != want.Mode() || got.Size() != want.Size() || !got.ModTime().Equal(want.ModTime()) {
			t.Errorf("got %s, want %s (%v)", fs.FormatFileInfo(got), fs.FormatFileInfo(want), err)
		}
	}
}

func TestAFolderThatBecomesALinkLeadsNoBulkReadOut(t *testing.T) {
	dir := project(t, map[string]string{"d/outside": "inside", "d/f": "inside", "link": "-> ..", ".ssh/outside": "secret", "near": "-> .ssh"})
	tree := mounted(t, vfs.Mount{Host: dir, Guest: "/p"})
	done := make(chan error)
	go func() {
		var err error
		for i := range 600 {
			link := path.Join(dir, []string{"link", "near"}[i%2])
			err = errors.Join(err, os.Rename(dir+"/d", dir+"/aside"), os.Rename(link, dir+"/d"), os.Rename(dir+"/d", link), os.Rename(dir+"/aside", dir+"/d"))
		}
		done <- err
	}()
	for {
		select {
		case err := <-done:
			check(t, err)
			return
		default:
		}
		if got := tree.ReadSmall([]string{"/p/d/outside"})[0]; got != nil && string(got) != "inside" {
			t.Errorf("read %q", got)
		}
		for _, infos := range tree.ReadTree([]string{"/p"}, vfs.NamesAndTypes, 99)[1:] {
			if infos != nil && !slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return info.Name() == "f" }) {
				t.Errorf("listed %v", infos)
			}
		}
	}
}

// BenchmarkBulk lists and reads Go's source tree, with the usual patterns and a hidden path.
func BenchmarkBulk(b *testing.B) {
	tree := vfs.New(1 << 20)
	check(b, tree.Mount(vfs.Mount{Host: build.Default.GOROOT + "/src", Guest: "/p", Hide: []string{b.TempDir()}}))
	defer tree.Close()
	for name, detail := range map[string]vfs.Detail{"names": vfs.NamesAndTypes, "details": vfs.Details} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				tree.ReadTree([]string{"/p"}, detail, 1<<20)
			}
		})
	}
	b.Run("contents", func(b *testing.B) {
		var names []string
		check(b, afero.Walk(tree, "/p", func(name string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				names = append(names, name)
			}
			return err
		}))
		var buffer []byte
		var sizes []int
		for b.Loop() {
			for rest := names; len(rest) > 0; rest = rest[len(sizes):] {
				buffer, sizes = tree.AppendSmall(buffer[:0], rest, 1<<20)
			}
		}
	})
}
