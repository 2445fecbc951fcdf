//go:build unix

package prompt

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func (s stdinUntil) Read(p []byte) (int, error) {
	for s.ctx.Err() == nil {
		if typedWithin(50*time.Millisecond) && s.ctx.Err() == nil {
			return os.Stdin.Read(p)
		}
	}
	return 0, s.ctx.Err()
}

func discardTyped() {
	for typedWithin(0) {
		if _, err := os.Stdin.Read(make([]byte, 4096)); err != nil {
			return
		}
	}
}

// typedWithin uses select, because poll and kqueue do not take terminals on macOS.
func typedWithin(wait time.Duration) bool {
	var readable unix.FdSet
	readable.Set(unix.Stdin)
	timeout := unix.NsecToTimeval(wait.Nanoseconds())
	ready, err := unix.Select(unix.Stdin+1, &readable, nil, nil, &timeout)
	return err == nil && ready > 0
}
