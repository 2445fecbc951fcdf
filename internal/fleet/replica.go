package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/toolpipe/toolpipe/internal/store/postgres"
)

const (
	beatInterval   = time.Second
	reconnectAfter = 200 * time.Millisecond
	everyone       = "toolpipe" // the channel on which all replicas listen
)

// A Replica is this process among those that share a database.
//
// It is alive while it holds the advisory lock of its id, on a connection of its own, and renews
// its row. Once another has taken that row away, its runs count as lost and can send no more
// writes. If it was only cut off, it ends them and joins again under a new id.
type Replica struct {
	*Database
	log     *slog.Logger
	stop    context.CancelFunc
	stopped chan struct{}
	working sync.WaitGroup // on relayed requests, and on the ends of runs
	backlog backlog

	mu       sync.Mutex
	id       int64 // 0 until it has joined
	away     error // why the database cannot be used
	runs     map[string]*Run
	handlers Handlers
	serving  map[string]context.CancelCauseFunc // relayed requests, by id
	asking   map[string]chan []byte             // and its own; a nil reply says that the owner is gone
}

// Join returns when it has joined, or has failed once. From then on it keeps trying by itself.
func (d *Database) Join(log *slog.Logger) *Replica {
	ctx, stop := context.WithCancel(context.Background())
	r := &Replica{
		Database: d, log: log, stop: stop, stopped: make(chan struct{}),
		runs: map[string]*Run{}, serving: map[string]context.CancelCauseFunc{}, asking: map[string]chan []byte{},
	}
	tried := make(chan struct{})
	go r.stay(ctx, sync.OnceFunc(func() { close(tried) }))
	<-tried
	return r
}

// Err says why the database cannot be used, if it cannot.
func (r *Replica) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.away
}

func (r *Replica) currentID() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.id
}

// try is send that does not wait for a database which is known to be away.
func (r *Replica) try(build func(*transaction)) error {
	if err := r.Err(); err != nil {
		return err
	}
	return r.send(build)
}

func (r *Replica) setAway(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case why != nil && r.away == nil:
		r.log.Error("runs are refused until the database is back", "error", why)
	case why == nil && r.away != nil:
		r.log.Info("the database is back")
	}
	r.away = why
}

func (r *Replica) stay(ctx context.Context, tried func()) {
	defer close(r.stopped)
	for {
		err := r.attend(ctx, tried)
		if ctx.Err() != nil {
			return
		}
		r.setAway(r.named(err))
		r.db.Reset() // the other connections are likely to be broken too
		tried()
		select {
		case <-time.After(reconnectAfter):
		case <-ctx.Done():
			return
		}
	}
}

const renewRow = `update replicas set seen = now() where id = $1 returning true`

// attend keeps the replica alive over one connection, until that fails.
func (r *Replica) attend(ctx context.Context, joined func()) error {
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	var beaten, swept time.Time
	for {
		var t transaction
		alive := false
		t.unhurried()
		t.row(renewRow, []any{r.currentID()}, &alive)
		if time.Since(beaten) >= beatInterval {
			beaten = time.Now()
			t.buryDead()
		}
		if time.Since(swept) >= time.Hour {
			swept = time.Now()
			r.working.Go(r.sweep)
		}
		deliver := r.collectRelays(&t)
		if err := sendOn(ctx, conn, &t); err != nil {
			return err
		}
		if !alive {
			return errors.New("it has not heard from this replica for too long")
		}
		deliver()
		r.setAway(nil)
		joined()
		r.flushBacklog(beatInterval / 2)
		if err := r.listen(ctx, conn, beaten.Add(beatInterval)); err != nil {
			return err
		}
	}
}

func sendOn(ctx context.Context, conn *pgx.Conn, t *transaction) error {
	ctx, cancel := context.WithTimeout(ctx, postgres.Patience)
	defer cancel()
	return conn.SendBatch(ctx, &t.Batch).Close()
}

// listen returns at a notification for this replica alone, or at a deadline.
func (r *Replica) listen(ctx context.Context, conn *pgx.Conn, deadline time.Time) error {
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for {
		heard, err := conn.WaitForNotification(waiting)
		switch {
		case err != nil && waiting.Err() != nil:
			return ctx.Err()
		case err != nil:
			return err
		case heard.Channel != everyone:
			return nil
		}
		if hear := r.handle().Hear; hear != nil {
			r.working.Go(func() { hear(heard.Payload) })
		}
	}
}

// connect returns the replica's own connection, with its lock taken and its row in place.
func (r *Replica) connect(ctx context.Context) (*pgx.Conn, error) {
	connecting, cancel := context.WithTimeout(ctx, postgres.Patience)
	defer cancel()
	pooled, err := r.db.Acquire(connecting)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	if err := r.register(ctx, conn); err != nil {
		_ = conn.Close(connecting)
		return nil, err
	}
	return conn, nil
}

func (r *Replica) register(ctx context.Context, conn *pgx.Conn) error {
	id, known := r.currentID(), false
	var renew transaction
	renew.row(renewRow, []any{id}, &known)
	if err := sendOn(ctx, conn, &renew); err != nil {
		return err
	}
	var t transaction
	if !known {
		id = 1 + rand.Int64N(1<<62)
		t.Queue(`insert into replicas (id) values ($1)`, id)
	}
	// The database may not yet know that the last connection, which holds the lock, is broken.
	t.Queue(`select pg_terminate_backend(pid) from pg_locks
		where locktype = 'advisory' and mode = 'ExclusiveLock' and (classid::bigint << 32 | objid::bigint) = $1`, id)
	t.Queue(`select pg_advisory_lock($1)`, id)
	t.Queue(`listen ` + everyone)
	t.Queue(fmt.Sprintf(`listen %s_%d`, everyone, id))
	if err := sendOn(ctx, conn, &t); err != nil || known {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.id = id
	for _, run := range r.runs {
		run.cancel(errLost)
	}
	return nil
}

// wake has a replica look at the rows that are meant for it. The column holds its id.
func wake(column string) string { return `pg_notify('` + everyone + `_' || ` + column + `, '')` }

// unlocked is true if the replica whose id is in the column has no connection.
func unlocked(column string) string { return `pg_try_advisory_xact_lock_shared(` + column + `)` }

// buryDead takes away the replicas that have stopped, and accounts for what they leave. A killed one
// loses its lock at once; a frozen one only falls silent. A database that has just started waits for them.
func (t *transaction) buryDead() {
	postgres.Lock(&t.Batch, "burial")
	t.Queue(`delete from replicas where case
		when greatest(seen, pg_postmaster_start_time()) < now() - interval '30 seconds' then true
		when seen < now() - interval '3 seconds' and pg_postmaster_start_time() < now() - interval '10 seconds' then ` + unlocked("id") + `
		else false end`)
	t.Queue(`with lost as (
			update runs set ended = now() where ended is null and replica not in (select id from replicas) returning id, caller)
		insert into notices (id, caller, run) select id, caller, id from lost on conflict do nothing`)
	t.Queue(`update rate_uses set ended = now() where ended = 'infinity' and replica not in (select id from replicas)`)
	t.Queue(`delete from rate_uses where ended < now() - interval '2 minutes'`)
}

// sweep deletes what nobody will ask for again. It is tried again in an hour.
func (r *Replica) sweep() {
	_ = r.send(func(t *transaction) {
		postgres.Lock(&t.Batch, "sweep")
		t.Queue(`delete from runs where ended < now() - interval '1 day'`)
		t.Queue(`delete from notices where made < now() - interval '1 day'`)
		t.Queue(`delete from relays where withdrawn and made < now() - interval '1 hour'`)
		t.Queue(`delete from tokens where used < now() - interval '30 days'`)
	})
}

// Close leaves the fleet, and closes the database. The runs must have ended.
func (r *Replica) Close() error {
	r.stop()
	<-r.stopped
	r.mu.Lock()
	for _, cancel := range r.serving {
		cancel(ErrDetached)
	}
	clear(r.runs) // nobody has their reports, so they are lost
	r.mu.Unlock()
	r.working.Wait()
	defer r.Database.Close()
	if left := r.flushBacklog(postgres.Patience); left > 0 {
		return fmt.Errorf("the database %s is away, so %d records of runs that have ended are lost", r.db, left)
	}
	// If this fails, the others will notice.
	_ = r.try(func(t *transaction) { t.Queue(`delete from replicas where id = $1`, r.id) })
	return nil
}
