package builtins_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

type outcome struct {
	stdout, stderr string
	status         int
	notes          []string
}

func run(t testing.TB, script string) outcome { return runWithTools(t, nil, script) }

func runWithTools(t testing.TB, tools command.Tools, script string) outcome {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var (
		stdout, stderr strings.Builder
		notes          []string
		mu             sync.Mutex
	)
	note := func(text string) {
		mu.Lock()
		defer mu.Unlock()
		notes = append(notes, text)
	}
	sh := shell.New(shell.Config{FS: vfs.New(256 << 20), Commands: builtins.All(), Tools: tools, Note: note})
	result := sh.Run(ctx, shell.Script{Source: script, Stdout: &stdout, Stderr: &stderr})
	if ctx.Err() != nil {
		t.Errorf("%s\ndid not end: %v", script, ctx.Err())
	}
	return outcome{stdout.String(), stderr.String(), result.Status, notes}
}
