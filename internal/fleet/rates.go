package fleet

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/toolpipe/toolpipe/internal/store/postgres"
	"github.com/toolpipe/toolpipe/policy"
)

// A call counts against perMinute until a minute after its end, since only then is it sure to have
// reached the upstream. Until its end, its row says 'infinity'.
const takeTurn = `
	with wanted as (select * from unnest($3::text[], $4::bigint[], $5::bigint[]) as w (rate, per_minute, parallel)),
	wait as (select coalesce(max(greatest(
		case when parallel > 0 and parallel <= (select count(*) from rate_uses where rate = wanted.rate and ended = 'infinity') then 0.02 end,
		case when per_minute > 0 then (
			select extract(epoch from least(ended, now()) + interval '1 minute' - now()) from rate_uses
			where rate = wanted.rate and ended > now() - interval '1 minute' order by ended desc offset per_minute - 1 limit 1) end
	)), 0)::float8 as seconds from wanted),
	taken as (insert into rate_uses (id, rate, replica, ended) select $1, rate, $2, 'infinity' from wanted, wait where seconds = 0)
	select seconds from wait`

// TakeTurn counts a call against the rates, by their names, on all replicas together. If one
// has no room, it counts nothing and says when to try again. Else release must follow the call.
func (r *Replica) TakeTurn(rates map[string]policy.Rate) (release func(), wait time.Duration, err error) {
	names := slices.Sorted(maps.Keys(rates)) // so that no two calls wait for each other
	var perMinute, parallel []int
	for _, name := range names {
		perMinute = append(perMinute, rates[name].PerMinute)
		parallel = append(parallel, rates[name].Parallel)
	}
	id := rand.Text()
	release = func() {
		r.eventually(func(t *transaction) {
			t.unhurried()
			t.Queue(`update rate_uses set ended = clock_timestamp() where id = $1 and ended = 'infinity'`, id)
		})
	}
	var seconds float64
	err = r.try(func(t *transaction) {
		t.unhurried() // the call's audit line follows
		for _, name := range names {
			postgres.Lock(&t.Batch, "rate", name)
		}
		t.row(takeTurn, []any{id, r.currentID(), names, perMinute, parallel}, &seconds)
	})
	switch {
	case err != nil:
		release() // it may have been counted
		return nil, 0, err
	case seconds > 0:
		return nil, max(time.Millisecond, time.Duration(seconds*float64(time.Second))), nil
	}
	return release, 0, nil
}
