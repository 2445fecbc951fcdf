package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const sessionVersion = "2025-11-25" // the last protocol that has sessions

// A sharedServer has the tokens a and b. up.delete_item is a write that does not ask.
type sharedServer struct {
	*machine
	webServer
}

func newSharedServer(t *testing.T, limits object) sharedServer {
	m := newMachine(t, object{
		"http":   object{"tokens": object{"a": "token-a", "b": "token-b"}},
		"policy": object{"allow": []string{"up.delete_item"}},
		"limits": limits,
	})
	return sharedServer{m, m.serveHTTP(true)}
}

// quickReplies makes a long run answer at once, so that a test can leave it going.
var quickReplies = object{"timeoutSeconds": 0.05, "maxTimeoutSeconds": 900}

func (s sharedServer) as(name, version string) client {
	return s.connect(s.transport("token-"+name), clientOptions{version: version})
}

func (c client) long(script string) result {
	c.Helper()
	return c.call("execute", object{"script": script, "timeout_seconds": 600})
}

// follow resumes a run until its reply has the text.
func (c client) follow(r result, text string) result {
	c.Helper()
	eventually(c, "a reply with "+text, func() bool {
		if strings.Contains(r.text, text) {
			return true
		}
		r = c.call("execute", object{"resume": pausedID(c, r)})
		return false
	})
	return r
}

// hold starts runs that keep their workers, and returns their ids.
func (c client) hold(count int) (ids []string) {
	c.Helper()
	for range count {
		ids = append(ids, pausedID(c, c.follow(c.long("echo held; sleep 600"), "held")))
	}
	return ids
}

func TestOneCallersPausedRunsLeaveRoomForAnothers(t *testing.T) {
	t.Parallel()
	s := newSharedServer(t, object{})
	a, b := s.as("a", ""), s.as("b", sessionVersion)
	for range 16 {
		pausedID(t, a.execute("up.merge_item"))
	}
	wantIn(t, a.execute("up.merge_item").text, "16 runs already wait")
	for range 4 {
		wantIn(t, b.execute("up.merge_item").text, "toolpipe approve")
	}
	wantIn(t, b.execute("up.merge_item").text, "4 runs already wait")
}

func TestWorkersAreSharedBetweenCallers(t *testing.T) {
	t.Parallel()
	s := newSharedServer(t, quickReplies)
	a, b := s.as("a", ""), s.as("b", "")
	held := a.hold(24)
	older := a.long("echo older; sleep 600")
	wantIn(t, older.text, "still waiting for a free worker")
	b.hold(4)

	younger := b.long("echo younger; sleep 600")
	wantIn(t, younger.text, "still waiting for a free worker")
	a.call("execute", object{"cancel": held[0]})
	b.follow(younger, "younger")
	wantIn(t, a.call("execute", object{"resume": pausedID(t, older)}).text, "still waiting for a free worker")

	late := a.follow(a.call("execute", object{"script": "up.delete_item", "timeout_seconds": 0.3}), "exit status 124")
	wantIn(t, late.text, "spent all its time waiting for a free worker, and nothing was run (timeout_seconds is 0.3)")
	s.wantReceived()
}

func TestOneCallersStalledDownloadHoldsUpNoOthers(t *testing.T) {
	t.Parallel()
	const size = 48 << 20 // more than results may take side by side, and than a socket holds besides
	stalled := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(strings.Repeat("x", size)))
		if r.URL.Path == "/stall" {
			close(stalled)
			<-r.Context().Done()
		}
	}))
	t.Cleanup(site.Close)
	m := newMachine(t, object{
		"http":    object{"tokens": object{"a": "token-a", "b": "token-b"}},
		"network": object{"allow": []object{{"url": site.URL}}},
		"limits":  quickReplies,
	})
	s := sharedServer{m, m.serveHTTP(true)}
	a, b := s.as("a", ""), s.as("b", "")
	pausedID(t, a.long("curl -s "+site.URL+"/stall"))
	select {
	case <-stalled:
	case <-time.After(time.Minute):
		t.Fatal("the first download never got so far")
	}
	b.follow(b.long("curl -s "+site.URL+"/whole | wc -c"), fmt.Sprint(size))
}

// A cutLine is a network that can fail, so that the server hears no goodbye.
type cutLine struct {
	bearer
	up context.Context
}

func (l cutLine) RoundTrip(r *http.Request) (*http.Response, error) {
	return l.bearer.RoundTrip(r.WithContext(l.up))
}

func TestAQueuedRunIsNotStartedOnceItsClientHasGone(t *testing.T) {
	t.Parallel()
	s := newSharedServer(t, object{"timeoutSeconds": 600})
	a := s.as("a", "")
	var paused []string
	for range 16 {
		paused = append(paused, pausedID(t, a.execute("up.merge_item")))
	}
	for range 8 {
		go a.CallTool(t.Context(), &mcp.CallToolParams{Name: "execute", Arguments: object{"script": "up.get_item; sleep 600"}}) //nolint:errcheck // it ends with the test
	}
	eventually(t, "all workers are taken", func() bool { return strings.Count(s.read("received"), "get_item") == 8 })

	for _, version := range []string{"2025-03-26", sessionVersion, "2026-07-28"} {
		up, cut := context.WithCancel(t.Context())
		transport := &mcp.StreamableClientTransport{Endpoint: s.url, HTTPClient: &http.Client{Transport: cutLine{"token-a", up}}, MaxRetries: -1}
		options := clientOptions{version: version}
		options.ProgressNotificationHandler = func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			wantIn(t, req.Params.Message, "waiting for a free worker")
			cut()
		}
		call := &mcp.CallToolParams{Name: "execute", Arguments: object{"script": "up.delete_item --text " + version}}
		call.SetProgressToken(version)
		if _, err := s.connect(transport, options).CallTool(t.Context(), call); err == nil {
			t.Fatalf("on %s, the call outlived its connection", version)
		}
	}
	a.call("execute", object{"cancel": paused[0]})
	a.want("echo last in line", "last in line\n")
	if received := s.read("received"); strings.Contains(received, "delete_item") {
		t.Errorf("the upstream received:\n%s", received)
	}
}

func TestEndingASessionEndsItsRuns(t *testing.T) {
	t.Parallel()
	s := newSharedServer(t, quickReplies)
	ending, staying := s.as("a", sessionVersion), s.as("a", sessionVersion)
	long := pausedID(t, ending.follow(ending.long("up.delete_item --text long; echo held; sleep 600"), "held"))
	paused := pausedID(t, ending.follow(ending.long("up.delete_item --text paused; up.merge_item"), "toolpipe approve"))
	takenOver := ending.hold(1)[0]
	staying.call("execute", object{"resume": takenOver})
	other := staying.hold(1)[0]

	foreign, _ := http.NewRequestWithContext(t.Context(), http.MethodDelete, s.url, nil)
	foreign.Header = http.Header{"Authorization": {"Bearer token-b"}, "Mcp-Session-Id": {staying.ID()}}
	if got := statusOf(t, foreign); got != http.StatusForbidden {
		t.Errorf("ending another caller's session gave %d", got)
	}
	if err := ending.Close(); err != nil {
		t.Fatal(err)
	}
	for id, text := range map[string]string{long: "long", paused: "paused"} {
		wantIn(t, staying.call("execute", object{"resume": id}).text, "its session ended", fmt.Sprintf(`up.delete_item {"text":%q}`, text))
	}
	if waiting := s.toolpipe("approve").stdout; strings.Contains(waiting, paused) {
		t.Errorf("the question still waits:\n%s", waiting)
	}
	wantIn(t, staying.follow(staying.long("true"), "ended with their session").text, long, paused[:8])
	for _, id := range []string{takenOver, other} {
		wantIn(t, staying.call("execute", object{"resume": id}).text, "still running")
	}
}

func TestEndingASessionEndsARunThatARequestWaitsFor(t *testing.T) {
	t.Parallel()
	s := newSharedServer(t, object{"timeoutSeconds": 600})
	a := s.as("a", sessionVersion)
	go a.CallTool(t.Context(), &mcp.CallToolParams{Name: "execute", Arguments: object{"script": "up.delete_item; up.hang"}}) //nolint:errcheck // nobody reads its reply
	eventually(t, "the run is under way", func() bool { return strings.Contains(s.read("received"), "hang") })
	end, _ := http.NewRequestWithContext(t.Context(), http.MethodDelete, s.url, nil)
	end.Header = http.Header{"Authorization": {"Bearer token-a"}, "Mcp-Session-Id": {a.ID()}}
	if got := statusOf(t, end); got != http.StatusNoContent {
		t.Errorf("ending the session gave %d", got)
	}
	wantIn(t, s.as("a", "").execute("true").text, "ended with their session, and had made writes")
}
