package builtins_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpipe/toolpipe/shell/command"
)

// eachTools answers t.echo with its arguments, t.text with words, and t.slow after
// the milliseconds in {"ms":N}. t.put is t.slow as a write, and so is t.mixed if its
// arguments hold true. Arguments that hold "fail" fail.
type eachTools struct{ calls atomic.Int64 }

func (*eachTools) Denied() []string { return nil }

func (*eachTools) Has(_ context.Context, name string) bool {
	return name == command.ToolKind || name == "t.put" || name == "t.mixed" || name == "t.echo" || name == "t.text" || name == "t.slow"
}

func (e *eachTools) Run(ctx context.Context, req command.Request) command.Reply {
	switch name := req.Args[0]; {
	case name == command.ToolKind:
		return command.Reply{Stdout: []byte(eachKind(req.Args[1:]))}
	case name == command.ToolValue:
		req.Args = req.Args[1:]
	case name == "t.denied":
		return command.Reply{Status: 126, Stderr: "t.denied: refused by policy\n"}
	case !e.Has(ctx, name):
		return command.Reply{Status: 127, Stderr: name + ": no such tool\n"}
	}
	e.calls.Add(1)
	args := strings.Join(req.Args[1:], " ")
	switch {
	case strings.Contains(args, "fail"):
		return command.Reply{Status: 1, Stderr: "it broke\n"}
	case req.Args[0] == "t.text":
		args = "two\nlines"
	case req.Args[0] != "t.echo":
		var ms time.Duration
		_, _ = fmt.Sscanf(args, `{"ms":%d}`, &ms)
		select {
		case <-time.After(ms * time.Millisecond):
		case <-ctx.Done():
		}
	}
	return command.Reply{Stdout: []byte(args + "\n")}
}

func eachKind(line []string) string {
	switch {
	case line[0] == "t.mixed" && len(line) == 1:
		return command.KindDepends
	case line[0] == "t.put" || line[0] == "t.mixed" && strings.Contains(line[1], "true"):
		return command.KindWrite
	case !strings.HasPrefix(line[0], "t."):
		return ""
	}
	return command.KindRead
}

func TestEach(t *testing.T) {
	for _, test := range []struct {
		name, script, stdout, stderr string
		status, calls                int
	}{
		{name: "a lone array is unpacked", script: `echo '[1, 2]' | each t.echo '{n: .}'`, calls: 2,
			stdout: `{"in":1,"out":{"n":1}}` + "\n" + `{"in":2,"out":{"n":2}}` + "\n"},
		{name: "two arrays are not", script: `echo '[1] [2]' | each t.echo '{n: length}' | jq -c .in`, calls: 2, stdout: "[1]\n[2]\n"},
		{name: "numbers and keys stay as they are", script: `echo '{"z": 1e3, "a": 9007199254740993}' | each t.echo`, calls: 1,
			stdout: `{"in":{"z":1e3,"a":9007199254740993},"out":{"z":1e3,"a":9007199254740993}}` + "\n"},
		{name: "flags reach every call", script: `echo '{} {}' | each t.echo --state open | jq -r .out`, calls: 2, stdout: "{} --state open\n\n{} --state open\n\n"},
		{name: "the environment is visible", script: `echo 1 | R=shop each t.echo '{repo: $ENV.R}' | jq -c .out`, calls: 1, stdout: `{"repo":"shop"}` + "\n"},
		{name: "text becomes a string", script: `echo '{}' | each t.text`, calls: 1, stdout: `{"in":{},"out":"two\nlines\n"}` + "\n"},
		{name: "any command's text stays exact", script: `echo '{}' | each --raw echo`, stdout: `{"in":{},"out":"{}\n"}` + "\n"},
		{name: "no items", script: `each t.echo; echo '[]' | each t.echo`},
		{name: "a failed call", script: `echo '"fail" "ok"' | each t.echo '{s: .}'`, calls: 2, status: 1, stderr: "each: 1 of 2 failed",
			stdout: `{"in":"fail","error":"it broke"}` + "\n" + `{"in":"ok","out":{"s":"ok"}}` + "\n"},
		{name: "items without arguments", script: `seq 5 | each t.echo 'if . == 1 then .a elif . == 2 then empty elif . == 3 then {}, {} elif . == 4 then . else {} end' | jq 'has("error")'`,
			calls: 1, stdout: "true\ntrue\ntrue\ntrue\nfalse\n", stderr: "4 of 5 failed"},
		{name: "bad input calls nothing", script: `echo '{} oops' | each t.echo`, status: 2, stderr: "nothing was called"},
		{name: "bad JQ calls nothing", script: `echo '{}' | each t.echo '{a:'`, status: 2, stderr: "syntax error"},
		{name: "an unknown tool", script: `seq 3 | each t.nope '{}'`, status: 127, stderr: "no such tool"},
		{name: "a denied tool", script: `seq 3 | each t.denied '{}'`, status: 126, stderr: "refused by policy"},
		{name: "a name in two words", script: `seq 3 | each t echo '{}'`, status: 2, stderr: "write t.echo"},
	} {
		t.Run(test.name, func(t *testing.T) {
			tools := new(eachTools)
			got := runWithTools(t, tools, test.script)
			if got.stdout != test.stdout || got.status != test.status || int(tools.calls.Load()) != test.calls ||
				!strings.Contains(got.stderr, test.stderr) || test.stderr == "" && got.stderr != "" {
				t.Errorf("got %+v after %d calls, want %+v", got, tools.calls.Load(), test)
			}
		})
	}
}

func TestEachNotesFailuresUnderRedirection(t *testing.T) {
	got := runWithTools(t, new(eachTools), `echo '{"fail":1}' | each t.echo >/dev/null 2>&1`)
	if !strings.Contains(strings.Join(got.notes, "\n"), "1 of 1 failed; the first: it broke") {
		t.Errorf("notes = %q", got.notes)
	}
}

// The clock here is synctest's, so the times are exact and cost nothing.
func TestEachTiming(t *testing.T) {
	for _, test := range []struct {
		script, stdout string
		want           time.Duration
	}{
		{`seq 32 | each t.slow '{ms: 200}' | wc -l`, "32\n", 400},
		{`seq 32 | each -P 99 t.slow '{ms: 200}' | wc -l`, "32\n", 400},
		{`seq 6 | each -P 2 t.slow '{ms: 200}' | wc -l`, "6\n", 600},
		{`echo 300 100 101 99 | each -P 2 t.slow '{ms: .}' | jq .in`, "300\n100\n101\n99\n", 300},
		{`seq 6 | each t.put '{ms: 200}' | wc -l`, "6\n", 1200},
		{`seq 6 | each -P 3 t.put '{ms: 200}' | wc -l`, "6\n", 400},
		{`seq 7 | each t.mixed '{ms: 200, write: (. == 3 or . == 4)}' | wc -l`, "7\n", 800},
		{`echo 10 900 | timeout 0.1 each t.slow '{ms: .}' | jq .in`, "10\n", 100},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			got := runWithTools(t, new(eachTools), test.script)
			if took := time.Since(start); got.stdout != test.stdout || took != test.want*time.Millisecond {
				t.Errorf("%s: %+v after %v", test.script, got, took)
			}
		})
	}
}

func TestEachStopsWhenItsReaderDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tools := new(eachTools)
		got := runWithTools(t, tools, `seq 99 | each -P 1 t.slow '{ms: 10}' | head -1 | jq .in`)
		if got.stdout != "1\n" || tools.calls.Load() > 9 {
			t.Errorf("got %+v after %d calls", got, tools.calls.Load())
		}
	})
}

func TestEachSaysWhichWritesWereNotSent(t *testing.T) {
	for script, want := range map[string]string{
		`seq 9 | each t.put '{ms: 50}' 2>/dev/null | head -1`:            "each t.put ended early, as its output was closed; 7 of 9 were not sent: items 3-9",
		`seq 9 | timeout 0.025 each t.put '{ms: 10}'`:                    "each t.put ended early, as it was stopped; cut off, and may have taken effect: item 3; 6 of 9 were not sent: items 4-9",
		`echo 10 50 90 | each -P 3 t.put '{ms: .}' | head -1`:            "", // all were under way, and finish
		`seq 9 | each -P 1 t.slow '{ms: 10}' | head -1`:                  "",
		`seq 6 | each t.put 'select(. == 2 or . == 6) | {}' &>/dev/null`: "each t.put: 4 of 6 failed; the first: JQ: no result; select the items before each (items 1, 3-5)",
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := strings.Join(runWithTools(t, new(eachTools), script).notes, "\n"); got != want {
				t.Errorf("%s\n got %s\nwant %s", script, got, want)
			}
		})
	}
}
