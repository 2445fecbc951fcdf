package main

import (
	"path/filepath"
	"strings"
	"testing"
)

const reshuffle = `cd /p; sed -i s/old/new/ edited; rm removed; mv moved d/; chmod +x script; echo new > fresh
	echo x > scratch; rm scratch; echo new > next; mv next swapped; mkdir draft; echo x > draft/page; mv draft final`

func reshuffled(top string) string {
	return strings.ReplaceAll(`renamed @/moved -> @/d/moved
changed @/edited
created @/final/
created @/final/page
created @/fresh
removed @/removed
touched @/script
changed @/swapped
`, "@", top)
}

func projectMachine(t *testing.T, config object) (m *machine, mount string) {
	m = newMachine(t, config)
	for name := range strings.FieldsSeq("edited removed moved script swapped d/other .env") {
		m.write("project/"+name, "old\n")
	}
	return m, "--mount=" + m.path("project") + ":/p:rw"
}

func TestADryRunListsTheFilesThatItWouldChange(t *testing.T) {
	m, mount := projectMachine(t, object{})
	wantIn(t, m.toolpipe("run", mount, "--dry-run", "-c", reshuffle).stderr, "thrown away:\n"+reshuffled("/p"))
	got := m.serve(clientOptions{}, mount).call("execute", object{"script": reshuffle, "dry_run": true})
	wantIn(t, got.text, "thrown away:\n"+strings.TrimSpace(reshuffled("/p"))+"]")
	if audit := m.toolpipe("audit"); m.read("project/edited") != "old\n" || audit.stdout != "" {
		t.Errorf("a dry run left %q, and logged %q", m.read("project/edited"), audit.stdout)
	}
}

func TestARunThatChangedHostFilesLeavesOneAuditLine(t *testing.T) {
	m, mount := projectMachine(t, object{})
	c := m.serve(clientOptions{}, mount)
	c.want(reshuffle+"; echo x > /tmp/f; echo done", "done\n")
	c.want("cat /p/edited", "new\n")
	if lines := m.toolpipe("audit", "--json").stdout; strings.Count(lines, "\n") != 1 {
		t.Errorf("the log has\n%s", lines)
	}
	_, got, _ := strings.Cut(m.toolpipe("audit", "--writes").stdout, "on the host:\n")
	if want := reshuffled(filepath.ToSlash(m.path("project"))); strings.ReplaceAll(got, "  ", "") != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOverlappingRunsAreAuditedApart(t *testing.T) {
	m, mount := projectMachine(t, object{})
	c := m.serve(clientOptions{}, mount)
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.want("echo > /p/first; until [ -e /tmp/go ]; do sleep 0.01; done; echo ok", "ok\n")
	}()
	c.want("until [ -e /p/first ]; do sleep 0.01; done; echo > /p/second; echo > /tmp/go; echo ok", "ok\n")
	<-done
	lines := m.toolpipe("audit", "--json").stdout
	for line := range strings.Lines(lines) {
		if strings.Count(lines, "\n") != 2 || strings.Count(line, `"path"`) != 1 {
			t.Fatalf("the log has\n%s", lines)
		}
	}
	wantIn(t, lines, "/first", "/second")
}

func TestHideReplacesTheDefault(t *testing.T) {
	m, mount := projectMachine(t, object{})
	wantIn(t, m.toolpipe("run", mount, "-c", "cat /p/.env").stderr, "No such file", `note: /p/.env: the config key "hide"`)
	m, mount = projectMachine(t, object{"hide": []string{"*ed", "/d/"}})
	if got := m.toolpipe("run", mount, "-c", "ls -A /p"); got.stdout != ".env\nscript\n" {
		t.Errorf("got %+v", got)
	}
	m, mount = projectMachine(t, object{"hide": []string{}})
	if got := m.toolpipe("run", mount, "-c", "cat /p/.env"); got.stdout != "old\n" {
		t.Errorf("got %+v", got)
	}
}
