package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolpipe/toolpipe/internal/telemetry"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/worker"
)

// A run is never ended to make room, so each caller has places that no other can take.
// Runs that wait for the person keep their workers, so they may not have them all.
var (
	workerPlaces = quota{own: 4, shared: 20, most: 64}
	askingPlaces = quota{own: 4, shared: 12, most: 48}
	queuePlaces  = quota{own: 16, shared: 240, most: 1024}
)

// A quota gives each caller some places of its own, and then those that all share.
type quota struct {
	own, shared int
	most        int // of both kinds, however many callers there are
}

// A tally is how many places each caller holds.
type tally map[string]int

func (t tally) add(caller string, n int) {
	t[caller] += n
	if t[caller] == 0 {
		delete(t, caller)
	}
}

func (q quota) hasRoom(held tally, caller string) bool {
	all, shared := 0, 0
	for _, n := range held {
		all += n
		shared += max(0, n-q.own)
	}
	return all < q.most && (held[caller] < q.own || shared < q.shared)
}

// A queue hands out the workers. No run waits in it that workerPlaces has room for.
type queue struct {
	mu      sync.Mutex
	working tally
	waiting tally
	line    []*turn // the oldest first
}

type turn struct {
	caller string
	come   chan struct{} // closed when it has a worker
}

func newQueue() *queue { return &queue{working: tally{}, waiting: tally{}} }

// join asks for a worker. Unless it fails, leave must follow.
func (q *queue) join(caller string, bounded bool) (*turn, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if bounded && !workerPlaces.hasRoom(q.working, caller) && !queuePlaces.hasRoom(q.waiting, caller) {
		return nil, fmt.Errorf("the queue for a worker is full, with %d of your runs in it, and nothing was run; try again when some have ended", q.waiting[caller])
	}
	t := &turn{caller: caller, come: make(chan struct{})}
	q.line = append(q.line, t)
	q.waiting.add(caller, 1)
	q.serve()
	return t, nil
}

// leave gives back a turn's worker, or its place in the line.
func (q *queue) leave(t *turn) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.takeFromLine(t) {
		q.working.add(t.caller, -1)
		q.serve()
	}
}

// serve gives a free worker to the oldest run of the callers that hold the fewest.
func (q *queue) serve() {
	for len(q.line) > 0 {
		next := slices.MinFunc(q.line, func(a, b *turn) int { return q.working[a.caller] - q.working[b.caller] })
		if !workerPlaces.hasRoom(q.working, next.caller) {
			return
		}
		q.takeFromLine(next)
		q.working.add(next.caller, 1)
		close(next.come)
	}
}

func (q *queue) takeFromLine(t *turn) (found bool) {
	i := slices.Index(q.line, t)
	if i < 0 {
		return false
	}
	q.line = slices.Delete(q.line, i, i+1)
	q.waiting.add(t.caller, -1)
	return true
}

// Queued reports whether the run is a script that has not yet got a worker.
func (r *Run) Queued() bool { return r.req.Tool == "" && !r.hasWorker.Load() }

// runInTurn runs the script once it has a worker. Until then it loads and forks no workspace.
func (r *Run) runInTurn() (worker.Result, error) {
	if len(r.req.Source) > r.engine.config.Limits.ScriptKB<<10 {
		return r.engine.pool.Run(r.ctx, worker.Job{Script: r.req.Script}) // which refuses it at once
	}
	bounded := r.output != nil // a program that streams its runs holds them itself
	t, err := r.engine.queue.join(r.req.Caller, bounded)
	if err != nil {
		return worker.Ended(err)
	}
	defer r.engine.queue.leave(t)
	if err := r.awaitTurn(t); err != nil {
		return worker.Ended(err)
	}
	r.hasWorker.Store(true)
	result, err := r.runStored()
	if limit := result.Limit; limit != nil && limit.Key == "timeoutSeconds" && r.queuedFor > 0 {
		limit.What += fmt.Sprintf(", counting %.1f s that it waited for a free worker", r.queuedFor.Seconds())
	}
	return result, err
}

func (r *Run) awaitTurn(t *turn) error {
	select {
	case <-t.come:
		return context.Cause(r.ctx)
	default:
	}
	defer r.traced.Wait(telemetry.ForWorker)()
	limit := cmp.Or(r.req.Timeout, r.engine.config.Limits.Timeout())
	var timeUp <-chan time.Time
	if limit > 0 {
		timeUp = time.After(limit - time.Since(r.started))
	}
	select {
	case <-t.come:
	case <-timeUp:
	case <-r.ctx.Done():
	}
	r.queuedFor = time.Since(r.started)
	if limit > 0 && r.queuedFor >= limit {
		return &policy.LimitError{Key: "timeoutSeconds", Value: limit.Seconds(), What: "the run spent all its time waiting for a free worker, and nothing was run"}
	}
	return context.Cause(r.ctx)
}
