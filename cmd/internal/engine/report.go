package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/worker"
)

// A Report is an Outcome with the text that an agent gets back.
type Report struct {
	Outcome
	Text string
}

// Execute runs a script, and captures its output in place of the request's streams.
func (e *Engine) Execute(ctx context.Context, req Request) Report {
	return e.report(req, func(r *run) Outcome { return r.runScript(ctx) })
}

// CallTool calls one tool with no script around it, under the same policy and limits.
func (e *Engine) CallTool(ctx context.Context, req Request, command string, arguments json.RawMessage) Report {
	return e.report(req, func(r *run) Outcome {
		tools := r.tools()
		ctx, cancel := withTimeLimit(ctx, e.Config.Limits.Timeout(), tools)
		defer cancel()
		reply := tools.Call(ctx, command, arguments)
		_, outErr := r.req.Stdout.Write(reply.Stdout)
		_, errErr := r.req.Stderr.Write([]byte(reply.Stderr))

		outcome := r.outcome(tools, worker.Result{}, nil)
		outcome.Status = reply.Status
		if limit, ok := errors.AsType[*policy.LimitError](cmp.Or(outErr, errErr, context.Cause(ctx))); ok {
			outcome.Status, outcome.Limit = limit.Status(), limit
		}
		return outcome
	})
}

// withTimeLimit gives a call that no script makes a run's time, less its waits for the person.
func withTimeLimit(ctx context.Context, limit time.Duration, tools *capabilities.Run) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	started := time.Now()
	go func() {
		for left := limit; left > 0; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(left, 100*time.Millisecond)):
			}
			waited, _ := tools.Waited()
			left = limit + waited - time.Since(started)
		}
		cancel(&policy.LimitError{Key: "timeoutSeconds", Value: limit.Seconds(), What: "the run took too long"})
	}()
	return ctx, func() { cancel(nil) }
}

func (e *Engine) report(req Request, do func(*run) Outcome) Report {
	r, err := e.begin(req)
	if err != nil {
		outcome := failedToStart(err)
		return Report{outcome, "[" + outcome.statusLine() + "]"}
	}
	defer r.end()
	stdout, stderr := r.capture("stdout"), r.capture("stderr")
	r.req.Stdout, r.req.Stderr = stdout, stderr
	outcome := do(r)

	limit := int64(e.Config.Limits.OutputBytes)
	errRoom := min(stderr.size, max(limit/4, limit-stdout.size))
	out, outCut := stdout.finish(int(limit - errRoom))
	errText, errCut := stderr.finish(int(errRoom))
	var remarks []string
	if outcome.Status != 0 {
		remarks = append(remarks, outcome.statusLine())
	}
	remarks = append(remarks, outCut, errCut)
	if !utf8.ValidString(out) {
		remarks = append(remarks, "note: stdout is not UTF-8, so some bytes show as \uFFFD; pipe it through base64 or xxd")
	}
	for _, note := range outcome.hiddenNotes(out + errText) {
		remarks = append(remarks, "note: "+note)
	}
	remarks = append(remarks, r.writesRemark(outcome), outcome.resultsRemark())
	return Report{outcome, layOut(out, errText, slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }))}
}

func layOut(stdout, stderr string, remarks []string) string {
	if stderr == "" && len(remarks) == 0 {
		return cmp.Or(stdout, "(no output)")
	}
	text := endLine(stdout)
	if stderr != "" {
		text += "[stderr]\n" + endLine(stderr)
	}
	for _, remark := range remarks {
		text += "[" + remark + "]\n"
	}
	return text
}

// ending says why the run was ended from outside its script, if it was.
func (o Outcome) ending() string {
	switch {
	case o.Limit != nil:
		return o.Limit.Error()
	case errors.Is(o.Err, context.Canceled):
		return "the run was cancelled"
	case o.Err != nil:
		return o.Err.Error()
	}
	return ""
}

func (o Outcome) statusLine() string {
	line := fmt.Sprintf("exit status %d", o.Status)
	switch first, _, _ := strings.Cut(o.Command, "\n"); {
	case o.ending() != "":
		return line + ": " + o.ending()
	case first != "":
		return fmt.Sprintf("%s from line %d: %s", line, o.Line, shorten(first, 200))
	}
	return line
}

// hiddenNotes returns the run's notes that a redirection kept out of what was shown.
func (o Outcome) hiddenNotes(shown string) []string {
	return slices.DeleteFunc(slices.Clone(o.Notes), func(note string) bool { return strings.Contains(shown, note) })
}

// writes returns a line for each write that a dry run held back, or that another run sent.
func (o Outcome) writes() []string {
	var lines []string
	for _, call := range o.Calls {
		if !call.Write || !call.Sent && (!o.DryRun || call.Status != 0) {
			continue
		}
		line := call.Tool + " " + string(call.Arguments)
		if call.Status != 0 {
			line += " (sent, and may have taken effect, but failed: " + shorten(call.Error, 100) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func (r *run) writesRemark(o Outcome) string {
	writes := o.writes()
	heading := "writes already made, which a rerun would repeat:"
	switch {
	case o.DryRun && len(writes) == 0:
		return "dry run: no writes; changes to files were thrown away"
	case o.DryRun:
		heading = "dry run: changes to files were thrown away, and these writes were not sent:"
	case o.Status == 0 || len(writes) == 0:
		return ""
	}
	list := strings.Join(writes, "\n")
	if room := max(r.engine.Config.Limits.OutputBytes/4, 500); len(list) > room {
		if file, err := r.keep("writes", []byte(list+"\n")); err == nil {
			list = fmt.Sprintf("%s… all %d are in %s", endLine(string(wholeStart([]byte(list[:room])))), len(writes), file)
		}
	}
	return heading + "\n" + list
}

func (o Outcome) resultsRemark() string {
	var names []string
	for _, call := range o.Calls {
		if call.ResultPath != "" {
			names = append(names, path.Base(call.ResultPath))
		}
	}
	if o.Status == 0 || len(names) == 0 {
		return ""
	}
	if len(names) > 3 {
		names = append(names[:3], fmt.Sprintf("and %d more", len(names)-3))
	}
	return fmt.Sprintf("tool results are kept in %s/%s/ (%s), so you need not call again", keptFolder, o.ID, strings.Join(names, ", "))
}

func shorten(text string, limit int) string {
	if text = strings.TrimSpace(text); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
