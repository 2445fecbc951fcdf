package ui

import (
	"net/http"
	"time"

	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/policy"
)

type question struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

var answers = map[string]policy.Answer{
	"allow":          policy.AllowOnce,
	"allow-for-run":  policy.AllowForRun,
	"refuse":         policy.Refuse,
	"refuse-and-end": policy.RefuseAndEnd,
}

// attendant sends a run's approvals to the page.
func attendant(events *eventQueue, runStarted time.Time) engine.Attendant {
	return engine.Attendant{
		AllAtOnce: true,
		CanAsk:    func(q *engine.Question) bool { return q.Approval != nil },
		Ask: func(q *engine.Question) {
			events.add(event{Call: &call{ID: q.ID, Awaits: "approval", Tool: q.Approval.Tool, Arguments: string(q.Approval.Arguments),
				StartMS: milliseconds(time.Since(runStarted))}})
			events.add(event{Question: &question{ID: q.ID, Text: q.Approval.Text()}})
			<-q.Context().Done()
			events.add(event{Settled: q.ID})
		},
	}
}

func (p *Playground) answer(w http.ResponseWriter, r *http.Request) {
	answer, known := answers[r.PathValue("answer")]
	if !known {
		http.Error(w, "the answers are allow, allow-for-run, refuse and refuse-and-end", http.StatusBadRequest)
		return
	}
	if run, err := p.engine.Find("", r.PathValue("id")); err == nil {
		for _, q := range run.Questions() {
			if q.ID == r.PathValue("id") {
				q.Decide(answer)
				return
			}
		}
	}
	http.Error(w, "that call no longer waits", http.StatusNotFound)
}
