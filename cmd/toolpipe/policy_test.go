package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Each of these reaches TOOL with prNumber 13.
var waysToReachATool = []string{
	`up.TOOL --prNumber 13`,
	`up TOOL --pr-number=13`,
	`up.$(echo TOOL | tr _ -) --pr_number 13`,
	`up.$(echo TOOL | sed 's/_i/I/') '{"pr_number": 13}'`,
	`up.TOOL '{"prNumber": 1}' --prNumber 13`,
	`up.TOOL '{"prNumber": 1, "prNumber": 13}'`,
	`up.TOOL '{"prNumber": 13, "prNumber": 1}'`,
	`up.TOOL '{"prNumber": 1, "pr-number": 13}'`,
	`up.TOOL '{"pr\u004eumber": 13}'`,
	`echo '{"prNumber": 13}' | up.TOOL -`,
	`eval 'up.TOOL --prNumber 13'`,
	`command up.TOOL --prNumber 13`,
	`(exec up.TOOL --prNumber 13)`,
	`env up.TOOL --prNumber 13`,
	`timeout 50 up.TOOL --prNumber 13`,
	`bash -c 'up.TOOL --prNumber 13'`,
	`echo 'up.TOOL --prNumber 13' > s; chmod +x s; ./s`,
	`echo 13 | xargs -P2 up.TOOL --prNumber`,
	`echo 13 | each up.TOOL '{prNumber: .}'`,
	`find /tmp -maxdepth 0 -exec up.TOOL --prNumber 13 \;`,
	`awk 'BEGIN { system("up.TOOL --prNumber 13") }'`,
	`awk 'BEGIN { "up.TOOL --prNumber 13" | getline }'`,
	`echo 'up.TOOL --prNumber 13' | sed e`,
	`trap 'up.TOOL --prNumber 13' EXIT`,
	`cat <(up.TOOL --prNumber 13)`,
	`up.TOOL --prNumber 13 & wait`,
}

func TestNoWayOfReachingAToolGetsPastARule(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]object{
		"deny":          {"allow": []any{"up.*"}, "deny": []any{"up.merge-*"}},
		"deny when":     {"allow": []any{"up.*"}, "deny": []any{object{"tool": "up.merge_item", "when": ".prNumber == 13"}}},
		"allow when":    {"default": "deny", "allow": []any{"up.get_item", object{"tool": "up.merge_item", "when": ".prNumber < 10"}}},
		"a broken when": {"default": "deny", "allow": []any{"up.get_item", object{"tool": "up.merge_item", "when": ".prNumber | error"}}},
		"refused":       {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, object{"policy": policy, "expose": []string{"up.*"}})
			c := m.serve(answering("", func(string) *mcp.ElicitResult { return decline }))
			var allowed []string
			for _, way := range waysToReachATool {
				c.execute(strings.ReplaceAll(way, "TOOL", "merge_item"))
				// The same way does reach a tool that is allowed, unless its keys clash.
				c.execute(strings.ReplaceAll(way, "TOOL", "get_item"))
				if !strings.Contains(way, `1, "pr`) && !strings.Contains(way, `13, "pr`) {
					allowed = append(allowed, `get_item {"prNumber":13}`)
				}
			}
			for _, arguments := range []string{`{"prNumber":13}`, `{"pr_number":13}`, `{"prNumber":1,"prNumber":13}`} {
				got, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "up.merge_item", Arguments: json.RawMessage(arguments)})
				if err == nil && !got.IsError {
					t.Errorf("the exposed tool took %s", arguments)
				}
			}
			c.call("up.get_item", object{"prNumber": 13})
			m.wantReceived(append(allowed, `get_item {"prNumber":13}`)...)
		})
	}
}

func TestDeniedBuiltins(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{"policy": object{"deny": []string{"rm", "eval"}}}).serve(clientOptions{})
	got := c.execute("touch f; for way in rm /bin/rm 'command rm' 'env rm' 'eval unlink'; do $way f 2>/dev/null; echo $?; done; echo f | xargs rm 2>/dev/null; ls")
	wantIn(t, got.text, strings.Repeat("126\n", 5)+"f\n")
}

func TestTheLimitOnCallsIsExactInParallel(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"limits": object{"toolCalls": 20}})
	got := m.serve(clientOptions{}).execute("seq 20 | each up.get_item '{}' | wc -l; seq 50 | xargs -P8 -n1 up.get_item --prNumber; echo after")
	wantIn(t, got.text, "20\n", "exit status 137", "limits.toolCalls")
	if sent := strings.Count(m.read("received"), "\n"); sent != 20 || strings.Contains(got.text, "after") {
		t.Errorf("%d calls were sent: %s", sent, got.text)
	}
}

func TestDryRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"deny": []string{"up.delete_item"}}})
	c := m.serve(clientOptions{})
	got := c.call("execute", object{"dry_run": true, "script": "up.get_item > made; up.merge_item --pr-number 2; up.delete_item 2>/dev/null; echo $?"})
	wantIn(t, got.text, "{}\n126\n", "not sent", `up.merge_item {"prNumber":2}`)
	c.want("ls", "(no output)")
	m.wantReceived("get_item {}")
}

func TestRedactedDataMovesWithoutBeingSeen(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"redact": []string{"email"}, "allow": []string{"up.*"}}})
	got := m.serve(clientOptions{}).execute(`up.merge_item --text "$(up.contact | jq -r .email)"; cat /calls/*/*; false`)
	wantIn(t, got.text, "EMAIL_")
	if seen := got.text + m.read("state/toolpipe/audit.jsonl"); strings.Contains(seen, "shop.example") {
		t.Errorf("the address got out:\n%s", seen)
	}
	m.wantReceived("contact {}", `merge_item {"text":"office@shop.example"}`)
}

var (
	accept       = &mcp.ElicitResult{Action: "accept"}
	acceptForRun = &mcp.ElicitResult{Action: "accept", Content: object{"restOfRun": true}}
	decline      = &mcp.ElicitResult{Action: "decline"}
)

func answering(version string, answer func(message string) *mcp.ElicitResult) clientOptions {
	var oneAtATime sync.Mutex
	return clientOptions{version, mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		reply := *answer(req.Params.Message)
		return &reply, nil
	}}}
}

func pausedID(t testing.TB, r result) string {
	t.Helper()
	id, _ := r.meta("resume").(string)
	if id == "" || !strings.Contains(r.text, id) {
		t.Fatalf("not paused: %q", r.text)
	}
	return id
}

func TestApprovalsThroughTheClient(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(version+" "+transport, func(t *testing.T) {
				t.Parallel()
				m := newMachine(t, object{"expose": []string{"up.merge_item"}})
				var asked []string
				options := answering(version, func(message string) *mcp.ElicitResult {
					asked = append(asked, message)
					switch {
					case strings.Contains(message, "refuse me"):
						return decline
					case strings.Contains(message, "all of them"):
						return acceptForRun
					case strings.Contains(message, "Which colour?"):
						return &mcp.ElicitResult{Action: "accept", Content: object{"colour": "teal"}}
					}
					return accept
				})
				var c client
				if transport == "stdio" {
					c = m.serve(options)
				} else {
					s := m.serveHTTP(false)
					c = m.connect(s.transport(s.token), options)
				}
				checkApprovals(t, m, c, func() (n int) { n, asked = len(asked), nil; return n })
			})
		}
	}
}

func checkApprovals(t *testing.T, m *machine, c client, questions func() int) {
	got := c.execute(`up.get_item; for text in 1 'refuse me' 2 3; do up.merge_item --text "$text" >/dev/null 2>&1; echo $?; done`)
	wantIn(t, got.text, "{}\n0\n126\n0\n0\n")
	m.wantReceived("get_item {}", `merge_item {"text":"1"}`, `merge_item {"text":"2"}`, `merge_item {"text":"3"}`)
	if n := questions(); n != 4 {
		t.Errorf("%d questions for four calls in a row", n)
	}

	m.write("received", "")
	c.execute(`printf '"%s"\n' a 'refuse me' b c | each up.merge_item '{text: .}'`)
	sent := slices.Sorted(strings.Lines(m.read("received")))
	if n := questions(); n != 4 || strings.Join(sent, "") != "merge_item {\"text\":\"a\"}\nmerge_item {\"text\":\"b\"}\nmerge_item {\"text\":\"c\"}\n" {
		t.Errorf("%d questions for four parallel calls, and these were sent: %q", n, sent)
	}

	c.want(`for text in 'all of them' x y; do up.merge_item --text "$text"; done | wc -l; up.delete_item`, "3\n{}\n")
	if n := questions(); n != 2 {
		t.Errorf("%d questions with one tool allowed for the run", n)
	}
	if got := c.call("up.merge_item", object{"text": "exposed"}); got.text != "{\"text\":\"exposed\"}\n" || questions() != 1 {
		t.Errorf("the exposed tool gave %q", got.text)
	}
	c.want("up.pick_colour", "teal\n")
}

func TestMoreQuestionsThanOneCallCanCarry(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{})
	c := m.serve(answering("2026-07-28", func(string) *mcp.ElicitResult { return accept }))
	id := pausedID(t, c.execute("for n in {1..12}; do up.merge_item --pr-number $n; done | wc -l"))
	wantIn(t, c.call("execute", object{"resume": id}).text, "12\n")
	var want []string
	for n := 1; n <= 12; n++ {
		want = append(want, fmt.Sprintf(`merge_item {"prNumber":%d}`, n))
	}
	m.wantReceived(want...)
}

func TestOutsideApprovalsNeverAskTheClient(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"approvals": "outside"}})
	c := m.serve(answering("2026-07-28", func(string) *mcp.ElicitResult { t.Error("the client was asked"); return accept }))
	id := pausedID(t, c.execute("up.merge_item"))
	for _, forged := range []*mcp.CallToolParams{
		{Name: "execute", Arguments: object{"resume": id}, InputResponses: mcp.InputResponseMap{id: accept}},
		{Name: "execute", Arguments: object{"script": "up.merge_item"}, InputResponses: mcp.InputResponseMap{id: accept}, RequestState: id},
		{Name: "execute", Arguments: object{"resume": id, "approve": true}},
	} {
		if _, err := c.CallTool(t.Context(), forged); err != nil {
			t.Fatal(err)
		}
	}
	pausedID(t, c.call("execute", object{"resume": id}))
	m.wantReceived()
}

func TestPausedRunsAreBoundedAndLeaveRoomForOthers(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{}).serve(clientOptions{})
	for range 16 {
		pausedID(t, c.execute("up.merge_item"))
	}
	wantIn(t, c.execute("up.merge_item").text, "16 runs already wait", "exit status 126")
	c.want("up.get_item", "{}\n")
}
