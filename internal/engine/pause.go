package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/capabilities"
)

// Find returns a caller's run by its id, or by that of one of its questions. For a run
// that is gone, the error says what it had done. It is an [*Elsewhere] for another replica's.
func (e *Engine) Find(caller, id string) (*Run, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	runID := id[:min(len(id), idLength)]
	e.mu.Lock()
	r := e.runs[runID]
	e.mu.Unlock()
	if r != nil && r.req.Caller == caller && r.output != nil {
		return r, nil
	}
	return nil, e.register.recall(caller, runID)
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
		posting, err := r.record.post(q)
		if err != nil {
			q.settle(answer{err: err})
			continue
		}
		q.posting = posting
	}
}

// progress returns what a run that goes on has printed since its last report.
func (r *Run) progress(a Attendant) Report {
	r.mu.Lock()
	r.openJournal()
	over := r.final.ID != ""
	r.mu.Unlock()
	if over {
		return r.handOver(a)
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
	r.record.open()
}

// journalled returns a hook that notes a write before it calls next, which may be nil.
func (r *Run) journalled(next func(capabilities.Call)) func(capabilities.Call) {
	return func(call capabilities.Call) {
		r.mu.Lock()
		r.record.noteCall(call)
		r.mu.Unlock()
		if next != nil {
			next(call)
		}
	}
}

// finish makes the last report, which waits a while for an attendant that is away.
func (r *Run) finish(outcome Outcome) {
	report := r.report(outcome)
	report.Text = withNotes(report.Text, r.saveResults())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.final = report
	r.record.finish(r.statusLine(outcome))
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
func (r *Run) handOver(a Attendant) Report {
	if a.Delivery == nil {
		r.forget()
	} else {
		r.unlist()
		context.AfterFunc(a.Delivery, r.record.close)
	}
	if r.req.KeepReply || r.endedWithSession() { // nobody reads its text
		return r.final
	}
	notices := r.engine.register.takeNotices(r.req.Caller)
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
			r.setGivenUp(true)
			r.mu.Unlock()
			r.notify("an earlier call was given up while its run waited for the person; " + waysOn(r.id))
			return report
		}
	}
	r.Cancel()
	<-r.done
	r.giveUp()
	return r.final
}

// setGivenUp says whether the run's request was cancelled, so that its caller has not seen its id. The caller holds r.mu.
func (r *Run) setGivenUp(givenUp bool) {
	if r.givenUp != givenUp {
		r.givenUp = givenUp
		r.record.setGivenUp(givenUp)
	}
}

// giveUp forgets a run whose report nobody will read, but not its writes of unknown outcome.
func (r *Run) giveUp() {
	r.forget()
	if writes := r.final.unansweredWrites(300); len(writes) > 0 {
		r.engine.config.Log.Warn(unansweredHeading, "run", r.id, "writes", writes)
		r.notify(fmt.Sprintf("from the earlier run %s, whose result was not read, %s\n%s", r.id, unansweredHeading, strings.Join(writes, "\n")))
	}
}

func (r *Run) notify(text string) { r.engine.register.notify(r.req.Caller, r.id, text) }
