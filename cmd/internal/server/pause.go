package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The Go SDK's client gives up after this many rounds of one call.
const maxRounds = 9

// Keys of parked runs say which way they resume, so that an id cannot stand in for a request state.
const (
	byState = "state:"
	byID    = "id:"
)

// pauseForInput parks the run, and has the client ask the questions and call again.
func (r *run) pauseForInput(questions []*question) *mcp.CallToolResult {
	result := &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{}, RequestState: rand.Text()}
	for _, q := range questions {
		result.InputRequests[q.id], q.inRound = q.params, true
	}
	r.rounds++
	r.server.park(r, byState+result.RequestState)
	return result
}

// continueRound takes the answers of a client that calls again after input requests.
func (s *Server) continueRound(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
	r := s.unpark(byState+req.Params.RequestState, caller(req))
	if r == nil {
		return refusal("this request state was already used or has expired; nothing was run")
	}
	for _, q := range r.openQuestions() {
		response, answered := req.Params.InputResponses[q.id]
		if reply, ok := response.(*mcp.ElicitResult); q.inRound && ok && reply != nil {
			q.settle(answer{reply: reply})
		} else if q.inRound && answered {
			q.settle(answer{err: errNoAnswer})
		}
		q.inRound = false
	}
	return r.attend(ctx, req)
}

// pauseForResume parks the run, and tells the agent how it goes on. It returns nil
// if no question is left to wait for.
func (r *run) pauseForResume(clientCanAsk bool) *mcp.CallToolResult {
	var ids, keys, calls []string
	for _, q := range r.openQuestions() {
		if q.approval != nil && !r.post(q) {
			continue
		}
		ids, keys = append(ids, q.id), append(keys, byID+q.id)
		if q.approval != nil {
			calls = append(calls, fmt.Sprintf("  toolpipe approve %s    # %s\n", q.id, q.approval.Tool))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	text := "Paused: the run waits for the person's approval, and the call has not been sent. No decision has been made yet.\n" +
		"Ask the person to run this in their own terminal:\n" + strings.Join(calls, "") + "Then call"
	if clientCanAsk {
		text = "Paused: the run has more questions for the person than one call can carry. To go on, call"
	}
	result := textResult(fmt.Sprintf("%s execute with {\"resume\": %q} and no script. Do not run the script again. The run expires after %g minutes.",
		text, ids[0], r.server.patience.Minutes()))
	result.Meta = mcp.Meta{runMeta: map[string]any{"resume": ids[0], "calls": r.calls.Load()}}
	r.server.park(r, keys...)
	return result
}

// post shows an approval to `toolpipe approve`, and refuses the call if it cannot.
func (r *run) post(q *question) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q.posting == nil && q.ctx.Err() == nil {
		var err error
		if q.posting, err = r.server.approvals.Post(q.id, *q.approval, q.expires); err != nil {
			q.settle(answer{err: err})
		}
	}
	return q.ctx.Err() == nil
}

// resume takes up a parked run. It grants nothing: decisions come from the state folder.
func (s *Server) resume(ctx context.Context, req *mcp.CallToolRequest, id string) *mcp.CallToolResult {
	r := s.unpark(byID+strings.TrimSpace(id), caller(req))
	if r == nil {
		return refusal("no paused run has the id %.40q: it was already resumed, or has expired; nothing was run", id)
	}
	r.rounds = 0
	for _, q := range r.openQuestions() {
		if q.posting == nil {
			continue
		}
		if decision, made, err := q.posting.Decision(); made {
			q.settle(answer{decision: decision, err: err})
		}
	}
	return r.attend(ctx, req)
}

func (s *Server) park(r *run, keys ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.keys = keys
	for _, key := range keys {
		s.parked[key] = r
	}
	// Its question ends the run sooner. The report stays a while, to say what it had done.
	r.expiry = time.AfterFunc(2*s.patience, func() {
		if s.unpark(keys[0], r.caller) != nil {
			r.cancel(context.Canceled)
		}
	})
}

// unpark hands a run to the one request that may attend it.
func (s *Server) unpark(key, caller string) *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.parked[key]
	if r == nil || r.caller != caller {
		return nil
	}
	r.expiry.Stop()
	for _, key := range r.keys {
		delete(s.parked, key)
	}
	return r
}
