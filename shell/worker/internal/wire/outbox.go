package wire

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"
	"time"
	"unsafe"
)

// An outbox holds the worker's small frames for a moment, so that a loop of echo does not make
// a system call a line. It lies in shared memory, so that none is lost if the worker dies meanwhile.
type outbox struct {
	start, end atomic.Uint64 // of what is held, in the stream of all that the worker sends
	bytes      [32 << 10]byte
}

const (
	outboxSize = unsafe.Sizeof(outbox{})
	heldFor    = time.Millisecond
)

func outboxIn(shared []byte) *outbox {
	return (*outbox)(unsafe.Pointer(&shared[Slots*SlotSize : SharedSize][0]))
}

// HoldIn lets [Conn.Post] hold frames back in shared memory, if that is not nil. Call it before the first frame.
func (c *Conn) HoldIn(shared []byte) {
	if shared == nil {
		return
	}
	c.outbox = outboxIn(shared)
	c.flusher = time.AfterFunc(heldFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		_ = c.flush() // the next Send meets the error again
	})
}

// Post sends a frame that gets no reply: before any later one, and within about a millisecond.
func (c *Conn) Post(op Op, fields Fields, tail []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasEmpty := c.outbox != nil && len(c.outbox.held()) == 0
	if !c.hold(op, 0, fields, tail) {
		return c.send(op, 0, fields, tail)
	}
	if wasEmpty {
		c.flusher.Reset(heldFor)
	}
	return nil
}

func (o *outbox) held() []byte { return o.bytes[:o.end.Load()-o.start.Load()] }

func (c *Conn) hold(op Op, id uint32, fields Fields, tail []byte) bool {
	size := len(fields) + len(tail)
	if c.outbox == nil || len(c.outbox.held())+headerSize+size > len(c.outbox.bytes) {
		return false
	}
	frames := appendHeader(c.outbox.held(), op, id, size)
	frames = append(frames, fields...)
	_ = append(frames, tail...)
	c.outbox.end.Add(uint64(headerSize + size))
	return true
}

func (c *Conn) flush() error {
	if c.outbox == nil || len(c.outbox.held()) == 0 {
		return nil
	}
	c.flusher.Stop()
	_, err := c.out.Write(c.outbox.held())
	c.outbox.start.Store(c.outbox.end.Load())
	return err
}

// passedBy counts bytes that went round an empty outbox. Between its two steps, Remains finds nothing held.
func (o *outbox) passedBy(size int) {
	if o != nil {
		o.start.Add(uint64(size))
		o.end.Add(uint64(size))
	}
}

// Remains reads a worker's pipe, and after its end what the worker still held in shared, which may be nil.
func Remains(pipe io.Reader, shared []byte) io.Reader {
	if shared == nil {
		return pipe
	}
	return &remains{from: pipe, outbox: outboxIn(shared)}
}

type remains struct {
	from   io.Reader
	read   uint64
	outbox *outbox // nil once it has been taken
}

func (r *remains) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.read += uint64(n)
	if !errors.Is(err, io.EOF) || r.outbox == nil {
		return n, err
	}
	var rest []byte
	start, end := r.outbox.start.Load(), r.outbox.end.Load() // the worker may have put anything there
	if start <= r.read && r.read <= end && end-start <= uint64(len(r.outbox.bytes)) {
		rest = bytes.Clone(r.outbox.bytes[r.read-start : end-start])
	}
	r.from, r.outbox = bytes.NewReader(rest), nil
	return n, nil
}
