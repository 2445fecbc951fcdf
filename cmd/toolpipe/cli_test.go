package main

import (
	"os"
	"strings"
	"testing"
)

func TestRunIsLikeBash(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("job.sh", "#!/usr/bin/env -S toolpipe run\necho \"$0 $*\"; tr a-z A-Z; echo warning >&2; exit 3\n")
	cmd := m.command("run", "job.sh", "--not-ours", "b")
	cmd.Stdin = strings.NewReader("input\n")
	if got := m.finish(cmd); got != (exit{"job.sh --not-ours b\nINPUT\n", "warning\n", 3}) {
		t.Errorf("got %+v", got)
	}
	if got := m.toolpipe("run", "-c", `echo "$0 $1"; seq 100000 | tail -n +2`, "name", "first"); !strings.HasPrefix(got.stdout, "name first\n2\n") || len(got.stdout) < 500_000 {
		t.Errorf("got %d bytes, %q", len(got.stdout), got.stderr)
	}
	if got := m.toolpipe("run", "--timeout", "0.2", "-c", "sleep 100"); got.status != 124 || strings.Count(got.stderr, "\n") != 1 {
		t.Errorf("got %+v", got)
	}
	if entries, _ := os.ReadDir(m.home); len(entries) != 1 {
		t.Errorf("running without tools left %v", entries)
	}
}

func TestRunTakesAFileAsBashDoes(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	const script = "{ :; } </dev/null\ncat & wait\nset -u; echo $missing\n"
	m.write("job.sh", script)
	for _, c := range []struct {
		args   []string
		stdout string
		status int
	}{
		{[]string{"run", "job.sh"}, "", 1},
		{[]string{"run", "-c", script, "name"}, "input\n", 127},
	} {
		cmd := m.command(c.args...)
		cmd.Stdin = strings.NewReader("input\n")
		if got := m.finish(cmd); got.stdout != c.stdout || got.status != c.status {
			t.Errorf("%q gave %+v", c.args, got)
		}
	}
}

func TestRunReadsAScriptAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	for saved, want := range map[string]exit{
		"\uFEFF# note\r\necho é\r\n":                      {"é\n", "", 0},
		"\xff\xfee\x00c\x00h\x00o\x00 \x00\xe9\x00\n\x00": {"é\n", "", 0},
		"e\x00c\x00h\x00o\x00\n\x00":                      {"", "toolpipe: job.sh: cannot execute a binary file; save the script as UTF-8\n", 126},
		"# note\recho lost\r":                             {"", "toolpipe: job.sh: its lines end in CR alone; save it with LF or CRLF\n", 126},
	} {
		m.write("job.sh", saved)
		if got := m.toolpipe("run", "job.sh"); got != want {
			t.Errorf("%q gave %+v", saved, got)
		}
	}
}

func TestRunWithNobodyToAskRefusesAndNamesTheRule(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	got := m.toolpipe("run", "-c", "up.merge_item 2>/dev/null")
	if wantIn(t, got.stderr, "allow", "up.merge_item"); got.status != 126 {
		t.Errorf("got %+v", got)
	}
	wantIn(t, m.toolpipe("run", "--dry-run", "-c", "up.merge_item --text a").stderr, `up.merge_item {"text":"a"}`)
	m.wantReceived()
}

func TestTraceAndAudit(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"deny": []string{"up.delete_item"}}})
	got := m.toolpipe("run", "--trace", "--allow", "up.merge_item", "-c", "up.get_item; up.merge_item --text a; up.delete_item")
	wantIn(t, got.stderr, "up.get_item {}: allow, status 0", "up.delete_item {}: deny, status 126")
	for flags, lines := range map[string]int{"": 5, "--writes": 3, "--tool up.getItem --json": 2, "--decision deny": 1, "--since 1h --run none": 0, "--since 2999-01-01": 0} {
		if got := m.toolpipe(strings.Fields("audit " + flags)...); strings.Count(got.stdout, "\n") != lines || got.status != 0 {
			t.Errorf("audit %s gave %+v, want %d lines", flags, got, lines)
		}
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	got := newMachine(t, nil).toolpipe("demo")
	wantIn(t, strings.ReplaceAll(got.stdout, "\n    ", "\n"), failingChecks, "31 upstream calls", "kept out of the context")
}

func TestCheck(t *testing.T) {
	t.Parallel()
	if got := newMachine(t, object{}).toolpipe("check"); got.status != 0 {
		t.Errorf("a sound config gave %+v", got)
	}
	got := newMachine(t, object{
		"mcpServers": object{"missing": object{"command": "no-such-program"}, "unset": object{"url": "${NOT_SET}"}},
		"policy":     object{"deny": []string{"up.delete_item", "up.remove_*", "rm", "github"}},
		"rules":      object{},
	}).toolpipe("check")
	wantIn(t, got.stdout, "up: ok", "deny  1: up.delete_item", "no-such-program", "NOT_SET", `"up.remove_*" matches no tool`, `"github" is no builtin`, `change nothing: ["rules"]`, "Protections")
	if got.status != 1 || strings.Contains(got.stdout, `"rm"`) {
		t.Errorf("got %+v", got)
	}
}

func TestAClientsFileThatListsToolpipeDoesNotStartItWithoutEnd(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	m.write("mcp.json", `{"mcpServers": {"again": {"command": "${SELF}", "args": ["serve", "--config", "mcp.json"], "env": {"`+roleVariable+`": "toolpipe"}}}}`)
	cmd := m.command("check", "--config", "mcp.json")
	cmd.Env = append(cmd.Env, "SELF="+self())
	wantIn(t, m.finish(cmd).stdout, "again: FAILED", "already served")
}

func TestImportFindsTheClientsAndEditsNone(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	theirs := `{"mcpServers": {"files": {"command": "files-server"}, "toolpipe": {"command": "toolpipe", "args": ["serve"]}}}`
	m.write(".cursor/mcp.json", theirs)
	m.write(".codex/config.toml", "[mcp_servers.docs]\nurl = 'https://docs.example/mcp'\n")
	wantIn(t, m.toolpipe("import").stdout, "files: added", "docs: added", "toolpipe: left out", `"args": ["serve", "--config", `, `default_tools_approval_mode = "approve"`)
	if ours := m.read("config/toolpipe/config.json"); m.read(".cursor/mcp.json") != theirs || strings.Contains(ours, `"toolpipe"`) || !strings.Contains(ours, "docs.example") {
		t.Errorf("wrote\n%s", ours)
	}
}

func TestMistakesOnTheCommandLine(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"mcpServers": object{"chat": object{"command": "x"}}})
	for line, want := range map[string]string{
		"run":                         "-c",
		"run none.sh":                 "none.sh: No such file",
		"run --mount . -c true":       "HOST:GUEST",
		"run --mount none:/a -c true": "none",
		"run --timeout soon -c true":  "--timeout",
		"run --config none.json -c :": "none.json",
		"run --demo -c true":          `"chat" has the name of a demo server`,
		"serv":                        "serve",
		"login nobody":                "chat, up",
		"approve nothing":             "no call waits",
		"audit --decision maybe":      "allow, approved",
	} {
		if got := m.toolpipe(strings.Fields(line)...); got.status == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s gave %+v, want %q", line, got, want)
		}
	}
}

func BenchmarkRunEchoHi(b *testing.B) {
	m := newMachine(b, nil)
	for b.Loop() {
		if got := m.toolpipe("run", "-c", "echo hi"); got.stdout != "hi\n" {
			b.Fatalf("got %+v", got)
		}
	}
}
