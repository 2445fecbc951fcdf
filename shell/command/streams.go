package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"syscall"
)

// Input is a command's stdin or one of its file operands. Before a read that
// may wait, it flushes the command's output, so that pipelines stream. Use it
// only on the command's own goroutine.
type Input struct {
	ctx   context.Context
	from  io.Reader
	out   *Output
	file  io.Closer
	among *openInputs // with file
	whole []byte      // if it was fetched in a batch
}

func (in *Input) Read(p []byte) (int, error) {
	if err := in.ctx.Err(); err != nil {
		return 0, err
	}
	if in.out != nil {
		in.out.Flush()
	}
	return in.from.Read(p)
}

// Seek moves within a regular file, and fails with ESPIPE on anything else.
func (in *Input) Seek(offset int64, whence int) (int64, error) {
	if seeker, ok := in.from.(io.Seeker); ok {
		return seeker.Seek(offset, whence)
	}
	return 0, syscall.ESPIPE
}

// Kind returns the type bits of what is being read, and a regular file's size.
// A stream that has no Stat method counts as a pipe.
func (in *Input) Kind() (kind fs.FileMode, size int64) {
	if fetched, ok := in.from.(*bytes.Reader); ok {
		return 0, fetched.Size()
	}
	if info, err := in.Stat(); err == nil {
		return info.Mode().Type(), info.Size()
	}
	return fs.ModeNamedPipe, 0
}

// Whole returns the content of a file that [Call.Inputs] fetched in a batch, and else nil. The caller may change it.
func (in *Input) Whole() []byte { return in.whole }

// Stat describes the open file. It may fail with [errors.ErrUnsupported] for a
// stream, and does for a file that [Call.Inputs] fetched in a batch.
func (in *Input) Stat() (fs.FileInfo, error) { return statStream(in.from) }

func statStream(stream any) (fs.FileInfo, error) {
	if file, ok := stream.(interface{ Stat() (fs.FileInfo, error) }); ok {
		return file.Stat()
	}
	return nil, errors.ErrUnsupported
}

// Close closes a file operand, and leaves stdin open.
func (in *Input) Close() error {
	if in.file == nil {
		return nil
	}
	in.among.remove(in)
	return in.file.Close()
}

// Output is a command's buffered stdout. A write that fails does not return: it
// unwinds the command, as SIGPIPE would end a process, so callers need check no
// error. Use it only on the command's own goroutine.
type Output struct {
	to     io.Writer
	buf    []byte
	pooled *[outputSize]byte
}

const outputSize = 64 << 10

var outputBuffers = sync.Pool{New: func() any { return new([outputSize]byte) }}

type writeFailure struct{ err error }

func (o *Output) Write(p []byte) (int, error) {
	if len(p) > cap(o.buf)-len(o.buf) {
		o.makeRoom()
		if len(p) >= outputSize {
			o.send(p)
			return len(p), nil
		}
	}
	o.buf = append(o.buf, p...)
	return len(p), nil
}

// WriteString is Write for a string.
func (o *Output) WriteString(s string) (int, error) {
	if len(s) > cap(o.buf)-len(o.buf) {
		return o.Write([]byte(s))
	}
	o.buf = append(o.buf, s...)
	return len(s), nil
}

// WriteByte is Write for one byte.
func (o *Output) WriteByte(b byte) error {
	if len(o.buf) == cap(o.buf) {
		o.makeRoom()
	}
	o.buf = append(o.buf, b)
	return nil
}

// Printf writes formatted text.
func (o *Output) Printf(format string, args ...any) { _, _ = fmt.Fprintf(o, format, args...) }

// Flush sends on what is buffered. Call it before sleeping or spawning.
func (o *Output) Flush() {
	if pending := o.buf; len(pending) > 0 {
		o.buf = o.buf[:0]
		o.send(pending)
	}
}

// Stat describes the file that stdout leads to. It may fail with
// [errors.ErrUnsupported] for a stream.
func (o *Output) Stat() (fs.FileInfo, error) { return statStream(o.to) }

func (o *Output) makeRoom() {
	o.Flush()
	if o.pooled == nil {
		o.pooled = outputBuffers.Get().(*[outputSize]byte)
		o.buf = o.pooled[:0]
	}
}

func (o *Output) send(p []byte) {
	if _, err := o.to.Write(p); err != nil {
		panic(writeFailure{err})
	}
}

func (o *Output) release() {
	if o.pooled != nil {
		outputBuffers.Put(o.pooled)
		o.pooled, o.buf = nil, nil
	}
}

type afterOutput struct {
	out *Output
	to  io.Writer
}

func (w afterOutput) Write(p []byte) (int, error) {
	w.out.Flush()
	return w.to.Write(p)
}
