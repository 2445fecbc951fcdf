// Package stream holds what a shell's descriptors lead to: files, pipes, devices
// and the caller's own streams. Whatever can wait takes a context.
package stream

import (
	"context"
	"io"
	"io/fs"
	"sync/atomic"
	"syscall"
	"time"
)

// A File is an open file in the Unix sense: descriptors and subshells share it,
// with one position, and it closes when the last of them releases it.
type File struct {
	Path string // by which it was opened; empty for a pipe or device

	source source // nil if not open for reading
	sink   sink   // nil if not open for writing
	kind   fs.FileMode
	stat   func() (fs.FileInfo, error) // nil for a pipe or device
	close  func() error
	shares atomic.Int32 // the holders beyond the first
}

// A Scanner is shown the input that is at hand. It returns how much of that it
// has used, and whether it has all it wants; if not, it must have used it all.
type Scanner func(available []byte) (used int, done bool)

type source interface {
	read(ctx context.Context, p []byte) (int, error)
	scan(ctx context.Context, scanner Scanner) error
}

type sink interface {
	write(ctx context.Context, p []byte) (int, error)
}

// Retain adds a holder, and returns f. A nil File is a closed descriptor.
func (f *File) Retain() *File {
	if f != nil {
		f.shares.Add(1)
	}
	return f
}

// Release drops a holder.
func (f *File) Release() error {
	if f != nil && f.shares.Add(-1) == -1 && f.close != nil {
		return f.close()
	}
	return nil
}

// Read reads what is at hand, and waits only if that is nothing.
func (f *File) Read(ctx context.Context, p []byte) (int, error) {
	if f == nil || f.source == nil {
		return 0, syscall.EBADF
	}
	return f.source.read(ctx, p)
}

// Scan feeds a scanner until it is done, and leaves the rest for the next reader.
// It returns io.EOF if the input ends first.
func (f *File) Scan(ctx context.Context, scanner Scanner) error {
	if f == nil || f.source == nil {
		return syscall.EBADF
	}
	return f.source.scan(ctx, scanner)
}

// Ready reports whether a read would return at once.
func (f *File) Ready() bool {
	if f == nil || f.source == nil {
		return false
	}
	p, isPipe := f.source.(*Pipe)
	return !isPipe || p.ready()
}

// Write writes p in one piece.
func (f *File) Write(ctx context.Context, p []byte) (int, error) {
	if f == nil || f.sink == nil {
		return 0, syscall.EBADF
	}
	return f.sink.write(ctx, p)
}

// Seek moves within a regular file.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	if f == nil {
		return 0, syscall.EBADF
	}
	if seeker, ok := f.source.(io.Seeker); ok {
		return seeker.Seek(offset, whence)
	}
	return 0, syscall.ESPIPE
}

// Stat describes what is open.
func (f *File) Stat() (fs.FileInfo, error) {
	switch {
	case f == nil:
		return nil, syscall.EBADF
	case f.stat != nil:
		return f.stat()
	}
	return streamInfo(f.kind), nil
}

type streamInfo fs.FileMode

func (streamInfo) Name() string        { return "-" }
func (streamInfo) Size() int64         { return 0 }
func (i streamInfo) Mode() fs.FileMode { return fs.FileMode(i) | 0o600 }
func (streamInfo) ModTime() time.Time  { return time.Now() }
func (streamInfo) IsDir() bool         { return false }
func (streamInfo) Sys() any            { return nil }
