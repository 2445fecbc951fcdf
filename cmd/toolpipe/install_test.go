package main

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
)

// install starts toolpipe by a link, as a package manager would have it.
func (m *machine) install(args ...string) exit {
	m.Helper()
	if err := os.Symlink(self(), m.path("toolpipe")); err != nil && !os.IsExist(err) {
		m.Skip(err)
	}
	cmd := m.command(append([]string{"install"}, args...)...)
	cmd.Args[0], cmd.Dir = "../toolpipe", m.path("project")
	return m.finish(cmd)
}

func TestInstallWritesPathsThatHoldInAnyFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("project/data/a", "")
	got := m.install("cursor", "--", "--mount=data:/data", "--demo", "--config", "my.json", "--allow", "chat.*")
	var file struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	_ = json.Unmarshal([]byte(m.read(".cursor/mcp.json")), &file)
	want := []string{"serve", "--config", m.path("project/my.json"), "--mount", m.path("project/data") + ":/data:ro", "--demo", "--allow", "chat.*"}
	if entry := file.MCPServers["toolpipe"]; entry.Command != m.path("toolpipe") || !slices.Equal(entry.Args, want) {
		t.Errorf("got %+v and\n%s", got, m.read(".cursor/mcp.json"))
	}
}

func TestInstallRefusesWhatServeWould(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("project/a", "")
	for want, args := range map[string][]string{
		"claude-code, cursor": {"emacs"},
		"unknown flag":        {"cursor", "--", "--mont", "a:/a"},
		"no such file":        {"cursor", "--", "--mount", "none:/a"},
		"on stdio":            {"cursor", "--", "--http", "80"},
		"bad pattern":         {"cursor", "--", "--allow", "a.{b,c}"},
		"only flags":          {"cursor", "--", "serve"},
		"no install":          {"cursor", "--undo"},
	} {
		got := m.install(args...)
		if wantIn(t, got.stderr, want); got.status == 0 || m.read(".cursor/mcp.json") != "" {
			t.Errorf("%v gave %+v", args, got)
		}
	}
}
