package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/vfs"
)

func save(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, path string) *Config {
	t.Helper()
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

type texts = map[string]string

// Each client's file has the servers "on" and "off".
func clientFiles(dir string) map[string]struct {
	text string
	want capabilities.Server
} {
	return map[string]struct {
		text string
		want capabilities.Server
	}{
		"claude_desktop_config.json": {
			`{"globalShortcut": "", "mcpServers": {"on": {"command": "npx", "args": ["-y", "${SET}", "${UNSET:-x}", "$SET"], "env": {"PORT": 80, "PASS": "a$SET"}},
			  "off": {"command": "x", "disabled": true}}}`,
			capabilities.Server{Command: "npx", Args: []string{"-y", "value", "x", "$SET"}, Env: texts{"PORT": "80", "PASS": "a$SET"}}},
		".mcp.json": {
			`{"mcpServers": {"on": {"type": "sse", "url": "${UNSET:-https://a.example}/sse", "headers": {"Key": "${SET}"}}, "off": {"url": "u", "disabled": true}}}`,
			capabilities.Server{URL: "https://a.example/sse", SSE: true, Headers: texts{"Key": "value"}}},
		".cursor/mcp.json": {
			`{"mcpServers": {"on": {"command": "${workspaceFolder}/bin/s", "envFile": ".env", "env": {"B": "${env:SET}"}}, "off": {"command": "x", "disabled": true}}}`,
			capabilities.Server{Command: filepath.Join(dir, "bin", "s"), Env: texts{"A": "from file", "B": "value"}}},
		"remote/.cursor/mcp.json": {
			`{"mcpServers": {"on": {"url": "https://a.example", "auth": {"CLIENT_ID": "id", "CLIENT_SECRET": "${env:SET}", "scopes": ["read"]}},
			  "off": {"url": "u", "auth": "oauth", "disabled": true}}}`,
			capabilities.Server{URL: "https://a.example", Dir: filepath.Join(dir, "remote"), OAuth: capabilities.OAuth{ClientID: "id", ClientSecret: "value", Scopes: []string{"read"}}}},
		".vscode/mcp.json": {
			"// mine\n" + `{"inputs": [], "servers": {"on": {"type": "stdio", "command": "./s", "cwd": "sub", "dev": {},}, /* later */ "off": {"command": "x", "disabled": true}}} // end`,
			capabilities.Server{Command: filepath.Join(dir, "s"), Dir: filepath.Join(dir, "sub")}},
		"User/settings.json": {
			`{"editor.fontSize": 12, "editor.fontSize": 14, "http.proxy": "", "mcp": {"servers": {"on": {"command": "s"}, "off": {"command": "x", "disabled": true}}}}`,
			capabilities.Server{Command: "s", Dir: filepath.Join(dir, "User")}},
		".gemini/settings.json": {
			`{"theme": "x", "mcp": {"excluded": ["off"]}, "mcpServers": {"on": {"httpUrl": "https://a.example/mcp", "headers": {"Authorization": "Bearer $SET"},
			  "timeout": 5, "trust": true, "includeTools": ["a"], "excludeTools": ["b"]}, "off": {"command": "x"}}}`,
			capabilities.Server{URL: "https://a.example/mcp", Headers: texts{"Authorization": "Bearer value"}, IncludeTools: []string{"a"}, ExcludeTools: []string{"b"}}},
		"opencode.json": {
			`{"server": {"port": 1}, "mcp": {"on": {"type": "local", "command": ["my server", "{env:SET}"], "environment": {"A": "{env:UNSET}"}}, "off": {"type": "remote", "url": "u", "oauth": false, "enabled": false}}}`,
			capabilities.Server{Command: "my server", Args: []string{"value"}, Env: texts{"A": ""}}},
		"two/opencode.jsonc": {
			`{"mcp": {"timeout": {"startup": 1}, "servers": {"on": {"type": "remote", "url": "u", "oauth": {"scope": "a b"}}, "off": {"command": ["x"], "disabled": true}}}}`,
			capabilities.Server{URL: "u", Dir: filepath.Join(dir, "two"), OAuth: capabilities.OAuth{Scopes: []string{"a", "b"}}}},
		".zed/settings.json": {
			`{"audio": {}, "context_servers": {"on": {"command": {"path": "s", "args": ["$SET"], "env": {"A": "1"}}, "settings": {}}, "off": {"command": "x", "enabled": false}}}`,
			capabilities.Server{Command: "s", Args: []string{"$SET"}, Env: texts{"A": "1"}}},
		"more/.gemini/settings.json": {
			`{"mcpServers": {"on": {"command": "s", "args": ["$SET/x", "pa$word", "$5"], "env": {"DSN": "db://u:$SET@h"}, "oauth": {"scopes": "a b"}}, "off": {"command": "x", "authProviderType": "google_credentials"}}}`,
			capabilities.Server{Command: "s", Dir: filepath.Join(dir, "more"), Args: []string{"value/x", "pa$word", "$5"}, Env: texts{"DSN": "db://u:value@h"}, OAuth: capabilities.OAuth{Scopes: []string{"a", "b"}}}},
		"mcp_config.json": {
			`{"mcpServers": {"on": {"serverUrl": "https://a.example/mcp", "disabledTools": ["b"]}, "off": {"command": "x", "disabled": true}}}`,
			capabilities.Server{URL: "https://a.example/mcp", ExcludeTools: []string{"b"}}},
		".codex/config.toml": {
			"model = 'm'\n[mcp_servers.on]\nurl = 'https://a.example/mcp'\nbearer_token_env_var = 'SET'\nenv_http_headers = {K = 'SET'}\nenv_vars = ['SET', {name = 'UNSET'}]\n" +
				"enabled_tools = ['a']\ndisabled_tools = ['b']\nstartup_timeout_sec = 5\n[mcp_servers.off]\ncommand = 'x'\nenabled = false\n",
			capabilities.Server{URL: "https://a.example/mcp", Headers: texts{"Authorization": "Bearer value", "K": "value"}, Env: texts{"SET": "value", "UNSET": ""},
				IncludeTools: []string{"a"}, ExcludeTools: []string{"b"}}},
	}
}

// bare drops what every server has, and what is empty.
func bare(s capabilities.Server, usualDirs ...string) capabilities.Server {
	delete(s.Env, servingVariable)
	for _, m := range []*texts{&s.Env, &s.Headers} {
		if len(*m) == 0 {
			*m = nil
		}
	}
	for _, dir := range usualDirs {
		if s.Dir == dir {
			s.Dir = ""
		}
	}
	return s
}

func TestClientFilesWorkAsTheyAreAndImported(t *testing.T) {
	t.Setenv("SET", "value")
	dir := filepath.Join(newHome(t), "files")
	save(t, dir, ".env", "A='from file'\nB=lost\n")
	for name, file := range clientFiles(dir) {
		path, ours := save(t, dir, name, file.text), filepath.Join(t.TempDir(), "config.json")
		mustImport(t, ours, path)
		for _, c := range []*Config{mustLoad(t, path), mustLoad(t, ours)} {
			usual := []string{dir, filepath.Dir(ours), filepath.Join(dir, "User"), filepath.Join(dir, "remote"), filepath.Join(dir, "two")}
			if got := bare(c.Servers["on"], usual...); !reflect.DeepEqual(got, bare(file.want, usual...)) || len(c.Servers) != 1 || len(c.Disabled) != 1 {
				t.Errorf("%s as %s:\ngot  %+v\nwant %+v\ndisabled %v", name, c.Path, got, file.want, c.Disabled)
			}
		}
	}
}

func TestAFaultTakesOnlyItsOwnServerOut(t *testing.T) {
	for entry, cause := range (texts{
		`{"command": "s", "env": {"A": "${NOT_SET}"}}`:    "NOT_SET is not set",
		`{"url": "https://a.example/${input:key}"}`:       "${input:key}",
		`{"command": "s", "envFile": "none.env"}`:         "none.env",
		`{"type": "websocket", "url": "wss://a.example"}`: `"websocket" is not supported`,
		`{}`: `either a "command" or a "url"`,
	}) {
		c := mustLoad(t, save(t, t.TempDir(), "c.json", `{"mcpServers": {"good": {"command": "s"}, "bad": `+entry+`}}`))
		if err := c.Servers["bad"].Err; err == nil || !strings.Contains(err.Error(), cause) || c.Servers["good"].Err != nil {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestErrorsNameTheFileAndThePlace(t *testing.T) {
	for text, want := range (texts{
		"{\n\"policy\": {\n\"alow\": []}}":                      `c.json:3: policy.alow: unknown key; did you mean "allow"?`,
		`{"limits": {"cpu": 1}}`:                                "c.json:1: limits.cpu: unknown key; the keys here are timeoutSeconds,",
		"{\n\"polcy\": {}}":                                     `c.json:2: polcy: unknown key; did you mean "policy"?`,
		`{"Policies": {}}`:                                      `did you mean "policy"?`,
		`{"deny": ["a.*"]}`:                                     `deny: this key belongs under the top-level "policy"`,
		`{"mcpServers": {"a": {"exclude_tools": []}}}`:          `mcpServers.a.exclude_tools: unknown key; did you mean "excludeTools"?`,
		`{"mcpServers": {"a": {"args": "-y x"}}}`:               "mcpServers.a.args: must be a list",
		`{"mcpServers": []}`:                                    "mcpServers: must be an object",
		`{"policy": {"deny": ["a.*"], "deny": []}}`:             "policy.deny: this key stands twice",
		`{"policy": {"deny": ["a.*"]}, "policy": {}}`:           "policy: this key stands twice",
		`{"mcpServers": {"a": {"url": "u"}, "a": {}}}`:          "mcpServers.a: this key stands twice",
		`{"policy": {"default": "allow"}}`:                      "default",
		`{"policy": {"allow": [{"tool": "a.b", "test": "."}]}}`: `"test"`,
		`{"policy": {"allow": [{"tool": "a.b", "when": "("}]}}`: "when",
		`{"limits": {"toolCalls": 0}}`:                          "limits.toolCalls: must be above 0",
		`{"limits": {"memoryMB": "512"}}`:                       "limits.memoryMB: must be a whole number",
		`{"mounts": ["a:b"]}`:                                   "mounts.0: mount \"a:b\": write HOST:GUEST",
		"{\n\"a\": 1\n\"b\": 2}":                                "c.json: line 3",
		`[]`:                                                    "c.json:1: must be an object",
	}) {
		if _, err := Load(save(t, t.TempDir(), "c.json", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := "{\n  // tools\n  \"policy\": {\"deny\": [\"é.*\"]}\n}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		if deny := mustLoad(t, save(t, t.TempDir(), "c.json", text)).Policy.Deny; len(deny) != 1 || deny[0].Tool != "é.*" {
			t.Errorf("%q gave %v", text, deny)
		}
	}
}

func TestEnvFile(t *testing.T) {
	env := texts{}
	err := readEnvFile(save(t, t.TempDir(), ".env", "\uFEFF# note\r\nexport A = 1 # one\r\nB=\"x\\ny # z\"\nC='$A'\nD=\nE=a#b$c=d\n\n# old\rF=\"1\r\nG=2\" \rH= # none\nI=#1"), env)
	if want := (texts{"A": "1", "B": "x\ny # z", "C": "$A", "D": "", "E": "a#b$c=d", "F": "1\nG=2", "H": "", "I": "#1"}); err != nil || !reflect.DeepEqual(env, want) {
		t.Errorf("%q, %v", env, err)
	}
	if err := readEnvFile(save(t, t.TempDir(), ".env", "A=1\nB=\"open\n"), env); err == nil || !strings.Contains(err.Error(), ".env:2") {
		t.Errorf("an open quote gave %v", err)
	}
}

func TestOnlyTheUsersOwnConfigIsReadUnasked(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, "xdg"))
	for _, name := range []string{"config.json", "toolpipe/config.json", ".mcp.json"} {
		save(t, dir, name, `{"mcpServers": {"stray": {"command": "s"}}}`)
	}
	if c := mustLoad(t, ""); len(c.Servers) != 0 {
		t.Errorf("read %s", c.Path)
	}
	save(t, dir, "xdg/toolpipe/config.json", `{"mounts": ["./p:/p:overlay"], "audit": "log"}`)
	c, own := mustLoad(t, ""), filepath.Join(dir, "xdg", "toolpipe")
	if want := []vfs.Mount{{Host: filepath.Join(own, "p"), Guest: "/p", Mode: vfs.Overlay}}; !reflect.DeepEqual(c.Mounts, want) || c.Audit != filepath.Join(own, "log") {
		t.Errorf("mounts %+v, audit %s", c.Mounts, c.Audit)
	}
}

func TestACommandLineInCommandIsSplitAndAPathIsNot(t *testing.T) {
	dir := t.TempDir()
	c := mustLoad(t, save(t, dir, "c.json", `{"mcpServers": {"line": {"command": "go run ./s", "args": ["-v"]}, "path": {"command": "./My Tools/s"}}}`))
	if line := c.Servers["line"]; line.Command != "go" || !reflect.DeepEqual(line.Args, []string{"run", "./s", "-v"}) {
		t.Errorf("got %+v", line)
	}
	if path := c.Servers["path"]; path.Command != filepath.Join(dir, "My Tools", "s") || path.Args != nil {
		t.Errorf("got %+v", path)
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("SET", "value")
	t.Setenv("EMPTY", "")
	for text, want := range (texts{
		"${UNSET:-${SET}/x}":           "value/x",
		"${SET:-${UNSET}/x}!":          "value!",
		"${EMPTY:-${UNSET:-a}b}${SET}": "abvalue",
		"${OWN} ${DERIVED}":            "mine mine/value",
		"${SET:-open":                  "${SET:-open",
	}) {
		s := mustLoad(t, save(t, t.TempDir(), "c.json", `{"mcpServers": {"s": {"command": "s", "args": ["`+text+`"],
			"env": {"OWN": "mine", "DERIVED": "${OWN}/${SET}"}}}}`)).Servers["s"]
		if s.Err != nil || s.Args[0] != want {
			t.Errorf("%s gave %q, %v", text, s.Args[0], s.Err)
		}
	}
}
