package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/process"
	"github.com/toolpipe/toolpipe/policy"
)

func neverGiveUpOnDiscover(t *timing) { t.discover = time.Hour }

func TestQuirks(t *testing.T) {
	for quirk, want := range map[string]struct{ starts, tools, problems int }{
		"none": {1, 1, 0}, "log-on-stdout": {1, 1, 0}, "ignores-unknown": {1, 1, 0},
		"exits-on-unknown": {2, 1, 0}, "same-cursor": {1, 1, 1}, "bad-hint": {1, 2, 2},
	} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			f := launch(t, Config{Command: self(quirk, nil)}, neverGiveUpOnDiscover)
			list := f.list()
			if len(list.Tools) != want.tools || len(list.Problems) != want.problems || f.seen("start") != want.starts {
				t.Fatalf("got %+v after %d starts, want %+v", list, f.seen("start"), want)
			}
			for _, tool := range list.Tools {
				if isEcho := tool.Name == "echo"; tool.ReadOnly != isEcho || isEcho && string(tool.InputSchema) != exactSchema {
					t.Errorf("%s: read-only %v, schema %s", tool.Name, tool.ReadOnly, tool.InputSchema)
				}
			}
			f.wantEcho()
		})
	}
}

func TestServerThatIgnoresAllBeforeInitialize(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("ignores-ping-too", nil)}, func(t *timing) { t.discover = 2 * probeAfter })
	if f.wantEcho(); f.seen("start") != 1 {
		t.Errorf("started %d times", f.seen("start"))
	}
}

func TestSlowStartKeepsTheNewProtocol(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("slow-sdk", nil)}, neverGiveUpOnDiscover)
	f.wantEcho()
	now, _ := f.snapshot()
	if version := now.session.client.InitializeResult().ProtocolVersion; version <= lastLegacyVersion || f.seen("start") != 1 {
		t.Errorf("got version %s after %d starts", version, f.seen("start"))
	}
}

func TestVerySlowStartIsReportedAndThenWorks(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("slow-sdk", nil)}, func(t *timing) { t.report, t.discover = time.Millisecond, time.Millisecond })
	_, err := f.Tools(f.ctx)
	wantError(t, err, "has not answered", "goes on waiting")
	eventually(t, "it has started", func() bool {
		_, err := f.Tools(f.ctx)
		return err == nil
	})
	f.wantEcho()
}

func TestServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("never-answers", nil)}, func(t *timing) { t.giveUp = 200 * time.Millisecond })
	_, err := f.try("echo", "{}")
	wantError(t, err, "cannot start", "has not answered in 200ms")
}

func TestStartFailures(t *testing.T) {
	t.Parallel()
	_, err := launch(t, Config{Command: process.Command{Path: "no-such-program-here"}}).try("echo", "{}")
	wantError(t, err, `"no-such-program-here" was not found in PATH`)

	command := self("none", nil)
	command.Dir = filepath.Join(t.TempDir(), "gone")
	_, err = launch(t, Config{Command: command}).try("echo", "{}")
	wantError(t, err, "working folder")

	f := launch(t, Config{Command: self("fails", map[string]string{"TOKEN": "hunter2-hunter2"})})
	_, err = f.Tools(f.ctx)
	wantError(t, err, "exit status 3", "login with [redacted] at https://example.com/x failed")
	if len(err.Error()) > 2000 {
		t.Errorf("the message has %d bytes", len(err.Error()))
	}
}

func TestBackOff(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("fails", nil)}, func(t *timing) { t.minPause, t.maxPause = time.Hour, time.Hour })
	for range 5 {
		_, err := f.try("echo", "{}")
		wantError(t, err, "exit status 3")
	}
	if starts := f.seen("start"); starts != 2 {
		t.Errorf("started %d times, want once in each style", starts)
	}
}

func TestCrashIsNotRepeatedAndTheServerRestarts(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("exits-on-unknown", nil)})
	before := f.list()
	for range 3 {
		_, err := f.try("crash", "{}")
		wantError(t, err, "exit status 7", "out of cheese")
		f.wantEcho()
	}
	if f.seen("tools/call crash") != 3 || f.seen(methodDiscover) != 1 || f.list() != before {
		t.Errorf("%d crashes, %d discoveries, same list: %v", f.seen("tools/call crash"), f.seen(methodDiscover), f.list() == before)
	}
}

func TestContent(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("none", nil)})
	raw := func(result string) (*source.Result, error) {
		arguments, _ := json.Marshal(map[string]string{"text": result})
		return f.try("raw", string(arguments))
	}
	const link, unknown = `{"type":"resource_link","uri":"file:///a","name":"a"}`, `{"type":"video","n":1.10}`
	got, err := raw(`{"isError":true,"content":[{"type":"text","text":"a\ud800"},{"type":"audio","data":"aGk=","mimeType":"audio/wav"},` +
		`{"type":"resource","resource":{"uri":"u","text":"b"}},{"type":"resource","resource":{"uri":"u","blob":""}},` + link + `,` + unknown + `]}`)
	want := &source.Result{IsError: true, Blocks: []source.Block{
		{Text: "a\uFFFD"}, {Data: []byte("hi"), MIMEType: "audio/wav"}, {Text: "b"},
		{Data: []byte{}, MIMEType: "application/octet-stream"}, {Text: link}, {Text: unknown},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	_, err = raw(`{"structuredContent":{"a":NaN}}`)
	wantError(t, err, "not valid JSON")
	_, err = raw(`null`)
	wantError(t, err, "not a tool's result")
	_, err = f.try("refuse", "{}")
	wantError(t, err, `no such repo {"repo":"x"} (error -32602)`)
}

func wantTooLarge(t *testing.T, err error) {
	t.Helper()
	if limit, ok := errors.AsType[*policy.LimitError](err); !ok || limit.Key != "resultMB" {
		t.Fatalf("got %v, want the limit resultMB", err)
	}
}

func TestLargeResults(t *testing.T) {
	t.Parallel()
	const size = 20 << 20
	if got := launch(t, Config{Command: self("none", nil)}).text("export", fmt.Sprintf(`{"size":%d}`, size)); len(got) != size {
		t.Errorf("got %d bytes", len(got))
	}
	f := launch(t, Config{Command: self("none", nil), ResultMB: 1})
	for _, size := range []int{1 << 20, 3 << 20} {
		_, err := f.try("export", fmt.Sprintf(`{"size":%d}`, size))
		wantTooLarge(t, err)
	}
	if f.wantEcho(); f.seen("start") != 1 {
		t.Error("the server was restarted")
	}
	f = launch(t, Config{Command: self("endless-pages", nil), ResultMB: 1})
	_, err := f.Tools(f.ctx)
	wantTooLarge(t, err)
}

func TestFloods(t *testing.T) {
	long := strings.Repeat("x", 1000)
	for name, c := range map[string]struct{ text, want string }{
		"lines":         {"y\n", "floods"},
		"one line":      {long, "limits.resultMB"},
		"notifications": {`{"jsonrpc":"2.0","method":"notifications/tools/list_changed","params":"` + long + `"}` + "\n", "floods"},
		"requests":      {`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n", "floods"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := launch(t, Config{Command: self("none", nil), ResultMB: 1}, func(t *timing) { t.noise = 1 }) // or a slow machine could not flood
			arguments, _ := json.Marshal(map[string]string{"text": c.text})
			_, err := f.try("flood", string(arguments))
			wantError(t, err, c.want)
			f.wantEcho()
		})
	}
}

func TestChildEnvironment(t *testing.T) {
	t.Setenv("PARENT_SECRET", "x")
	command := self("none", map[string]string{"OWN": "value of its own"})
	command.Dir = t.TempDir()
	command.Env["PATH"], command.Path = filepath.Split(command.Path)
	env := launch(t, Config{Command: command}).text("env", "{}")
	if strings.Contains(env, "PARENT_SECRET") || !strings.Contains(env, "OWN=value of its own") || !strings.HasSuffix(env, filepath.Base(command.Dir)) {
		t.Errorf("got\n%s", env)
	}
}

func TestQuestionsStayWithTheirRun(t *testing.T) {
	t.Parallel()
	f := launch(t, Config{Command: self("none", nil)})
	want := func(run, action string) {
		t.Helper()
		if got := f.must(source.Call{Tool: "ask", Run: run, Elicit: accept}).Blocks[0].Text; !strings.Contains(got, action) {
			t.Errorf("run %q: got %s, want %s", run, got, action)
		}
	}
	want("", "accept")
	ctx, cancel := context.WithCancel(f.ctx)
	ended := make(chan error)
	go func() {
		_, err := f.Call(ctx, source.Call{Tool: "hang", Run: "a", Elicit: accept})
		ended <- err
	}()
	eventually(t, "the call arrives", func() bool { return f.seen("tools/call hang") == 1 })
	want("a", "accept")
	want("b", "cancel")
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	want("b", "cancel") // the cancelled call may still be running
}

func FuzzReceive(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"image","data":"aGk"}],"tools":[{"name":"a","inputSchema":{"x-mcp-header":1}}]}}`)
	f.Add(`{"id":"q","method":"elicitation/create","params":{"_meta":1}}`)
	f.Add("id: 1\nevent: message\ndata: {\"id\":1,\ndata: \"error\":\"x\"}\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := newSession(&Server{ctx: t.Context(), config: Config{ResultMB: 1}}, discovering)
		ex := &exchange{fail: func(error) {}}
		s.sending(ex, 1)
		s.receive(frame{data: []byte(text)}, ex)
		_ = s.relay(&strings.Builder{}, strings.NewReader(text), ex)
		var result callResult
		if ex.answer != nil && decode(ex.answer.Result, &result) == nil {
			if got, err := result.convert(); err == nil && got.Structured != nil && !strings.Contains(text, "data:") && !strings.Contains(text, string(got.Structured)) {
				t.Errorf("%s is not the sender's bytes", got.Structured)
			}
		}
	})
}
