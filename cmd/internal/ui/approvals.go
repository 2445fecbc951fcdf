package ui

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

// How long a question keeps its run's worker, as for an MCP client.
const patience = 10 * time.Minute

type question struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

var answers = map[string]policy.Answer{"allow": policy.AllowOnce, "allow-for-run": policy.AllowForRun, "refuse": policy.Refuse}

// asker returns the Ask of a run that sends its questions to the page.
func (p *Playground) asker(events *eventQueue, endRun func()) func(context.Context, policy.Question) (policy.Answer, error) {
	return func(ctx context.Context, q policy.Question) (policy.Answer, error) {
		answered := make(chan policy.Answer, 1)
		p.questions.Store(q.ID, answered)
		events.add(event{Question: &question{ID: q.ID, Text: q.Text()}})
		defer events.add(event{Settled: q.ID})
		defer p.questions.Delete(q.ID)
		select {
		case answer := <-answered:
			return answer, nil
		case <-ctx.Done():
			return policy.Refuse, ctx.Err()
		case <-time.After(patience):
			endRun()
			return policy.Refuse, errors.New("nobody answered in time")
		}
	}
}

func (p *Playground) answer(w http.ResponseWriter, r *http.Request) {
	answer, known := answers[r.PathValue("answer")]
	if !known {
		http.Error(w, "the answers are allow, allow-for-run and refuse", http.StatusBadRequest)
		return
	}
	answered, waiting := p.questions.LoadAndDelete(r.PathValue("id"))
	if !waiting {
		http.Error(w, "that call no longer waits", http.StatusNotFound)
		return
	}
	answered.(chan policy.Answer) <- answer
}
