package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/afero"
	"pgregory.net/rapid"

	"github.com/toolpipe/toolpipe/internal/dev/testdb"
	"github.com/toolpipe/toolpipe/vfs"
)

// backends has, for each kind of database, a way to make an empty one and open it any number of times.
var backends = map[string]func(testing.TB) func() *Store{
	"sqlite": func(t testing.TB) func() *Store {
		path := filepath.Join(t.TempDir(), "a #1+%41", "store.db")
		return func() *Store { return mustOpen(t, path) }
	},
	"postgres": func(t testing.TB) func() *Store {
		url := testdb.For(t).URL
		return func() *Store { return mustOpen(t, url) }
	},
}

func mustOpen(t failer, location string) *Store {
	s, err := Open(location)
	check(t, err)
	return s
}

type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is two servers' connections to one database, and a host folder for their overlays.
type site struct {
	stores [2]*Store
	host   string
	keys   int
}

func onEachBackend(t *testing.T, test func(*testing.T, *site)) {
	for name, create := range backends {
		t.Run(name, func(t *testing.T) {
			open := create(t)
			s := &site{stores: [2]*Store{open(), open()}, host: t.TempDir()}
			defer s.stores[0].Close()
			defer s.stores[1].Close()
			fillHost(t, s.host)
			test(t, s)
		})
	}
}

func fillHost(t *testing.T, host string) {
	check(t, os.MkdirAll(host+"/a/b", 0o755))
	for _, name := range []string{"c", "a/a", "a/b/c"} {
		check(t, os.WriteFile(host+"/"+name, []byte("host "+name), 0o644))
	}
	check(t, errors.Join(os.Chmod(host, 0o755), os.Chmod(host+"/a", 0o755), os.Chmod(host+"/a/b", 0o755))) // whatever the umask
}

func (s *site) newKey() Key {
	s.keys++
	return Key{Name: fmt.Sprint("w", s.keys)}
}

// A server is one workspace in memory, with the overlay /p.
type server struct {
	*vfs.FS
	t       failer
	store   *Store
	key     Key
	journal *vfs.Journal
	version Version
	told    []string
}

func (s *site) serve(t failer, which int, key Key) *server {
	w := &server{FS: vfs.New(1 << 30), t: t, store: s.stores[which], key: key}
	check(t, w.Mount(vfs.Mount{Host: s.host, Guest: "/p", Mode: vfs.Overlay}))
	w.journal = w.Journal("/tmp")
	w.load()
	return w
}

func (w *server) merge(theirs vfs.Delta, now Version) {
	conflicts, err := w.journal.Merge(theirs)
	check(w.t, err)
	w.told, w.version = append(w.told, conflicts...), now
}

func (w *server) load() {
	theirs, now, err := w.store.Read(w.key, w.version)
	check(w.t, err)
	w.merge(theirs, now)
}

// trySave fails with fault, if there is one, after it has taken the changes.
func (w *server) trySave(fault error) (ours vfs.Delta) {
	now, err := w.store.Write(w.key, w.version, func(theirs vfs.Delta, now Version) (vfs.Delta, error) {
		w.merge(theirs, now)
		ours, _ = w.journal.Take()
		return ours, fault
	})
	if !errors.Is(err, fault) {
		w.t.Fatalf("got the error %v, want %v", err, fault)
	}
	w.journal.Done(err == nil)
	if err == nil {
		w.version = now
	}
	return ours
}

func (w *server) save() vfs.Delta { return w.trySave(nil) }

// do takes steps such as "write PATH TEXT; mv FROM TO".
func (w *server) do(steps string) {
	w.t.Helper()
	for step := range strings.SplitSeq(steps, ";") {
		if words := strings.Fields(step); len(words) > 0 {
			check(w.t, w.step(words[0], words[1], words[len(words)-1], 0))
		}
	}
}

func (w *server) step(verb, name, other string, size int64) error {
	switch verb {
	case "write":
		return afero.WriteFile(w, name, []byte(other), 0o644)
	case "mkdir":
		return w.MkdirAll(name, 0o755)
	case "rm":
		return w.RemoveAll(name)
	case "mv":
		return w.Rename(name, other)
	case "ln":
		return w.Link(name, other)
	case "symlink":
		return w.Symlink(other, name)
	case "revert":
		return w.Revert(name)
	case "fifo":
		return w.Mkfifo(name, 0o644)
	case "chmod":
		return w.Chmod(name, 0o700|fs.FileMode(size&0o77))
	case "touch":
		return w.Chtimes(name, time.Time{}, time.Unix(size<<20, size))
	}
	flags := map[string]int{"replace": vfs.ReplaceName, "rewrite": vfs.ReplaceContent}[verb]
	file, err := w.OpenFile(name, os.O_RDWR|os.O_CREATE|flags, 0o644)
	if err != nil {
		return err
	}
	if verb == "truncate" {
		err = file.Truncate(size)
	} else {
		_, err = file.WriteAt([]byte(other), size)
	}
	return errors.Join(err, vfs.Commit(file))
}

var anyPath = rapid.Custom(func(t *rapid.T) string {
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "b", "c", "\xff"}), 1, 3).Draw(t, "parts")
	return rapid.SampledFrom([]string{"/p/", "/p/", "/p/", "/home/agent/", "/home/agent/", "/tmp/"}).Draw(t, "top") + strings.Join(parts, "/")
})

var verbs = strings.Fields("write write mkdir mkdir rm mv mv mv ln ln symlink fifo revert chmod touch replace rewrite truncate patch patch")

func (w *server) edit(t *rapid.T) {
	for range rapid.IntRange(1, 12).Draw(t, "edits") {
		size := rapid.SampledFrom([]int64{0, 5, 65535, 65536, 140000}).Draw(t, "size")
		_ = w.step(rapid.SampledFrom(verbs).Draw(t, "verb"), anyPath.Draw(t, "name"), anyPath.Draw(t, "other"), size)
	}
}

// list has a line for each file. In detail, it says all that is stored, and which names are one file.
func (w *server) list(detail bool) (text string) {
	firstName := map[uint64]string{}
	for _, top := range []string{"/home/agent", "/p"} {
		check(w.t, afero.Walk(w, top, func(name string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			content, _ := w.Readlink(name)
			if info.Mode().IsRegular() {
				data, err := afero.ReadFile(w, name)
				check(w.t, err)
				content = string(data)
			}
			inode := info.Sys().(*vfs.Inode)
			if firstName[inode.Number] == "" {
				firstName[inode.Number] = name
			}
			switch {
			case detail && info.IsDir():
				text += fmt.Sprintf("%q %v\n", name, info.Mode())
			case detail:
				text += fmt.Sprintf("%q %v %d %x %v is %q\n", name, info.Mode(), info.Size(), crc32.ChecksumIEEE([]byte(content)), info.ModTime().UTC(), firstName[inode.Number])
			case !info.IsDir():
				text += fmt.Sprintf("%s=%s;", name, content)
			}
			return nil
		}))
	}
	if detail {
		text += w.listBases()
	}
	return regexp.MustCompile(`conflict-\w+`).ReplaceAllString(text, "conflict")
}

// listBases has a line for what the host held at each path that the overlay has changed.
func (w *server) listBases() (text string) {
	layer := w.Layers()[0]
	check(w.t, layer.Err)
	for _, edit := range layer.Edits {
		if edit.Old != nil {
			text += fmt.Sprintf("%q was %v %q %q\n", edit.Path, edit.Old.Mode, edit.Old.Bytes(), edit.Old.Origin)
		}
	}
	return text
}

func (w *server) wantLike(other *server, who string) {
	w.t.Helper()
	if got, want := w.list(true), other.list(true); got != want {
		w.t.Fatalf("%s holds\n%s\nwant\n%s", who, got, want)
	}
}

// wantTidy checks that no content outlives its last name.
func (w *server) wantTidy() {
	var orphans int
	check(w.t, w.store.backend.transact(nil, func(t *transaction) {
		t.query(`select count(*) from pieces p where workspace = $1
			and not exists (select 1 from entries e where e.workspace = p.workspace and e.file = p.file)`, []any{w.version.workspace}, []any{&orphans}, scanOnly)
	}))
	if orphans > 0 {
		w.t.Fatalf("%d pieces belong to no file", orphans)
	}
}

func property(t *testing.T, test func(*rapid.T, *site)) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		check(t, seed.Value.Set("1"))
	}
	onEachBackend(t, func(t *testing.T, s *site) { rapid.Check(t, func(t *rapid.T) { test(t, s) }) })
}

var errFull = errors.New("the disk is full")

func TestRandomEditsAreRestored(t *testing.T) {
	property(t, func(t *rapid.T, s *site) {
		key := s.newKey()
		writer, follower := s.serve(t, 0, key), s.serve(t, 1, key)
		defer writer.Close()
		defer follower.Close()
		for range rapid.IntRange(1, 8).Draw(t, "runs") {
			writer.edit(t)
			if rapid.IntRange(0, 4).Draw(t, "fault") == 0 {
				writer.trySave(errFull)
				continue
			}
			writer.save()
			follower.load()
			follower.wantLike(writer, "a server that has followed")
		}
		check(t, errors.Join(writer.RemoveAll("/tmp/a"), writer.RemoveAll("/tmp/b"), writer.RemoveAll("/tmp/c"), writer.RemoveAll("/tmp/\xff")))
		writer.save()
		fresh := s.serve(t, 1, key)
		defer fresh.Close()
		fresh.wantLike(writer, "a new server")
		writer.wantTidy()
		if follower.load(); fresh.Usage() != follower.Usage() || fresh.Usage() > writer.Usage() {
			t.Fatalf("the writer uses %d bytes, the follower %d and a new server %d", writer.Usage(), follower.Usage(), fresh.Usage())
		}
	})
}

func TestTwoServersThatEditAtRandomEndAlike(t *testing.T) {
	property(t, func(t *rapid.T, s *site) {
		key := s.newKey()
		servers := []*server{s.serve(t, 0, key), s.serve(t, 1, key)}
		for range rapid.IntRange(1, 14).Draw(t, "runs") {
			w := servers[rapid.IntRange(0, 1).Draw(t, "server")]
			w.edit(t)
			[]func(){func() { w.save() }, func() { w.save() }, w.load, func() { w.trySave(errFull) }}[rapid.IntRange(0, 3).Draw(t, "then")]()
		}
		servers[0].save()
		servers[1].save()
		servers[0].load()
		fresh := s.serve(t, 0, key)
		defer fresh.Close()
		for i, w := range servers {
			w.wantLike(fresh, fmt.Sprint("server ", i))
			check(t, w.Close())
		}
		fresh.wantTidy()
	})
}

func TestTwoServersMerge(t *testing.T) {
	const host = "/p/a/a=host a/a;/p/a/b/c=host a/b/c;/p/c=host c;"
	cases := []struct{ name, before, first, later, want, told string }{
		{"different files in a folder that both made", "", "mkdir /p/d; write /p/d/x 1", "mkdir /p/d; write /p/d/y 2", host + "/p/d/x=1;/p/d/y=2;", ""},
		{"one file", "write /p/x 0", "write /p/x 1", "write /p/x 2", host + "/p/x=1;/p/x.conflict=2;", "/p/x has the version from there"},
		{"one file alike", "", "write /p/x 1", "write /p/x 1", host + "/p/x=1;", ""},
		{"a file and a folder", "", "write /p/x 1", "mkdir /p/x; write /p/x/y 2", host + "/p/x=1;/p/x.conflict/y=2;", "/p/x has"},
		{"a folder and a file", "", "mkdir /p/x; write /p/x/y 1", "write /p/x 2", host + "/p/x/y=1;/p/x.conflict=2;", "/p/x has"},
		{"removed, then changed", "write /p/x 0", "rm /p/x", "patch /p/x 2", host + "/p/x=2;", "removed there and changed here"},
		{"changed, then removed", "write /p/x 0", "write /p/x 1", "rm /p/x", host + "/p/x=1;", "changed there and removed here"},
		{"a folder removed, then added to", "", "rm /p/a", "write /p/a/b/x 2", "/p/a/b/x=2;/p/c=host c;", ""},
		{"a folder added to, then removed", "", "write /p/a/b/x 1", "rm /p/a", "/p/a/b/x=1;/p/c=host c;", "is back"},
		{"changed, then renamed", "write /p/x 0", "write /p/x 1", "mv /p/x /p/y", host + "/p/x=1;/p/y=0;", "is back"},
		{"removed, then renamed", "write /p/x 0", "rm /p/x", "mv /p/x /p/y", host + "/p/y=0;", ""},
		{"two removals in a folder", "", "rm /p/a/a", "rm /p/a/b", "/p/c=host c;", ""},
		{"reverted, then added to", "write /p/a/b/c 0", "revert /p/a", "write /p/a/b/x 2", "/p/a/a=host a/a;/p/a/b/c=host a/b/c;/p/a/b/x=2;/p/c=host c;", ""},
		{"a folder renamed, then added to", "", "mv /p/a /p/z", "write /p/a/x 2", "/p/a/x=2;/p/c=host c;/p/z/a=host a/a;/p/z/b/c=host a/b/c;", ""},
	}
	onEachBackend(t, func(t *testing.T, s *site) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				key := s.newKey()
				first := s.serve(t, 0, key)
				first.do(c.before)
				first.save()
				later := s.serve(t, 1, key)
				first.do(c.first)
				later.do(c.later)
				first.save()
				later.save()
				if got := s.serve(t, 0, key).list(false); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
				if told := strings.Join(later.told, "\n"); !strings.Contains(told, c.told) || c.told == "" && told != "" {
					t.Errorf("the later one was told %q, want %q", told, c.told)
				}
			})
		}
	})
}

func TestAWriteThatMeetsARevertKeepsItsBase(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		for _, first := range []int{0, 1} {
			key := s.newKey()
			agent := s.serve(t, 0, key)
			agent.do("write /p/a/a 1")
			agent.save()
			both := []*server{agent, s.serve(t, 1, key)}
			both[0].do("write /p/a/a 2")
			both[1].do("revert /p/a/a")
			both[first].save()
			both[1-first].save()
			if w := s.serve(t, 0, key); !strings.HasPrefix(w.list(false), "/p/a/a=2;/p/a/b/c=") || !strings.Contains(w.listBases(), `"host a/a"`) {
				t.Errorf("with %d first: %s %s", first, w.list(false), w.listBases())
			}
		}
	})
}

func TestFilesShowInAFolderThatTheHostHasSinceRemoved(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		w := s.serve(t, 0, Key{})
		w.do("write /p/a/b/x 1")
		w.save()
		check(t, os.RemoveAll(s.host+"/a"))
		if got := s.serve(t, 1, Key{}).list(false); got != "/p/a/b/x=1;/p/c=host c;" {
			t.Errorf("got %s", got)
		}
	})
}

func TestWritesToAnOpenFileSurviveAMerge(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		key := s.newKey()
		long, short := s.serve(t, 0, key), s.serve(t, 1, key)
		log, err := long.Create("/home/agent/log")
		check(t, err)
		long.save()
		short.load()
		short.do("write /home/agent/log short")
		short.save()
		long.load()
		_, err = log.WriteString("long")
		check(t, err)
		long.save()
		if got := s.serve(t, 1, key).list(false); !strings.Contains(got, "/log=short;/home/agent/log.conflict=long;") {
			t.Errorf("got %s", got)
		}
	})
}

func TestOnlyWhatChangedIsWritten(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		w := s.serve(t, 0, s.newKey())
		w.do("mkdir /p/d; write /p/other x")
		check(t, afero.WriteFile(w, "/p/d/big", bytes.Repeat([]byte("x"), 1<<20), 0o644))
		w.save()
		for _, c := range []struct {
			steps          string
			records, bytes int
		}{{"write /tmp/x y", 0, 0}, {"patch /p/d/big y", 3, 64 << 10}, {"chmod /p/d/big", 3, 0}, {"mv /p/d /p/e", 5, 0}} {
			w.do(c.steps)
			ours, size := w.save(), 0
			for _, pieces := range ours.Contents {
				size += len(bytes.Join(pieces, nil))
			}
			if len(ours.Records) != c.records || size != c.bytes {
				t.Errorf("%s wrote %d records and %d bytes, want %d and %d", c.steps, len(ours.Records), size, c.records, c.bytes)
			}
		}
	})
}

func TestAServerFarBehindHearsOfRemovals(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		key := s.newKey()
		busy := s.serve(t, 0, key)
		busy.do("write /p/gone 1; write /p/kept 1")
		busy.save()
		idle := s.serve(t, 1, key)
		idle.do("write /p/kept 2; write /p/new 2")
		busy.do("rm /p/gone")
		for range removalsKept + 1 {
			busy.do("write /p/x 1")
			busy.save()
		}
		idle.save()
		if got := idle.list(false); !strings.HasSuffix(got, "/p/c=host c;/p/kept=2;/p/new=2;/p/x=1;") || len(idle.told) > 0 {
			t.Errorf("got %s and %q", got, idle.told)
		}
	})
}

func TestIdleWorkspacesExpireUnlessTheyChangeAMount(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		servers := map[string]*server{}
		for name, steps := range map[string]string{
			"idle": "write /home/agent/x 1", "read": "write /home/agent/x 1", "edit": "write /p/a/a 1", "removal": "rm /p/c", "undone": "write /p/a/x 1; rm /p/a/x",
		} {
			servers[name] = s.serve(t, 0, Key{Name: name})
			servers[name].do(steps)
			servers[name].save()
		}
		after := func(days time.Duration) (names string) {
			s.stores[0].now = func() time.Time { return time.Now().Add(days * 24 * time.Hour) }
			servers["read"].load()
			all, err := s.stores[0].List("", func(Key) bool { return true })
			check(t, err)
			for _, w := range all {
				names += w.Name + " "
			}
			return names
		}
		if at29, at31 := after(29), after(31); at29 != "edit idle read removal undone " || at31 != "edit read removal " {
			t.Errorf("after 29 days there are %q, and after 31 %q", at29, at31)
		}
		servers["idle"].do("write /home/agent/y 2")
		servers["idle"].save()
		s.serve(t, 1, Key{Name: "idle"}).wantLike(servers["idle"], "a workspace that a server still had in memory")
	})
}

func TestServersThatStartAtOnceShareANewStore(t *testing.T) {
	for name, create := range backends {
		t.Run(name, func(t *testing.T) {
			open := create(t)
			var servers sync.WaitGroup
			for range 6 {
				s := open()
				servers.Go(func() {
					defer s.Close()
					if _, _, err := s.Read(Key{}, Version{}); err != nil {
						t.Error(err)
					}
				})
			}
			servers.Wait()
		})
	}
}

func TestServersThatWriteAtOnceLoseNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		const writers, files = 4, 20
		key := s.newKey()
		var servers sync.WaitGroup
		for i := range writers {
			w := s.serve(t, i%2, key)
			servers.Go(func() {
				for n := range files {
					w.do(fmt.Sprintf("write /home/agent/%d-%d text", i, n))
					w.save()
				}
			})
		}
		servers.Wait()
		entries, err := s.serve(t, 0, key).ReadDir("/home/agent")
		if err != nil || len(entries) != writers*files {
			t.Errorf("there are %d files, and the error %v", len(entries), err)
		}
	})
}

// These are longer than an index of PostgreSQL's can hold, and differ only at their ends.
func TestLongPathsAreStoredAndRemoved(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s *site) {
		key, folder := s.newKey(), "/home/agent"
		for i := 0; len(folder) < 3900; i++ {
			folder += fmt.Sprintf("/%x", sha256.Sum256([]byte{byte(i)}))
		}
		w := s.serve(t, 0, key)
		w.do(fmt.Sprintf("mkdir %s/a; write %[1]s/a/x 1; write %[1]s/b 2", folder))
		w.save()
		w.do("rm " + folder + "/a")
		w.save()
		s.serve(t, 1, key).wantLike(w, "a new server")
		w.wantTidy()
	})
}
