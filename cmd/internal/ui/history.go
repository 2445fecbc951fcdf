package ui

import (
	"errors"
	"net/http"
	"strconv"
	"sync"
)

// A history keeps the last run of each lesson, and of the person's own script. A page
// that was closed or reloaded in mid-run learns from it which writes were made.
type history struct {
	mu   sync.Mutex
	last map[int]*pastRun // by the lesson's index
}

type pastRun struct {
	done   chan struct{}
	report *report // set before done closes
}

// begin makes a run its lesson's last, and returns what takes its report.
func (h *history) begin(lesson int) (end func(*report)) {
	run := &pastRun{done: make(chan struct{})}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last[lesson] = run
	return func(r *report) {
		run.report = r
		close(run.done)
	}
}

// lastReport waits for the end of a lesson's last run. It returns nil if there has been none.
func (h *history) lastReport(r *http.Request) (*report, error) {
	lesson, err := lessonOf(r)
	h.mu.Lock()
	run := h.last[lesson]
	h.mu.Unlock()
	if err != nil || run == nil {
		return nil, err
	}
	select {
	case <-run.done:
		return run.report, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func lessonOf(r *http.Request) (int, error) {
	index, err := strconv.Atoi(r.PathValue("lesson"))
	if err != nil || index < 0 || index > len(lessons) {
		return 0, errors.New("there is no such lesson")
	}
	return index, nil
}
