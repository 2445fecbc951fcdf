package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// Commands that only a test's worker has.
var testCommands = []command.Command{{Name: "hostpid", Run: func(c *command.Call) error {
	c.Stdout.Printf("%d\n", os.Getpid())
	return nil
}}, {Name: "churn", Run: churn}, {Name: "die", Run: func(*command.Call) error {
	os.Exit(3)
	return nil
}}}

func TestMain(m *testing.M) {
	Main(append(builtins.All(), testCommands...))
	os.Exit(m.Run())
}

type fixture struct {
	testing.TB
	pool  *Pool
	fs    *vfs.FS
	tools command.Tools
}

func newFixture(t testing.TB, config Config) *fixture {
	pool := NewPool(config)
	t.Cleanup(pool.Close)
	return &fixture{TB: t, pool: pool, fs: vfs.New(int64(config.Limits.WithDefaults().FilesMB) << 20)}
}

type ran struct {
	Result
	stdout, stderr string
	err            error
}

func (f *fixture) runJob(ctx context.Context, job Job) ran {
	var stdout, stderr strings.Builder
	job.FS, job.Tools, job.Stderr = f.fs, f.tools, &stderr
	if job.Stdout == nil {
		job.Stdout = &stdout
	}
	result, err := f.pool.Run(ctx, job)
	return ran{result, stdout.String(), stderr.String(), err}
}

func (f *fixture) run(source string) ran {
	return f.runJob(f.Context(), Job{Script: shell.Script{Source: source}})
}

func (f *fixture) want(source, stdout string) {
	f.Helper()
	if got := f.run(source); got.stdout != stdout || got.Status != 0 || got.err != nil {
		f.Errorf("%s\nwant %q\ngot %+v", source, stdout, got)
	}
}

type writerFunc func(p []byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

// toolFunc answers every name that starts with "t.".
type toolFunc func(context.Context, command.Request) command.Reply

func (toolFunc) Denied() []string { return nil }

func (toolFunc) Has(_ context.Context, name string) bool { return strings.HasPrefix(name, "t.") }

func (f toolFunc) Run(ctx context.Context, req command.Request) command.Reply {
	if !f.Has(ctx, req.Args[0]) {
		return command.Reply{Status: 127}
	}
	return f(ctx, req)
}

func TestStreamsArgumentsAndStatus(t *testing.T) {
	f := newFixture(t, Config{})
	input := strings.Repeat("0123456789abcdef", 100_000)
	got := f.runJob(t.Context(), Job{Script: shell.Script{
		Source: "cat\necho \"$0 $2\" >&2\nnosuch 2>/dev/null", Name: "job", Args: []string{"a", "b c"}, Stdin: strings.NewReader(input)}})
	if got.stdout != input || got.stderr != "job b c\n" || got.Status != 127 || got.Line != 3 || len(got.Notes) != 1 {
		t.Errorf("%d bytes, stderr %q, %+v", len(got.stdout), got.stderr, got.Result)
	}
}

func TestFilesLastAndVariablesDoNot(t *testing.T) {
	f := newFixture(t, Config{})
	f.want("x=1; mkdir d; cd d; seq 300000 > f; ln -s f l; chmod 600 f", "")
	f.want("echo ${x-unset} $PWD; tail -1 d/l; wc -l < d/f; stat -c %a d/f; readlink d/l", "unset /home/agent\n300000\n300000\n600\nf\n")
}

func TestAppendsFollowTheName(t *testing.T) {
	f := newFixture(t, Config{})
	f.want("echo 1 >> f; mv f g; echo 2 >> f; rm g; echo 3 >> f; : > f; echo 4 >> f; cat f", "4\n")
	f.want("echo 1 >> p; chmod 400 p; echo 2 >> p || cat p", "1\n")
	f.want("for j in 1 2 3 4; do for i in {1..200}; do echo $j >> log; done & done; wait; sort log | uniq -c | tr -d ' \n'", "2001200220032004")
}

func TestAWorkerServesOneWorkspace(t *testing.T) {
	f := newFixture(t, Config{})
	first, again := f.run("hostpid").stdout, f.run("hostpid").stdout
	f.fs = vfs.New(1 << 20)
	if other := f.run("hostpid").stdout; first != again || other == first || first == fmt.Sprintln(os.Getpid()) {
		t.Errorf("pids %q, %q, and %q in another workspace", first, again, other)
	}
}

func TestLimits(t *testing.T) {
	for script, key := range map[string]string{
		"while :; do :; done":                "timeoutSeconds",
		"sleep 100":                          "timeoutSeconds",
		"s=x; while :; do s=$s$s; done":      "memoryMB",
		"f() { f; }; f":                      "memoryMB",
		"yes > big; rm keep":                 "filesMB",
		"f() { f & f & wait; }; f":           "jobs",
		"t.big \"$(yes | head -c 2000000)\"": "resultMB",
		"t.last; rm keep":                    "toolCalls",
	} {
		t.Run(script, func(t *testing.T) {
			f := newFixture(t, Config{Limits: policy.Limits{MemoryMB: 256, FilesMB: 2, ResultMB: 1, Jobs: 20}})
			f.tools = toolFunc(func(context.Context, command.Request) command.Reply {
				return command.Reply{Status: 137, Ends: &policy.LimitError{Key: "toolCalls"}}
			})
			job, status := Job{Script: shell.Script{Source: "echo kept > keep; echo before; " + script}}, 137
			if key == "timeoutSeconds" {
				f.want("true", "") // a worker's start is no part of so short a time
				job.Timeout, status = 500*time.Millisecond, 124
			}
			got := f.runJob(t.Context(), job)
			if got.Limit == nil || got.Limit.Key != key || got.Status != status || got.err != nil || got.stdout != "before\n" || got.stderr != "" {
				t.Errorf("got %+v", got)
			}
			f.want("cat keep", "kept\n")
		})
	}
}

func TestALongScriptRunsNothing(t *testing.T) {
	f := newFixture(t, Config{Limits: policy.Limits{ScriptKB: 1}})
	if got := f.run("echo ran #" + strings.Repeat("x", 1024)); got.Status != 137 || got.Limit.Key != "scriptKB" || got.stdout != "" {
		t.Errorf("got %+v", got)
	}
}

func killPrinted(t *testing.T, pid string) {
	var n int
	_, err := fmt.Sscan(pid, &n)
	if process, _ := os.FindProcess(n); err != nil || process.Kill() != nil {
		t.Errorf("cannot kill %q", pid)
	}
}

func TestAKilledWorker(t *testing.T) {
	f := newFixture(t, Config{})
	kill := writerFunc(func(p []byte) (int, error) { killPrinted(t, string(p)); return len(p), nil })
	got := f.runJob(t.Context(), Job{Script: shell.Script{Source: "echo kept > keep; hostpid; sleep 100", Stdout: kill}})
	if got.Status != 137 || got.err == nil || !strings.Contains(got.err.Error(), "killed") {
		t.Errorf("got %+v", got)
	}
	killPrinted(t, f.run("hostpid").stdout)
	<-f.pool.idle[0].gone
	f.want("cat keep", "kept\n")
}

func TestAClosedStdoutEndsTheRun(t *testing.T) {
	closed := writerFunc(func([]byte) (int, error) { return 0, syscall.EPIPE })
	got := newFixture(t, Config{}).runJob(t.Context(), Job{Script: shell.Script{Source: "yes", Stdout: closed}})
	if got.Status != 141 || got.err != nil {
		t.Errorf("got %+v", got)
	}
}

func TestToolsReachFilesAsTheScriptSeesThem(t *testing.T) {
	f := newFixture(t, Config{})
	f.tools = toolFunc(func(_ context.Context, req command.Request) command.Reply {
		content, err := req.ReadFile(req.Args[1])
		if err == nil {
			err = req.WriteFile("copy", content)
		}
		if err != nil {
			return command.Reply{Status: 1, Stdout: []byte(command.Describe(err) + "\n")}
		}
		return command.Reply{Stdout: content}
	})
	f.want("cd /tmp; echo a | t.read -; t.read <(echo b); cat copy; t.read none; command -v t.read", "a\nb\nb\nnone: No such file or directory\nt.read\n")
}

func TestCancellingReachesCallsInFlight(t *testing.T) {
	f := newFixture(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	var cancelled atomic.Int32
	f.tools = toolFunc(func(call context.Context, req command.Request) command.Reply {
		if req.Args[0] == "t.cancel" {
			cancel()
		}
		<-call.Done()
		cancelled.Add(1)
		return command.Reply{Status: 1}
	})
	got := f.runJob(ctx, Job{Script: shell.Script{Source: "timeout 0.2 t.hang; echo $?; t.cancel; touch after"}})
	if exists, _ := afero.Exists(f.fs, "/home/agent/after"); got.stdout != "124\n" || !errors.Is(got.err, context.Canceled) || got.Status == 0 || cancelled.Load() != 2 || exists {
		t.Errorf("got %+v, %d calls cancelled, went on: %v", got, cancelled.Load(), exists)
	}
}

// waitingTools have waited for a person ever since they were made.
type waitingTools struct {
	toolFunc
	since time.Time
}

func (w waitingTools) Waited() (time.Duration, bool) { return time.Since(w.since), true }
func (w waitingTools) DryRun() bool                  { return false }

func TestAWaitForAPersonCountsOnlyCPU(t *testing.T) {
	f := newFixture(t, Config{})
	ask := toolFunc(func(ctx context.Context, req command.Request) command.Reply {
		wait, _ := time.ParseDuration(req.Args[1])
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		return command.Reply{}
	})
	f.want("true", "")
	for script, status := range map[string]int{"t.ask 1500ms": 0, "while :; do :; done & t.ask 1h": 124} {
		f.tools = waitingTools{ask, time.Now()}
		if got := f.runJob(t.Context(), Job{Script: shell.Script{Source: script}, Timeout: time.Second}); got.Status != status {
			t.Errorf("%s: got %+v", script, got)
		}
	}
}

func TestRunsPastTheBoundWaitTheirTurn(t *testing.T) {
	pool := NewPool(Config{Workers: 2})
	defer pool.Close()
	var running, most atomic.Int32
	count := toolFunc(func(context.Context, command.Request) command.Reply {
		most.Store(max(most.Load(), running.Add(1)))
		time.Sleep(20 * time.Millisecond)
		running.Add(-1)
		return command.Reply{}
	})
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			if result, err := pool.Run(t.Context(), Job{Script: shell.Script{Source: "t.count"}, FS: vfs.New(1 << 20), Tools: count}); err != nil || result.Status != 0 {
				t.Errorf("%+v, %v", result, err)
			}
		})
	}
	runs.Wait()
	if most.Load() > 2 || len(pool.idle) > 2 {
		t.Errorf("%d ran at once, and %d workers are left", most.Load(), len(pool.idle))
	}
}

func TestAnInteractiveShellLasts(t *testing.T) {
	f := newFixture(t, Config{})
	line := func(ctx context.Context, source string) ran {
		return f.runJob(ctx, Job{Script: shell.Script{Source: source, Interactive: true}})
	}
	line(t.Context(), "x=1; cd /tmp; exec 3> log")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if got := line(ctx, "sleep 100"); got.Status != 130 {
		t.Errorf("an interrupted line gave %+v", got)
	}
	if got := line(t.Context(), "echo $x >&3; cat log"); got.stdout != "1\n" || got.Dir != "/tmp" {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkWarmRun(b *testing.B) {
	f := newFixture(b, Config{})
	for b.Loop() {
		f.want("echo hi", "hi\n")
	}
}

func BenchmarkLoop(b *testing.B) {
	f := newFixture(b, Config{})
	for b.Loop() {
		f.want("for ((i = 0; i < 100000; i++)); do sum=$((sum + i % 7)); done; echo $sum", "299995\n")
	}
}

func BenchmarkColdRun(b *testing.B) {
	f := newFixture(b, Config{})
	for b.Loop() {
		f.want("echo hi", "hi\n")
		f.pool.drop(func(*process) bool { return true })
	}
}

func BenchmarkFileRoundTrips(b *testing.B) {
	f := newFixture(b, Config{})
	for b.Loop() {
		f.want("for i in {1..1000}; do [ -d /tmp ]; done", "")
	}
}

func BenchmarkAppends(b *testing.B) {
	f := newFixture(b, Config{})
	for b.Loop() {
		f.want("rm -f log; for i in {1..1000}; do echo $i >> log; done", "")
	}
}

func TestAFailureCrossesTheWire(t *testing.T) {
	f := newFixture(t, Config{})
	f.tools = toolFunc(func(_ context.Context, req command.Request) command.Reply {
		before := req.FedBy()
		_, _ = req.ReadFile("-")
		return command.Reply{Stdout: fmt.Appendf(nil, "%.12s/%.12s\n", before, req.FedBy())}
	})
	f.want(`t.x; t.x "$(nosuch)"; nosuch | t.x`, "/\nline 1: nosu/line 1: nosu\n/line 1: nosu\n")
}
