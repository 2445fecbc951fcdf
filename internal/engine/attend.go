package engine

import (
	"context"
	"errors"
	"time"

	"github.com/toolpipe/toolpipe/internal/stack"
)

const (
	// Parallel jobs ask within moments of each other, and are put to the person together.
	gatherTime = 50 * time.Millisecond

	// Many clients give up on a request after a minute.
	clientPatience = 55 * time.Second
)

// Start begins a run whose output is captured, and returns at once. Call [Run.Attend] next.
func (e *Engine) Start(req Request) (*Run, error) {
	if err := e.register.refuseRepeat(req); err != nil {
		return nil, err
	}
	r := e.newRun(req.Parent.Context(), req)
	r.output = &output{run: r}
	r.changed, r.done = make(chan struct{}, 1), make(chan struct{})
	r.req.Stdout, r.req.Stderr = r.output.streams()
	r.req.Ask = r.askApproval
	if req.Elicits {
		r.req.Elicit = r.askForUpstream
	}
	if err := r.begin(); err != nil {
		return nil, err
	}
	go func() {
		stack.Reserve()
		defer r.end()
		r.finish(r.carryOut())
	}()
	return r, nil
}

// An Attendant is a request that waits for a run, with its way to the person.
type Attendant struct {
	// CanAsk reports whether there is such a way for a question. If it is nil, there is none.
	CanAsk func(*Question) bool

	// Ask shows a question, and returns when that is settled or passed over. It may
	// outlive the request. It gets one question at a time, unless AllAtOnce is set.
	Ask       func(*Question)
	AllAtOnce bool

	// Carries, with no Ask, says that the questions go back in the report.
	Carries bool

	// Resumes says that the caller can come back for a run that is not over. It then
	// gets a report before its client gives up, and loses no waiting run if that happens.
	Resumes bool

	// Delivery, if set, ends once the report is on its way. If the server dies before that, the run is reported as lost.
	Delivery context.Context
}

// Attend waits for the run's end, or until the attendant has to come back for it.
// Ending ctx cancels the run. A later attendant takes the place of an earlier one.
func (r *Run) Attend(ctx context.Context, a Attendant) Report { return r.saveSoFar(r.attend(ctx, a)) }

func (r *Run) attend(ctx context.Context, a Attendant) Report {
	replaced, leave := r.takeOver()
	defer leave()
	var due, poll <-chan time.Time
	if a.Resumes {
		timer := time.NewTimer(r.replyWithin())
		defer timer.Stop()
		due = timer.C
	}
	for {
		if r.collectDecisions() {
			poll = time.After(time.Second)
		}
		if r.put(a) {
			time.Sleep(gatherTime)
			if report, paused := r.pause(a); paused {
				return report
			}
		}
		select {
		case <-r.done:
			if detached(ctx) {
				return Report{Resume: r.id}
			}
			if ctx.Err() != nil {
				r.giveUp()
				return r.final
			}
			return r.handOver(a)
		case <-r.changed:
		case <-poll:
		case <-due:
			if report, paused := r.pause(a); paused {
				return report
			}
			return r.progress(a)
		case <-replaced:
			r.signal() // this one may have taken the other's
			return Report{Outcome: r.soFar(), Resume: r.id, Text: "Another call has resumed this run, and gets its result."}
		case <-ctx.Done():
			if detached(ctx) {
				return Report{Resume: r.id}
			}
			return r.abandon(a)
		}
	}
}

// replyWithin is the usual time limit for a run that may go past it. Any other run is
// late only by its waits for the person.
func (r *Run) replyWithin() time.Duration {
	usual := r.engine.config.Limits.Timeout()
	if r.req.Timeout > usual {
		return usual
	}
	return max(usual+5*time.Second, clientPatience)
}

func (r *Run) takeOver() (replaced <-chan struct{}, leave func()) {
	r.engine.countAttended(1)
	mine := make(chan struct{})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.replace != nil {
		close(r.replace)
	}
	r.replace = mine
	r.setGivenUp(false)
	return mine, func() {
		r.engine.countAttended(-1)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.replace == mine {
			r.replace = nil
		}
		for _, q := range r.questions {
			q.passedOver = false // the next attendant may do better
		}
	}
}

func (e *Engine) countAttended(n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.attended += n
}

// reachable returns the open questions that the attendant can put. The caller holds r.mu.
func (r *Run) reachable(a Attendant) (found []*Question) {
	for _, q := range r.openQuestions() {
		switch {
		case a.CanAsk != nil && a.CanAsk(q) && !q.passedOver:
			found = append(found, q)
		case q.Approval == nil:
			q.settle(answer{err: errors.New("the client cannot ask this kind of question")})
		}
	}
	return found
}

// put hands the attendant the questions that it can ask while it waits. It reports
// whether it has to leave, for want of such a question.
func (r *Run) put(a Attendant) (mustLeave bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	questions := r.reachable(a)
	if a.Ask == nil || len(questions) == 0 {
		return len(r.openQuestions()) > 0
	}
	for _, q := range questions {
		busy := !a.AllAtOnce && r.showing > 0
		if q.shown || busy {
			continue
		}
		q.shown = true
		r.showing++
		go func() {
			a.Ask(q)
			r.mu.Lock()
			defer r.mu.Unlock()
			q.shown = false
			r.showing--
			r.signal()
		}()
	}
	return false
}

// collectDecisions takes the answers given to `toolpipe approve`, and reports whether more may come.
func (r *Run) collectDecisions() (posted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.openQuestions() {
		if q.posting == nil {
			continue
		}
		posted = true
		if decision, made, err := q.posting.Decision(); made {
			q.settle(answer{decision: decision, err: err})
		}
	}
	return posted
}
