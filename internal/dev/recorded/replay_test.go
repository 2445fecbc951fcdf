package recorded_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/internal/dev/recorded"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/vfs"
)

func TestRecorded(t *testing.T) {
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
				t.Run(c.Name, func(t *testing.T) { replay(t, c) })
			}
		})
	}
}

func replay(t *testing.T, c recorded.Case) {
	if !c.Recorded {
		t.Fatal("not recorded yet")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	sh := shell.New(shell.Config{FS: vfs.New(256 << 20), Commands: builtins.All()})
	result := sh.Run(ctx, shell.Script{Source: c.Script, Stdout: &stdout, Stderr: &stderr})
	if stdout.String() != c.Stdout || result.Status != c.Status {
		t.Errorf("%s\nwant %d %.2000q\ngot  %d %.2000q\nstderr %.500q",
			c.Script, c.Status, c.Stdout, result.Status, stdout.String(), stderr.String())
	}
}
