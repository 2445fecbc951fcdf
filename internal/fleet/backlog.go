package fleet

import (
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// maxBacklog is never reached in an outage of any length by the runs that were under way, and no others start.
const maxBacklog = 1_000_000

// A backlog is the transactions that wait for the database to come back, in order.
type backlog struct {
	mu    sync.Mutex
	queue []func(*transaction)
}

func (b *backlog) first() (build func(*transaction), length int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) == 0 {
		return nil, 0
	}
	return b.queue[0], len(b.queue)
}

// eventually carries out a transaction now, or else when the database is back. It must do no harm if repeated.
func (r *Replica) eventually(build func(*transaction)) {
	if _, waiting := r.backlog.first(); waiting == 0 && r.try(build) == nil {
		return
	}
	r.backlog.mu.Lock()
	defer r.backlog.mu.Unlock()
	if len(r.backlog.queue) < maxBacklog {
		r.backlog.queue = append(r.backlog.queue, build)
	}
}

// flushBacklog works for about the time given, and returns how much is left. Calls must not overlap.
func (r *Replica) flushBacklog(within time.Duration) (left int) {
	for deadline := time.Now().Add(within); ; {
		build, left := r.backlog.first()
		if left == 0 || time.Now().After(deadline) {
			return left
		}
		err := r.send(build)
		if err != nil && !hopeless(err) {
			return left
		}
		if err != nil {
			r.log.Error("the database refuses a record", "error", err)
		}
		r.backlog.mu.Lock()
		r.backlog.queue = r.backlog.queue[1:]
		r.backlog.mu.Unlock()
	}
}

// hopeless reports whether the fault lies in the data, so that no later try would do better.
func hopeless(err error) bool {
	const badData, brokenConstraint, tooLarge = "22", "23", "54"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code[:2] == badData || failure.Code[:2] == brokenConstraint || failure.Code[:2] == tooLarge)
}
