package vfs_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/toolpipe/toolpipe/vfs"
	"github.com/spf13/afero"
	"pgregory.net/rapid"
)

// TestAgainstRealFolder does the same random operations to a tree and to a real
// folder, and compares each outcome and the files that are left.
func TestAgainstRealFolder(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		check(t, seed.Value.Set("1"))
	}
	defer syscall.Umask(syscall.Umask(0))
	for _, kind := range []string{"memory", "overlay", "rw", "fork"} {
		t.Run(kind, func(t *testing.T) {
			scratch := t.TempDir()
			rapid.Check(t, func(t *rapid.T) { compareRun(t, kind, scratch) })
		})
	}
}

type pair struct {
	t     *rapid.T
	kind  string
	tree  *vfs.FS
	dir   string   // the real folder that /w stands beside
	guard *os.Root // on dir, to tell the paths that leave it
	open  [][2]afero.File
}

// side is what the tree and the real folder have in common.
type side interface {
	afero.Fs
	afero.Symlinker
	Link(oldname, newname string) error
}

type realSide struct{ afero.OsFs }

func (realSide) Link(oldname, newname string) error { return os.Link(oldname, newname) }

// Rename is not os.Rename, which refuses to replace a folder.
func (realSide) Rename(oldname, newname string) error { return syscall.Rename(oldname, newname) }

func populate(t fataler, s side, top string) {
	check(t, s.MkdirAll(top+"/a/b", 0o755))
	check(t, s.Mkdir(top+"/b", 0o755))
	for _, name := range []string{"/c", "/a/a", "/a/b/c"} {
		check(t, afero.WriteFile(s, top+name, []byte("content of "+name), 0o644))
	}
	check(t, s.SymlinkIfPossible("../b", top+"/a/c"))
}

func compareRun(t *rapid.T, kind, scratch string) {
	defer clearFolder(t, scratch)
	p := &pair{t: t, kind: kind, tree: vfs.New(1 << 24), dir: scratch + "/real"}
	defer p.tree.Close()
	host := scratch + "/host"
	populate(t, realSide{}, p.dir)
	if kind == "memory" {
		populate(t, p.tree, "/w")
	} else {
		populate(t, realSide{}, host)
		mode := vfs.ReadWrite
		if kind == "overlay" {
			mode = vfs.Overlay
		}
		check(t, p.tree.Mount(vfs.Mount{Host: host, Guest: "/w", Mode: mode}))
	}
	if kind == "fork" {
		p.tree = p.tree.Fork()
	}
	before := snapshot(realSide{}, host, false)
	var err error
	p.guard, err = os.OpenRoot(p.dir)
	check(t, err)
	defer p.guard.Close()
	for range rapid.IntRange(1, 40).Draw(t, "steps") {
		p.step()
	}
	p.finish()
	if after := snapshot(realSide{}, host, false); kind != "rw" && after != before {
		t.Fatalf("the host changed:\n%s", after)
	}
}

func (p *pair) finish() {
	for _, files := range p.open {
		check(p.t, errors.Join(files[0].Close(), files[1].Close()))
	}
	links := p.kind == "memory" || p.kind == "rw"
	if got, want := snapshot(p.tree, "/w", links), snapshot(realSide{}, p.dir, links); got != want {
		p.t.Fatalf("the tree holds\n%s\nand the real folder\n%s", got, want)
	}
	if p.kind == "memory" {
		unlock(p.tree, "/w")
		check(p.t, p.tree.RemoveAll("/w"))
		if used := p.tree.Usage(); used != 0 {
			p.t.Fatalf("an empty tree uses %d bytes", used)
		}
	}
}

func unlock(s side, dir string) {
	_ = s.Chmod(dir, 0o700)
	infos, _ := afero.ReadDir(s, dir)
	for _, info := range infos {
		if info.IsDir() {
			unlock(s, dir+"/"+info.Name())
		}
	}
}

func clearFolder(t fataler, dir string) {
	unlock(realSide{}, dir)
	check(t, errors.Join(os.RemoveAll(dir+"/real"), os.RemoveAll(dir+"/host")))
}

func snapshot(s side, name string, links bool) string {
	info, _, err := s.LstatIfPossible(name)
	if err != nil {
		return outcome("", err)
	}
	text := summary(info, links)
	switch {
	case info.IsDir():
		infos, _ := afero.ReadDir(s, name)
		if info.Mode()&0o100 == 0 {
			break
		}
		for _, entry := range infos {
			text += "\n" + entry.Name() + " {" + snapshot(s, name+"/"+entry.Name(), links) + "}"
		}
	case info.Mode().IsRegular():
		content, _ := afero.ReadFile(s, name)
		text += fmt.Sprintf(" %x", crc32.ChecksumIEEE(content))
	default:
		target, _ := s.ReadlinkIfPossible(name)
		text += " -> " + target
	}
	return text
}

func summary(info fs.FileInfo, withLinks bool) string {
	if info == nil {
		return ""
	}
	if info.IsDir() {
		return info.Mode().String()
	}
	links := 0
	if inode, ok := info.Sys().(*vfs.Inode); ok && withLinks {
		links = inode.Links
	} else if withLinks {
		links = int(info.Sys().(*syscall.Stat_t).Nlink)
	}
	return fmt.Sprint(info.Mode(), info.Size(), links)
}

func outcome(value string, err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "error: " + errno.Error()
	} else if err != nil {
		return value + " " + err.Error()
	}
	return value
}

var anyPath = rapid.Custom(func(t *rapid.T) string {
	part := rapid.SampledFrom([]string{"a", "b", "c", "d", "a", "b", "c", "d", "..", "."})
	parts := rapid.SliceOfN(part, 1, 3).Draw(t, "parts")
	return strings.Join(parts, "/") + rapid.SampledFrom([]string{"", "", "", "", "", "/"}).Draw(t, "end")
})

// path returns a path that stays below the top, where the two sides are alike.
func (p *pair) path() string {
	return anyPath.Filter(func(name string) bool {
		_, err := p.guard.Stat(name)
		_, isErrno := errors.AsType[syscall.Errno](err)
		return err == nil || isErrno
	}).Draw(p.t, "path")
}

func (p *pair) mode() fs.FileMode {
	mode := rapid.SampledFrom([]fs.FileMode{0o755, 0o700, 0o644, 0o555, 0o200, 0o300, 0}).Draw(p.t, "mode")
	if os.Getuid() == 0 || p.kind != "memory" { // root passes every check; a mount must read a folder to enter it
		mode |= 0o700
	}
	return mode
}

func (p *pair) step() {
	verb := rapid.SampledFrom(strings.Fields("mkdir open open io io remove removeall rename rename symlink link chmod stat lstat list")).Draw(p.t, "verb")
	if verb == "io" {
		p.io()
		return
	}
	do := p.operation(verb)
	got, err := do(p.tree, "/w/")
	if (p.kind == "rw" || p.kind == "fork") && errors.Is(err, syscall.EPERM) && (verb == "symlink" || verb == "rename" || verb == "link") {
		return // a link that might lead out
	}
	if got, want := outcome(got, err), outcome(do(realSide{}, p.dir+"/")); got != want {
		p.t.Fatalf("%s gave %q, and %q on the real folder", verb, got, want)
	}
}

func (p *pair) operation(verb string) func(s side, top string) (string, error) {
	name, other, mode := p.path(), p.path(), p.mode()
	flags := rapid.SampledFrom([]int{os.O_RDONLY, os.O_WRONLY, os.O_RDWR}).Draw(p.t, "access") |
		rapid.SampledFrom([]int{0, os.O_CREATE, os.O_CREATE | os.O_EXCL, os.O_CREATE | os.O_TRUNC, os.O_CREATE | os.O_APPEND}).Draw(p.t, "flags")
	var opened []afero.File
	return func(s side, top string) (string, error) {
		switch verb {
		case "mkdir":
			return "", s.Mkdir(top+name, mode)
		case "open":
			file, err := s.OpenFile(top+name, flags, mode)
			if opened = append(opened, file); err == nil && len(opened) == 2 {
				p.keep([2]afero.File(opened), flags)
			}
			return "", err
		case "remove":
			return "", s.Remove(top + name)
		case "removeall":
			if path.Clean(name) == name && !strings.Contains(name, ".") {
				_ = s.RemoveAll(top + name) // os has errors of its own here; the files left are compared
			}
			return "", nil
		case "rename":
			return "", s.Rename(top+name, top+other)
		case "symlink":
			return "", s.SymlinkIfPossible(other, top+name)
		case "link":
			return "", s.Link(top+name, top+other)
		case "chmod":
			return "", s.Chmod(top+name, mode|p.keepsTopOpen(name))
		case "stat":
			info, err := s.Stat(top + name)
			return summary(info, false), err
		case "lstat":
			info, _, err := s.LstatIfPossible(top + name)
			return summary(info, false), err
		}
		return list(s, top+name)
	}
}

func list(s side, name string) (string, error) {
	dir, err := s.Open(name)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	slices.Sort(names)
	return strings.Join(names, " "), err
}

// keepsTopOpen returns the bits that a folder needs for the guard to see through it.
func (p *pair) keepsTopOpen(name string) fs.FileMode {
	top, _ := os.Stat(p.dir)
	if info, err := os.Stat(p.dir + "/" + name); err == nil && os.SameFile(top, info) {
		return 0o700
	}
	return 0
}

// keep holds files open for io. An overlay's reader would go on seeing the host's content.
func (p *pair) keep(files [2]afero.File, flags int) {
	info, err := files[1].Stat()
	check(p.t, err)
	if overlaid := p.kind == "overlay" || p.kind == "fork"; info.IsDir() || overlaid && flags&(os.O_WRONLY|os.O_RDWR) == 0 {
		check(p.t, errors.Join(files[0].Close(), files[1].Close()))
		return
	}
	p.open = append(p.open, files)
}

func (p *pair) io() {
	if len(p.open) == 0 {
		return
	}
	files := p.open[rapid.IntRange(0, len(p.open)-1).Draw(p.t, "file")]
	sizes := rapid.SampledFrom([]int{1, 3, 100, 65535, 65536, 65537, 140000})
	verb, count, offset := rapid.IntRange(0, 4).Draw(p.t, "io"), sizes.Draw(p.t, "count"), int64(sizes.Draw(p.t, "offset")-1)
	do := func(f afero.File) string {
		data := bytes.Repeat([]byte("0123456"), count/7+1)[:count]
		var n int
		var err error
		switch verb {
		case 0:
			n, err = f.Write(data)
		case 1:
			n, err = f.Read(data)
		case 2:
			n, err = f.ReadAt(data, offset)
		case 3:
			err = f.Truncate(offset)
		default:
			offset, err := f.Seek(offset-2, count%3)
			return outcome(fmt.Sprint(offset), err)
		}
		return outcome(fmt.Sprint(n, crc32.ChecksumIEEE(data[:n])), err)
	}
	if got, want := do(files[0]), do(files[1]); got != want {
		p.t.Fatalf("io %d gave %q, and %q on the real file", verb, got, want)
	}
}
