package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

func newStoredFixture(t *testing.T) *fixture {
	return newFixture(t, Config{Store: filepath.Join(t.TempDir(), "store.db")})
}

func (f *fixture) fill(workspace, text string) error {
	return f.WithFiles("", workspace, func(files *vfs.FS) error { return afero.WriteFile(files, "/home/agent/f", []byte(text), 0o644) })
}

// Stores hold keys in this form, so it never changes.
func TestTheKeyOfAStoredWorkspace(t *testing.T) {
	c := Config{Source: "/c.json", Mounts: []vfs.Mount{
		{Host: "/z", Guest: "/a", Mode: vfs.Overlay}, {Host: "/y", Guest: "/b"}, {Host: "/x", Guest: "/c", Mode: vfs.ReadWrite},
	}}
	if got := c.StoreKey("ci", "job"); got != (store.Key{Config: "/c.json", Mounts: "/x:/c:rw\n/y:/b:ro\n/z:/a:overlay", Caller: "ci", Name: "job"}) {
		t.Errorf("got %q", got)
	}
}

func TestAWorkspaceThatLeavesMemoryKeepsItsFilesAndItsShareOfTheBudget(t *testing.T) {
	f := newStoredFixture(t)
	f.execute("seq 100000 > numbers")
	f.running.Wait()
	budget := f.workspaces.byCaller[""].budget
	room := budget.Room()
	f.DropIdleWorkspaces(0)
	if left := len(f.workspaces.byCaller[""].byName); left != 0 || budget.Room() != room {
		t.Errorf("%d are in memory, and the budget has %d bytes in place of %d", left, budget.Room(), room)
	}
	if got := f.execute("wc -l < numbers").Text; got != "100000\n" || budget.Room() != room {
		t.Errorf("got %q, and the budget has %d bytes in place of %d", got, budget.Room(), room)
	}
}

func TestStoredWorkspacesCountTowardsTheMost(t *testing.T) {
	f := newStoredFixture(t)
	for i := range maxWorkspaces {
		if err := f.fill(fmt.Sprint(i), "x"); err != nil {
			t.Fatal(err)
		}
	}
	f.DropIdleWorkspaces(0)
	f.wantIn(fmt.Sprint(f.fill("more", "x")), "already 64 workspaces")
	if err := f.WithFiles("", "7", func(files *vfs.FS) error { return files.Remove("/home/agent/f") }); err != nil {
		t.Fatal(err)
	}
	if err := f.fill("more", "x"); err != nil {
		t.Errorf("with one emptied: %v", err)
	}
}

func TestADryRunSeesStoredFilesAndStoresNothing(t *testing.T) {
	f := newStoredFixture(t)
	f.execute("echo 1 > a")
	f.running.Wait()
	f.DropIdleWorkspaces(0)
	req := Request{DryRun: true}
	req.Source = "cat a; echo 2 > a"
	r, err := f.Start(req)
	if err != nil {
		t.Fatal(err)
	}
	f.wantIn(r.Attend(t.Context(), Attendant{}).Text, "1\n")
	f.running.Wait()
	f.DropIdleWorkspaces(0)
	if got := f.execute("cat a").Text; got != "1\n" {
		t.Errorf("got %q", got)
	}
}

func TestAFileMovedOffTheHostIsRescuedIfTheStoreFails(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		last   bool
		finish func(*fixture)
	}{
		"in the last run":    {script: "t.wreck; mv /r/a ~", last: true, finish: func(*fixture) {}},
		"in a server":        {script: "t.wreck; mv /r/a ~", finish: func(f *fixture) { _ = f.Close() }},
		"after it was saved": {script: "mv /r/a ~", finish: func(f *fixture) { f.execute("t.wreck; echo more > b"); _ = f.Close() }},
	} {
		t.Run(name, func(t *testing.T) {
			host, stores := t.TempDir(), filepath.Join(t.TempDir(), "stores")
			wreck := NewFunc(capabilities.Func{Name: "t.wreck", ReadOnly: true}, func(context.Context, struct{}) (string, error) {
				return "", errors.Join(os.RemoveAll(stores), os.WriteFile(stores, nil, 0o600))
			})
			f := newFixture(t, Config{
				Store:  filepath.Join(stores, "store.db"),
				Mounts: []vfs.Mount{{Host: host, Guest: "/r", Mode: vfs.ReadWrite}},
				Funcs:  []Func{wreck},
			})
			if err := os.WriteFile(filepath.Join(host, "a"), []byte("only copy"), 0o600); err != nil {
				t.Fatal(err)
			}
			outcome := f.Stream(t.Context(), Request{Script: shell.Script{Source: c.script}, Last: c.last})
			if c.last {
				f.wantIn(fmt.Sprint(outcome.Notes), "NOT STORED", "the only copy is saved")
			}
			c.finish(f)
			copies, _ := filepath.Glob(filepath.Join(f.config.StateDir, "moved/*/home/agent/a"))
			if len(copies) != 1 {
				t.Fatalf("saved %v; the notes were %q", copies, outcome.Notes)
			}
			if text, _ := os.ReadFile(copies[0]); string(text) != "only copy" {
				t.Errorf("saved %q", text)
			}
		})
	}
}
