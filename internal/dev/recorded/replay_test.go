package recorded_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/internal/dev/recorded"
	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

func TestMain(m *testing.M) {
	worker.Main(builtins.All())
	os.Exit(m.Run())
}

// A runner runs a script on files of its own, and returns its status.
type runner func(ctx context.Context, files *vfs.FS, script shell.Script) (int, error)

func TestRecorded(t *testing.T) {
	replayAll(t, func(ctx context.Context, files *vfs.FS, script shell.Script) (int, error) {
		return shell.New(shell.Config{FS: files, Commands: builtins.All()}).Run(ctx, script).Status, nil
	})
}

// In a worker, every file and stream is reached over a pipe, with reads ahead of need.
func TestRecordedInAWorker(t *testing.T) {
	replayAll(t, func(ctx context.Context, files *vfs.FS, script shell.Script) (int, error) {
		pool := worker.NewPool(worker.Config{})
		defer pool.Close()
		result, err := pool.Run(ctx, worker.Job{Script: script, FS: files})
		if err == nil && result.Limit != nil {
			err = result.Limit
		}
		return result.Status, err
	})
}

func replayAll(t *testing.T, run runner) {
	paths, _ := filepath.Glob("../../../testdata/cases/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no case files")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			file, err := recorded.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range file.Cases {
				t.Run(c.Name, func(t *testing.T) { replay(t, c, run) })
			}
		})
	}
}

func replay(t *testing.T, c recorded.Case, run runner) {
	if !c.Recorded {
		t.Fatal("not recorded yet")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	status, err := run(ctx, vfs.New(256<<20), shell.Script{Source: c.Script, Stdout: &stdout, Stderr: &stderr})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		t.Errorf("the run failed: %v", err)
	}
	if status != c.Status {
		t.Errorf("status %d, and Bash gave %d", status, c.Status)
	}
	if stdout.String() != c.Stdout {
		t.Errorf("stdout differs:\n%.4000s", difference(c.Stdout, stdout.String()))
	}
	if t.Failed() {
		t.Logf("script:\n%s\nstderr:\n%.1000s", c.Script, stderr.String())
	}
}

// difference is a unified diff, with each line quoted so that blanks and controls show.
func difference(want, got string) string {
	quoted := func(text string) (lines []byte) {
		for line := range strings.Lines(text) {
			lines = fmt.Appendf(lines, "%q\n", line)
		}
		return lines
	}
	script, err := diff.Compare(context.Background(), quoted(want), quoted(got), &diff.Options{})
	if err != nil {
		return err.Error()
	}
	var out strings.Builder
	(&diff.Printer{Out: &out, Context: 2}).Unified(script, [2]string{"Bash", "ours"})
	return out.String()
}

func TestAFailureShowsTheLinesThatDiffer(t *testing.T) {
	const want = `--- Bash
+++ ours
@@ -1,2 +1,2 @@
 "a\n"
-"b\n"
+"b "
`
	if got := difference("a\nb\n", "a\nb "); got != want {
		t.Errorf("got\n%s", got)
	}
}
