package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/cmd/internal/approval"
	"github.com/toolpipe/toolpipe/cmd/internal/engine"
	"github.com/toolpipe/toolpipe/policy"
)

// A question waits for the person: an approval, or an upstream's own.
type question struct {
	id       string
	approval *policy.Question // nil for an upstream's
	params   *mcp.ElicitParams
	expires  time.Time

	ctx    context.Context // ends when it is settled or withdrawn
	settle func(answer)

	inRound bool              // it was sent in the last round of input requests
	posting *approval.Posting // under run.mu; set once `toolpipe approve` can see it
}

// An answer is a client's reply, or a decision made outside it.
type answer struct {
	reply    *mcp.ElicitResult
	decision policy.Answer
	err      error
}

// Paused runs keep their workers, so they may not have them all.
const maxWaitingRuns = engine.MaxWorkers * 2 / 3

const restOfRun = "restOfRun"

var approvalForm = map[string]any{"type": "object", "properties": map[string]any{restOfRun: map[string]any{
	"type": "boolean", "title": "Allow this tool for the rest of the run", "default": false}}}

func (r *run) askApproval(ctx context.Context, q policy.Question) (policy.Answer, error) {
	a := r.await(ctx, &question{approval: &q, params: &mcp.ElicitParams{Mode: "form", Message: q.Text(), RequestedSchema: approvalForm}})
	switch {
	case a.reply == nil:
		return a.decision, a.err
	case a.reply.Action != "accept":
		return policy.Refuse, nil
	case a.reply.Content[restOfRun] == true:
		return policy.AllowForRun, nil
	}
	return policy.AllowOnce, nil
}

func (r *run) askForUpstream(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	passed := *params
	passed.Meta, passed.Message = nil, "The server "+server+" asks: "+params.Message
	a := r.await(ctx, &question{params: &passed})
	return a.reply, a.err
}

// await opens a question, and waits until it is settled, withdrawn or has expired.
func (r *run) await(ctx context.Context, q *question) answer {
	answers := make(chan answer, 1)
	var closeQuestion context.CancelFunc
	q.ctx, closeQuestion = context.WithCancel(ctx)
	defer closeQuestion()
	q.id, q.expires = strings.ToLower(rand.Text()[:16]), time.Now().Add(r.server.patience)
	q.settle = func(a answer) {
		select {
		case answers <- a:
		default:
		}
		closeQuestion()
	}
	if err := r.open(q); err != nil {
		return answer{err: err}
	}
	defer r.close(q)

	expiry := time.NewTimer(r.server.patience)
	defer expiry.Stop()
	select {
	case a := <-answers:
		return a
	case <-ctx.Done():
		return answer{err: ctx.Err()}
	case <-expiry.C:
		expired := fmt.Errorf("the run expired: nobody answered its question within %v", r.server.patience)
		r.cancel(expired)
		return answer{err: expired}
	}
}

func (r *run) open(q *question) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.questions) == 0 && !r.server.countWaiting(1) {
		return fmt.Errorf("%d runs already wait for a person; settle those first", maxWaitingRuns)
	}
	r.questions = append(r.questions, q)
	select {
	case r.asked <- struct{}{}:
	default:
	}
	return nil
}

func (r *run) close(q *question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q.posting != nil {
		q.posting.Remove()
	}
	if r.questions = slices.DeleteFunc(r.questions, func(other *question) bool { return other == q }); len(r.questions) == 0 {
		r.server.countWaiting(-1)
	}
}

func (r *run) openQuestions() []*question {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.questions), func(q *question) bool { return q.ctx.Err() != nil })
}

func (s *Server) countWaiting(n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting+n > maxWaitingRuns {
		return false
	}
	s.waiting += n
	return true
}

// clientAbilities is how a request's client can put questions to the person.
type clientAbilities struct {
	forms, urls   bool
	inputRequests bool // questions go in a result, and the answers come with a retry
}

const firstWithInputRequests = "2026-07-28"

func clientOf(req *mcp.CallToolRequest) clientAbilities {
	client := clientAbilities{inputRequests: req.ProtocolVersion() >= firstWithInputRequests}
	if can := req.ClientCapabilities(); can != nil && can.Elicitation != nil {
		client.urls = can.Elicitation.URL != nil
		client.forms = can.Elicitation.Form != nil || !client.urls
	}
	return client
}

// askInline asks an older client, and waits for it within the request.
func askInline(ctx context.Context, session *mcp.ServerSession, q *question) {
	ctx, cancel := context.WithCancel(ctx) // the request's, so that HTTP sends the question on its stream
	defer cancel()
	defer context.AfterFunc(q.ctx, cancel)()
	reply, err := session.Elicit(ctx, q.params)
	if err != nil {
		q.settle(answer{err: fmt.Errorf("the client could not ask: %w", err)})
		return
	}
	q.settle(answer{reply: reply})
	if q.approval != nil && reply.Content[restOfRun] == true {
		time.Sleep(gatherTime) // the broker is about to withdraw this tool's other questions
	}
}

var errNoAnswer = errors.New("the client's answer was not an answer to the question")
