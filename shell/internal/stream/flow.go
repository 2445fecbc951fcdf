package stream

import (
	"bytes"
	"context"
)

// IsNull reports whether f is /dev/null.
func (f *File) IsNull() bool {
	b, ok := f.source.(*buffered)
	return ok && b.from == device("null")
}

// IsOutput reports whether f is open for writing.
func (f *File) IsOutput() bool {
	if b, ok := f.sink.(*buffered); ok {
		_, err := b.write(context.Background(), nil)
		return err == nil
	}
	return f.sink != nil
}

// Peek waits for input, and copies it to p without using it up.
func (f *File) Peek(ctx context.Context, p []byte) (n int, err error) {
	err = f.Scan(ctx, func(available []byte) (int, bool) {
		n = copy(p, available)
		return 0, true
	})
	return n, err
}

// Skip uses up what Peek has shown, unless another reader has taken it since.
func (f *File) Skip(seen []byte) {
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	_ = f.Scan(noWait, func(available []byte) (int, bool) {
		if bytes.HasPrefix(available, seen) {
			return len(seen), true
		}
		return 0, true
	})
}
