package stream

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"math"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
)

const (
	pipeSize = 64 << 10

	// A real reader takes a while to start, so a short output is in the pipe before
	// the reader can leave. Ours is given this long, or "echo a; echo b" piped to
	// "head -1" would end in SIGPIPE now and then.
	readerLinger = 20 * time.Millisecond
)

// A Pipe is a buffer between writers and readers. A write waits until the buffer
// is below its size and then goes in whole, so writes never mix.
type Pipe struct {
	mu      sync.Mutex
	changed chan struct{} // made by those who wait, and closed at any change
	buf     []byte
	start   int // what comes before has been read
	size    int

	readers, writers int
	opens            [2]int // how often each end has been opened
	written          int
	lingerUntil      time.Time

	demand func() // called, with mu held, when a reader finds nothing
	err    error  // what ended the input, if not EOF

	failures, provisional failure.Set
	marked                atomic.Bool // spares readers the lock while those are empty
}

// NewPipe returns the two ends of a pipe.
func NewPipe() (reader, writer *File) {
	p := &Pipe{size: pipeSize}
	return p.end(true, false), p.end(false, true)
}

// NewCapture returns a pipe that never fills, and its writing end.
func NewCapture() (*Pipe, *File) {
	p := &Pipe{size: math.MaxInt, readers: 1}
	return p, p.end(false, true)
}

// NewNamedPipe returns a pipe with neither end open.
func NewNamedPipe() *Pipe { return &Pipe{size: pipeSize} }

// FromBytes returns a file that reads data, which it keeps.
func FromBytes(data []byte) *File { return &File{source: &Pipe{buf: data}, kind: fs.ModeNamedPipe} }

// end opens one or both ends. The caller holds mu, or the only reference.
func (p *Pipe) end(read, write bool) *File {
	f := &File{kind: fs.ModeNamedPipe}
	if read {
		f.source = p
		p.readers++
		p.opens[0]++
	}
	if write {
		f.sink = p
		p.writers++
		p.opens[1]++
	}
	f.close = func() error { p.closeEnd(read, write); return nil }
	return f
}

func (p *Pipe) closeEnd(read, write bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if write {
		p.writers--
	}
	if read {
		p.readers--
		if p.writers > 0 {
			p.lingerUntil = time.Now().Add(readerLinger)
		}
	}
	if p.readers+p.writers == 0 {
		p.buf, p.start, p.written = nil, 0, 0
		p.failures, p.provisional = nil, nil
	}
	p.notify()
}

// Open opens an end of a named pipe, and waits until the other has been opened.
func (p *Pipe) Open(ctx context.Context, read, write bool) (*File, error) {
	p.mu.Lock()
	f := p.end(read, write)
	p.notify()
	var err error
	for mine := p.opens; err == nil && (p.readers == 0 && p.opens[0] == mine[0] || p.writers == 0 && p.opens[1] == mine[1]); {
		err = p.wait(ctx)
	}
	p.mu.Unlock()
	if err != nil {
		_ = f.Release()
		return nil, err
	}
	return f, nil
}

// Drain waits until no writer is left, and returns all that was written.
func (p *Pipe) Drain(ctx context.Context) (data []byte, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.writers > 0 && err == nil {
		err = p.wait(ctx)
	}
	data, p.buf = p.buf, nil
	return data, err
}

// Finished reports whether f is the writing end of a pipe that has no writer left.
func (f *File) Finished() bool {
	p, ok := f.sink.(*Pipe)
	if !ok {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writers == 0
}

func (p *Pipe) notify() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

func (p *Pipe) wait(ctx context.Context) error {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Pipe) ready() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.start < len(p.buf) || p.writers == 0
}

func (p *Pipe) write(ctx context.Context, data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.readers > 0 && len(p.buf)-p.start >= p.size {
		if err := p.wait(ctx); err != nil {
			return 0, err
		}
	}
	p.written += len(data)
	if p.readers == 0 {
		if p.written > p.size || time.Now().After(p.lingerUntil) {
			return 0, syscall.EPIPE
		}
		return len(data), nil
	}
	if p.start > 0 && len(p.buf)+len(data) > cap(p.buf) {
		p.buf, p.start = p.buf[:copy(p.buf, p.buf[p.start:])], 0
	}
	p.buf = append(p.buf, data...)
	p.notify()
	return len(data), nil
}

// await waits for input.
func (p *Pipe) await(ctx context.Context) error {
	for p.start == len(p.buf) {
		if p.writers == 0 {
			// A writer that was killed along with the reader has not ended its output.
			return cmp.Or(ctx.Err(), p.err, io.EOF)
		}
		if p.demand != nil {
			p.demand()
		}
		if err := p.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pipe) consume(n int) {
	p.start += n
	if p.start == len(p.buf) {
		p.buf, p.start = p.buf[:0], 0
	}
	if len(p.buf)-p.start < p.size {
		p.notify()
	}
}

func (p *Pipe) read(ctx context.Context, into []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.await(ctx); err != nil {
		return 0, err
	}
	n := copy(into, p.buf[p.start:])
	p.consume(n)
	return n, nil
}

func (p *Pipe) scan(ctx context.Context, scanner Scanner) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if err := p.await(ctx); err != nil {
			return err
		}
		used, done := scanner(p.buf[p.start:])
		p.consume(used)
		if done {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// OnDemand returns a file that reads from r only when asked to. The read happens
// on another goroutine, so that a job can be killed while r blocks.
func OnDemand(r io.Reader) *File {
	p := &Pipe{size: pipeSize, writers: 1}
	var chunk []byte
	reading := false
	fetch := func() {
		n, err := r.Read(chunk)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.buf, reading = append(p.buf, chunk[:n]...), false
		if err != nil {
			p.writers, p.err = 0, err
		}
		p.notify()
	}
	p.demand = func() {
		if chunk == nil {
			chunk = make([]byte, pipeSize)
		}
		if !reading {
			reading = true
			go fetch()
		}
	}
	return &File{source: p, kind: fs.ModeNamedPipe}
}
