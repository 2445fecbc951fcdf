package main

import (
	"path/filepath"
	"testing"
)

func TestProjectIsMountedAtItsOwnPath(t *testing.T) {
	m := newMachine(t, nil)
	m.write("app/a", "old\n")
	dir, _ := filepath.EvalSymlinks(m.path("app"))
	if got := m.toolpipe("run", "--project", "app", "-c", "pwd; echo new > a; cat a"); got != (exit{dir + "\nnew\n", got.stderr, 0}) || m.read("app/a") != "old\n" {
		t.Errorf("an overlay: %+v, and the host has %q", got, m.read("app/a"))
	}
	if m.toolpipe("run", "--project", "app:rw", "-c", "echo new > a"); m.read("app/a") != "new\n" {
		t.Errorf("rw: the host has %q", m.read("app/a"))
	}
	for dir, why := range map[string]string{"/": "home folder", ".": "home folder", "..": "home folder", "missing": "no such file", "app/a": "only a folder"} {
		got := m.toolpipe("run", "--project", dir, "-c", "echo ran")
		if wantIn(t, got.stderr, why); got.status == 0 || got.stdout != "" {
			t.Errorf("--project %s: %+v", dir, got)
		}
	}
}

func TestWorkdir(t *testing.T) {
	m := newMachine(t, object{"workdir": "/work/here"})
	c := m.serve(clientOptions{})
	c.want("pwd; cd /", "/work/here\n")
	tools, _ := c.ListTools(t.Context(), nil)
	wantIn(t, tools.Tools[0].Description+tools.Tools[1].Description, "Runs start in /work/here.")
	c.want("echo $PWD ~", "/work/here /home/agent\n")

	m = newMachine(t, object{"workdir": "/src/gone", "mounts": []string{"~/app:/src:rw"}})
	m.write("app/a", "")
	got := m.toolpipe("run", "-c", "pwd; ls /src")
	wantIn(t, got.stdout+got.stderr, "/home/agent\na\ntoolpipe: note: the script started in /home/agent, and not in /src/gone: No such file")

	wantIn(t, newMachine(t, object{"workdir": "src"}).toolpipe("run", "-c", "pwd").stderr, "workdir", "must start with /")
}
