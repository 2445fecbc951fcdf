//go:build linux

package install

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

const ours = ".config/toolpipe/config.json"

// A home is a person's folder, and the test runs in the project "p" there.
type home struct {
	*testing.T
	dir string
}

func newHome(t *testing.T, namesAndTexts ...string) home {
	h := home{t, t.TempDir()}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "OPENCODE_CONFIG", "LOCALAPPDATA"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", h.dir)
	t.Setenv("TOKEN", "secret")
	h.write("p/.git/HEAD", "")
	t.Chdir(h.path("p"))
	for pair := range slices.Chunk(namesAndTexts, 2) {
		h.write(pair[0], strings.ReplaceAll(pair[1], "HOME", h.dir))
	}
	return h
}

func (h home) path(name string) string { return filepath.Join(h.dir, name) }

func (h home) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h home) write(name, text string) {
	h.must(errors.Join(os.MkdirAll(filepath.Dir(h.path(name)), 0o700), os.WriteFile(h.path(name), []byte(text), 0o600)))
}

// files returns the content of every file outside toolpipe's state folder.
func (h home) files() map[string]string {
	all := map[string]string{}
	h.must(fs.WalkDir(os.DirFS(h.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if text, err := os.ReadFile(h.path(name)); err == nil && !strings.HasPrefix(name, ".local/state") {
			all[name] = string(text)
		}
		return err
	}))
	return all
}

func (h home) wantFiles(when string, want map[string]string) {
	h.Helper()
	if got := h.files(); !maps.Equal(got, want) {
		h.Errorf("%s:\ngot  %q\nwant %q", when, got, want)
	}
}

func (h home) open(name string) *settings.File {
	h.Helper()
	file, err := settings.Open(h.path(name))
	h.must(err)
	return file
}

func (h home) wantIn(text string, parts ...string) {
	h.Helper()
	for _, part := range parts {
		if !strings.Contains(text, strings.ReplaceAll(part, "HOME", h.dir)) {
			h.Errorf("want %s in\n%s", part, text)
		}
	}
}

func (h home) install(client string, flags ...string) string {
	h.Helper()
	var out strings.Builder
	h.must(Job{Client: clients.Named(client), Out: &out}.Install(Serve{Program: "/bin/toolpipe", Flags: flags}))
	return out.String()
}

func (h home) undo(client string) string {
	h.Helper()
	var out strings.Builder
	h.must(Job{Client: clients.Named(client), Out: &out}.Undo())
	return out.String()
}

func (h home) served() []string {
	h.Helper()
	c, err := config.Load("")
	h.must(err)
	return slices.Sorted(maps.Keys(c.Servers))
}

// Each client's file has the server "a", which can move, and "b", which cannot.
var samples = []struct {
	client, name, section, text string
	entry                       []string // what its files must then hold
}{
	{"claude-code", ".claude.json", "mcpServers", `{"n": 1.0, "mcpServers": {"a": {"command": "x", "env": {"T": "${TOKEN}"}}, "b": {"type": "ws", "url": "u"}}}`,
		[]string{`"allow": ["mcp__toolpipe__search", "mcp__toolpipe__execute"]`}},
	{"claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers", "\uFEFF{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {\"command\": \"x\"},\r\n\t\t\"b\": {\"command\": \"sh\", \"args\": [\"-c\", \"for f in *; do x ${f}; done\"]}\r\n\t}\r\n}", nil},
	{"codex", ".codex/config.toml", "mcp_servers", "# mine\nmodel = 'm'\n\n[mcp_servers.a] # mine\ncommand = 'x'\nenv_vars = ['TOKEN']\n\n[mcp_servers.b]\ncommand = 'x'\nenabled = false\n",
		[]string{`"default_tools_approval_mode": "approve"`, `"env_vars": ["TOKEN"`}},
	{"cursor", ".cursor/mcp.json", "mcpServers", `{"mcpServers": {"a": {"url": "u", "headers": {"K": "${env:TOKEN}"}}, "b": {"command": "x", "args": ["${workspaceFolder}"]}}}`,
		[]string{`"env": {"TOKEN": "${env:TOKEN}"}`}},
	{"gemini", ".gemini/settings.json", "mcpServers", `{"mcp": {"allowed": ["a"]}, /* mine */ "mcpServers": {"a": {"command": "x", "env": {"T": "u:$TOKEN@h"}}, "b": {"command": "x"}}}`,
		[]string{`"trust": true`, `"env": {"TOKEN": "${TOKEN}"}`, `"allowed": ["a", "toolpipe"]`}},
	{"vscode", ".config/Code/User/mcp.json", "servers", "{\n  \"servers\": {\n    // mine\n    \"a\": {\n      \"command\": \"x\", // mine\n    },\n    \"b\": {\"command\": \"x\", \"sandboxEnabled\": true},\n  },\n}\n",
		[]string{`"type": "stdio"`}},
	{"windsurf", ".codeium/windsurf/mcp_config.json", "mcpServers", `{"mcpServers": {"a": {"serverUrl": "u"}, "b": {"command": "x", "novel": true}}}`, nil},
	{"opencode", ".config/opencode/opencode.jsonc", "mcp", `{"permission": {"*": "ask"}, "mcp": {"a": {"type": "local", "command": ["x"]}, "b": {"type": "remote", "url": "{file:~/url}"}}} // mine`,
		[]string{`"command": ["/bin/toolpipe", "serve", `, `"toolpipe_*": "allow"`}},
	{"zed", ".config/zed/settings.json", "context_servers", "// mine\n{\"context_servers\": {\"a\": {\"command\": \"x\", \"args\": []}, \"b\": {\"settings\": {}}}}",
		[]string{`"mcp:toolpipe:execute": {"default": "allow"}`}},
}

func TestInstallAndUndoInEveryClient(t *testing.T) {
	for _, c := range samples {
		t.Run(c.client, func(t *testing.T) {
			h := newHome(t, c.name, c.text)
			original := h.files()
			var plan strings.Builder
			h.must(Job{Client: clients.Named(c.client), DryRun: true, Out: &plan}.Install(Serve{Program: "/bin/toolpipe"}))
			h.wantIn(plan.String(), "a: added", "b: left in place: ", "- "+c.section+".a", "+ "+c.section+".toolpipe")
			h.wantFiles("after a dry run", original)

			_, backup, _ := strings.Cut(strings.TrimSpace(h.install(c.client)), "The backup is in ")
			installed, theirs := h.files(), string(oneLine(h.open(c.name).Get().Any))+string(oneLine(h.open(".claude/settings.json").Get().Any))
			h.wantIn(theirs, append(c.entry, `"/bin/toolpipe"`, `"serve", "--config", "HOME/`+ours+`"]`)...)
			if left := h.open(c.name).Get(c.section).Keys(); !slices.Equal(left, []string{"b", "toolpipe"}) || !slices.Equal(h.served(), []string{"a"}) {
				t.Errorf("the client has %v, and toolpipe %v", left, h.served())
			}
			if strings.Count(installed[c.name], "mine") != strings.Count(c.text, "mine") || strings.Contains(installed[c.name]+installed[ours], "secret") {
				t.Errorf("lost a comment or copied a secret:\n%s", installed)
			}
			if kept, err := os.ReadFile(filepath.Join(backup, filepath.Base(c.name))); string(kept) != c.text {
				t.Errorf("the backup holds %q, %v", kept, err)
			}
			h.wantIn(h.install(c.client), "nothing was changed")
			h.wantFiles("after a second install", installed)
			h.install(c.client, "--demo")
			h.undo(c.client)
			h.wantFiles("after undo", original)
		})
	}
}

func TestInstallWhereTheClientHasNoFile(t *testing.T) {
	for _, c := range samples {
		h := newHome(t)
		original := h.files()
		h.install(c.client)
		if _, err := config.Load(h.path(ours)); err != nil || len(h.files()) < len(original)+2 {
			t.Errorf("%s: %v, %q", c.client, err, h.files())
		}
		h.undo(c.client)
		h.wantFiles(c.client, original)
	}
}

func TestUndoKeepsLaterChanges(t *testing.T) {
	for _, c := range samples {
		t.Run(c.client, func(t *testing.T) {
			later := func(file *settings.File) *settings.File {
				if err := file.Set(settings.Path{c.section, "later"}, map[string]string{"url": "u"}); err != nil {
					t.Fatal(err)
				}
				return file
			}
			h := newHome(t, c.name, c.text)
			want := later(h.open(c.name)).Get()
			h.install(c.client)
			h.must(settings.Save(later(h.open(c.name)).Change()))
			h.undo(c.client)
			if got := h.open(c.name); string(oneLine(got.Get().Any)) != string(oneLine(want.Any)) || strings.Count(string(got.Was), "mine") != strings.Count(c.text, "mine") {
				t.Errorf("got\n%s\nwant %s", got.Was, oneLine(want.Any))
			}
		})
	}
}

func TestUndoLeavesWhatThePersonHasBuiltOn(t *testing.T) {
	h := newHome(t, ".claude.json", `{"mcpServers": {"a": {"command": "x"}, "b": {"command": "y"}}}`)
	h.install("claude-code")
	theirs, rules := h.open(".claude.json"), h.open(".claude/settings.json")
	h.must(errors.Join(theirs.Set(settings.Path{"mcpServers", "a", "command"}, "newer"), theirs.Append(settings.Path{"mcpServers", "toolpipe", "args"}, "--demo"),
		rules.Append(settings.Path{"permissions", "allow"}, "Bash(ls)")))
	h.must(settings.Save(theirs.Change(), rules.Change()))
	h.wantIn(h.undo("claude-code"), "mcpServers.a has been changed since", "mcpServers.toolpipe has been changed since", "config.json stays")
	h.wantIn(h.files()[".claude.json"], "newer", `"y"`, "--demo")
	if allow := h.open(".claude/settings.json").Get("permissions", "allow").Texts(); !slices.Equal(allow, []string{"Bash(ls)"}) || len(h.served()) != 2 {
		t.Errorf("allows %q, and serves %v", allow, h.served())
	}
}

func TestUndoTakesNoServerFromAnotherClient(t *testing.T) {
	const text = `{"mcpServers": {"a": {"command": "x"}}}`
	h := newHome(t, ".cursor/mcp.json", text, ".gemini/settings.json", text)
	h.install("cursor")
	h.wantIn(h.install("gemini"), "a: already there")
	h.undo("cursor")
	if !slices.Equal(h.served(), []string{"a"}) || h.files()[".cursor/mcp.json"] != text {
		t.Errorf("got %q", h.files())
	}
}

func TestAProjectsServersStayItsOwn(t *testing.T) {
	const shared = `{"mcpServers": {"team": {"command": "x"}}}`
	h := newHome(t, "p/.mcp.json", shared, "p/sub/README", "", ".claude.json",
		`{"mcpServers": {"db": {"command": "prod"}}, "projects": {"HOME/p": {"mcpServers": {"local": {"command": "x"}, "db": {"command": "dev"}}}}}`)
	out := h.install("claude-code")
	h.wantIn(out, "local: added; only in HOME/p", "team: left in place")
	if strings.Count(out, "db: left in place") != 2 || h.files()["p/.mcp.json"] != shared {
		t.Errorf("printed\n%s", out)
	}
	for dir, want := range map[string][]string{"p": {"local"}, "p/sub": {"local"}, ".": nil} {
		if t.Chdir(h.path(dir)); !slices.Equal(h.served(), want) {
			t.Errorf("in %s it serves %v", dir, h.served())
		}
	}
}

func TestInstallKeepsWhatAnEntryOfToolpipesHas(t *testing.T) {
	h := newHome(t, ".cursor/mcp.json", `{"mcpServers": {"a": {"command": "x"}, "other": {"command": "toolpipe", "args": ["serve"]},
		"toolpipe": {"command": "toolpipe", "args": ["serve", "--demo", "--config=HOME/my.json"], "env": {"K": "v"}}}}`)
	h.wantIn(h.install("cursor"), "other: left out: it is toolpipe itself",
		`{"args": ["serve", "--config", "HOME/my.json", "--demo"], "command": "/bin/toolpipe", "env": {"K": "v"}}`)
	if moved := h.open("my.json").Get("mcpServers").Keys(); !slices.Equal(moved, []string{"a"}) {
		t.Errorf("moved %v", moved)
	}
}

func TestAnInstallThatCannotBeWholeChangesNothing(t *testing.T) {
	for want, more := range map[string][]string{
		"settings.json: line ":     {".claude/settings.json", `{"permissions": `},
		"would not start toolpipe": {".claude/settings.json", `{"allowedMcpServers": [{"serverName": "a"}]}`},
		"is read-only":             {".claude/settings.json", `{}`},
		`did you mean "policy"`:    {ours, `{"polcy": {}}`},
	} {
		h := newHome(t, append(more, ".claude.json", `{"mcpServers": {"a": {"command": "x"}}}`)...)
		h.must(os.Chmod(h.path(more[0]), 0o400))
		original, job := h.files(), Job{Client: clients.Named("claude-code"), Out: &strings.Builder{}}
		if err := job.Install(Serve{Program: "/bin/toolpipe"}); err == nil || !strings.Contains(err.Error(), want) || job.Undo() == nil {
			t.Errorf("got %v, want %s, and nothing to undo", err, want)
		}
		h.wantFiles(want, original)
	}
}

const (
	codexEv  = "[mcp_servers.ev]\ncommand = 'x'\n[mcp_servers.c]\ncommand = 'c'\n"
	claudeEv = `{"mcpServers": {"ev": {"command": "x"}, "fs": {"command": "y"}}}`
)

func TestNoClientGainsAServerThatItHadOff(t *testing.T) {
	const deny = `{"permissions": {"deny": ["mcp__ev"]}}`
	for name, files := range map[string][]string{
		"denied":            {".claude.json", claudeEv, ".claude/settings.json", deny},
		"denied and absent": {".claude.json", `{"mcpServers": {"fs": {"command": "y"}}}`, ".claude/settings.json", deny},
		"off in its entry":  {".claude.json", strings.Replace(claudeEv, `"x"`, `"x", "disabled": true`, 1)},
	} {
		for _, order := range [][3]string{{"codex", "claude-code", "is now off for all"}, {"claude-code", "codex", "ev: left in place: every client"}} {
			t.Run(name+", "+order[0]+" first", func(t *testing.T) {
				h := newHome(t, append(files, ".codex/config.toml", codexEv)...)
				h.install(order[0])
				h.wantIn(h.install(order[1]), order[2], "off in Claude Code")
				if !slices.Equal(h.served(), []string{"c", "fs"}) {
					t.Errorf("serves %v", h.served())
				}
			})
		}
	}
}

func TestInstallingAgainCarriesNewRules(t *testing.T) {
	h := newHome(t, ".claude.json", claudeEv, ours, `{"mcpServers": {"fs": {"command": "another"}}}`)
	h.install("claude-code")
	h.write(".claude/settings.json", `{"permissions": {"deny": ["mcp__fs__read"], "ask": ["mcp__fs__list"]}}`)
	h.wantIn(h.install("claude-code"), "fs-2: limited for every client of this config; denies read; asks about list")
	h.wantIn(string(oneLine(h.open(ours).Get("mcpServers", "fs-2").Any)), `"excludeTools": ["read"]`, `"askTools": ["list"]`)
	h.wantIn(h.install("claude-code"), "nothing was changed")
}

func TestTheLastUndoTakesBackEveryInstall(t *testing.T) {
	for _, order := range [][2]string{{"codex", "claude-code"}, {"claude-code", "codex"}} {
		for _, changed := range []bool{false, true} {
			h := newHome(t, ".codex/config.toml", codexEv, ".claude.json", claudeEv, ".claude/settings.json", `{"permissions": {"deny": ["mcp__ev__drop"]}}`)
			original := h.files()
			h.install("codex")
			h.install("claude-code")
			h.wantIn(h.undo(order[0]), "It keeps mcpServers.")
			if !changed {
				h.undo(order[1])
				h.wantFiles("after both", original)
				continue
			}
			file := h.open(ours)
			h.must(file.Set(settings.Path{"mcpServers", "c", "lazy"}, true))
			h.must(settings.Save(file.Change()))
			h.wantIn(h.undo(order[1]), "mcpServers.c has been changed since")
			if !slices.Equal(h.served(), []string{"c"}) {
				t.Errorf("serves %v", h.served())
			}
		}
	}
}
