package telemetry

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// A Run is the span and the measurements of one run.
type Run struct {
	operation

	mu    sync.Mutex
	waits map[Wait]int // parallel jobs may each wait, and the run counts once
}

// A Wait is what a run waits for.
type Wait string

// The kinds of wait.
const (
	ForPerson Wait = "person"
	ForWorker Wait = "worker"
)

// StartRun returns the context for the run's calls and programs.
func StartRun(ctx context.Context, id string, dry bool) (context.Context, *Run) {
	r := &Run{operation: begin(ctx, "run", []attribute.KeyValue{keyDryRun.Bool(dry)}), waits: map[Wait]int{}}
	r.span().SetAttributes(keyRun.String(id))
	instruments().active.Add(r.ctx, 1)
	return r.ctx, r
}

// Wait counts the run as waiting until done is called.
func (r *Run) Wait(what Wait) (done func()) {
	r.countWait(what, 1)
	return func() { r.countWait(what, -1) }
}

func (r *Run) countWait(what Wait, change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.waits[what]
	r.waits[what] += change
	if before == 0 || r.waits[what] == 0 {
		instruments().waiting.Add(r.ctx, int64(change), metric.WithAttributes(keyWaitsFor.String(string(what))))
	}
}

// End must be called once.
func (r *Run) End(status int, failure Failure) {
	instruments().active.Add(r.ctx, -1)
	r.end(instruments().runs, failure, keyStatus.Int(status))
}
