package rulebook

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

type rate struct {
	policy.Rate
	slots chan struct{} // nil without Parallel
	*usage
}

// A usage is what has been counted against a rate. It outlives an edit of the policy.
type usage struct {
	window []time.Time // when the calls of the last minute began, oldest first
}

// Succeed has a new book go on with the counts of an old one, for each pattern that both have a rate for.
func (book *Rulebook) Succeed(old *Rulebook) {
	book.counting = old.counting
	left := slices.Clone(old.rules)
	for _, r := range book.rules {
		i := slices.IndexFunc(left, func(o *rule) bool { return r.rate != nil && o.rate != nil && o.pattern == r.pattern })
		if i < 0 {
			continue
		}
		r.rate.usage = left[i].rate.usage
		if r.rate.Parallel == left[i].rate.Parallel {
			r.rate.slots = left[i].rate.slots
		}
		left = slices.Delete(left, i, i+1)
	}
}

func (r *rate) prepare(key string) error {
	for name, n := range map[string]int{"perMinute": r.PerMinute, "parallel": r.Parallel, "perRun": r.PerRun} {
		if n < 0 {
			return fmt.Errorf("%s.%s is %d; it must be at least 1", key, name, n)
		}
	}
	if r.PerMinute == 0 && r.Parallel == 0 && r.PerRun == 0 {
		return fmt.Errorf("%s needs perMinute, parallel or perRun, of at least 1; to allow no calls, use policy.deny", key)
	}
	if r.Parallel > 0 {
		r.slots = make(chan struct{}, r.Parallel)
	}
	return nil
}

// delay returns how long it is until the window has room.
func (r *rate) delay(now time.Time) time.Duration {
	for len(r.window) > 0 && now.Sub(r.window[0]) >= time.Minute {
		r.window = r.window[1:]
	}
	if r.PerMinute == 0 || len(r.window) < r.PerMinute {
		return 0
	}
	return time.Minute - now.Sub(r.window[0])
}

// Pace names the rates for which the tool's calls may have to wait.
func (t *ToolRules) Pace() string {
	var names []string
	for _, r := range t.rates {
		if r.rate.PerMinute > 0 || r.rate.Parallel > 0 {
			names = append(names, r.String())
		}
	}
	return strings.Join(names, " and ")
}

// A Quota is one run's share of a [Rulebook]'s rates.
type Quota struct {
	slots chan struct{}
	used  map[*usage]int

	// TakeTurn, if set, counts a call against its rates on all replicas together, or says how long to wait.
	TakeTurn func(map[string]policy.Rate) (release func(), wait time.Duration, err error)
}

// NewQuota returns a Quota for a run that may have so many calls in flight.
func NewQuota(parallelCalls int) *Quota {
	return &Quota{slots: make(chan struct{}, parallelCalls), used: map[*usage]int{}}
}

// Check returns an error if the run has used up a perRun of the tool's. With spend,
// it otherwise counts one call that will not be sent, as in a dry run.
func (q *Quota) Check(t *ToolRules, spend bool) error {
	t.rulebook.counting.Lock()
	defer t.rulebook.counting.Unlock()
	err := q.exhausted(t)
	if err == nil && spend {
		for _, r := range t.rates {
			q.used[r.rate.usage]++
		}
	}
	return err
}

func (q *Quota) exhausted(t *ToolRules) error {
	for _, r := range t.rates {
		if r.rate.PerRun > 0 && q.used[r.rate.usage] >= r.rate.PerRun {
			return fmt.Errorf("this run has made all the calls that %s allows (perRun is %d)", r, r.rate.PerRun)
		}
	}
	return nil
}

// Admit waits until a call may be sent, and counts it. The caller calls release when
// the call has ended. The error is ctx's, TakeTurn's, or that of [Quota.Check].
func (q *Quota) Admit(ctx context.Context, t *ToolRules) (release func(), err error) {
	for {
		freeSlots, err := q.takeSlots(ctx, t)
		if err != nil {
			return nil, err
		}
		endTurn, delay, err := q.takeTurn(t)
		release = func() {
			if endTurn != nil {
				endTurn()
			}
			freeSlots()
		}
		if delay == 0 && err == nil {
			delay, err = q.count(t)
		}
		if delay == 0 && err == nil {
			return release, nil
		}
		release() // other tools may use the slots meanwhile
		if err != nil {
			return nil, err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// takeTurn names each rate by what replicas agree on, wherever the rule stands in its list.
func (q *Quota) takeTurn(t *ToolRules) (release func(), wait time.Duration, err error) {
	if q.TakeTurn == nil {
		return nil, 0, nil
	}
	rates := map[string]policy.Rate{}
	for _, r := range t.rates {
		name := fmt.Sprintf("%q %q", r.scope, r.pattern)
		for rates[name] != (policy.Rate{}) { // two rules have one pattern
			name += "+"
		}
		if r.rate.PerMinute > 0 || r.rate.Parallel > 0 {
			rates[name] = r.rate.Rate
		}
	}
	if len(rates) == 0 {
		return nil, 0, nil
	}
	return q.TakeTurn(rates)
}

// takeSlots takes them in one order for all calls, so that no two wait for each other.
func (q *Quota) takeSlots(ctx context.Context, t *ToolRules) (release func(), err error) {
	var wanted []chan struct{}
	for _, r := range t.rates {
		if r.rate.slots != nil {
			wanted = append(wanted, r.rate.slots)
		}
	}
	wanted = append(wanted, q.slots)
	held := 0
	release = func() {
		for _, slots := range wanted[:held] {
			<-slots
		}
	}
	for _, slots := range wanted {
		select {
		case slots <- struct{}{}:
			held++
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			release()
			return nil, ctx.Err()
		}
	}
	return release, nil
}

// count enters a call in all of the tool's rates, or in none if it must wait.
func (q *Quota) count(t *ToolRules) (delay time.Duration, err error) {
	t.rulebook.counting.Lock()
	defer t.rulebook.counting.Unlock()
	now := time.Now()
	for _, r := range t.rates {
		delay = max(delay, r.rate.delay(now))
	}
	if err := q.exhausted(t); err != nil || delay > 0 {
		return delay, err
	}
	for _, r := range t.rates {
		q.used[r.rate.usage]++
		if r.rate.PerMinute > 0 {
			r.rate.window = append(r.rate.window, now)
		}
	}
	return 0, nil
}
