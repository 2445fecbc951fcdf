package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Stream runs a script on the request's own streams, as for a person at a terminal.
// What a Report would remark on follows on its stderr.
func (e *Engine) Stream(ctx context.Context, req Request) Outcome {
	stderr := &recentOutput{to: req.Stderr}
	req.Stderr = stderr
	r, err := e.begin(req)
	outcome := failedToStart(err)
	if err == nil {
		defer r.end()
		outcome = r.runScript(ctx)
	}
	printAfterword(stderr.to, outcome, stderr.text())
	return outcome
}

// printAfterword prints what the script itself could not say, or has hidden.
func printAfterword(w io.Writer, outcome Outcome, shown string) {
	for _, note := range outcome.hiddenNotes(shown) {
		fmt.Fprintf(w, "toolpipe: note: %s\n", note)
	}
	if len(outcome.Images) > 0 {
		fmt.Fprintln(w, "toolpipe: note: only an MCP client can show an image; write it to an rw mount, or to stdout with cat")
	}
	if ending := outcome.ending(); ending != "" && !errors.Is(outcome.Err, context.Canceled) {
		fmt.Fprintf(w, "toolpipe: %s\n", ending)
	}
	if writes := outcome.writes(); outcome.DryRun && len(writes) > 0 {
		fmt.Fprintf(w, "toolpipe: dry run: these writes were not sent:\n%s\n", strings.Join(writes, "\n"))
	} else if outcome.DryRun {
		fmt.Fprintln(w, "toolpipe: dry run: no writes")
	}
}

// recentOutput passes a stream on, and remembers its start and its end.
type recentOutput struct {
	to          io.Writer
	mu          sync.Mutex
	first, last []byte
}

func (r *recentOutput) Write(p []byte) (int, error) {
	const remembered = 64 << 10
	r.mu.Lock()
	if len(r.first) < remembered {
		r.first = append(r.first, p...)
	} else if r.last = append(r.last, p...); len(r.last) > 2*remembered {
		r.last = bytes.Clone(r.last[len(r.last)-remembered:])
	}
	r.mu.Unlock()
	return r.to.Write(p)
}

func (r *recentOutput) text() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.first) + string(r.last)
}

// Printable keeps what a script or an upstream wrote from steering the terminal.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
