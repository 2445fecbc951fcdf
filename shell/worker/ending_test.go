package worker

import (
	"context"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
)

// endedBy runs a script whose t.end ends the run's context for a cause, and whose
// t.limit passes a limit. It counts the other tool calls.
func endedBy(t *testing.T, cause error, source string) (got ran, calls int32) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var count atomic.Int32
	f := newFixture(t, Config{Limits: policy.Limits{Jobs: 4}})
	f.tools = toolFunc(func(ctx context.Context, req command.Request) command.Reply {
		switch req.Args[0] {
		case "t.end":
			cancel(cause)
		case "t.limit":
			return command.Reply{Ends: &policy.LimitError{Key: "toolCalls"}}
		default:
			count.Add(1)
		}
		return command.Reply{}
	})
	return f.runJob(ctx, Job{Script: shell.Script{Source: source}}), count.Load()
}

func TestTrapsRunWhenARunIsEnded(t *testing.T) {
	const traps = `trap 'echo exit' EXIT; for s in TERM INT HUP; do trap "echo $s" $s; done; `
	for name, c := range map[string]struct {
		cause          error
		script, stdout string
		status         int
	}{
		"cancelled":          {context.Canceled, traps + "t.end; sleep 99; echo on", "TERM\nexit\n", 130},
		"a signal":           {command.Signal{Number: 1}, traps + "t.end; sleep 99", "HUP\nexit\n", 129},
		"a limit":            {nil, traps + "t.limit; echo on", "TERM\nexit\n", 137},
		"too many jobs":      {nil, traps + "while :; do sleep 99 & done", "TERM\nexit\n", 137},
		"a subshell first":   {nil, "trap 'echo outer' EXIT; (trap 'echo inner' EXIT; t.limit)", "inner\nouter\n", 137},
		"in the trap itself": {nil, "trap 't.limit; echo cleaned' EXIT", "cleaned\n", 137},
		"exit in a trap":     {nil, "trap 'echo a | cat; exit 0' TERM; t.limit", "a\n", 137},
		"a trap with no end": {nil, "trap 'echo a; while :; do :; done' EXIT; t.limit", "a\n", 137},
		"a tool in a trap":   {nil, "trap 't.write; echo $?' EXIT; t.limit", "126\n", 137},
		"input cut short":    {nil, "trap 'cat f' EXIT; echo old >f; { echo new; t.limit; } | sponge f", "old\n", 137},
	} {
		t.Run(name, func(t *testing.T) {
			if got, calls := endedBy(t, c.cause, c.script); got.stdout != c.stdout || got.Status != c.status || calls > 0 {
				t.Errorf("want %q and %d; got %d calls and %+v", c.stdout, c.status, calls, got)
			}
		})
	}
}

func TestTheTimeLimitLeavesNoLock(t *testing.T) {
	f := newFixture(t, Config{})
	for limit := 50 * time.Millisecond; ; limit *= 2 { // until the script gets as far as its trap
		got := f.runJob(t.Context(), Job{Timeout: limit, Script: shell.Script{Source: "trap 'rmdir lock' EXIT; mkdir -p lock; echo set; sleep 999"}})
		if got.Status != 124 || got.Limit == nil {
			t.Fatalf("%+v", got)
		}
		if got.stdout != "" {
			break
		}
	}
	f.want("ls", "")
}

func TestAClosedOutputLeavesNoLock(t *testing.T) {
	f := newFixture(t, Config{})
	closed := writerFunc(func([]byte) (int, error) { return 0, syscall.EPIPE })
	got := f.runJob(t.Context(), Job{Script: shell.Script{Source: "trap 'rmdir lock' EXIT; mkdir lock; yes", Stdout: closed}})
	if got.Status != 141 {
		t.Errorf("%+v", got)
	}
	f.want("ls", "")
}

func TestEachRunHasItsOwnPID(t *testing.T) {
	f := newFixture(t, Config{})
	const probe = `[ $$ != "$(<pid)" ] && if kill -0 "$(<pid)" 2>/dev/null; then echo alive; else echo gone; fi`
	f.tools = toolFunc(func(context.Context, command.Request) command.Reply {
		f.want(probe, "alive\n")
		if got := f.run(`kill "$(<pid)"`); got.Status != 1 || !strings.Contains(got.stderr, "not permitted") {
			t.Errorf("%+v", got)
		}
		return command.Reply{}
	})
	f.want("echo $$ >pid; t.meanwhile; : & wait; kill -0 $! 2>/dev/null || echo ended", "ended\n")
	f.want(probe, "gone\n")
}
