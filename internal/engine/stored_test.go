package engine

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/store"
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
