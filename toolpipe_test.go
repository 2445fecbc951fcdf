package toolpipe_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe"
	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

func TestMain(m *testing.M) {
	toolpipe.Main(command.Command{Name: "greet", Run: func(c *command.Call) error {
		c.Stdout.WriteString("hello\n")
		return nil
	}})
	os.Exit(m.Run())
}

func open(t *testing.T, c toolpipe.Config) *toolpipe.Shell {
	tp, err := toolpipe.New(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tp.Close() })
	return tp
}

type nothing struct{}

func post(context.Context, nothing) (string, error) { return "posted", nil }

func TestExec(t *testing.T) {
	tp := open(t, toolpipe.Config{
		Funcs:  []toolpipe.Func{toolpipe.WriteFunc("chat.post", "", post)},
		Limits: toolpipe.Limits{ResultMB: 1},
	})
	for _, c := range []struct {
		name, script   string
		option         toolpipe.Option
		stdout, stderr string
		status         int
	}{
		{"a command of the program's own", "greet | tee kept", toolpipe.Args(), "hello\n", "", 0},
		{"files last", "cat kept", toolpipe.Args(), "hello\n", "", 0},
		{"another workspace", "ls", toolpipe.Workspace("other"), "", "", 0},
		{"stdin", "rev", toolpipe.Stdin(strings.NewReader("ab\n")), "ba\n", "", 0},
		{"a write with nobody to ask", "chat.post 2>/dev/null", toolpipe.Args(), "", "nobody can be asked", 126},
		{"a dry run", "chat.post", toolpipe.DryRun(), "{}\n", "were not sent:\nchat.post {}", 0},
		{"the time limit", "sleep 100", toolpipe.Timeout(time.Millisecond), "", "toolpipe.Timeout is 0.001", 124},
		{"endless errors still name the limit", "yes >&2", toolpipe.Args(), "", "limits.resultMB is 1", 137},
		{"streamed output", "seq 500000", toolpipe.Output(nil, nil), "", "", 0},
	} {
		got, err := tp.Exec(t.Context(), c.script, c.option)
		if err != nil || got.Stdout != c.stdout || got.Status != c.status || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("%s: got %q, status %d, %v, and on stderr %.300q", c.name, got.Stdout, got.Status, err, got.Stderr)
		}
	}
}

func TestAWriteInFlightAtCancellationIsReported(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stall := func(context.Context, nothing) (string, error) {
		cancel()
		<-t.Context().Done()
		return "", nil
	}
	tp := open(t, toolpipe.Config{
		Funcs:  []toolpipe.Func{toolpipe.WriteFunc("chat.post", "", stall)},
		Policy: toolpipe.Policy{Allow: []toolpipe.Rule{{Tool: "chat.*"}}},
	})
	got, err := tp.Exec(ctx, "chat.post 2>/dev/null")
	if !errors.Is(err, context.Canceled) || !strings.Contains(got.Stderr, "may have taken effect") || !got.Calls[0].Unanswered {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestToolpipesOwnFoldersAreHidden(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	if err := errors.Join(os.Mkdir(filepath.Join(home, "toolpipe"), 0o700), os.Mkdir(filepath.Join(home, "other"), 0o700)); err != nil {
		t.Fatal(err)
	}
	got, err := open(t, toolpipe.Config{Mounts: []toolpipe.Mount{{Host: home, Guest: "/h"}}}).Exec(t.Context(), "ls /h")
	if err != nil || got.Stdout != "other\n" {
		t.Errorf("got %+v, %v", got, err)
	}
}

// A way is one of the ways to embed toolpipe. It runs a script over a mount at /p and chat.post.
type way func(t *testing.T, mount vfs.Mount, limits policy.Limits, options capabilities.RunOptions, script string) (status int)

func byHand(t *testing.T, mount vfs.Mount, options capabilities.RunOptions) (*vfs.FS, *capabilities.Run) {
	files := vfs.New(1 << 20)
	t.Cleanup(func() { _ = files.Close() })
	broker, err := capabilities.New(capabilities.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = broker.Close() })
	if err := errors.Join(files.Mount(mount), capabilities.AddFunc(broker, capabilities.Func{Name: "chat.post"}, post)); err != nil {
		t.Fatal(err)
	}
	return files, broker.Begin(options)
}

var ways = map[string]way{
	"the front door": func(t *testing.T, mount vfs.Mount, limits policy.Limits, options capabilities.RunOptions, script string) int {
		option := toolpipe.Ask(options.Ask)
		if options.DryRun {
			option = toolpipe.DryRun()
		}
		tp := open(t, toolpipe.Config{Mounts: []vfs.Mount{mount}, Limits: limits, Funcs: []toolpipe.Func{toolpipe.WriteFunc("chat.post", "", post)}})
		result, _ := tp.Exec(t.Context(), script, option)
		return result.Status
	},
	"a pool": func(t *testing.T, mount vfs.Mount, limits policy.Limits, options capabilities.RunOptions, script string) int {
		files, tools := byHand(t, mount, options)
		pool := worker.NewPool(worker.Config{Limits: limits})
		defer pool.Close()
		result, _ := pool.Run(t.Context(), worker.Job{Script: shell.Script{Source: script}, FS: files, Tools: tools})
		return result.Status
	},
	"this process": func(t *testing.T, mount vfs.Mount, _ policy.Limits, options capabilities.RunOptions, script string) int {
		files, tools := byHand(t, mount, options)
		return shell.New(shell.Config{FS: files, Commands: builtins.All(), Tools: tools}).Run(t.Context(), shell.Script{Source: script}).Status
	},
}

func TestADryRunLeavesTheHostAlone(t *testing.T) {
	for name, run := range ways {
		mount := vfs.Mount{Host: t.TempDir(), Guest: "/p", Mode: vfs.ReadWrite}
		if err := os.WriteFile(filepath.Join(mount.Host, "kept"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		status := run(t, mount, policy.Limits{}, capabilities.RunOptions{DryRun: true}, "mv /p/kept /p/moved && test -e /p/moved")
		if _, err := os.Stat(filepath.Join(mount.Host, "kept")); err != nil || status != 0 {
			t.Errorf("%s: status %d, %v", name, status, err)
		}
	}
}

func TestTheClockStopsForAnApproval(t *testing.T) {
	limits := policy.Limits{TimeoutSeconds: 3}
	slowly := func(ctx context.Context, _ policy.Question) (policy.Answer, error) {
		time.Sleep(limits.Timeout() + time.Second)
		return policy.AllowOnce, ctx.Err()
	}
	for _, name := range []string{"the front door", "a pool"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if status := ways[name](t, vfs.Mount{Host: t.TempDir(), Guest: "/p"}, limits, capabilities.RunOptions{Ask: slowly}, "chat.post"); status != 0 {
				t.Errorf("status %d", status)
			}
		})
	}
}

func TestRefuseAndEndStopsTheScript(t *testing.T) {
	end := func(context.Context, policy.Question) (policy.Answer, error) { return policy.RefuseAndEnd, nil }
	for name, run := range ways {
		mount := vfs.Mount{Host: t.TempDir(), Guest: "/p", Mode: vfs.ReadWrite}
		status := run(t, mount, policy.Limits{}, capabilities.RunOptions{Ask: end}, "chat.post || true; touch /p/after")
		if made, _ := os.ReadDir(mount.Host); status != 126 || len(made) > 0 {
			t.Errorf("%s: status %d, and it made %v", name, status, made)
		}
	}
}

func TestATimeoutDuringAnApprovalSaysWhy(t *testing.T) {
	tp := open(t, toolpipe.Config{Funcs: []toolpipe.Func{toolpipe.WriteFunc("chat.post", "", post)}})
	asked, tell := io.Pipe()
	defer tell.Close()
	ask := toolpipe.Ask(func(ctx context.Context, _ toolpipe.Question) (toolpipe.Answer, error) {
		_, _ = io.WriteString(tell, "\n")
		<-ctx.Done()
		return toolpipe.Refuse, ctx.Err()
	})
	got, _ := tp.Exec(t.Context(), "timeout 600 chat.post & read; kill $!; wait", ask, toolpipe.Stdin(asked))
	if !strings.Contains(got.Stderr, "chat.post: not sent: it was stopped while it waited for the person's approval") {
		t.Errorf("got %+v", got)
	}
}

func TestAWholeNumberFitsAnIntHoweverItIsSpelt(t *testing.T) {
	double := func(_ context.Context, in struct{ Count int }) (int, error) { return 2 * in.Count, nil }
	tp := open(t, toolpipe.Config{Funcs: []toolpipe.Func{toolpipe.ReadFunc("shop.double", "", double)}})
	if got, _ := tp.Exec(t.Context(), `shop.double --count 2.0; shop.double '{"Count":1e2}'`); got.Stdout != "4\n200\n" {
		t.Errorf("got %+v", got)
	}
}
