package ui

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/internal/engine"
)

// runArguments are those of the execute tool that the page offers.
type runArguments struct {
	Script string `json:"script"`
	DryRun bool   `json:"dry_run,omitzero"`
}

// An event is one line of a run's response. It has one field set.
type event struct {
	Started  string    `json:"started,omitzero"` // the id that stops the run
	Call     *call     `json:"call,omitzero"`    // one that has begun to wait, or has ended
	Question *question `json:"question,omitzero"`
	Settled  string    `json:"settled,omitzero"` // a question's id
	Report   *report   `json:"report,omitzero"`  // always the last
}

// run runs a script and streams its events. The run ends if the page goes away.
func (p *Playground) run(w http.ResponseWriter, r *http.Request) {
	lesson, err := lessonOf(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	var args runArguments
	limit := p.engine.Config().Limits.ScriptKB
	body := http.MaxBytesReader(w, r.Body, int64(server.MaxRequestBytes(limit)))
	if err := json.UnmarshalRead(body, &args, json.RejectUnknownMembers(true)); err != nil {
		if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
			err = fmt.Errorf("the script is too long (limits.scriptKB is %d)", limit)
		}
		http.Error(w, err.Error()+"; nothing was run", http.StatusBadRequest)
		return
	}
	started := time.Now()
	events := &eventQueue{added: make(chan struct{}, 1)}
	run, err := p.engine.Start(args.request(events, started))
	if err != nil {
		http.Error(w, err.Error()+"; nothing was run", http.StatusServiceUnavailable)
		return
	}
	events.add(event{Started: run.ID()})
	remember := p.history.begin(lesson)
	go func() {
		last := p.describeRun(r.Context(), args, run.Attend(r.Context(), attendant(events, started)), started)
		remember(last)
		events.add(event{Report: last})
	}()

	w.Header().Set("Content-Type", "application/x-ndjson")
	for {
		for _, e := range events.take() {
			writeLine(w, e)
			if e.Report != nil {
				return
			}
		}
		_ = http.NewResponseController(w).Flush()
	}
}

// request returns what starts the script, and tells the page of its calls.
func (args runArguments) request(events *eventQueue, started time.Time) engine.Request {
	req := engine.Request{DryRun: args.DryRun}
	req.Source = args.Script
	req.OnSend = func(c capabilities.Call) {
		sent := describeCall(c, started)
		sent.Awaits = "answer"
		events.add(event{Call: sent})
	}
	req.OnCall = func(c capabilities.Call) { events.add(event{Call: describeCall(c, started)}) }
	return req
}

func (p *Playground) stop(w http.ResponseWriter, r *http.Request) {
	run, err := p.engine.Find("", r.PathValue("id"))
	if err != nil {
		http.Error(w, "that run has ended", http.StatusNotFound)
		return
	}
	run.Cancel()
}

// An eventQueue lets a run go on at its own pace, however slowly the page reads.
type eventQueue struct {
	added  chan struct{}
	mu     sync.Mutex
	events []event
}

func (q *eventQueue) add(e event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.events = append(q.events, e)
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// take waits for events, and removes them.
func (q *eventQueue) take() (events []event) {
	<-q.added
	q.mu.Lock()
	defer q.mu.Unlock()
	events, q.events = q.events, nil
	return events
}
