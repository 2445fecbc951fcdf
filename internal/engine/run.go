package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/telemetry"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
)

// A Request is a script with who runs it, where and how.
type Request struct {
	shell.Script

	// Tool, if set, is called with Arguments in place of a script, under the same policy and limits.
	Tool      string
	Arguments json.RawMessage
	KeepReply bool // its output goes whole to [Outcome.Reply], and not to Stdout

	Caller    string // workspaces, waiting runs and redaction tokens are kept apart by it
	Session   string // see [Engine.EndSession]; may be empty
	Workspace string
	DryRun    bool
	Last      bool // the engine closes after this run

	// Timeout stands in for limits.timeoutSeconds if it is not zero, and a negative one
	// means none. TimeoutSetBy is what the caller knows it as, such as "--timeout".
	Timeout      time.Duration
	TimeoutSetBy string

	// Ask and Elicit reach the person in a streamed run. A started run puts its questions
	// to its [Attendant] instead, and an upstream's own only if Elicits is set.
	Ask     func(context.Context, policy.Question) (policy.Answer, error)
	Elicit  func(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error)
	Elicits bool

	// Afterword, if set, takes the remarks on a streamed run in place of its Stderr.
	Afterword io.Writer

	OnSend, OnCall func(capabilities.Call) // as in [capabilities.RunOptions]

	Parent telemetry.Parent // of a started run's span; a streamed run's is in its context
}

// An Outcome is what a run did.
type Outcome struct {
	worker.Result
	Err error // the run was cancelled, or could not start or finish

	ID       string
	DryRun   bool
	Calls    []capabilities.Call
	Images   []capabilities.Image
	Files    []policy.FileChange // what a dry run would have changed
	OnHost   []policy.FileChange // what it changed in rw mounts
	Duration time.Duration
	Reply    []byte // see [Request.KeepReply]
}

// A Run is one script or tool call. It holds its workspace from begin to end.
type Run struct {
	engine    *Engine
	req       Request
	id        string
	started   time.Time
	workspace *workspace
	tools     *capabilities.Run
	record    record
	traced    *telemetry.Run
	reply     []byte
	rehearsed changeList          // by a dry run
	onHost    []policy.FileChange // set when its script has ended
	ctx       context.Context
	cancel    context.CancelCauseFunc
	hasWorker atomic.Bool
	queuedFor time.Duration // its wait for that, which counts against its time

	// The rest is for a started run.
	output  *output
	changed chan struct{} // a question has come, gone or been passed over
	done    chan struct{}
	final   Report // set before done closes

	mu        sync.Mutex
	questions []*Question
	showing   int           // calls of an attendant's Ask that have not returned
	outlived  bool          // a request has left before the end
	replace   chan struct{} // closing it sends the attendant away; nil if there is none
	givenUp   bool          // its request was cancelled, so its caller has not seen its id
	keptPaths []string
	notesTold int   // how many of the stored copy's notes it has passed on, or came too late for
	notLoaded error // why it began without the stored files
}

// idLength is that of a run's id, with which the ids of its questions start.
const idLength = 8

func (e *Engine) newRun(ctx context.Context, req Request) *Run {
	r := &Run{engine: e, req: req, id: strings.ToLower(rand.Text()[:idLength]), started: time.Now()}
	ctx, r.traced = telemetry.StartRun(ctx, r.id, req.DryRun)
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	return r
}

// begin gives the run its workspace and its tools. Unless it fails, end must follow.
func (r *Run) begin() (err error) {
	defer r.traceRefusal(&err)
	r.countWaits()
	e, req := r.engine, r.req
	if err := e.Ready(); err != nil {
		return err
	}
	if r.workspace, err = e.workspaces.acquire(req.Caller, req.Workspace); err != nil {
		return err
	}
	r.tools = e.broker.Begin(capabilities.RunOptions{
		ID: r.id, Caller: req.Caller, DryRun: req.DryRun, Keep: r.keep, Ask: req.Ask, Elicit: req.Elicit,
		OnSend: r.journalled(req.OnSend), OnCall: r.journalled(req.OnCall), Installed: e.Sandbox().Installed,
	})
	r.record = e.register.enter(r)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stopping {
		r.record.close()
		e.workspaces.release(r.workspace)
		return errStopping
	}
	e.runs[r.id] = r
	e.running.Add(1)
	return nil
}

func (r *Run) end() {
	r.engine.workspaces.release(r.workspace)
	if !r.req.Interactive { // a prompt's jobs outlast their line
		r.cancel(nil)
	}
	r.engine.running.Done()
}

// forget is for a run that nobody will come back for.
func (r *Run) forget() {
	r.unlist()
	r.record.close()
}

func (r *Run) unlist() {
	r.engine.mu.Lock()
	delete(r.engine.runs, r.id)
	r.engine.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setGivenUp(false)
}

// ID names the run in the audit log, under /calls, and for [Engine.Find].
func (r *Run) ID() string { return r.id }

// Activity says in a few words what a started run is doing.
func (r *Run) Activity() string {
	if len(r.Questions()) > 0 {
		return "waiting for the person"
	}
	if r.Queued() {
		return "waiting for a free worker"
	}
	return fmt.Sprintf("running for %.0f s; %d tool calls so far", time.Since(r.started).Seconds(), len(r.tools.Calls()))
}

// Cancel ends the run. Its report says what it had done.
func (r *Run) Cancel() { r.cancel(context.Canceled) }

func (r *Run) keep(name string, content []byte) (string, error) {
	path, err := r.workspace.kept.save(r.id, name, content)
	if err == nil {
		r.noteKept(path)
	}
	return path, err
}

func (r *Run) noteKept(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keptPaths = append(r.keptPaths, path)
}

func (r *Run) carryOut() Outcome {
	work := r.runInTurn
	if r.req.Tool != "" {
		work = r.callTool
	}
	result, err := work()
	outcome := r.soFar()
	outcome.Result, outcome.Err, outcome.Reply = result, err, r.reply
	outcome.Images, outcome.Files = r.tools.Images(), r.rehearsed.take()
	outcome.Notes = slices.Concat(outcome.Notes, r.tools.Notes(), outcome.brokenPipeNote())
	outcome.OnHost = r.onHost
	r.accountForMoves(&outcome)
	r.traced.End(outcome.Status, outcome.failure())
	return outcome
}

func (r *Run) soFar() Outcome {
	return Outcome{ID: r.id, DryRun: r.req.DryRun, Calls: r.tools.Calls(), Duration: time.Since(r.started)}
}

func (r *Run) runScript() (worker.Result, error) {
	hand := r.engine.workspaces.takeHand(r.workspace, r.req.Interactive, r.tools.LogFiles)
	defer func() { r.onHost = r.engine.workspaces.returnHand(r.workspace, hand) }()
	files := hand.files
	if r.req.DryRun {
		files = files.Fork()
		defer files.Close()
		files.Watch(r.rehearsed.add)
	}
	r.req.Dir = r.engine.config.startFolder(files)
	return r.runJob(worker.Job{Script: r.req.Script, FS: files, Tools: r.tools, Timeout: r.req.Timeout, Spent: r.queuedFor}, files)
}

func (r *Run) callTool() (result worker.Result, err error) {
	go r.limitTime(r.engine.config.Limits.Timeout())
	reply := r.tools.Call(r.ctx, r.req.Tool, r.req.Arguments)
	if r.req.KeepReply {
		r.reply, reply.Stdout = reply.Stdout, nil
	}
	_, outErr := r.req.Stdout.Write(reply.Stdout)
	_, errErr := r.req.Stderr.Write([]byte(reply.Stderr))
	result.Status = reply.Status
	if reply.Note != "" {
		result.Notes = []string{reply.Note}
	}
	if limit, ok := errors.AsType[*policy.LimitError](cmp.Or(outErr, errErr, context.Cause(r.ctx))); ok {
		result.Status, result.Limit = limit.Status(), limit
	}
	return result, nil
}

// limitTime does for a call with no script what the worker's clock does for a script.
func (r *Run) limitTime(limit time.Duration) {
	for left := limit; left > 0; {
		select {
		case <-r.ctx.Done():
			return
		case <-time.After(max(left, 100*time.Millisecond)):
		}
		waited, _ := r.tools.Waited()
		left = limit + waited - time.Since(r.started)
	}
	r.cancel(&policy.LimitError{Key: "timeoutSeconds", Value: limit.Seconds(), What: "the run took too long"})
}

// ending says why the run was ended from outside its script, if it was.
func (r *Run) ending(o Outcome) string {
	switch {
	case o.Limit != nil && o.Limit.Key == "timeoutSeconds":
		return r.outOfTime(o.Limit)
	case o.Limit != nil:
		return o.Limit.Error()
	case errors.Is(o.Err, errSessionEnded):
		return "the run was cancelled, since its session ended"
	case errors.Is(o.Err, context.Canceled):
		return "the run was cancelled"
	case o.Err != nil:
		return o.Err.Error()
	}
	return ""
}

// outOfTime names the time limit that really applied and, to an agent, the room that there is.
func (r *Run) outOfTime(limit *policy.LimitError) string {
	limits := r.engine.Config().Limits
	text := fmt.Sprintf("%s (%s is %.10g)", limit.What, cmp.Or(r.req.TimeoutSetBy, "limits."+limit.Key), limit.Value)
	switch {
	case r.output == nil || r.req.Tool != "":
	case limit.Value < limits.TimeoutSeconds:
		text += fmt.Sprintf("; without it, limits.timeoutSeconds is %.10g", limits.TimeoutSeconds)
	case limit.Value < limits.MaxTimeoutSeconds:
		text += fmt.Sprintf("; timeout_seconds may be up to %.10g", limits.MaxTimeoutSeconds)
	}
	return text
}
