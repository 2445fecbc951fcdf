package stream

import (
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"sync"
	"syscall"

	"github.com/spf13/afero"
)

// Each refill asks for more, so that reading one line stays cheap.
const (
	firstReadAhead = 4 << 10
	maxReadAhead   = 256 << 10
)

// buffered reads ahead for scanners, and hides that from everything else.
type buffered struct {
	mu     sync.Mutex
	from   io.Reader
	to     io.Writer
	buf    []byte
	unread []byte
}

// FromFile takes over an open file of a file system.
func FromFile(file afero.File) *File {
	b := &buffered{from: file, to: file}
	return &File{source: b, sink: b, stat: file.Stat, close: file.Close}
}

// FromReader returns a file that reads from r, which must not block for long.
func FromReader(r io.Reader) *File {
	f := &File{source: &buffered{from: r}, kind: fs.ModeNamedPipe}
	if file, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		f.stat = file.Stat
	}
	return f
}

func (b *buffered) read(_ context.Context, p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unread) == 0 {
		return b.from.Read(p)
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *buffered) scan(ctx context.Context, scanner Scanner) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		for len(b.unread) == 0 {
			if err := b.refill(ctx); err != nil {
				return err
			}
		}
		used, done := scanner(b.unread)
		b.unread = b.unread[used:]
		if done {
			return nil
		}
	}
}

func (b *buffered) refill(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(b.buf) < maxReadAhead {
		b.buf = make([]byte, max(firstReadAhead, len(b.buf)*4))
	}
	n, err := b.from.Read(b.buf)
	b.unread = b.buf[:n]
	if n > 0 {
		return nil
	}
	return err
}

func (b *buffered) write(_ context.Context, p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unread) > 0 {
		_, _ = b.seek(0, io.SeekCurrent)
	}
	return b.to.Write(p)
}

func (b *buffered) Seek(offset int64, whence int) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.seek(offset, whence)
}

func (b *buffered) seek(offset int64, whence int) (int64, error) {
	seeker, ok := b.from.(io.Seeker)
	if !ok {
		return 0, syscall.ESPIPE
	}
	if whence == io.SeekCurrent {
		offset -= int64(len(b.unread))
	}
	position, err := seeker.Seek(offset, whence)
	if err == nil {
		b.unread = nil
	}
	return position, err
}

// A Gate lets one write at a time through to writers that belong to somebody else.
type Gate struct {
	mu   sync.Mutex
	shut bool
}

// File returns a file that writes to w through the gate, and calls closed, if
// that is not nil, when its last holder has released it.
func (g *Gate) File(w io.Writer, closed func()) *File {
	f := &File{sink: gated{g, w}, kind: fs.ModeNamedPipe}
	if closed != nil {
		f.close = func() error { closed(); return nil }
	}
	return f
}

// Shut makes all later writes fail.
func (g *Gate) Shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = true
}

type gated struct {
	*Gate
	to io.Writer
}

func (g gated) write(_ context.Context, p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shut {
		return 0, syscall.EPIPE
	}
	return g.to.Write(p)
}

// A device is one of the names in /dev that need no state.
type device string

// Device opens /dev/NAME, or returns nil if that is no device.
func Device(name string) *File {
	switch name {
	case "null", "zero", "full", "random", "urandom":
		b := &buffered{from: device(name), to: device(name)}
		return &File{source: b, sink: b, kind: fs.ModeDevice | fs.ModeCharDevice}
	}
	return nil
}

func (d device) Read(p []byte) (int, error) {
	switch d {
	case "null":
		return 0, io.EOF
	case "random", "urandom":
		return rand.Read(p)
	}
	clear(p)
	return len(p), nil
}

func (d device) Write(p []byte) (int, error) {
	if d == "full" {
		return 0, syscall.ENOSPC
	}
	return len(p), nil
}
