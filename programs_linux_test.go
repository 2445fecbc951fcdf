package toolpipe_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe"
)

// withPrograms returns a shell that has dir as an overlay at its own path, and may run any program.
func withPrograms(t testing.TB, dir string, paths ...string) *toolpipe.Shell {
	t.Helper()
	tp, err := toolpipe.New(toolpipe.Config{
		Mounts:   []toolpipe.Mount{{Host: dir, Guest: dir, Mode: toolpipe.Overlay}},
		Programs: toolpipe.Programs{Allow: []string{"*"}, Paths: paths, CacheDir: t.TempDir()},
		Limits:   toolpipe.Limits{TimeoutSeconds: 900},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tp.Close() })
	if res, _ := tp.Exec(t.Context(), "git --version"); res.Status != 0 && os.Getenv("CI") == "" {
		t.Skip(res.Stderr)
	}
	return tp
}

func mustExec(t testing.TB, tp *toolpipe.Shell, script string) string {
	t.Helper()
	res, err := tp.Exec(t.Context(), script)
	if err != nil || res.Status != 0 {
		t.Fatalf("%s: status %d, %v\n%s%s", script, res.Status, err, res.Stdout, res.Stderr)
	}
	return res.Stdout
}

func natively(t testing.TB, dir string, args ...string) {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
}

func TestAGoProgramCanAllowRealPrograms(t *testing.T) {
	dir := t.TempDir()
	if got := mustExec(t, withPrograms(t, dir), "cd "+dir+"; git init -q; git rev-parse --show-toplevel"); got != dir+"\n" {
		t.Errorf("got %q", got)
	}
}

// beside times two things in turn, after a round that warms both, and reports their medians.
func beside(b *testing.B, native, sandboxed func(), untimed ...func()) {
	native()
	sandboxed()
	var times [2][]float64
	for b.Loop() {
		for _, work := range untimed {
			work()
		}
		for i, work := range []func(){native, sandboxed} {
			start := time.Now()
			work()
			times[i] = append(times[i], time.Since(start).Seconds()*1000)
		}
	}
	median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "native-ms")
	b.ReportMetric(median(times[1]), "sandbox-ms")
	b.ReportMetric(median(times[1])/median(times[0]), "times")
}

// besideNative makes each round a run of its own.
func besideNative(b *testing.B, tp *toolpipe.Shell, dir, command string) {
	beside(b, func() { natively(b, dir, strings.Fields(command)...) }, func() { mustExec(b, tp, "cd "+dir+"; "+command) })
}

// besideFirst makes each round the first program of a new workspace, which has had a run of builtins.
func besideFirst(b *testing.B, tp *toolpipe.Shell, dir, command string) {
	round := 0
	run := func(script string) {
		if res, err := tp.Exec(b.Context(), script, toolpipe.Workspace(fmt.Sprint(b.Name(), round))); err != nil || res.Status != 0 {
			b.Fatal(err, res.Stderr)
		}
	}
	beside(b, func() { natively(b, dir, strings.Fields(command)...) }, func() { run("cd " + dir + "; " + command) },
		func() { round++; run("sleep 0.2") })
}

func BenchmarkProgramStart(b *testing.B) {
	dir := b.TempDir()
	b.Run("later", func(b *testing.B) { besideNative(b, withPrograms(b, dir), dir, "git --version") })
	b.Run("first", func(b *testing.B) { besideFirst(b, withPrograms(b, dir), dir, "git --version") })
	b.Run("dry", func(b *testing.B) { // which always has a new worker and a new sandbox
		tp := withPrograms(b, dir)
		dry := func(script string) func() {
			return func() { _, _ = tp.Exec(b.Context(), script, toolpipe.DryRun()) }
		}
		beside(b, func() { dry(":")(); natively(b, dir, "git", "--version") }, dry("git --version"))
	})
}

func BenchmarkGitStatusOn5000Files(b *testing.B) {
	dir := b.TempDir()
	past := time.Now().Add(-time.Hour) // or git would distrust its index
	for i := range 5000 {
		file := filepath.Join(dir, fmt.Sprintf("part%d/folder%d/file%d.txt", i/500, i/25%20, i))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(file), 0o644), os.Chtimes(file, past, past)); err != nil {
			b.Fatal(err)
		}
	}
	natively(b, dir, "sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm all")
	tp := withPrograms(b, dir)
	b.Run("later", func(b *testing.B) { besideNative(b, tp, dir, "git status") })
	b.Run("first", func(b *testing.B) { besideFirst(b, withPrograms(b, dir), dir, "git status") })
	b.Run("dry", func(b *testing.B) {
		beside(b, func() { natively(b, dir, "git", "status") }, func() { _, _ = tp.Exec(b.Context(), "git -C "+dir+" status", toolpipe.DryRun()) })
	})
}

// BenchmarkProjectTests runs one of this project's packages, or BENCH_COMMAND in the folder BENCH_PROJECT.
func BenchmarkProjectTests(b *testing.B) {
	dir, _ := filepath.Abs(cmp.Or(os.Getenv("BENCH_PROJECT"), "."))
	modules, _ := exec.Command("go", "env", "GOMODCACHE").Output()
	tp := withPrograms(b, dir, strings.TrimSpace(string(modules)))
	besideNative(b, tp, dir, cmp.Or(os.Getenv("BENCH_COMMAND"), "go test -count=1 ./policy"))
}
