package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/capabilities"
)

// Find returns a caller's run by its id, or by that of one of its questions. For a run
// that is gone, the error says what it had done.
func (e *Engine) Find(caller, id string) (*Run, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	runID := id[:min(len(id), idLength)]
	e.mu.Lock()
	r := e.runs[runID]
	e.mu.Unlock()
	if r != nil && r.req.Caller == caller && r.output != nil {
		return r, nil
	}
	past, found := e.folder.Recall(runID)
	switch {
	case !found || past.Caller != caller:
		return nil, fmt.Errorf("no run of the last day has the id %.40q; this call ran nothing", id)
	case past.Alive:
		return nil, fmt.Errorf("the run %s goes on in another toolpipe server, and can be resumed only there", runID)
	}
	fate := "was lost when its server stopped"
	if past.Ending != "" {
		fate = "has ended (" + past.Ending + "), and its output is no longer kept"
	}
	if len(past.Writes) == 0 {
		return nil, fmt.Errorf("the run %s %s. It had sent no write to a tool", runID, fate)
	}
	return nil, fmt.Errorf("the run %s %s. It had made these writes, which a rerun would repeat:\n%s",
		runID, fate, strings.Join(past.Writes, "\n"))
}

// pause returns the report of a run that waits for the person, unless it no longer does.
func (r *Run) pause(a Attendant) (report Report, paused bool) {
	r.mu.Lock()
	r.openJournal()
	reachable := r.reachable(a)
	if a.Carries && len(reachable) > 0 {
		r.mu.Unlock()
		return Report{Resume: r.id, Questions: reachable}, true
	}
	r.post()
	open := r.openQuestions()
	r.mu.Unlock()
	if len(open) == 0 {
		return Report{}, false
	}

	var approve string
	for _, q := range open {
		if q.Approval != nil {
			approve += fmt.Sprintf("  toolpipe approve %s    # %s\n", q.ID, q.Approval.Tool)
		}
	}
	var text string
	switch {
	case len(reachable) == 0:
		text = "Paused: the run waits for the person's approval, and the call has not been sent. No decision has been made yet.\n" +
			"Ask the person to run this in their own terminal:\n" + approve + "Then call"
	case a.Ask == nil:
		text = "Paused: the run has more questions for the person than one call can carry. To go on, call"
	case approve == "":
		text = "Paused: the person has not yet answered a server's question. To wait again, call"
	default:
		text = "Paused: the person has not answered yet, and the call has not been sent. If they see no question, they can run this in their own terminal:\n" +
			approve + "To wait again, call"
	}
	report = r.interim(r.output.peek)
	report.Resume = open[0].ID
	text += fmt.Sprintf(" execute with {\"resume\": %q} and no script. Do not run the script again. The run expires after %g minutes.\n",
		report.Resume, r.engine.config.Patience.Minutes())
	if report.Text != "" {
		text += "[output so far]\n" + report.Text
	}
	report.Text = text
	return report, true
}

// post shows the open approvals to `toolpipe approve`, and refuses those that it cannot.
// The caller holds r.mu.
func (r *Run) post() {
	for _, q := range r.openQuestions() {
		if q.Approval == nil || q.posting != nil {
			continue
		}
		var err error
		if q.posting, err = r.engine.folder.Post(r.id, *q.Approval, q.expires); err != nil {
			q.settle(answer{err: err})
		}
	}
}

// progress returns what a run that goes on has printed since its last report.
func (r *Run) progress() Report {
	r.mu.Lock()
	r.openJournal()
	over := r.final.ID != ""
	r.mu.Unlock()
	if over {
		return r.handOver()
	}
	report := r.interim(r.output.take)
	report.Resume = r.id
	state := "running"
	if r.Queued() {
		state = "waiting for a free worker"
	}
	report.Text += fmt.Sprintf("[still %s after %.0f s; call execute with {\"resume\": %q} to wait for more, or {\"cancel\": %[3]q} to end it]\n",
		state, report.Duration.Seconds(), r.id)
	return report
}

// openJournal starts the record by which a run that outlives its request can be accounted
// for, even if the server dies. The caller holds r.mu.
func (r *Run) openJournal() {
	if r.outlived || r.final.ID != "" {
		return
	}
	r.outlived = true
	var err error
	if r.journal, err = r.engine.folder.Begin(r.id, r.req.Caller); err != nil {
		r.engine.config.Log.Warn("cannot keep a record of a run that waits", "error", err)
		return
	}
	for _, call := range r.tools.Calls() {
		r.noteWrite(call)
	}
}

func (r *Run) noteWrite(call capabilities.Call) {
	switch {
	case r.journal == nil || !call.Write:
	case call.Sent:
		r.journal.Write(call.Number, describeWrite(call, 300))
	default: // it may have been noted as it set out
		r.journal.Write(call.Number, "")
	}
}

// journalled returns a hook that notes a write before it calls next, which may be nil.
func (r *Run) journalled(next func(capabilities.Call)) func(capabilities.Call) {
	return func(call capabilities.Call) {
		r.mu.Lock()
		r.noteWrite(call)
		r.mu.Unlock()
		if next != nil {
			next(call)
		}
	}
}

// finish makes the last report, which waits a while for an attendant that is away.
func (r *Run) finish(outcome Outcome) {
	report := r.report(outcome)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.final = report
	if r.journal != nil {
		r.journal.End(r.statusLine(outcome))
		r.journal = nil
	}
	if r.outlived {
		time.AfterFunc(2*r.engine.config.Patience, r.expire)
	}
	close(r.done)
}

func (r *Run) expire() {
	r.engine.mu.Lock()
	unclaimed := r.engine.runs[r.id] == r
	r.engine.mu.Unlock()
	if unclaimed {
		r.giveUp()
	}
}

// handOver returns the last report, with the news that its caller has missed.
func (r *Run) handOver() Report {
	r.forget()
	if r.req.KeepReply || r.endedWithSession() { // nobody reads its text
		return r.final
	}
	r.engine.mu.Lock()
	notices := r.engine.notices[r.req.Caller]
	delete(r.engine.notices, r.req.Caller)
	r.engine.mu.Unlock()
	report := r.final
	notices = slices.DeleteFunc(notices, func(notice string) bool { return strings.Contains(notice, r.id) })
	if remarks := bracket(append(notices, r.evictionRemark(report.Text))); remarks != "" {
		report.Text = endLine(report.Text) + remarks
	}
	return report
}

// abandon deals with a request that was cancelled. A run that waits for the person is
// kept, since a client's own time limit looks the same. Any other ends.
func (r *Run) abandon(a Attendant) Report {
	if a.Resumes && r.engine.Err() == nil {
		if report, paused := r.pause(Attendant{CanAsk: a.CanAsk, Ask: a.Ask}); paused {
			r.mu.Lock()
			r.givenUp = true
			r.mu.Unlock()
			r.notify("an earlier call was given up while its run waited for the person; " + r.waysOn())
			return report
		}
	}
	r.Cancel()
	<-r.done
	r.giveUp()
	return r.final
}

func (r *Run) waysOn() string {
	return fmt.Sprintf("call execute with {\"resume\": %q} for its result, or {\"cancel\": %[1]q} to end it", r.id)
}

// giveUp forgets a run whose report nobody will read, but not its writes of unknown outcome.
func (r *Run) giveUp() {
	r.forget()
	if writes := r.final.unansweredWrites(300); len(writes) > 0 {
		r.engine.config.Log.Warn(unansweredHeading, "run", r.id, "writes", writes)
		r.notify(fmt.Sprintf("from the earlier run %s, whose result was not read, %s\n%s", r.id, unansweredHeading, strings.Join(writes, "\n")))
	}
}

// notify adds a remark to the next report that the run's caller gets.
func (r *Run) notify(text string) {
	const most = 20
	e := r.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	notices := append(e.notices[r.req.Caller], text)
	e.notices[r.req.Caller] = notices[max(0, len(notices)-most):]
}

// refuseRepeat keeps a client that tries again after its time limit from making the same writes twice.
func (e *Engine) refuseRepeat(req Request) error {
	var same []*Run
	e.mu.Lock()
	for _, r := range e.runs {
		if r.req.Caller == req.Caller && r.req.Workspace == req.Workspace && r.req.DryRun == req.DryRun &&
			r.req.Source == req.Source && r.req.Tool == req.Tool && bytes.Equal(r.req.Arguments, req.Arguments) {
			same = append(same, r)
		}
	}
	e.mu.Unlock()
	for _, r := range same {
		r.mu.Lock()
		givenUp := r.givenUp
		r.mu.Unlock()
		if givenUp {
			return fmt.Errorf("the same call was given up while its run waited for the person, and that run was kept: %s", r.waysOn())
		}
	}
	return nil
}
