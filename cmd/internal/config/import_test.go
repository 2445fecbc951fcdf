package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// newHome gives the test a home folder, and starts it in the project "p" there.
func newHome(t *testing.T) string {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	for _, name := range []string{"XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "OPENCODE_CONFIG", "LOCALAPPDATA"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Chdir(filepath.Dir(save(t, home, "p/README", "")))
	return home
}

// mustImport copies the servers of some files, or of all clients, and returns the outcomes.
func mustImport(t *testing.T, ours string, paths ...string) (outcomes []string) {
	t.Helper()
	var sources []clients.Source
	for _, path := range paths {
		sources = append(sources, clients.Identify(path))
	}
	for _, client := range clients.All() {
		if paths == nil {
			sources = append(sources, client.Sources(Absolute("."))...)
		}
	}
	importer, err := NewImporter(ours, &clients.Files{})
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range sources {
		report, err := importer.Copy(source)
		if err != nil {
			t.Fatal(err)
		}
		for _, server := range report {
			outcomes = append(outcomes, server.Outcome)
		}
	}
	if err := settings.Save(importer.File.Change()); err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// allowance says what a config lets the server "s" do.
func allowance(c *Config) string {
	if i := slices.IndexFunc(c.Disabled, func(d DisabledServer) bool { return d.Name == "s" }); i >= 0 {
		return "off: " + c.Disabled[i].Reason
	}
	var asks []string
	for _, rule := range c.Policy.Ask {
		asks = append(asks, rule.Tool)
	}
	return fmt.Sprintf("%d on, deny %v, ask %v", len(c.Servers), c.Servers["s"].ExcludeTools, asks)
}

func TestImportAllowsNoMoreThanTheClientDid(t *testing.T) {
	const s, toml = `{"mcpServers": {"s": {"command": "x"}}}`, "[mcp_servers.s]\ncommand = 'x'\n"
	const openCode, zed = `{"mcp": {"s": {"type": "local", "command": ["x"]}}, `, `{"context_servers": {"s": {"command": "x"}}, `
	for _, c := range []struct {
		want  string
		files []string // names and contents in turn; the first has the server
	}{
		{"1 on, deny [drop del*], ask [s.send]", []string{".claude.json", s,
			".claude/settings.json", `{"permissions": {"deny": ["Bash(rm *)", "mcp__s__drop", "mcp__s2__x", "mcp__s2"], "ask": ["mcp__s__send(to:*)"]}}`,
			"p/.claude/settings.local.json", `{"permissions": {"deny": ["mcp__s__del*"]}}`}},
		{"1 on, deny [*__drop _drop drop], ask []", []string{".claude.json", s, ".claude/settings.json", `{"permissions": {"deny": ["mcp__*__drop"]}}`}},
		{"1 on, deny [resources_read], ask [s.resources_list]", []string{".claude.json", s,
			".claude/settings.json", `{"permissions": {"deny": ["Read", "ReadMcpResourceTool"], "ask": ["ListMcpResourcesTool"]}}`}},
		{"1 on, deny [resources_list resources_read], ask []", []string{".claude.json", s, ".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "ReadMcpResourceTool"}]}}`}},
		{"1 on, deny [resources_read], ask []", []string{".gemini/settings.json", s, "p/.gemini/settings.json", `{"tools": {"exclude": ["read_mcp_resource"]}}`}},
		{"1 on, deny [resources_read], ask []", []string{".gemini/settings.json", s, "p/.gemini/settings.json", `{"tools": {"core": ["list_mcp_resources"]}}`}},
		{"1 on, deny [], ask [s.resources_list s.resources_read]", []string{".config/opencode/opencode.json", openCode + `"permission": {"read": "ask"}}`}},
		{"off: Claude Code denies all", []string{"p/.mcp.json", s, "p/.claude/settings.json", `{"permissions": {"deny": ["mcp__s"]}}`}},
		{"off: it is switched off in HOME/p/.claude", []string{"p/.mcp.json", s, "p/.claude/settings.local.json", `{"disabledMcpjsonServers": ["s"]}`}},
		{"off: it is switched off in the project", []string{"p/.mcp.json", s, ".claude.json", `{"projects": {"HOME/p": {"disabledMcpjsonServers": ["s"]}}}`}},
		{"off: it is switched off in the project", []string{".claude.json", `{"mcpServers": {"s": {"command": "x"}}, "projects": {"HOME/p": {"disabledMcpServers": ["s"]}}}`}},
		{"off: deniedMcpServers", []string{".claude.json", s, ".claude/settings.json", `{"deniedMcpServers": [{"serverCommand": ["x"]}]}`}},
		{"off: allowedMcpServers", []string{".claude.json", s, ".claude/settings.json", `{"allowedMcpServers": [{"serverName": "s"}, {"serverCommand": ["y"]}]}`}},
		{"off: the hook for", []string{".claude.json", s, ".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash|mcp__s__.*"}]}}`}},
		{"1 on, deny [], ask []", []string{".claude.json", s, ".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "mcp__t__.*"}, {"matcher": "*"}]}}`}},
		{"off: it is switched off in HOME/.gemini/mcp-server", []string{".gemini/settings.json", s, ".gemini/mcp-server-enablement.json", `{"s": {"enabled": false}}`}},
		{"off: it is switched off in HOME/p/.gemini", []string{".gemini/settings.json", s, "p/.gemini/settings.json", `{"mcp": {"excluded": ["S"]}}`}},
		{"1 on, deny [drop write_file wipe], ask [s.send]", []string{".gemini/settings.json", s,
			"p/.gemini/settings.json", `{"tools": {"exclude": ["run_shell_command", "mcp_s_drop", "write_file"]}}`,
			".gemini/policies/a.toml", "[[rule]]\nmcpName = 's'\ntoolName = 'wipe'\ndecision = 'deny'\n[[rule]]\ntoolName = ['mcp_s_send', 'glob']\ndecision = 'ask_user'\n[[rule]]\nmcpName = 's'\ndecision = 'allow'"}},
		{"1 on, deny [], ask [s.read]", []string{".codex/config.toml", toml + "tools.read.approval_mode = 'prompt'\ntools.other.approval_mode = 'approve'"}},
		{"1 on, deny [], ask [s.*]", []string{".codex/config.toml", toml + "default_tools_approval_mode = 'prompt'"}},
		{"off: it is switched off in HOME/p/.codex", []string{".codex/config.toml", toml, "p/.codex/config.toml", "mcp_servers.s.enabled = false"}},
		{"off: Codex does not trust", []string{"p/.codex/config.toml", toml, ".codex/config.toml", "projects.'HOME/p'.trust_level = 'untrusted'"}},
		{"off: its client runs it in a sandbox", []string{"p/.vscode/mcp.json", `{"servers": {"s": {"command": "x", "sandboxEnabled": true}}}`}},
		{"1 on, deny [drop], ask []", []string{".cursor/mcp.json", s, ".cursor/cli-config.json", `{"permissions": {"deny": ["Mcp(s:drop)", "Shell(rm)"]}}`}},
		{"1 on, deny [drop wipe*], ask [s.send]", []string{".config/opencode/opencode.json", openCode +
			`"tools": {"s_drop": false}, "permission": {"s_send": "ask", "bash": "deny"}, "agent": {"plan": {"permission": {"*": "deny", "s_wipe*": "deny"}}}}`}},
		{"off: OpenCode denies all", []string{"p/opencode.json", openCode + `"tools": {"s*": false}}`}},
		{"1 on, deny [drop hidden], ask [s.send]", []string{".config/zed/settings.json", zed + `"agent": {"tool_permissions": {"tools": {"mcp:s:drop": {"default": "deny"},
			"mcp:s:send": {"default": "confirm"}}}, "profiles": {"write": {"context_servers": {"s": {"tools": {"hidden": false}}}}}}}`}},
	} {
		t.Run(c.files[0], func(t *testing.T) {
			home := newHome(t)
			for i := 0; i < len(c.files); i += 2 {
				save(t, home, c.files[i], strings.ReplaceAll(c.files[i+1], "HOME", home))
			}
			ours, want := filepath.Join(home, "ours.json"), strings.ReplaceAll(c.want, "HOME", home)
			mustImport(t, ours)
			for _, path := range []string{ours, filepath.Join(home, c.files[0])} {
				if got := allowance(mustLoad(t, path)); !strings.HasPrefix(got, want) {
					t.Errorf("%s\ngot  %s\nwant %s", path, got, want)
				}
			}
		})
	}
}

func TestAServerOfTwoClientsGetsTheLimitsOfBoth(t *testing.T) {
	home := newHome(t)
	save(t, home, ".cursor/mcp.json", `{"mcpServers": {"s": {"type": "stdio", "command": "x", "includeTools": ["a", "b"]}}}`)
	save(t, home, ".codex/config.toml", "[mcp_servers.s]\ncommand = 'x'\ndisabled_tools = ['drop']\nenabled_tools = ['b', 'c']")
	ours := filepath.Join(home, "ours.json")
	mustImport(t, ours)
	if c := mustLoad(t, ours); allowance(c) != "1 on, deny [drop], ask []" || !slices.Equal(c.Servers["s"].IncludeTools, []string{"b"}) {
		t.Errorf("got %+v", c.Servers)
	}
}

func TestAServerThatOneClientHasOffIsOff(t *testing.T) {
	home := newHome(t)
	save(t, home, ".cursor/mcp.json", `{"mcpServers": {"s": {"command": "x"}}}`)
	save(t, home, ".codex/config.toml", "[mcp_servers.s]\ncommand = 'x'\nenabled = false")
	ours := filepath.Join(home, "ours.json")
	mustImport(t, ours)
	if got := allowance(mustLoad(t, ours)); got != "off: it is switched off" {
		t.Errorf("got %s", got)
	}
}

func TestAServerRunsWhereItsClientWouldRunIt(t *testing.T) {
	home := newHome(t)
	project, later, ours := filepath.Join(home, "p"), filepath.Dir(save(t, home, "later/README", "")), filepath.Join(home, "ours.json")
	save(t, home, ".claude.json", fmt.Sprintf(`{"mcpServers": {"user": {"command": "x", "args": ["."]}, "up": {"command": "./x", "cwd": "../p"}},
		"projects": {%q: {"mcpServers": {"local": {"command": "x"}}}}}`, project))
	save(t, home, ".cursor/mcp.json", `{"mcpServers": {"open": {"command": "x", "args": ["${workspaceFolder}"]}}}`)
	save(t, home, "p/.mcp.json", `{"mcpServers": {"shared": {"command": "x"}}}`)
	mustImport(t, ours)
	t.Chdir(later)
	servers := mustLoad(t, ours).Servers
	for name, want := range (texts{"user": later, "up": project, "local": project, "shared": project}) {
		if servers[name].Dir != want {
			t.Errorf("%s runs in %s, want %s", name, servers[name].Dir, want)
		}
	}
	if servers["up"].Command != filepath.Join(project, "x") || servers["open"].Args[0] != later {
		t.Errorf("got %+v", servers)
	}
	if dir := mustLoad(t, filepath.Join(home, ".claude.json")).Servers["user"].Dir; dir != later {
		t.Errorf("read in place, it runs in %s", dir)
	}
	t.Chdir(home)
	if err := mustLoad(t, ours).Servers["open"].Err; err == nil {
		t.Error("the home folder was taken for the open project")
	}
}

func TestOneOddEntryCostsOnlyItself(t *testing.T) {
	home := newHome(t)
	theirs := save(t, home, "p/.vscode/mcp.json", `{"servers": {"odd": {"command": "x", "args": 7}, "asks": {"url": "${input:url}"}, "s": {"command": "x", "novel": 1, "oauth": {"tokenUrl": "u", "clientId": "i"}}}}`)
	got := strings.Join(mustImport(t, filepath.Join(home, "ours.json")), "\n")
	for _, want := range []string{"left out: " + theirs + ":1: servers.odd.args: must be a list", "disabled: only its client can fill in ${input:url}", "does not read its novel, oauth.tokenUrl"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
	if servers := mustLoad(t, theirs).Servers; servers["s"].Err != nil || servers["odd"].Err == nil {
		t.Errorf("read in place: %+v", servers)
	}
}

func TestClaudeDesktopsPackagedFileWins(t *testing.T) {
	home := newHome(t)
	t.Setenv("LOCALAPPDATA", filepath.Join(home, "Local"))
	save(t, home, ".config/Claude/claude_desktop_config.json", `{"mcpServers": {"stale": {"command": "x"}}}`)
	save(t, home, "Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json", `{"mcpServers": {"s": {"command": "x"}}}`)
	mustImport(t, filepath.Join(home, "ours.json"))
	if servers := mustLoad(t, filepath.Join(home, "ours.json")).Servers; len(servers) != 1 || servers["s"].Command != "x" {
		t.Errorf("got %+v", servers)
	}
}

func TestImportKeepsCommentsAndLeavesToolpipeOut(t *testing.T) {
	dir := newHome(t)
	ours := save(t, dir, "config.json", "{\n  // mine\n  \"mcpServers\": {\n    \"a\": {\"command\": \"first\"} // keep\n  }\n}\n")
	save(t, dir, ".claude.json", `{"mcpServers": {"a": {"command": "second", "env": {"T": "${TOKEN}"}},
		"p1": {"command": "/bin/toolpipe", "args": ["serve"]}, "p2": {"command": "go", "args": ["run", "example.com/cmd/toolpipe@latest", "serve"]}},
		"projects": {"/p": {"mcpServers": {"fs": {"command": "files", "args": ["/src/toolpipe"]}}}}}`)
	for _, want := range []string{"added as a-2,left out,left out,added", "already there as a-2,left out,left out,already there"} {
		var got []string
		for _, outcome := range mustImport(t, ours) {
			got = append(got, outcome[:strings.IndexAny(outcome+",", ",:;")])
		}
		if strings.Join(got, ",") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	text, _ := os.ReadFile(ours)
	if c := mustLoad(t, ours); len(c.Servers) != 3 || !strings.Contains(string(text), "// mine") || !strings.Contains(string(text), "// keep") || !strings.Contains(string(text), "${TOKEN}") {
		t.Errorf("wrote\n%s", text)
	}
}

func TestRootsReplaceAFolderOnlyWhereTheClientDidThat(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{"own.json", `{"mcpServers": {"s": {"command": "x", "args": ["-y", "", "no/such"]}}}`, true},
		{"own.json", `{"mcpServers": {"s": {"command": "x", "args": ["${HOME}/p"]}}}`, false},
		{"own.json", `{"mcpServers": {"s": {"command": "x", "args": ["--dir=~/p"]}}}`, false},
		{"own.json", `{"mcpServers": {"s": {"command": "x", "args": ["p"], "cwd": "~"}}}`, false},
		{"own.json", `{"mcpServers": {"s": {"command": "x", "args": ["."], "roots": true}}}`, true},
		{".claude.json", `{"mcpServers": {"s": {"command": "x", "args": ["${HOME}/p"]}}}`, true},
		{".codex/config.toml", "[mcp_servers.s]\ncommand = 'x'\nargs = ['.']", false},
	} {
		home := newHome(t)
		theirs, ours := save(t, home, c.name, c.text), filepath.Join(home, "ours.json")
		mustImport(t, ours, theirs)
		for _, path := range []string{theirs, ours} {
			if got := !mustLoad(t, path).Servers["s"].NoRoots; got != c.want {
				t.Errorf("%s, read from %s: gets roots: %v", c.text, path, got)
			}
		}
	}
}
