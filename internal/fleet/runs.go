package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

var errLost = errors.New("this replica was out of the database's reach for too long, and its runs were given up as lost")

// A Run is one run of this replica. The others learn of it when it sends a write or outlives
// its request, and count it as lost if the replica stops before its caller has the last report.
type Run struct {
	replica   *Replica
	owner     int64 // the replica's id at the start
	id        string
	caller    string
	digest    string
	cancel    context.CancelCauseFunc
	published atomic.Bool
}

// Begin costs no round trip. Runs with the same digest are the same call. cancel is called if the run is given up as lost.
func (r *Replica) Begin(id, caller, digest string, cancel context.CancelCauseFunc) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := &Run{replica: r, owner: r.id, id: id, caller: caller, digest: digest, cancel: cancel}
	r.runs[id] = run
	return run
}

func (run *Run) publish(t *transaction) {
	run.published.Store(true)
	t.Queue(`insert into runs (id, replica, caller, digest) values ($1, $2, $3, $4) on conflict do nothing`, run.id, run.owner, run.caller, run.digest)
}

// Publish lets the other replicas find the run.
func (run *Run) Publish() {
	run.published.Store(true)
	run.replica.eventually(run.publish)
}

// SetGivenUp says whether the run's caller has left without learning its id.
func (run *Run) SetGivenUp(givenUp bool) {
	run.replica.eventually(func(t *transaction) { t.Queue(`update runs set given_up = $2 where id = $1`, run.id, givenUp) })
}

// End notes how the run ended. It does not wait: a run had better be reported as lost in vain, than not at all.
func (run *Run) End(ending string) {
	r := run.replica
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runs[run.id] == nil { // it has ended before, or the replica is closed
		return
	}
	delete(r.runs, run.id)
	if !run.published.Load() {
		return
	}
	r.working.Go(func() {
		r.eventually(func(t *transaction) {
			t.Queue(`update runs set ending = $2, ended = now() where id = $1 and ended is null`, run.id, asText(ending))
		})
	})
}

// A Past is what the fleet knows of a run.
type Past struct {
	Caller string
	Owner  int64               // the other replica on which it goes on, or else 0
	Lost   bool                // with its replica
	Ending string              // may be empty for one that has only just ended
	Audit  []policy.AuditEntry // unless it goes on
}

// Recall finds a run that this replica does not have. For one that is still open, it waits
// until the run's replica gives a sign of life, or is given up.
func (r *Replica) Recall(ctx context.Context, id string) (past Past, found bool, err error) {
	var asked *time.Time
	for pause := time.Millisecond; ; pause = min(2*pause, reconnectAfter) {
		var open, alive bool
		err := r.try(func(t *transaction) {
			t.each(`select caller, replica, ended is null, ended is not null and ending is null, coalesce(ending, ''),
					coalesce($2, now()), exists (select from replicas where id = runs.replica and seen > $2) from runs where id = $1`,
				[]any{asText(id), asked}, []any{&past.Caller, &past.Owner, &open, &past.Lost, &past.Ending, &asked, &alive}, func() { found = true })
			t.unhurried()
			t.Queue(`select `+wake("replica")+` from runs where id = $1 and ended is null`, asText(id))
		})
		switch {
		case err != nil || !found:
			return past, false, err
		case !open || past.Owner == r.currentID():
			past.Owner = 0
			err = r.ReadAudit(ctx, time.Time{}, id, func(entry policy.AuditEntry) { past.Audit = append(past.Audit, entry) })
			return past, true, err
		case alive:
			return past, true, nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return past, false, ctx.Err()
		}
	}
}

// An Unheard is a run whose caller may have missed what became of it.
type Unheard struct {
	Run     string
	GivenUp bool
}

// Unheard returns the runs of the same call that were given up, are open on another replica, or were lost in the last hour.
func (r *Replica) Unheard(caller, digest string) (runs []Unheard, err error) {
	var run Unheard
	err = r.try(func(t *transaction) {
		t.each(`select id, given_up from runs where caller = $1 and digest = $2 and ending is null and not heard
				and case when ended is null then given_up or replica <> $3 else ended > now() - interval '1 hour' end`,
			[]any{caller, digest, r.currentID()}, []any{&run.Run, &run.GivenUp}, func() { runs = append(runs, run) })
	})
	return runs, err
}

// A Notice is news of a run, for its caller's next report. With no text, it says that the run was lost.
type Notice struct{ Run, Text string }

// Notify leaves a notice for a caller.
func (r *Replica) Notify(caller string, n Notice) {
	id := rand.Text()
	r.eventually(func(t *transaction) {
		t.Queue(`insert into notices (id, caller, run, text) values ($1, $2, $3, $4) on conflict do nothing`, id, caller, n.Run, asText(n.Text))
	})
}

// TakeNotices returns a caller's oldest notices, once. Those that it cannot take wait for a later call.
func (r *Replica) TakeNotices(caller string, most int) (notices []Notice) {
	var n Notice
	_ = r.try(func(t *transaction) {
		t.each(`delete from notices where id in (select id from notices where caller = $1 order by made limit $2 for update skip locked)
			returning run, coalesce(text, '')`, []any{caller, most}, []any{&n.Run, &n.Text}, func() { notices = append(notices, n) })
	})
	return notices
}

// Heard is for a run whose fate the very client that made it has been told.
func (r *Replica) Heard(caller, run string) {
	r.eventually(func(t *transaction) {
		t.Queue(`delete from notices where caller = $1 and run = $2`, caller, run)
		t.Queue(`update runs set heard = true where id = $1 and ended is not null`, run)
	})
}
