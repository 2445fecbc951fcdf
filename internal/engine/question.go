package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/policy"
)

// A Question waits for the person: an approval, or an upstream's own. The first answer counts.
type Question struct {
	ID       string
	Approval *policy.Question  // nil for an upstream's
	Upstream *mcp.ElicitParams // nil for an approval

	run     *Run
	expires time.Time
	ctx     context.Context // ends when it is settled or withdrawn
	close   context.CancelFunc
	answers chan answer

	// Under run.mu.
	shown      bool    // an attendant's Ask has it
	passedOver bool    // this attendant's person did not see it
	posting    posting // set once `toolpipe approve` can see it
}

type answer struct {
	decision policy.Answer
	reply    *mcp.ElicitResult
	err      error
}

// Context ends when the question is settled or withdrawn.
func (q *Question) Context() context.Context { return q.ctx }

// Decide settles an approval.
func (q *Question) Decide(decision policy.Answer) {
	q.settle(answer{decision: decision})
	if decision == policy.AllowForRun || decision == policy.RefuseAndEnd {
		time.Sleep(gatherTime) // the other questions that this answers are about to be withdrawn
	}
}

// Reply settles an upstream's question.
func (q *Question) Reply(reply *mcp.ElicitResult) { q.settle(answer{reply: reply}) }

// PassOver says that no answer of the person's came, and why. An approval then waits
// for `toolpipe approve`. An upstream's question has no other way, and fails.
func (q *Question) PassOver(why error) {
	if q.Approval == nil {
		q.settle(answer{err: why})
		return
	}
	q.run.mu.Lock()
	defer q.run.mu.Unlock()
	q.passedOver = true
}

func (q *Question) settle(a answer) {
	select {
	case q.answers <- a:
	default:
	}
	q.close()
}

func (r *Run) askApproval(ctx context.Context, q policy.Question) (policy.Answer, error) {
	a := r.await(ctx, &Question{ID: q.ID, Approval: &q})
	return a.decision, a.err
}

var upstreamQuestions atomic.Int64

func (r *Run) askForUpstream(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	passed := *params
	passed.Meta, passed.Message = nil, "The server "+server+" asks: "+params.Message
	a := r.await(ctx, &Question{ID: r.id + strconv.FormatInt(upstreamQuestions.Add(1), 10), Upstream: &passed})
	return a.reply, a.err
}

// await opens a question, and waits until it is settled, withdrawn or has expired.
func (r *Run) await(ctx context.Context, q *Question) answer {
	patience := r.engine.config.Patience
	q.run, q.expires, q.answers = r, time.Now().Add(patience), make(chan answer, 1)
	q.ctx, q.close = context.WithCancel(ctx)
	defer q.close()
	if err := r.add(q); err != nil {
		return answer{err: err}
	}
	defer r.remove(q)
	select {
	case a := <-q.answers:
		return a
	case <-ctx.Done():
		return answer{err: ctx.Err()}
	case <-time.After(patience):
		expired := fmt.Errorf("the run expired: nobody answered its question within %v", patience)
		r.cancel(expired)
		return answer{err: expired}
	}
}

func (r *Run) add(q *Question) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.questions) == 0 {
		if err := r.engine.startAsking(r.req.Caller); err != nil {
			return err
		}
	}
	r.questions = append(r.questions, q)
	r.signal()
	return nil
}

func (r *Run) remove(q *Question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q.posting != nil {
		q.posting.Remove()
	}
	r.questions = slices.DeleteFunc(r.questions, func(other *Question) bool { return other == q })
	if len(r.questions) == 0 {
		r.engine.stopAsking(r.req.Caller)
	}
	r.signal()
}

func (r *Run) signal() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Questions returns those that wait for an answer, the oldest first.
func (r *Run) Questions() []*Question {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.openQuestions()
}

func (r *Run) openQuestions() []*Question {
	return slices.DeleteFunc(slices.Clone(r.questions), func(q *Question) bool { return cmp.Or(q.ctx.Err(), r.ctx.Err()) != nil })
}

func (e *Engine) startAsking(caller string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if askingPlaces.hasRoom(e.asking, caller) {
		e.asking.add(caller, 1)
		return nil
	}
	if e.asking[caller] < askingPlaces.own {
		return fmt.Errorf("%d runs of all callers already wait for a person; try again later", askingPlaces.most)
	}
	return fmt.Errorf("%d runs already wait for a person; settle those first", e.asking[caller])
}

func (e *Engine) stopAsking(caller string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.asking.add(caller, -1)
}
