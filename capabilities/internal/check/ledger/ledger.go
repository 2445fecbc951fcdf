// Package ledger bounds the memory that results take on their way through the broker,
// however many calls are in flight.
//
// A small result never waits. Others share a pool, and one that finds the pool full
// waits for the lane, in which one result at a time may grow to any size. A reader
// that waits reads no further, which slows its sender down.
package ledger

import (
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	smallBytes = 256 << 10
	poolBytes  = 24 << 20
	lingerTime = time.Second
)

// A Room is the pool and the lane. A nil Room bounds nothing.
type Room struct {
	pool *semaphore.Weighted
	lane chan struct{}
}

// New returns an empty Room.
func New() *Room { return &Room{semaphore.NewWeighted(poolBytes), make(chan struct{}, 1)} }

// A Claim is one result's share of a Room. One goroutine may grow it, and any may
// release it. A nil Claim holds nothing.
type Claim struct {
	room  *Room
	lease time.Duration
	size  int

	mu       sync.Mutex
	pooled   int64
	inLane   bool
	released bool
}

// Claim returns an empty claim, for a reader that ends with its call.
func (r *Room) Claim() *Claim { return r.Lease(0) }

// Lease returns a claim that leaves the lane by itself after the given time. It is for
// a connection that outlasts its calls, which could otherwise stall there for good.
func (r *Room) Lease(lease time.Duration) *Claim {
	if r == nil {
		return nil
	}
	return &Claim{room: r, lease: lease}
}

// Grow counts bytes that have just been read, and waits until there is room for more.
func (c *Claim) Grow(ctx context.Context, bytes int) error {
	if c == nil {
		return nil
	}
	if c.size += bytes; c.size <= smallBytes || c.fits(int64(bytes)) {
		return nil
	}
	select {
	case c.room.lane <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.room.pool.Release(c.pooled)
	if c.pooled, c.inLane = 0, !c.released; c.released {
		<-c.room.lane
	} else if c.lease > 0 {
		time.AfterFunc(c.lease, c.Release)
	}
	return nil
}

func (c *Claim) fits(bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inLane || c.released {
		return true
	}
	if !c.room.pool.TryAcquire(bytes) {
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
	c.room.pool.Release(c.pooled)
	if c.inLane {
		<-c.room.lane
	}
	c.pooled, c.inLane, c.released = 0, false, true
}

// Linger releases the claim when ctx ends, or soon. A worker ends a call's context once
// it has taken the reply, so that replies do not pile up on their way to it.
func (c *Claim) Linger(ctx context.Context) {
	if c == nil || c.size <= smallBytes {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lingerTime)
	context.AfterFunc(ctx, func() {
		cancel()
		c.Release()
	})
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
