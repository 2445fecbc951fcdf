package vfs_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/vfs"
	"github.com/spf13/afero"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func write(tree afero.Fs, name, content string) error {
	return afero.WriteFile(tree, name, []byte(content), 0o644)
}

func wantContent(t *testing.T, tree afero.Fs, name, want string) {
	t.Helper()
	if got, err := afero.ReadFile(tree, name); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func wantNames(t *testing.T, tree *vfs.FS, dir, want string) {
	t.Helper()
	infos, err := tree.ReadDir(dir)
	var names []string
	for _, info := range infos {
		names = append(names, info.Name())
	}
	if got := strings.Join(names, " "); err != nil || got != want {
		t.Errorf("%s holds %q (%v), want %q", dir, got, err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func Example() {
	files := vfs.New(1 << 20)
	_ = afero.WriteFile(files, "/tmp/notes", []byte("hello"), 0o644)
	_ = files.Symlink("../../tmp/notes", "/home/agent/link")
	fmt.Println(files.EvalSymlinks("/home/agent/link"))

	err := afero.WriteFile(files, "/tmp/big", make([]byte, 2<<20), 0o644)
	fmt.Println(errors.Is(err, vfs.ErrQuota))
	// Output:
	// /tmp/notes <nil>
	// true
}

func TestQuotaLosesNothing(t *testing.T) {
	tree := vfs.New(10000)
	check(t, write(tree, "/tmp/f", "kept"))
	file, err := tree.OpenFile("/tmp/f", os.O_RDWR, 0)
	check(t, err)
	used := tree.Usage()
	wantError(t, file.Truncate(1<<40), vfs.ErrQuota)
	wantError(t, errorOf(file.WriteAt([]byte("x"), 1<<40)), vfs.ErrQuota)
	wantError(t, errorOf(file.WriteAt([]byte("xy"), math.MaxInt64)), vfs.ErrQuota)
	wantError(t, errorOf(file.Write(make([]byte, 10000))), vfs.ErrQuota)
	wantContent(t, tree, "/tmp/f", "kept")
	check(t, tree.Remove("/tmp/f"))
	if now := tree.Usage(); now <= 0 || now >= used {
		t.Errorf("an open file without a name uses %d bytes, and used %d with one", now, used)
	}
	check(t, file.Close())
	if now := tree.Usage(); now != 0 {
		t.Errorf("an empty tree uses %d bytes", now)
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryStaysNearQuota(t *testing.T) {
	const quota = 4 << 20
	fillers := map[string]func(tree *vfs.FS, name string) error{
		"empty files": func(tree *vfs.FS, name string) error { return write(tree, name, "") },
		"folders":     func(tree *vfs.FS, name string) error { return tree.MkdirAll(name+"/a/b", 0o755) },
		"links":       func(tree *vfs.FS, name string) error { return tree.Symlink(strings.Repeat("x", 999), name) },
		"appends": func(tree *vfs.FS, name string) error {
			file, err := tree.OpenFile(name[:6], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
			if err != nil {
				return err
			}
			return errors.Join(errorOf(file.Write(make([]byte, 300))), file.Close())
		},
	}
	for kind, fill := range fillers {
		before, tree := heapInUse(), vfs.New(quota)
		var err error
		for i := 0; err == nil; i++ {
			err = fill(tree, fmt.Sprint("/tmp/", i))
		}
		wantError(t, err, vfs.ErrQuota)
		if grown := heapInUse() - before; grown > quota*5/4 {
			t.Errorf("%s: %d bytes of memory for a usage of %d", kind, grown, tree.Usage())
		}
		runtime.KeepAlive(tree)
	}
}

func TestOddArguments(t *testing.T) {
	tree := vfs.New(1 << 20)
	check(t, tree.Symlink("loop", "/tmp/loop"))
	check(t, tree.Mkfifo("/tmp/pipe", 0o644))
	for name, want := range map[string]error{
		"": syscall.ENOENT, "/tmp/a\x00": syscall.EINVAL, "/tmp/loop": syscall.ELOOP, "/dev/null/x": syscall.ENOTDIR,
		"/tmp/" + strings.Repeat("n", 256): syscall.ENAMETOOLONG, strings.Repeat("/.", 3000): syscall.ENAMETOOLONG,
		"/tmp/pipe": vfs.ErrSpecial, "/dev/null": vfs.ErrSpecial, "/dev/new": syscall.EACCES,
	} {
		wantError(t, errorOf(tree.Create(name)), want)
	}
	file, err := tree.Create("/tmp/f")
	check(t, err)
	wantError(t, errorOf(file.ReadAt(make([]byte, 1), -1)), syscall.EINVAL)
	wantError(t, errorOf(file.WriteAt(make([]byte, 1), -1)), syscall.EINVAL)
	wantError(t, errorOf(file.Seek(math.MinInt64, io.SeekCurrent)), syscall.EINVAL)
	wantError(t, errorOf(file.Seek(0, 9)), syscall.EINVAL)
	wantError(t, file.Truncate(-1), syscall.EINVAL)
	check(t, file.Close())
	wantError(t, file.Close(), fs.ErrClosed)
	wantError(t, tree.Chown("/tmp/f", 0, 0), syscall.EPERM)
}

func TestTheShellsFoldersStay(t *testing.T) {
	tree := vfs.New(1 << 20)
	for _, name := range []string{"/home", "/home/agent", "/tmp", "/dev", "/dev/null"} {
		wantError(t, tree.RemoveAll(name), syscall.EACCES)
		wantError(t, tree.Rename(name, "/moved"), syscall.EACCES)
	}
	wantError(t, tree.Chmod("/", 0), syscall.EPERM)
	wantNames(t, tree, "/", "dev home tmp")
}

func TestTreeDeeperThanAnyPath(t *testing.T) {
	tree := vfs.New(1 << 30)
	check(t, tree.Mkdir("/tmp/d", 0o755))
	for range 20000 {
		check(t, errors.Join(tree.Mkdir("/tmp/e", 0o755), tree.Rename("/tmp/d", "/tmp/e/d"), tree.Rename("/tmp/e", "/tmp/d")))
	}
	fork := tree.Fork()
	check(t, fork.RemoveAll("/tmp/d"))
	if fork.Usage() != 0 || tree.Usage() == 0 {
		t.Errorf("the fork uses %d bytes, and the original %d", fork.Usage(), tree.Usage())
	}
}

func TestReadSmall(t *testing.T) {
	tree := vfs.New(1 << 24)
	check(t, errors.Join(write(tree, "/tmp/a", "a"), write(tree, "/tmp/empty", ""), tree.Symlink("a", "/tmp/link")))
	check(t, errors.Join(write(tree, "/tmp/edge", strings.Repeat("x", 256<<10)), write(tree, "/tmp/big", strings.Repeat("x", 256<<10+1))))
	got := tree.ReadSmall([]string{"/tmp/a", "/tmp/empty", "/tmp/link", "/tmp/big", "/tmp/a/", "/tmp", "/dev/zero", ""})
	if want := [][]byte{{'a'}, {}, {'a'}, nil, nil, nil, nil, nil}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, want := range map[string]int{"/tmp/a": 512, "/tmp/edge": 4} {
		if got := len(tree.ReadSmall(slices.Repeat([]string{name}, 600))); got != want {
			t.Errorf("a batch of %s has %d files, want %d", name, got, want)
		}
	}
}

func TestFork(t *testing.T) {
	tree := vfs.New(1 << 20)
	check(t, errors.Join(write(tree, "/tmp/f", "one"), tree.Link("/tmp/f", "/tmp/g")))
	fork := tree.Fork()
	for side, text := range map[*vfs.FS]string{tree: "T", fork: "F"} {
		file, err := side.OpenFile("/tmp/f", os.O_WRONLY, 0)
		check(t, err)
		check(t, errors.Join(errorOf(file.WriteString(text)), file.Close(), write(side, "/tmp/../tmp/"+text, "")))
	}
	wantContent(t, tree, "/tmp/g", "Tne")
	wantContent(t, fork, "/tmp/g", "Fne")
	wantNames(t, tree, "/tmp", "T f g")
	wantNames(t, fork, "/tmp", "F f g")
}

func TestAttach(t *testing.T) {
	tree, other := vfs.New(1<<20), vfs.New(1<<20)
	check(t, errors.Join(other.MkdirAll("/runs/1", 0o755), tree.Attach("/calls", other, "/runs")))
	check(t, errors.Join(write(other, "/runs/1/out", "later"), write(other, "/outside", "")))
	wantContent(t, tree, "/calls/1/out", "later")
	wantContent(t, tree.Fork(), "/calls/1/out", "later")
	wantError(t, write(tree, "/calls/1/out", ""), syscall.EROFS)
	wantError(t, tree.RemoveAll("/calls/1"), syscall.EROFS)
	wantError(t, errorOf(tree.Stat("/calls/../outside")), syscall.ENOENT)
	check(t, other.RemoveAll("/runs/1"))
	wantNames(t, tree, "/calls", "")
	if other.Attach("/back", tree, "/tmp") == nil {
		t.Error("two trees were attached to each other")
	}
}

func TestConcurrentUse(t *testing.T) {
	const writers, rounds = 6, 60
	tree := vfs.New(1 << 24)
	check(t, tree.Mount(vfs.Mount{Host: t.TempDir(), Guest: "/overlay", Mode: vfs.Overlay}))
	check(t, tree.Mount(vfs.Mount{Host: t.TempDir(), Guest: "/rw", Mode: vfs.ReadWrite}))
	defer tree.Close()
	tops := []string{"/tmp", "/overlay", "/rw"}
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for round := range rounds * len(tops) {
				if err := churn(tree, tops[round%len(tops)], writer); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	for _, top := range tops {
		wantContent(t, tree, top+"/log", strings.Repeat("line\n", writers*rounds))
	}
}

// churn appends a line to a log, amid changes that clash with those of other goroutines.
func churn(tree *vfs.FS, top string, writer int) error {
	own := fmt.Sprint(top, "/", writer)
	_ = tree.MkdirAll(own+"/below", 0o755)
	_ = write(tree, top+"/shared/below/f", "text")
	_ = tree.Rename(own, top+"/shared")
	_, _ = tree.ReadDir(top)
	tree.Fork().ReadSmall([]string{top + "/log", top + "/shared/below/f"})
	_ = tree.RemoveAll(top + "/shared")
	log, err := tree.OpenFile(top+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(errorOf(log.WriteString("line\n")), errorOf(log.Stat()), log.Close())
}

func BenchmarkAppend(b *testing.B) {
	file, err := vfs.New(1 << 30).Create("/tmp/log")
	check(b, err)
	line := []byte("a line of a log\n")
	for written := 0; b.Loop(); written++ {
		if written%(1<<20) == 0 {
			check(b, errors.Join(file.Truncate(0), errorOf(file.Seek(0, io.SeekStart))))
		}
		_, _ = file.Write(line)
	}
}

// BenchmarkReadProject lists and reads 2,000 files in 40 folders.
func BenchmarkReadProject(b *testing.B) {
	tree := vfs.New(1 << 30)
	check(b, tree.Mount(vfs.Mount{Host: b.TempDir(), Guest: "/mounted", Mode: vfs.ReadWrite}))
	defer tree.Close()
	for _, top := range []string{"/memory", "/mounted"} {
		for i := range 2000 {
			dir := fmt.Sprint(top, "/src/", i%40)
			check(b, errors.Join(tree.MkdirAll(dir, 0o755), write(tree, fmt.Sprint(dir, "/", i), strings.Repeat("text\n", 400))))
		}
		b.Run(top[1:], func(b *testing.B) {
			for b.Loop() {
				for i := range 40 {
					dir := fmt.Sprint(top, "/src/", i, "/")
					infos, _ := tree.ReadDir(dir)
					var names []string
					for _, info := range infos {
						names = append(names, dir+info.Name())
					}
					tree.ReadSmall(names)
				}
			}
		})
	}
}

func TestFreedMemoryGoesBackToTheSystem(t *testing.T) {
	held := func() uint64 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.HeapSys - stats.HeapReleased
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // as in an idle server, nothing else collects
	tree := vfs.New(1 << 30)
	file, err := tree.Create("/tmp/big")
	check(t, err)
	for block, i := make([]byte, 1<<20), 0; i < 128; i++ {
		check(t, errorOf(file.Write(block)))
	}
	full := held()
	check(t, errors.Join(file.Close(), tree.Remove("/tmp/big")))
	for deadline := time.Now().Add(time.Minute); held() > full-100<<20; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d MB are still held, of %d", held()>>20, full>>20)
		}
	}
}
