package sandbox

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// The tests in cmd/toolpipe cover the rest, through execute.

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

type openGate struct{}

func (openGate) AdmitProgram(context.Context, string, []string, string) (func(int), *command.Reply) {
	return func(int) {}, nil
}

func (openGate) AdmitConnection(_ string, refused error) error { return refused }

func newSpace(t *testing.T) (*Space, *vfs.FS) {
	host, err := New(Config{Allow: []string{"sh"}, CacheDir: t.TempDir()})
	if err == nil {
		t.Cleanup(func() { _ = host.Close() })
		err = host.Try()
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	files := vfs.New(1 << 20)
	space, err := host.Open(files, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { space.Close(); _ = files.Close() })
	return space, files
}

func startScript(t *testing.T, space *Space, files *vfs.FS, script string) (*Run, command.Program) {
	r := space.Begin(RunOptions{Files: files, Gate: openGate{}, End: func(error) {}, Note: func(string) {}})
	program, refused := r.Start(t.Context(), command.Launch{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Dir: "/",
		Streams: []command.Stream{{Kind: command.NullStream, FDs: []int{0, 1, 2}}}})
	if refused != nil {
		t.Fatal(refused.Stderr)
	}
	return r, program
}

func TestAProgramThatWaitsForAFileForEverIsEnded(t *testing.T) {
	space, files := newSpace(t)
	stuck, freed := make(chan struct{}), make(chan struct{})
	stop := files.Watch(func(vfs.Change) { close(stuck); <-freed }) // as a disk that hangs would
	r, program := startScript(t, space, files, "mkdir /tmp/d")
	<-stuck
	r.Close()
	if status := program.Wait(); status == 0 {
		t.Error("it succeeded")
	}
	stop()
	close(freed)
	r, program = startScript(t, space, files, "test -d /tmp/d")
	defer r.Close()
	if status := program.Wait(); status != 0 {
		t.Errorf("the next run: status %d", status)
	}
}

func TestRunsThatOverlapShareFilesAndNoProcesses(t *testing.T) {
	space, files := newSpace(t)
	var runs sync.WaitGroup
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		r, program := startScript(t, space, files,
			"until test -e /tmp/"+names[0]+"; do echo > /tmp/"+names[1]+"; done; echo > /tmp/"+names[1]+"; set -- /proc/[0-9]*; exit $#")
		runs.Go(func() {
			defer r.Close()
			if seen := program.Wait(); seen != 2 {
				t.Errorf("it saw %d processes; want itself and process 1", seen)
			}
		})
	}
	runs.Wait()
}

func TestIdleSandboxesAreBoundedAndNoneIsEndedForOneThatMayNotBeNeeded(t *testing.T) {
	first, files := newSpace(t)
	first.Prepare(files)
	r, _ := startScript(t, first, files, ":")
	oldest := r.box.Load()
	r.Close()
	another := func() *Space {
		space, err := first.Fork()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(space.Close)
		return space
	}
	var spaces []*Space
	for range mostIdle + 2 {
		spaces = append(spaces, another())
		spaces[len(spaces)-1].Prepare(files)
	}
	for _, space := range spaces {
		space.booting.Lock()
		space.booting.Unlock() //nolint:staticcheck // it only waits
	}
	if idle := len(first.host.idle); idle != mostIdle || !oldest.alive() {
		t.Fatalf("%d are idle; the oldest is alive: %v", idle, oldest.alive())
	}
	r, _ = startScript(t, another(), files, ":")
	r.Close()
	if idle := len(first.host.idle); idle != mostIdle || oldest.alive() {
		t.Errorf("after one more run %d are idle; the oldest is alive: %v", idle, oldest.alive())
	}
}

func TestAFolderIsBoundAroundWhatItMustNotShow(t *testing.T) {
	host := t.TempDir()
	for _, dir := range []string{"/lib", "/src/app", "/src/other"} {
		if err := os.MkdirAll(host+dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	want := []bind{{Host: host + "/lib", Guest: "/usr/lib"}, {Host: host + "/src/other", Guest: "/usr/src/other"}}
	if got := bindAround(bind{Host: host, Guest: "/usr"}, []string{"/usr/src/app"}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
