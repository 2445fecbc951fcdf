package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/dev/testdb"
)

// A team is replicas with nothing in common but a config and a database. Its machine is the person's.
type team struct {
	*machine
	db       *testdb.Server
	replicas []webServer
}

func newTeam(t *testing.T, replicas int, config object) *team {
	t.Parallel()
	f := &team{db: testdb.For(t)}
	config["store"] = f.db.URL
	config["http"] = object{"tokens": object{"a": "token-a", "b": "token-b"}}
	f.machine = newMachine(t, config)
	for range replicas {
		f.addReplica(f.read("config/toolpipe/config.json"))
	}
	return f
}

func (f *team) addReplica(config string) {
	own := newMachine(f.TB, nil)
	own.write("config/toolpipe/config.json", config)
	f.replicas = append(f.replicas, own.serveHTTP(true))
}

// A balancer sends each request to the next replica, or all to the one that it is told.
type balancer struct {
	team  *team
	token bearer
	turn  atomic.Int64
	only  atomic.Pointer[webServer]
}

func (b *balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	next := b.only.Load()
	if next == nil {
		next = &b.team.replicas[int(b.turn.Add(1))%len(b.team.replicas)]
	}
	r = r.Clone(r.Context())
	r.URL, _ = url.Parse(next.url)
	return b.token.RoundTrip(r)
}

type teamClient struct {
	client
	*balancer
}

func (f *team) client(token bearer, options clientOptions) teamClient {
	b := &balancer{team: f, token: token}
	return teamClient{f.connect(&mcp.StreamableClientTransport{Endpoint: "http://tools.example/mcp", HTTPClient: &http.Client{Transport: b}, MaxRetries: -1}, options), b}
}

func (c teamClient) at(replica int) client {
	c.only.Store(&c.team.replicas[replica])
	return c.client
}

func (f *team) count(query string) (n int) {
	f.Helper()
	if err := f.db.Query("select count(*) from toolpipe."+query, &n); err != nil {
		f.Fatal(err)
	}
	return n
}

func (f *team) ready(replica int) (status int, text string) {
	response, err := http.Get(strings.TrimSuffix(f.replicas[replica].url, "mcp") + "readyz")
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func (f *team) awaitReady(want int) {
	for i := range f.replicas {
		eventually(f, fmt.Sprint("/readyz gives ", want), func() bool { status, _ := f.ready(i); return status == want })
	}
}

var allVersions = []string{"2025-03-26", "2025-11-25", "2026-07-28"}

func TestReplicasShareFilesAndResults(t *testing.T) {
	f := newTeam(t, 3, object{"limits": object{"resultMB": 1}})
	for _, version := range allVersions {
		c := f.client("token-a", clientOptions{version: version})
		c.want("echo "+version+" > note; echo scratch > /tmp/x", "(no output)")
		c.want("cat note /tmp/x", version+"\nscratch\n")
		kept := regexp.MustCompile(`/calls/\S+/stdout`).FindString(c.execute("seq 20000").text)
		c.want("wc -l < "+kept+"; rm /tmp/x", "20000\n")
		c.want("ls /tmp", "(no output)")
	}
	f.client("token-b", clientOptions{}).want("ls ~ /calls | grep -c note || true", "0\n")
	wantIn(t, f.toolpipe("workspaces").stdout, "default", "token a")

	c := f.client("token-a", clientOptions{})
	for range 12 {
		if got := c.execute("seq 60000"); got.IsError || strings.Contains(got.text, "another toolpipe") {
			t.Fatalf("the oldest results did not make room: %.300q", got.text[len(got.text)-200:])
		}
	}
	c.want("test $(cat /calls/*/* | wc -c) -lt 1500000 && echo bounded", "bounded\n")
}

func TestQuestionsAreAnsweredThroughAnyReplica(t *testing.T) {
	f := newTeam(t, 3, object{"expose": []string{"up.merge_item"}})
	c := f.client("token-a", answering("2026-07-28", func(message string) *mcp.ElicitResult {
		if strings.Contains(message, "unwanted") {
			return &mcp.ElicitResult{Action: "decline"}
		}
		return &mcp.ElicitResult{Action: "accept", Content: map[bool]object{true: {"colour": "red"}, false: {}}[strings.Contains(message, "colour")]}
	}))
	wantIn(t, c.execute("for t in one unwanted two; do up.merge_item --text $t >/dev/null 2>&1; echo $?; done; up.pick_colour").text, "0\n126\n0\nred")
	f.wantReceived(`merge_item {"text":"one"}`, `merge_item {"text":"two"}`, "pick_colour {}")
	wantIn(t, f.toolpipe("audit", "--writes").stdout, `approved  up.merge_item {"text":"one"} for token a`, "refused ", "status 0")
}

func TestApproveResumeAndCancelThroughAnyReplica(t *testing.T) {
	f := newTeam(t, 3, object{"limits": object{"timeoutSeconds": 3, "maxTimeoutSeconds": 600}})
	c := f.client("token-a", answering("2025-11-25", func(string) *mcp.ElicitResult { return &mcp.ElicitResult{Action: "decline"} }))
	untilOver := func(c client, arguments object) (text string) {
		for got := c.call("execute", arguments); ; got = c.call("execute", object{"resume": got.meta("resume")}) {
			if text += got.text; got.meta("resume") == nil {
				return text
			}
		}
	}
	got := c.at(0).call("execute", object{"script": "echo before > f; up.merge_item --text one; cat f", "timeout_seconds": 500})
	for !strings.Contains(got.text, "Paused") {
		got = c.call("execute", object{"resume": got.meta("resume")})
	}
	id := pausedID(t, got)
	wantIn(t, untilOver(c.at(1), object{"script": "cat f", "timeout_seconds": 500}), "before\n")
	wantIn(t, f.client("token-b", clientOptions{}).at(1).call("execute", object{"resume": id}).text, "no run of the last day")
	wantIn(t, f.toolpipe("approve").stdout, id, "for token a", "up.merge_item")
	if f.atTerminal("y\n", "approve", id).status != 0 || f.toolpipe("approve", "--deny", id).status == 0 {
		t.Error("a call must be decided once")
	}
	wantIn(t, untilOver(c.at(2), object{"resume": id}), "one", "before\n")
	wantIn(t, c.at(1).call("execute", object{"resume": id}).text, "has ended", `up.merge_item {"text":"one"}`)

	long := c.at(0).call("execute", object{"script": "sleep 400; up.get_item", "timeout_seconds": 500}).meta("resume")
	wantIn(t, c.at(1).call("execute", object{"resume": long}).text, "still running")
	wantIn(t, untilOver(c.at(2), object{"cancel": long}), "cancelled")
	f.wantReceived(`merge_item {"text":"one"}`)
}

func TestAClientEndsItsCallsAndItsSessionThroughAnyReplica(t *testing.T) {
	f := newTeam(t, 2, object{})
	for i, version := range allVersions {
		c := f.client("token-a", clientOptions{version: version})
		ctx, cancel := context.WithCancel(t.Context())
		c.at(0)
		go func() {
			_, _ = c.CallTool(ctx, &mcp.CallToolParams{Name: "execute", Arguments: object{"script": "up.hang"}})
		}()
		eventually(t, "the call", func() bool { return strings.Count(f.read("received"), "hang") > i })
		c.at(1)
		cancel()
		eventually(t, "its end", func() bool { return strings.Count(f.read("received"), "cancelled") > i })
	}
	if timedOut := f.count("audit where entry->>'event' = 'outcome' and (entry->>'durationMs')::float > 25000"); timedOut > 0 {
		t.Errorf("%d calls went on until the run's time was up", timedOut)
	}

	c := f.client("token-a", clientOptions{version: "2025-11-25"})
	id := pausedID(t, c.at(0).execute("up.merge_item"))
	_ = c.at(1).Close()
	eventually(t, "the run's end", func() bool { return f.count("runs where ended is null") == 0 })
	wantIn(t, f.client("token-a", clientOptions{}).at(1).call("execute", object{"resume": id}).text, "its session ended")
}

func TestADeadReplicasRunsAreReportedAndNotRunAgain(t *testing.T) {
	f := newTeam(t, 2, object{"policy": object{"allow": []string{"up.delete_item"}}})
	c := f.client("token-a", clientOptions{})
	paused := pausedID(t, c.at(0).execute("echo kept > f; up.delete_item --text 1; up.merge_item"))
	for _, script := range []string{"up.delete_item --text 2; up.hang", "up.delete_item --text 3; up.hang"} {
		doomed := f.client("token-a", clientOptions{}).at(0)
		before := strings.Count(f.read("received"), "hang")
		go func() {
			_, _ = doomed.CallTool(t.Context(), &mcp.CallToolParams{Name: "execute", Arguments: object{"script": script}})
		}()
		eventually(t, "the write", func() bool { return strings.Count(f.read("received"), "hang") > before })
	}
	_ = f.replicas[0].cmd.Process.Kill()

	again := c.at(1).execute("up.delete_item --text 2; up.hang")
	wantIn(t, again.text, "this call was made before", "was lost", `up.delete_item {"text":"2"}`, "nothing was run")
	wantIn(t, c.call("execute", object{"resume": paused}).text, "was lost", `up.delete_item {"text":"1"}`)
	news := c.execute("cat f").text
	wantIn(t, news, "kept\n", "was lost", `up.delete_item {"text":"3"}`)
	if strings.Count(news, "was lost") != 1 || strings.Count(f.read("received"), "delete_item") != 3 {
		t.Errorf("the caller was told %q, and the upstream received %q", news, f.read("received"))
	}
	c.want("true", "(no output)")
	wantIn(t, c.execute("up.delete_item --text 3; up.hang").text, "this call was made before") // another client may have had that news
	wantIn(t, f.toolpipe("approve").stdout, "No call is waiting.")
}

func TestAReplicaThatWasGivenUpSendsNoMoreWrites(t *testing.T) {
	f := newTeam(t, 2, object{})
	c := f.client("token-a", clientOptions{})
	id := pausedID(t, c.at(0).execute("up.merge_item"))
	if got := f.atTerminal("y\n", "approve", id); got.status != 0 {
		t.Fatalf("%+v", got)
	}
	_ = f.replicas[0].cmd.Process.Signal(syscall.SIGSTOP)
	if err := f.db.Query("delete from toolpipe.replicas"); err != nil { // as after 30 silent seconds
		t.Fatal(err)
	}
	eventually(t, "the run is declared lost", func() bool { return f.count("notices") == 1 })
	_ = f.replicas[0].cmd.Process.Signal(syscall.SIGCONT)
	eventually(t, "both join again", func() bool { return f.count("replicas") == 2 })
	f.awaitReady(http.StatusOK)
	wantIn(t, c.at(0).call("execute", object{"resume": id}).text, "given up as lost")
	c.at(0).want("echo back", "back\n")
	f.wantReceived()
}

func TestWithoutTheDatabaseNothingIsRunOrSent(t *testing.T) {
	f := newTeam(t, 2, object{"policy": object{"allow": []string{"up.delete_item"}}})
	c := f.client("token-a", clientOptions{})
	paused := pausedID(t, c.at(0).execute("up.merge_item --text later"))
	cutOff := make(chan result)
	go func() {
		cutOff <- f.client("token-b", clientOptions{}).at(1).execute("echo unsure > f; while up.get_item > /dev/null; do sleep 0.05; done; up.delete_item")
	}()
	eventually(t, "calls", func() bool { return f.read("received") != "" })

	f.db.Stop()
	f.awaitReady(http.StatusServiceUnavailable)
	wantIn(t, (<-cutOff).text, "up.delete_item: refused, as the audit log cannot be written", "NOT STORED")
	refused := c.execute("up.get_item --text never")
	_, why := f.ready(0)
	wantIn(t, refused.text, "the database postgres://127.0.0.1", "nothing was run")
	if all := refused.text + why + f.toolpipe("audit").stderr; !refused.IsError || strings.Contains(all, "hush-hush") {
		t.Errorf("got %q", all)
	}
	if got := f.toolpipe("run", "-c", "echo ran"); got.status == 0 || got.stdout != "" {
		t.Errorf("toolpipe run gave %+v", got)
	}
	f.addReplica(f.read("config/toolpipe/config.json"))

	if err := f.db.Start(); err != nil {
		t.Fatal(err)
	}
	f.awaitReady(http.StatusOK)
	if got := f.atTerminal("y\n", "approve", paused); got.status != 0 {
		t.Fatalf("%+v", got)
	}
	wantIn(t, c.at(2).call("execute", object{"resume": paused}).text, "later")
	other := f.client("token-b", clientOptions{}).at(0)
	eventually(t, "the changes are stored", func() bool { return other.execute("cat f").text == "unsure\n" })
	received := f.read("received")
	logged := f.count("audit where entry->>'decision' in ('allow', 'approved')")
	if strings.Contains(received, "never") || strings.Contains(received, "delete_item") || logged < strings.Count(received, "\n") {
		t.Errorf("%d calls are logged, and the upstream received\n%s", logged, received)
	}
}

func TestRatesCountAllReplicas(t *testing.T) {
	rates := []object{{"tool": "up.get_item", "perMinute": 2}, {"tool": "up.hang", "parallel": 1}}
	f := newTeam(t, 3, object{"policy": object{"rates": rates}})
	ctx, cancel := context.WithCancel(t.Context())
	var holding sync.WaitGroup
	holder := f.client("token-b", clientOptions{}).at(0)
	holding.Go(func() {
		_, _ = holder.CallTool(ctx, &mcp.CallToolParams{Name: "execute", Arguments: object{"script": "up.hang"}})
	})
	eventually(t, "the first call", func() bool { return f.read("received") != "" })
	c := f.client("token-a", clientOptions{})
	wantIn(t, c.at(1).execute("up.hang --help >/dev/null; timeout 3 up.hang --text second; echo $?").text, "124", `its turn under policy.rates[1]`)
	cancel()
	holding.Wait()
	eventually(t, "a free turn", func() bool {
		c.at(2).execute("timeout 0.5 up.hang --text third")
		return strings.Contains(f.read("received"), "third")
	})

	started := time.Now()
	c.at(0).want("up.get_item", "{}\n")
	c.at(1).want("up.get_item", "{}\n")
	c.at(2).execute("timeout 1 up.get_item")
	if received := f.read("received"); strings.Contains(received, "second") || strings.Count(received, "get_item") > 2 && time.Since(started) < time.Minute {
		t.Errorf("the upstream received\n%s", received)
	}
}

func TestRedactedValuesAreSharedAndNeverStoredInTheClear(t *testing.T) {
	const key = "0123456789abcdefghijklmnopqrstuv"
	f := newTeam(t, 2, object{"policy": object{"redact": []string{"email"}}, "redactionKey": key})
	c := f.client("token-a", clientOptions{})
	token := strings.TrimSpace(c.at(0).execute("up.contact | jq -r .email").text)
	id := pausedID(t, c.at(1).execute("up.merge_item --text "+token))
	wantIn(t, f.toolpipe("approve").stdout, "office@shop.example")
	for _, table := range []string{"tokens", "approvals", "audit", "pieces"} {
		if n := f.count(table + ` t where t::text like '%shop.example%' or t::text like '%' || encode('shop.example', 'hex') || '%'`); n > 0 || f.count(table) == 0 {
			t.Errorf("%d of the %d rows of %s hold the address", n, f.count(table), table)
		}
	}
	f.atTerminal("y\n", "approve", id)
	wantIn(t, c.at(0).call("execute", object{"resume": id}).text, token)
	wantIn(t, f.client("token-b", clientOptions{}).execute("up.get_item --text "+token).text, "is not known")

	f.addReplica(strings.Replace(f.read("config/toolpipe/config.json"), key, strings.ToUpper(key), 1))
	wantIn(t, c.at(2).execute("up.get_item --text "+token).text, "another redaction key")
	unreadable := pausedID(t, c.at(2).execute("up.contact; up.delete_item"))
	readable := pausedID(t, c.at(0).execute("up.delete_item"))
	listed := f.toolpipe("approve")
	wantIn(t, listed.stdout, readable)
	wantIn(t, listed.stderr, unreadable, "another redaction key")
	f.wantReceived("contact {}", `merge_item {"text":"office@shop.example"}`, "contact {}")
}

func TestADatabaseFromANewerReleaseIsRefusedAndLeftWhole(t *testing.T) {
	f := newTeam(t, 0, object{})
	f.toolpipe("run", "--workspace", "w", "-c", "echo kept > f")
	if err := f.db.Query("update toolpipe.toolpipe_version set version = 99"); err != nil {
		t.Fatal(err)
	}
	got := f.toolpipe("run", "--workspace", "w", "-c", "rm f")
	wantIn(t, got.stderr, "version 99, from a newer toolpipe")
	if got.status == 0 || f.count("pieces") != 1 {
		t.Errorf("got %+v", got)
	}
}

// The sample is pg_dump's, of version 1 after one run on the demo servers.
func TestReleasedDatabaseOpens(t *testing.T) {
	f := newTeam(t, 0, object{"policy": object{"redact": []string{"email"}}, "redactionKey": "0123456789abcdefghijklmnopqrstuv"})
	const notIdle = `update toolpipe.workspaces set used = extract(epoch from now()); update toolpipe.tokens set used = now()`
	if err := f.db.Query(releasedFile(t, "postgres.sql") + notIdle); err != nil {
		t.Fatal(err)
	}
	got := f.toolpipe("run", "--workspace", "w", "-c", `cat note; ls /calls/*; up.get_item --text "$(cat /tmp/token)"`)
	wantIn(t, got.stdout, "kept\n1-crm.list_customers.json\n", "EMAIL_1721adfa")
	wantIn(t, f.read("received"), "@")
	wantIn(t, f.toolpipe("audit").stdout, "2026-12-29T23:48:57Z  tddma7es/1   allow     crm.list_customers")
}

func TestCheckSaysWhetherTheDatabaseAnswers(t *testing.T) {
	f := newTeam(t, 0, object{})
	good := f.toolpipe("check")
	f.db.Stop()
	bad := f.toolpipe("check")
	wantIn(t, good.stdout, "Audit log  postgres://127.0.0.1")
	wantIn(t, bad.stdout, "every run would be refused", "connection refused")
	if good.status != 0 || bad.status == 0 || strings.Contains(good.stdout+bad.stdout, "hush-hush") {
		t.Errorf("got %+v\nand %+v", good, bad)
	}
}

func TestAStoppingReplicaTakesNoConnectionAndFinishesItsRuns(t *testing.T) {
	gate := t.TempDir()
	f := newTeam(t, 1, object{"mounts": []string{gate + ":/gate"}})
	c, finished := f.client("token-a", clientOptions{}), make(chan result)
	go func() { finished <- c.execute("up.get_item; until [ -e /gate/open ]; do sleep 0.05; done; echo whole") }()
	eventually(t, "the run", func() bool { return f.read("received") != "" })
	_ = f.replicas[0].cmd.Process.Signal(syscall.SIGTERM)
	eventually(t, "a refused connection", func() bool {
		response, err := http.Get(f.replicas[0].url)
		if err == nil {
			response.Body.Close()
		}
		return errors.Is(err, syscall.ECONNREFUSED)
	})
	if err := os.WriteFile(gate+"/open", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := <-finished; got.text != "{}\nwhole\n" {
		t.Errorf("got %q", got.text)
	}
}

func TestACallersOverlayIsAppliedFromAnyMachine(t *testing.T) {
	project := t.TempDir()
	f := newTeam(t, 1, object{"mounts": []string{project + ":/project:overlay"}})
	f.client("token-a", clientOptions{}).want("echo edited > /project/file", "(no output)")
	wantIn(t, f.toolpipe("diff").stderr, "  toolpipe diff --caller 'token a'")
	wantIn(t, f.toolpipe("diff", "--caller", "token a").stdout, "+edited")
	applied := f.toolpipe("apply", "--caller", "a")
	if text, _ := os.ReadFile(project + "/file"); string(text) != "edited\n" {
		t.Errorf("apply gave %+v", applied)
	}
}
