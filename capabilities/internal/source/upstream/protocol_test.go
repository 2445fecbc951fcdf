package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// A post is one request to a scripted server.
type post struct {
	http.ResponseWriter
	request *http.Request
	ID      json.RawMessage
	Method  string
	Params  map[string]json.RawMessage
}

func (p post) reply(status int, member, value string) bool {
	p.Header().Set("Content-Type", "application/json")
	p.WriteHeader(status)
	fmt.Fprintf(p, `{"jsonrpc":"2.0","id":%s,%q:%s}`, p.ID, member, value)
	return true
}

func (p post) result(value string) bool { return p.reply(http.StatusOK, "result", value) }

func (p post) refuse(status int, message string) bool {
	return p.reply(status, "error", fmt.Sprintf(`{"code":-32000,"message":%q}`, message))
}

const pong = `{"content":[{"type":"text","text":"pong"}]}`

// scripted is a server of protocol 2025-11-25 with one tool, t. script may answer in its place, one request at a time.
func scripted(t *testing.T, script func(post) bool) fixture {
	var mu sync.Mutex
	sessions := 0
	return launch(t, Config{URL: serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		p := post{ResponseWriter: w, request: r}
		switch {
		case json.NewDecoder(r.Body).Decode(&p) != nil:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case p.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		case script(p):
		case p.Method == "initialize":
			sessions++
			w.Header().Set(sessionHeader, fmt.Sprint(sessions))
			p.result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}},"serverInfo":{"name":"s"}}`)
		case p.Method == methodList:
			p.result(`{"tools":[{"name":"t"}]}`)
		case p.Method == methodCall:
			p.result(pong)
		default:
			p.reply(http.StatusOK, "error", `{"code":-32601,"message":"Method not found"}`)
		}
	}))})
}

func (f fixture) names() (names []string) {
	for _, tool := range f.list().Tools {
		if tool.Kind != source.StandIn {
			names = append(names, tool.Name)
		}
	}
	return names
}

func (f fixture) standIn(tool, arguments string) *source.Result {
	f.t.Helper()
	return f.must(source.Call{Tool: tool, Kind: source.StandIn, Arguments: json.RawMessage(arguments)})
}

func TestResourcesAndPromptsInEveryVersion(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-03-26", "2026-07-28"} {
		server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, &mcp.ServerOptions{SupportedProtocolVersions: []string{version}, PageSize: 1, Instructions: "In cents."})
		read := func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: req.Params.URI}, {Blob: []byte{0xff}, MIMEType: "image/png"}}}, nil
		}
		server.AddResource(&mcp.Resource{Name: "a", URI: "x://a"}, read)
		server.AddResource(&mcp.Resource{Name: "b", URI: "x://b"}, read)
		server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "c", URITemplate: "y://{c}"}, read)
		fill := func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: req.Params.Arguments["who"]}}}}, nil
		}
		server.AddPrompt(&mcp.Prompt{Name: "greet"}, fill)
		addTool(server, source.PromptsList, nil)
		f := launch(t, reach(t, "events", server, version > lastLegacyVersion))
		if got := f.list(); got.Instructions != "In cents." || len(got.Tools) != 4 || len(got.Problems) > 0 || !slices.Equal(f.names(), []string{source.PromptsList}) {
			t.Errorf("%s: got %+v", version, got)
		}
		want := `{"resourceTemplates":[{"name":"c","uriTemplate":"y://{c}"}],"resources":[{"name":"a","uri":"x://a"},{"name":"b","uri":"x://b"}]}`
		if got := f.standIn(resourcesList, "{}").Structured; string(got) != want {
			t.Errorf("%s: got %s", version, got)
		}
		if got := f.standIn(resourcesRead, `{"uri":"y://7"}`).Blocks; len(got) != 2 || got[0].Text != "y://7" || string(got[1].Data) != "\xff" {
			t.Errorf("%s: got %+v", version, got)
		}
		if got := f.standIn(source.PromptsGet, `{"name":"greet","arguments":{"who":"you"}}`).Structured; !strings.Contains(string(got), `"text":"you"`) {
			t.Errorf("%s: got %s", version, got)
		}
		server.AddPrompt(&mcp.Prompt{Name: "part"}, fill)
		eventually(t, "the new prompt is listed", func() bool { return len(f.list().Prompts) == 2 })
	}
}

func TestAnEmptyCursor(t *testing.T) {
	t.Parallel()
	const first = `{"tools":[{"name":"a"}],"nextCursor":""}`
	for second, want := range map[string]string{`{"tools":[{"name":"b"}]}`: "a b", first: "a", "refused": "a"} {
		f := scripted(t, func(p post) bool {
			switch {
			case p.Method != methodList:
				return false
			case p.Params["cursor"] == nil:
				return p.result(first)
			case second == "refused":
				return p.refuse(http.StatusOK, "invalid cursor")
			}
			return p.result(second)
		})
		if got := strings.Join(f.names(), " "); got != want || len(f.list().Problems) > 0 {
			t.Errorf("after %s: got %q with %q, want %q", second, got, f.list().Problems, want)
		}
	}
}

func TestAListIsReadAgainAfterItsTTL(t *testing.T) {
	t.Parallel()
	lists := 0
	f := scripted(t, func(p post) bool {
		if p.Method != methodList {
			return false
		}
		lists++
		return p.result(fmt.Sprintf(`{"tools":[{"name":"t%d"}],"ttlMs":%d}`, lists, []int{1, 1e7}[min(lists-1, 1)]))
	})
	eventually(t, "the second list is used", func() bool { return f.names()[0] == "t2" })
}

func TestAnAffinityCookieGoesBack(t *testing.T) {
	t.Parallel()
	f := scripted(t, func(p post) bool {
		if p.Method == "initialize" {
			p.Header().Set("Set-Cookie", "NODE=a; Path=/")
		}
		return p.request.Header.Get(sessionHeader) != "" && p.request.Header.Get("Cookie") != "NODE=a" && p.refuse(http.StatusNotFound, "another node")
	})
	if got := f.text("t", "{}"); got != "pong" {
		t.Errorf("got %q", got)
	}
}

func TestALostSessionInAnyWords(t *testing.T) {
	t.Parallel()
	for _, status := range []int{200, 400, 403, 410, 500, 503} {
		var lost atomic.Bool
		var calls atomic.Int32
		f := scripted(t, func(p post) bool {
			if p.Method == methodCall {
				calls.Add(1)
			}
			return lost.Load() && p.request.Header.Get(sessionHeader) == "1" && p.refuse(status, "wer bist du?")
		})
		f.list()
		lost.Store(true)
		_, err := f.try("t", "{}")
		wantError(t, err, "wer bist du?", "the next call gets a new one")
		if got := f.text("t", "{}"); got != "pong" || calls.Load() != 2 {
			t.Errorf("%d: got %q, and two calls arrived as %d", status, got, calls.Load())
		}
	}
}

func TestTheFateOfAFailedCall(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer func(post) bool
		want   source.Fate
	}{
		"an error of the protocol's": {func(p post) bool { return p.refuse(200, "no such session in this browser") }, source.Answered},
		"the same with status 500":   {func(p post) bool { return p.refuse(500, "no") }, source.Answered},
		"a gateway's timeout":        {func(p post) bool { return p.refuse(504, "no") }, source.Unanswered},
		"a bare 500":                 {func(p post) bool { p.WriteHeader(http.StatusInternalServerError); return true }, source.Unanswered},
		"a cut connection":           {func(post) bool { panic(http.ErrAbortHandler) }, source.Unanswered},
	} {
		f := scripted(t, func(p post) bool { return p.Method == methodCall && c.answer(p) })
		if _, err := f.try("t", "{}"); err == nil || source.FateOf(err) != c.want || strings.Contains(err.Error(), "new one") {
			t.Errorf("%s: got fate %d with %v", name, source.FateOf(err), err)
		}
	}
	if _, err := launch(t, Config{Command: self("fails", nil)}).try("t", "{}"); source.FateOf(err) != source.Unsent {
		t.Errorf("a server that is down: got fate %d with %v", source.FateOf(err), err)
	}
}

func TestAToolThatRunsOnlyAsATask(t *testing.T) {
	t.Parallel()
	statuses := []string{"working", "completed"}
	f := scripted(t, func(p post) bool {
		switch p.Method {
		case methodList:
			return p.result(`{"tools":[{"name":"t","execution":{"taskSupport":"required"}}]}`)
		case methodCall:
			return p.Params["task"] == nil && p.refuse(200, "a task is required") || p.result(`{"task":{"taskId":"k","status":"working"}}`)
		case "tasks/get":
			defer func() { statuses = statuses[1:] }()
			return p.result(`{"taskId":"k","pollInterval":1,"status":"` + statuses[0] + `"}`)
		}
		return p.Method == "tasks/result" && string(p.Params["taskId"]) == `"k"` && p.result(pong)
	})
	if got := f.must(source.Call{Tool: "t", Kind: f.list().Tools[0].Kind}).Blocks[0].Text; got != "pong" {
		t.Errorf("got %q", got)
	}
}

func TestTheTasksExtension(t *testing.T) {
	t.Parallel()
	const asking = `{"status":"input_required","pollIntervalMs":1,"inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Sure?"}}}}`
	polls := []string{asking, asking, `{"status":"completed","result":` + pong + `}`, `{"status":"failed","error":{"code":1,"message":"no disk"}}`}
	var updates, cancels atomic.Int32
	f := scripted(t, func(p post) bool {
		switch {
		case p.Method == methodDiscover:
			return p.result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
		case p.Method == methodCall && strings.Contains(string(p.Params["_meta"]), tasksExtension):
			return p.result(`{"resultType":"task","taskId":"k","status":"working"}`)
		case p.request.Header.Get("Mcp-Name") != "k" || p.request.Header.Get("Mcp-Method") != p.Method:
			return false
		case p.Method == "tasks/update" && strings.Contains(string(p.Params["inputResponses"]), "accept"):
			updates.Add(1)
		case p.Method == "tasks/cancel":
			cancels.Add(1)
		case len(polls) == 0:
			return p.refuse(200, "no such task")
		default:
			defer func() { polls = polls[1:] }()
			return p.result(polls[0])
		}
		return p.result("{}")
	})
	if got := f.must(source.Call{Tool: "t", Elicit: accept}).Blocks[0].Text; got != "pong" || updates.Load() != 1 {
		t.Errorf("got %q after %d updates", got, updates.Load())
	}
	if _, err := f.try("t", "{}"); source.FateOf(err) != source.Answered || !strings.Contains(err.Error(), "no disk") {
		t.Errorf("a failed task: got %v", err)
	}
	if _, err := f.try("t", "{}"); err == nil || source.FateOf(err) != source.Unanswered || cancels.Load() != 1 {
		t.Errorf("a lost task: got %v, and %d cancellations", err, cancels.Load())
	}
}

func TestErrorLines(t *testing.T) {
	frames := func(line string) string { return strings.Repeat(line+"\n", 30) }
	for stderr, want := range map[string]string{
		"/a.js:1\n  throw new Error('x');\n  ^\n\nError: KEY is not set\n" + frames("    at f (/a.js:1:1)") + "\nNode.js v22.1.0\n": "Error: KEY is not set",
		"Traceback (most recent call last):\n" + frames("  File \"a.py\", line 1\n    f()") + "KeyError: 'KEY'\n":                   "KeyError: 'KEY'",
		"starting\npanic: no key\n\ngoroutine 1 [running]:\n" + frames("main.f()\n\t/a.go:1 +0x1"):                                  "panic: no key",
		"starting\nnpm error code E404\nnpm error 404 Not Found\n":                                                                  "npm error code E404|npm error 404 Not Found",
		"Usage: server DIR\r\n": "Usage: server DIR",
	} {
		if got := strings.Join(errorLines(stderr), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
