//go:build linux || darwin

package worker

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

// failingFS fails one write to a draft, which makes the parent kill the worker at that point.
type failingFS struct {
	*vfs.FS
	writesLeft *atomic.Int32
}

func (f failingFS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	file, err := f.FS.OpenFile(name, flag, perm)
	if draft, ok := file.(vfs.Draft); ok {
		return failingDraft{draft, f.writesLeft}, nil
	}
	return file, err
}

type failingDraft struct {
	vfs.Draft
	writesLeft *atomic.Int32
}

func (d failingDraft) Write(p []byte) (int, error) {
	if d.writesLeft.Add(-1) != 0 {
		return d.Draft.Write(p)
	}
	_, _ = d.WriteAt(p, -1) // so that the draft itself has seen a failure
	return 0, syscall.ENOSPC
}

// describeFolder gives the names in a folder, and the size and mode of f.
func describeFolder(dir string) string {
	names, _ := filepath.Glob(dir + "/*")
	info, err := os.Stat(dir + "/f")
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(strings.ReplaceAll(fmt.Sprint(names), dir+"/", ""), info.Size(), info.Mode())
}

func TestAReplacedFileIsAlwaysTheOldOrTheNew(t *testing.T) {
	f := newFixture(t, Config{})
	host := t.TempDir()
	if err := f.fs.Mount(vfs.Mount{Host: host, Guest: "/p", Mode: vfs.ReadWrite}); err != nil {
		t.Fatal(err)
	}
	const prepare = `cd /tmp; rm -f /p/f; seq 60000 | sed 's/$/\r/' > /p/f; seq 75000 > f; chmod 640 f /p/f
		tar cf f.tar f; gzip -kf f; printf -- '--- f\n+++ f\n@@ -0,0 +1 @@\n+first\n' > f.diff`
	for _, way := range []string{
		"sort -o f f /tmp/f", "sort -m -o f f f", "cat f f | sponge f", "dos2unix f", "mv /tmp/f f", "cp /tmp/f f", "install -m 600 /tmp/f f",
		"sed -i s/1/one/ f", "awk -i inplace '{print NR, $0}' f", "patch --binary --no-backup-if-mismatch f /tmp/f.diff", "tar xf /tmp/f.tar", "tar cf f -C /tmp f",
		"shuf -o f /tmp/f", "uniq /tmp/f f", "iconv -t UTF-16 -o f f", "xxd /tmp/f f", "gzip -dc /tmp/f.gz | cp /dev/stdin f",
	} {
		t.Run(way, func(t *testing.T) {
			f.TB = t
			f.want(prepare, "")
			old, files := describeFolder(host), failingFS{f.fs, new(atomic.Int32)}
			job := Job{FS: files, Script: shell.Script{Source: "cd /p; " + way}}
			files.writesLeft.Store(1)
			if result, _ := f.pool.Run(t.Context(), job); result.Status == 0 || describeFolder(host) != old {
				t.Errorf("after a full disk: status %d and %s, want %s", result.Status, describeFolder(host), old)
			}

			// A kill can only stop the changes after some one of them, so each is looked at.
			f.want(prepare, "")
			seen := map[string]bool{}
			stop := f.fs.Watch(func(vfs.Change) { seen[describeFolder(host)] = true })
			f.want("cd /p; { "+way+"; } > /dev/null", "")
			stop()
			delete(seen, old)
			if last := describeFolder(host); len(seen) != 1 || !seen[last] {
				t.Errorf("from %s to %s the folder went through %v", old, last, seen)
			}
		})
	}
}

func TestAKilledCommandReplacesNothing(t *testing.T) {
	f := newFixture(t, Config{})
	f.want(`echo old > f; mkfifo in; uniq in f & exec 3> in; seq 100000 >&3; kill $!; wait; cat f; ls`, "old\nf\nin\n")
}

func TestARefusalIsExplainedEvenWhenErrorsAreSilenced(t *testing.T) {
	f := newFixture(t, Config{})
	host := t.TempDir()
	if err := os.WriteFile(host+"/.env", []byte("KEY=hush"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := f.fs.Mount(vfs.Mount{Host: host, Guest: "/p", Mode: vfs.ReadWrite}); err != nil {
		t.Fatal(err)
	}
	got := f.run(`cd /p; exec 2> /dev/null; cat .env .env; echo {} > .mcp.json`)
	if got.stdout != "" || len(got.Notes) != 2 || !strings.Contains(got.Notes[0], `/p/.env: the config key "hide"`) || !strings.Contains(got.Notes[1], "starts programs") {
		t.Errorf("got %+v", got)
	}
}
