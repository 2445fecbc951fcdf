package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/toolpipe/toolpipe/capabilities"
)

// Stream runs a script on the request's own streams, as for a person at a terminal.
// What a [Report] would remark on follows on its stderr.
func (e *Engine) Stream(ctx context.Context, req Request) (outcome Outcome) {
	stderr := &recentOutput{to: cmp.Or(req.Stderr, io.Discard)}
	req.Stderr = stderr
	if req.Interactive { // a job's write may be cut off long after its line
		req.OnCall = func(call capabilities.Call) { printUnanswered(stderr, Outcome{Calls: []capabilities.Call{call}}) }
	}
	r := e.newRun(ctx, req)
	outcome.Err = r.begin()
	if outcome.Err == nil {
		defer r.forget()
		defer r.end()
		outcome = r.carryOut()
	} else {
		outcome.Status = statusNotBegun
	}
	r.printAfterword(cmp.Or(req.Afterword, req.Stderr), outcome, stderr.text())
	return outcome
}

// printAfterword prints what the script itself could not say, or has hidden.
func (r *Run) printAfterword(w io.Writer, outcome Outcome, shown string) {
	for _, note := range outcome.hiddenNotes(shown) {
		fmt.Fprintf(w, "toolpipe: note: %s\n", note)
	}
	if len(outcome.Images) > 0 {
		fmt.Fprintln(w, "toolpipe: note: only an MCP client can show an image; write it to an rw mount, or to stdout with cat")
	}
	if ending := r.ending(outcome); ending != "" && !errors.Is(outcome.Err, context.Canceled) {
		fmt.Fprintf(w, "toolpipe: %s\n", ending)
	}
	if !r.req.Interactive {
		printUnanswered(w, outcome)
	}
	if outcome.DryRun {
		printHeldBack(w, outcome)
	}
	const mostFiles = 20
	heading, files := outcome.fileChanges()
	if !outcome.DryRun && len(files) > mostFiles {
		files = append(files[:mostFiles], fmt.Sprintf("… and %d more", len(files)-mostFiles))
	}
	if len(files) > 0 && (outcome.DryRun || !r.req.Interactive) {
		fmt.Fprintf(w, "toolpipe: %s\n%s\n", heading, strings.Join(files, "\n"))
	}
}

func printHeldBack(w io.Writer, outcome Outcome) {
	if writes := outcome.writes(); len(writes) > 0 {
		fmt.Fprintf(w, "toolpipe: dry run: these writes were not sent:\n%s\n", strings.Join(writes, "\n"))
	} else {
		fmt.Fprintln(w, "toolpipe: dry run: no writes")
	}
}

func printUnanswered(w io.Writer, outcome Outcome) {
	if writes := outcome.unansweredWrites(1000); len(writes) > 0 {
		fmt.Fprintf(w, "toolpipe: %s\n%s\n", unansweredHeading, strings.Join(writes, "\n"))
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
	defer r.mu.Unlock()
	if len(r.first) < remembered {
		r.first = append(r.first, p...)
	} else {
		r.last = append(r.last, p...)
	}
	if len(r.last) > 2*remembered {
		r.last = bytes.Clone(r.last[len(r.last)-remembered:])
	}
	return r.to.Write(p)
}

func (r *recentOutput) text() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.first) + string(r.last)
}

// A BoundedText keeps a script's endless output from taking its host's memory.
type BoundedText struct {
	Text    strings.Builder
	LimitMB int
	Full    error // of a write that does not fit
}

func (b *BoundedText) Write(p []byte) (int, error) {
	if b.Text.Len()+len(p) > b.LimitMB<<20 {
		return 0, b.Full
	}
	return b.Text.Write(p)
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
