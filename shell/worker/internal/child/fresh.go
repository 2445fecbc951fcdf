package child

import (
	"sync/atomic"
	"time"
)

// A tally counts a run's changes of one kind, so that what it learnt from the
// parent can serve again for as long as it has made none.
type tally struct{ atomic.Int64 }

// Other runs and the host change files too, and are not counted.
const freshFor = 10 * time.Millisecond

// A stamp is taken before asking the parent, and says whether the answer still holds.
type stamp struct {
	of    *tally
	count int64
	taken time.Time
}

func (t *tally) stamp() stamp { return stamp{t, t.Load(), time.Now()} }

func (s stamp) fresh() bool { return s.freshFor(freshFor) }

func (s stamp) freshFor(age time.Duration) bool {
	return s.of.Load() == s.count && time.Since(s.taken) < age
}

// changes are counted once they have been sent.
type changes struct {
	toNames    tally // to where a path leads, or who may open it
	toAnything tally
}

func (c *changes) nameChanged() {
	c.toNames.Add(1)
	c.toAnything.Add(1)
}

func (c *changes) contentChanged() { c.toAnything.Add(1) }
