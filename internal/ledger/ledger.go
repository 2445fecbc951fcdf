// Package ledger counts the memory that tool calls take on their way from a worker to a tool and back.
// Each command has an [Account], which holds its arguments and its result.
//
// Arguments count against a [Budget] of their run's, as sent and as parsed, and are refused beyond it. Results of
// all runs share one [Ledger], and wait instead: a small one never does; others share their
// caller's pool, and one that finds it full waits for that caller's lane, in which one result at a
// time may grow to any size. A reader that waits reads no further, which slows its sender.
//
// A [Claim] is in the pool or in the lane, never both, and in neither once released.
// Whoever holds a claim must not wait for another, or it could wait for itself.
package ledger

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	smallBytes = 256 << 10
	poolBytes  = 24 << 20
	lingerTime = time.Second
)

// A Budget is the bytes that one run's arguments may take together.
type Budget struct {
	Limit int64
	used  atomic.Int64
}

// An Account is what one command holds. It belongs to that command's goroutine.
type Account struct {
	Budget *Budget
	Result *Claim
	bytes  int64
}

// Add counts bytes of arguments, and reports whether they fit.
func (a *Account) Add(bytes int) bool {
	a.bytes += int64(bytes)
	return a.Budget.used.Add(int64(bytes)) <= a.Budget.Limit
}

// TakeOver moves another account's arguments to this one.
func (a *Account) TakeOver(from *Account) {
	a.Budget = from.Budget
	a.bytes += from.bytes
	from.bytes = 0
}

// Clear gives all back at once, for a command that goes on to another call.
func (a *Account) Clear() {
	a.Add(int(-a.bytes))
	a.Result.Release()
}

// Close gives the arguments back, and the result when ctx ends, or soon. A worker ends a
// call's context once it has taken the reply, so that replies do not pile up on their way.
func (a *Account) Close(ctx context.Context) {
	a.Add(int(-a.bytes))
	if claim := a.Result; claim != nil && claim.size > smallBytes {
		ctx, cancel := context.WithTimeout(ctx, lingerTime)
		context.AfterFunc(ctx, func() {
			cancel()
			claim.Release()
		})
	}
}

// A Ledger has a pool and a lane for each caller, so that one's slow downloads hold up no
// other's. A nil Ledger bounds nothing.
type Ledger struct {
	shares sync.Map // *share by caller
}

type share struct {
	pool *semaphore.Weighted
	lane chan struct{}
}

// New returns an empty Ledger.
func New() *Ledger { return new(Ledger) }

type callerKey struct{}

// WithCaller returns a context under which claims grow at that caller's cost. Those that
// name none, as on a connection that all callers use, count as one more caller's.
func WithCaller(ctx context.Context, caller string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

func (l *Ledger) shareOf(ctx context.Context) *share {
	caller, _ := ctx.Value(callerKey{}).(string)
	found, _ := l.shares.LoadOrStore(caller, &share{semaphore.NewWeighted(poolBytes), make(chan struct{}, 1)})
	return found.(*share)
}

// A Claim is one result's share of a Ledger. One goroutine may grow it, and any may
// release it. A nil Claim holds nothing.
type Claim struct {
	ledger *Ledger
	lease  time.Duration
	size   int

	mu       sync.Mutex
	share    *share // nil while it is small
	pooled   int64
	inLane   bool
	released bool
}

// Claim returns an empty claim, for a reader that ends with its call.
func (l *Ledger) Claim() *Claim { return l.Lease(0) }

// Lease returns a claim that leaves the lane by itself after the given time. It is for
// a connection that outlasts its calls, which could otherwise stall there for good.
func (l *Ledger) Lease(lease time.Duration) *Claim {
	if l == nil {
		return nil
	}
	return &Claim{ledger: l, lease: lease}
}

// Grow counts bytes that have just been read, and waits until there is room for more.
func (c *Claim) Grow(ctx context.Context, bytes int) error {
	if c == nil {
		return nil
	}
	c.size += bytes
	if c.size <= smallBytes || c.fits(ctx, int64(bytes)) {
		return nil
	}
	select {
	case c.share.lane <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.share.pool.Release(c.pooled)
	c.pooled = 0
	c.inLane = !c.released
	if c.released {
		<-c.share.lane
	} else if c.lease > 0 {
		time.AfterFunc(c.lease, c.Release)
	}
	return nil
}

func (c *Claim) fits(ctx context.Context, bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inLane || c.released {
		return true
	}
	if c.share == nil {
		c.share = c.ledger.shareOf(ctx)
	}
	if !c.share.pool.TryAcquire(bytes) {
		return false
	}
	c.pooled += bytes
	return true
}

// Release gives the room back. The claim counts nothing after that.
func (c *Claim) Release() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pooled > 0 {
		c.share.pool.Release(c.pooled)
	}
	if c.inLane {
		<-c.share.lane
	}
	c.pooled, c.inLane, c.released = 0, false, true
}

// Reader returns a reader that grows the claim by what is read from it.
func (c *Claim) Reader(ctx context.Context, from io.Reader) io.Reader { return reader{ctx, c, from} }

type reader struct {
	ctx   context.Context
	claim *Claim
	from  io.Reader
}

func (r reader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p[:min(len(p), smallBytes)])
	if waitErr := r.claim.Grow(r.ctx, n); waitErr != nil {
		return n, waitErr
	}
	return n, err
}
