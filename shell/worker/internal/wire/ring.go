package wire

import (
	"sync/atomic"
	"unsafe"
)

// A ring is memory that both processes have mapped. It carries the bodies of the parent's
// large frames, in order, which spares the kernel a page for each 4 KB; a body that finds no room takes the pipe.
// The parent reads nothing from it but the limit, and a false one spoils only what that worker is sent.
type ring struct {
	limit *atomic.Uint64 // how far moved may go in the parent; 0 until the worker has the ring
	bytes []byte
	moved uint64 // bytes put in or taken out, by this process
}

// RingSize is the memory for a ring.
const RingSize = 2 << 20

// A smaller body costs less in the same write as its header.
const worthSharing = 16 << 10

func newRing(memory []byte) *ring {
	const cacheLine = 64
	return &ring{limit: (*atomic.Uint64)(unsafe.Pointer(&memory[0])), bytes: memory[cacheLine:]}
}

// SendThrough has large bodies sent through memory, or with nil no longer.
func (c *Conn) SendThrough(memory []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sending = nil
	if memory != nil {
		c.sending = newRing(memory)
	}
}

// ReceiveThrough lets the other end send large bodies through memory, if that is not nil.
func (c *Conn) ReceiveThrough(memory []byte) {
	if memory != nil {
		c.receiving = newRing(memory)
		c.receiving.take(nil)
	}
}

func (r *ring) suits(size int) bool {
	return r != nil && size >= worthSharing && r.moved+uint64(size) <= r.limit.Load()
}

func (r *ring) next() []byte { return r.bytes[r.moved%uint64(len(r.bytes)):] }

func (r *ring) put(p []byte) {
	for len(p) > 0 {
		n := copy(r.next(), p)
		p, r.moved = p[n:], r.moved+uint64(n)
	}
}

func (r *ring) take(p []byte) {
	for len(p) > 0 {
		n := copy(p, r.next())
		p, r.moved = p[n:], r.moved+uint64(n)
	}
	r.limit.Store(r.moved + uint64(len(r.bytes)))
}
