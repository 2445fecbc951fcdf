package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/cmd/internal/demo"
)

const failingChecks = `{"pr":7,"failing":["unit"]}
{"pr":12,"failing":["lint"]}
{"pr":14,"failing":["unit","e2e"]}
{"pr":21,"failing":["unit"]}
{"pr":24,"failing":["lint"]}
{"pr":28,"failing":["unit","e2e"]}
`

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	c := newMachine(t, nil).serve(clientOptions{}, "--demo")
	wantIn(t, c.call("search", object{"query": "checks of a pull request", "detail": "names", "limit": 1}).text, "github.get_checks")
	got := c.execute(demo.FailingChecks)
	if got.text != failingChecks || got.IsError || got.meta("calls") != 31.0 || got.meta("exitCode") != 0.0 || got.StructuredContent != nil {
		t.Errorf("got %q, %+v", got.text, got.CallToolResult)
	}
}

func TestTheSurfaceIsSmallAndNamesTheMounts(t *testing.T) {
	t.Parallel()
	servers := object{}
	for i := range 300 {
		servers[fmt.Sprintf("server-number-%d", i)] = object{"command": "${NOT_SET}"}
	}
	m := newMachine(t, object{"mcpServers": servers})
	c := m.serve(clientOptions{}, "--mount", t.TempDir()+":/project:overlay")
	listed, err := c.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(listed.Tools)
	if size := len(text) + len(c.InitializeResult().Instructions); size > 3000 || len(listed.Tools) != 2 || len(listed.Tools[0].Description) > 2000 {
		t.Errorf("%d bytes in %d tools", size, len(listed.Tools))
	}
	wantIn(t, string(text), "/project", "server-number-0")
	c.want("up.get_item", "{}\n")
}

func TestResults(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{}).serve(clientOptions{})
	c.want("true", "(no output)")
	c.want("printf x", "x")
	c.want("echo out; echo err >&2", "out\n[stderr]\nerr\n")
	for script, parts := range map[string][]string{
		"echo a\nset -e\ngrep -q x /dev/null\necho b":   {"a\n[exit status 1 from line 3: grep -q x /dev/null]"},
		"touch made\nif true; then\necho )":             {"line 3", "exit status 2"},
		"python3 -c 1 2>/dev/null | wc -l":              {"0\n[note: ", "python3"},
		"grep --nonsense x 2>/dev/null | wc -l":         {"[note: grep", "--nonsense"},
		"up.get_item --pr-number x 2>/dev/null | wc -l": {"[note: ", "up.get_item"},
		"up.get_iten":   {"up.get_item", "exit status 127"},
		`printf '\xff'`: {"not UTF-8"},
	} {
		wantIn(t, c.execute(script).text, parts...)
	}
	c.want("ls", "(no output)")
}

func TestBadArgumentsRunNothing(t *testing.T) {
	t.Parallel()
	c := newMachine(t, nil).serve(clientOptions{})
	for named, arguments := range map[string]object{
		"dryRun":          {"script": "touch made", "dryRun": true},
		"dry_run":         {"script": "touch made", "dry_run": "true"},
		"timeout_seconds": {"script": "touch made", "timeout_seconds": -1},
		"resume":          {"script": "touch made", "resume": "abc"},
		"script":          {},
	} {
		if got := c.call("execute", arguments); !got.IsError || !strings.Contains(got.text, named) {
			t.Errorf("%v gave %q", arguments, got.text)
		}
	}
	c.want("ls", "(no output)")
}

func TestWorkspacesAreApartAndBounded(t *testing.T) {
	t.Parallel()
	c := newMachine(t, nil).serve(clientOptions{})
	in := func(workspace int, script string) result {
		return c.call("execute", object{"script": script, "workspace": fmt.Sprint(workspace)})
	}
	for n := range 64 {
		if got := in(n, fmt.Sprintf("ls; echo %d > own", n)); got.text != "(no output)" {
			t.Fatalf("workspace %d: %q", n, got.text)
		}
	}
	wantIn(t, in(64, "true").text, "already 64 workspaces")
	wantIn(t, in(5, "cat own; rm own").text, "5\n")
	if got := in(64, "true"); got.IsError {
		t.Errorf("an emptied workspace made no room: %q", got.text)
	}
}

func TestWorkspacesAreBoundedTogether(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{"limits": object{"resultMB": 1}}).serve(clientOptions{})
	in := func(workspace int, script string) string {
		return c.call("execute", object{"script": script, "workspace": fmt.Sprint(workspace)}).text
	}
	const fill, kept = "truncate -s 250M big && echo fits", "cat /calls/*/stdout 2>/dev/null | wc -c"
	for n := range 4 {
		wantIn(t, in(n, fill), "fits\n")
	}
	wantIn(t, in(4, fill), "exit status 137", "all workspaces together are full", "limits.filesMB")
	c.call("execute", object{"script": "true", "workspace": "1", "dry_run": true}) // its copy must give back what it took
	in(0, "rm big")
	wantIn(t, in(4, fill), "fits\n")

	for n := range 5 {
		in(n, "yes | head -c 900000")
	}
	if oldest, newer := in(0, kept), in(1, kept); oldest != "0\n" || newer != "900000\n" {
		t.Errorf("kept output: %q in the oldest workspace, %q in the next", oldest, newer)
	}
}

func TestOverflowIsKeptWithItsShape(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{"limits": object{"outputBytes": 2000, "resultMB": 1}}).serve(clientOptions{})
	keptPath := regexp.MustCompile(`/calls/\w+/stdout`)
	got := c.execute(`jq -nc '[range(5000) | {id: ., name: "日本語"}]'`)
	if len(got.text) > 2000 || got.IsError || !utf8.ValidString(got.text) || strings.Contains(got.text, "\uFFFD") {
		t.Errorf("%d bytes: %s", len(got.text), got.text)
	}
	wantIn(t, got.text, `[{"id":0,`, `{"id":4999,"name":"日本語"}]`, "Its shape", "5000")
	first := keptPath.FindString(got.text)
	c.want("jq length "+first+"; rm -f "+first+" 2>/dev/null || echo read-only", "5000\nread-only\n")

	flood := c.execute("yes")
	wantIn(t, flood.text, "exit status 137", "limits.resultMB")
	c.want("ls "+first+" 2>/dev/null || echo gone; head -1 "+keptPath.FindString(flood.text), "gone\ny\n")
}

func TestAFailedRunListsItsWritesAndKeepsItsResults(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	c := m.serve(clientOptions{}, "--allow", "up.*")
	got := c.execute("up.merge_item --pr-number 4 >/dev/null\nup.get_item --text kept | jq .text.x")
	wantIn(t, got.text, "from line 2", "writes already made", `up.merge_item {"prNumber":4}`)
	c.want("jq -r .text "+regexp.MustCompile(`/calls/\w+/`).FindString(got.text)+"*get_item*", "kept\n")
	m.wantReceived(`merge_item {"prNumber":4}`, `get_item {"text":"kept"}`)
}

func TestATimeLimitSetAloneCanOnlyBeLowered(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{"limits": object{"timeoutSeconds": 1}}).serve(clientOptions{})
	for asked, limit := range map[float64]string{0.2: "is 0.2)", 1000: "is 1)"} {
		wantIn(t, c.call("execute", object{"script": "sleep 500", "timeout_seconds": asked}).text, "exit status 124", limit)
	}
}

func TestAnImageCanBeShown(t *testing.T) {
	t.Parallel()
	got := newMachine(t, object{}).serve(clientOptions{}).execute(`show "$(up.picture)"`)
	if image, ok := got.Content[len(got.Content)-1].(*mcp.ImageContent); !ok || string(image.Data) != pixel || image.MIMEType != "image/png" {
		t.Errorf("got %q, %+v", got.text, got.Content)
	}
}

func TestProgressAndCancellation(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	var progressed atomic.Bool
	c := m.serve(clientOptions{ClientOptions: mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progressed.Store(true) }}})
	ctx, cancel := context.WithCancel(t.Context())
	params := &mcp.CallToolParams{Name: "execute", Arguments: object{"script": "touch before; up.hang; touch after"}}
	params.SetProgressToken("p")
	go func() { _, _ = c.CallTool(ctx, params) }()
	eventually(t, "progress during the call", func() bool { return progressed.Load() && m.read("received") != "" })
	cancel()
	eventually(t, "the upstream's call was cancelled", func() bool { return strings.Contains(m.read("received"), "cancelled") })
	c.want("ls", "before\n")
}

func TestMountsHideToolpipesOwnFiles(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"mcpServers": object{"other": object{"command": "none", "envFile": "../../secret.env"}}})
	m.write("secret.env", "KEY=1\n")
	m.write("notes", "mine\n")
	c := m.serve(clientOptions{}, "--mount", m.home+":/host:rw")
	c.want("up.get_item >/dev/null; cd /host; find . -type f | sort; sed -i s/mine/ours/ notes", "./notes\n./received\n")
	if got := c.call("execute", object{"script": "rm /host/notes; ls /host/notes", "dry_run": true}); !got.IsError || m.read("notes") != "ours\n" {
		t.Errorf("a dry run gave %q, and left %q", got.text, m.read("notes"))
	}
}

func BenchmarkWarmExecute(b *testing.B) {
	b.Run("Go SDK client", func(b *testing.B) {
		c := newMachine(b, nil).serve(clientOptions{})
		for b.Loop() {
			c.want("echo hi", "hi\n")
		}
	})
	b.Run("bare lines", func(b *testing.B) {
		cmd := newMachine(b, nil).command("serve")
		requests, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		defer func() { _, _ = requests.Close(), cmd.Wait() }()
		replies, id := bufio.NewReader(stdout), 0
		ask := func(method, params, want string) {
			id++
			fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
			if reply, err := replies.ReadString('\n'); !strings.Contains(reply, want) {
				b.Fatal(reply, err)
			}
		}
		ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}`, "serverInfo")
		for b.Loop() {
			ask("tools/call", `{"name":"execute","arguments":{"script":"echo hi"}}`, `"hi\n"`)
		}
	})
}

func BenchmarkEachOver32SlowCalls(b *testing.B) {
	c := newMachine(b, object{}).serve(clientOptions{})
	c.want("up.get_item", "{}\n")
	for b.Loop() {
		c.want("seq 32 | each up.slow '{prNumber: .}' | wc -l", "32\n")
	}
}
