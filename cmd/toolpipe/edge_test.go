package main

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestALostRunStillAccountsForItsWrites(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"allow": []string{"up.merge_item"}}})
	server := m.command("serve")
	id := pausedID(t, m.connect(&mcp.CommandTransport{Command: server}, clientOptions{}).execute("up.merge_item --pr-number 4; up.delete_item"))
	other := m.serve(clientOptions{})
	wantIn(t, other.call("execute", object{"resume": id}).text, "another toolpipe server")
	if err := server.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "approve drops the dead server's call", func() bool { return m.toolpipe("approve").stdout == "No call is waiting.\n" })
	got := other.call("execute", object{"resume": id})
	wantIn(t, got.text, "was lost", `up.merge_item {"prNumber":4}`)
	if !got.IsError || strings.Contains(got.text, "delete_item") {
		t.Errorf("got %q", got.text)
	}
}

func TestTheClientsOtherAnswers(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, object{})
			c := m.serve(answering(version, func(message string) *mcp.ElicitResult {
				if strings.Contains(message, "delete_item") {
					return &mcp.ElicitResult{Action: "accept", Content: object{"endRun": true, "restOfRun": true}}
				}
				return &mcp.ElicitResult{Action: "cancel"}
			}))
			if got := c.execute("up.delete_item || true; echo after"); got.text != "[exit status 126: up.delete_item: the person refused the call, and ended the run]\n" {
				t.Errorf("refusing and ending gave %q", got.text)
			}
			id := pausedID(t, c.execute("up.merge_item"))
			wantIn(t, m.toolpipe("approve").stdout, id)
			wantIn(t, c.call("execute", object{"cancel": id}).text, "the run was cancelled")
			wantIn(t, m.toolpipe("approve").stdout, "No call is waiting")
			m.wantReceived()
		})
	}
}

func TestAClientsOwnArgumentIsTakenAndAMisspeltOneIsNot(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"expose": []string{"up.get_item"}})
	c := m.serve(clientOptions{})
	for tool, arguments := range map[string]object{
		"execute":     {"script": "true", "wait_for_previous": true},
		"search":      {"query": "item", "wait_for_previous": false},
		"up.get_item": {"prNumber": 2, "wait_for_previous": true},
	} {
		if got := c.call(tool, arguments); got.IsError {
			t.Errorf("%s gave %q", tool, got.text)
		}
	}
	c.call("up.get_item", object{"wait_for_previous": true})
	m.wantReceived(`get_item {"prNumber":2}`, "get_item {}")
	wantIn(t, c.call("execute", object{"script": "true", "dryrun": true}).text, `unknown argument "dryrun"`)
}

func TestTheTimeLimitThatAppliedIsNamed(t *testing.T) {
	t.Parallel()
	c := newMachine(t, object{"limits": object{"timeoutSeconds": 0.1, "maxTimeoutSeconds": 0.3}}).serve(clientOptions{})
	for seconds, want := range map[float64]string{0.05: "(timeout_seconds is 0.05", 100: "(limits.maxTimeoutSeconds is 0.3"} {
		got := c.call("execute", object{"script": "sleep 100", "timeout_seconds": seconds})
		for got.meta("resume") != nil {
			got = c.call("execute", object{"resume": got.meta("resume")})
		}
		wantIn(t, got.text, "exit status 124", want)
	}
}

func TestDryRunAmongAScriptsArguments(t *testing.T) {
	t.Parallel()
	m := newMachine(t, object{"policy": object{"allow": []string{"up.*"}}})
	m.write("job.sh", `up.merge_item --text="$*" >/dev/null; echo "$*"`)
	for _, args := range []string{"--dry-run", "a --dry-run b", "--dry-run=true", "-- --dry-run", "--dry-run=false"} {
		if got := m.toolpipe(append([]string{"run", "job.sh"}, strings.Fields(args)...)...); got.stdout != args+"\n" {
			t.Errorf("%s gave %+v", args, got)
		}
	}
	m.wantReceived(`merge_item {"text":"-- --dry-run"}`, `merge_item {"text":"--dry-run=false"}`)
}

func TestRunReportsAWriteThatASignalCutOff(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it sends SIGTERM")
	}
	t.Parallel()
	m := newMachine(t, object{"policy": object{"writes": []string{"up.hang"}, "allow": []string{"up.*"}}})
	var stderr strings.Builder
	cmd := m.command("run", "-c", "up.hang --text once 2>/dev/null")
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the write arrives", func() bool { return m.read("received") != "" })
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
	wantIn(t, stderr.String(), "may have taken effect", `up.hang {"text":"once"}`)
}

func TestRunWithNoEnvironment(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	cmd := m.command("run", "-c", "echo hi")
	cmd.Env = []string{roleVariable + "=toolpipe"}
	if got := m.finish(cmd); got != (exit{stdout: "hi\n"}) {
		t.Errorf("got %+v", got)
	}
}

// serveLines starts a server, and shakes hands with it by hand.
func serveLines(t *testing.T) (cmd *exec.Cmd, in io.WriteCloser, out *bufio.Reader) {
	cmd = newMachine(t, nil).command("serve")
	in, _ = cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	out = bufio.NewReader(stdout)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	if _, err := out.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return cmd, in, out
}

func executeLine(id int, script string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute","arguments":{"script":%q}}}`, id, script)
}

func TestABadLineIsAnsweredAndTheServerGoesOn(t *testing.T) {
	t.Parallel()
	cmd, in, out := serveLines(t)
	for _, c := range []struct {
		line string
		want []string
	}{
		{"not json", []string{"-32700", `"id":null`}},
		{`{"jsonrpc":"2.0","id":"cut","method":`, []string{"-32700", `"id":"cut"`}},
		{`{"id":5}`, []string{"-32600", `"id":5`}},
		{"[]", []string{"-32600"}},
		{executeLine(6, strings.Repeat("x", 40<<20)), []string{`"id":6`, "limits.scriptKB"}},
		{"[" + executeLine(7, "echo one") + "," + executeLine(8, "echo two") + "]", []string{`[{`, `one\n`, `two\n`}},
		{"\r\n" + executeLine(9, "echo alive") + "\r", []string{`alive\n`}},
	} {
		fmt.Fprintln(in, c.line)
		answer, _ := out.ReadString('\n')
		wantIn(t, answer, c.want...)
	}
	_ = in.Close()
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAClientThatNeverReadsCannotKeepTheServer(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"closes stdin", "sends SIGTERM"} {
		t.Run(how, func(t *testing.T) {
			if how == "sends SIGTERM" && runtime.GOOS == "windows" {
				t.Skip("there is no such signal")
			}
			t.Parallel()
			cmd, in, out := serveLines(t)
			fmt.Fprintf(in, "{\"jsonrpc\":\"2.0\",\"id\":%q,\"method\":\"ping\"}\n", strings.Repeat("x", 4<<20))
			_, _ = out.ReadByte() // the answer has begun, and fits in no pipe
			if how == "closes stdin" {
				_ = in.Close()
			} else {
				_ = cmd.Process.Signal(syscall.SIGTERM)
			}
			if err := cmd.Wait(); err != nil {
				t.Error(err)
			}
		})
	}
}
