package store

import (
	"bytes"
	"database/sql"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func newFile(t *testing.T) (s *site, path string) {
	path = filepath.Join(t.TempDir(), "state", "store.db")
	s = &site{stores: [2]*Store{mustOpen(t, path), mustOpen(t, path)}, host: t.TempDir()}
	t.Cleanup(func() { _, _ = s.stores[0].Close(), s.stores[1].Close() })
	return s, path
}

func TestTheFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no modes")
	}
	s, path := newFile(t)
	w := s.serve(t, 0, Key{})
	w.do("write /p/x 1")
	w.save()
	names, _ := filepath.Glob(path + "*")
	for _, name := range names {
		if info, _ := os.Stat(name); info.Mode() != 0o600 || !strings.Contains(strings.Join(Files(path), "\n")+"\n", name+"\n") {
			t.Errorf("%s has the mode %v, or is not among Files", name, info.Mode())
		}
	}
	if len(names) != 4 {
		t.Errorf("there are %q", names)
	}
}

func TestAFileThatCannotBeUsedIsRefusedAndLeftWhole(t *testing.T) {
	run := func(statement string) func(string, []byte) {
		return func(path string, _ []byte) {
			db, err := sql.Open("sqlite3", path)
			check(t, err)
			defer db.Close()
			_, err = db.Exec(statement)
			check(t, err)
		}
	}
	replace := func(old, with string) func(string, []byte) {
		return func(path string, file []byte) {
			check(t, os.WriteFile(path, bytes.ReplaceAll(file, []byte(old), []byte(with)), 0o600))
		}
	}
	for name, c := range map[string]struct {
		spoil func(path string, file []byte)
		want  string
	}{
		"newer":           {run("pragma user_version = 99"), "version 99, from a newer toolpipe"},
		"foreign":         {run("pragma application_id = 0"), "another program's database"},
		"not a database":  {replace("SQLite", "sqlite"), "damaged"},
		"decayed content": {replace("precious", "preciouz"), "damaged"},
		"decayed name":    {replace("/p/name", "/p/namf"), "damaged"},
		"cut short":       {func(path string, file []byte) { check(t, os.Truncate(path, int64(len(file)/2))) }, "damaged"},
	} {
		s, path := newFile(t)
		w := s.serve(t, 0, Key{})
		w.do("write /p/name precious")
		w.save()
		check(t, s.stores[0].Close())
		file, _ := os.ReadFile(path)
		c.spoil(path, file)
		before, _ := os.ReadFile(path)
		_, _, err := s.stores[1].Read(Key{}, Version{})
		check(t, s.stores[1].Close())
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || !bytes.Equal(before, after) {
			t.Errorf("%s: got %v; the file is unchanged: %v", name, err, bytes.Equal(before, after))
		}
	}
}

func TestAStoreThatIsRemovedInUseIsWrittenAgain(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	s, path := newFile(t)
	w := s.serve(t, 0, Key{})
	w.do("write /p/x 1")
	w.save()
	other := s.serve(t, 1, Key{})
	check(t, os.Remove(path))
	w.do("write /p/y 2")
	w.save()
	other.do("write /p/z 3")
	other.save()
	w.do("write /p/x 4")
	w.save()
	s.stores[1] = mustOpen(t, path)
	defer other.store.Close()
	if got := s.serve(t, 1, Key{}).list(false); !strings.Contains(got, "/p/x=4;") || !strings.HasSuffix(got, "/p/y=2;/p/z=3;") {
		t.Errorf("got %s", got)
	}
}

func TestNoStatementOfARunGoesThroughAWholeWorkspace(t *testing.T) {
	s, _ := newFile(t)
	w := s.serve(t, 0, Key{})
	w.do("write /p/x 1; write /p/y 1")
	w.save()
	w.do("rm /p/x; write /p/y 2")
	ours, _ := w.journal.Take()
	check(t, w.store.backend.transact(&w.key, func(tx *transaction) {
		tx.changes(w.version, tx.write(w.key, tx.version(w.key), ours, time.Now()))
		for _, statement := range slices.Collect(maps.Keys(tx.link.(sqliteLink).prepared)) {
			var step string
			tx.query("explain query plan "+statement, nil, []any{new(int), new(int), new(int), &step}, func() error {
				if strings.HasPrefix(step, "SCAN") || strings.HasSuffix(step, "(workspace=?)") {
					t.Errorf("%s: %s", statement, step)
				}
				return nil
			})
		}
	}))
}

// The sample is as version 1 wrote it, over a host folder that held c, a/a and a/b/c. It never changes.
func TestReleasedStoreOpens(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the host's modes differ")
	}
	sample, err := os.ReadFile("../../testdata/released/workspaces.db")
	check(t, err)
	s, path := newFile(t)
	fillHost(t, s.host)
	check(t, errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, sample, 0o600)))
	key := Key{Config: "/etc/toolpipe.json", Mounts: "/srv/project:/p:overlay", Caller: "ci", Name: "default"}
	w := s.serve(t, 0, key)
	const want = `"/home/agent" drwxr-xr-x
"/home/agent/link" Lrwxrwxrwx 4 cfbdfa14 is "/home/agent/link"
"/home/agent/note" -rw-r--r-- 5 3610a686 1999-02-03 04:05:06.000000007 +0000 UTC is "/home/agent/note"
"/home/agent/pipe" prw-r--r-- 0 0 is "/home/agent/pipe"
"/home/agent/sparse" -rw-r--r-- 140003 54899bd9 is "/home/agent/sparse"
"/home/agent/twin" -rw-r--r-- 5 3610a686 1999-02-03 04:05:06.000000007 +0000 UTC is "/home/agent/note"
"/p" drwxr-xr-x
"/p/a" drwxr-xr-x
"/p/c" -rw-r--r-- 6 c2caac61 is "/p/c"
"/p/moved" drwxr-xr-x
"/p/moved/c" -rwx------ 10 4ec3f3ae is "/p/moved/c"
"a/a" was -rw-r--r-- "host a/a" ""
"a/b" was drwxr-xr-x "" ""
"a/b/c" was -rw-r--r-- "host a/b/c" ""
"c" was -rw-r--r-- "host c" ""
`
	if got := regexp.MustCompile(` 20\S+ \S+ \+0000 UTC`).ReplaceAllString(w.list(true), ""); got != want { // but for times that were not set
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	w.do("write /home/agent/note later")
	w.save()
	s.serve(t, 1, key).wantLike(w, "a new server")
}
