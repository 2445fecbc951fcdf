package vfs

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// lockOnHost goes by way of no lock, since Windows cannot change a lock's kind.
// If the new one is refused, the one that was held comes back as Shared.
func lockOnHost(file *os.File, kind LockKind, start, length int64) error {
	handle, low, high := windows.Handle(file.Fd()), uint32(length), uint32(length>>32)
	at := &windows.Overlapped{Offset: uint32(start), OffsetHigh: uint32(start >> 32)}
	take := func(flags uint32) bool {
		return windows.LockFileEx(handle, flags|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, low, high, at) == nil
	}
	held := windows.UnlockFileEx(handle, 0, low, high, at) == nil
	taken := kind == Unlock || kind == Shared && take(0) || kind > Shared && take(windows.LOCKFILE_EXCLUSIVE_LOCK)
	if taken && kind == Probe {
		_ = windows.UnlockFileEx(handle, 0, low, high, at)
	}
	if held && (!taken || kind == Probe) {
		take(0)
	}
	if !taken {
		return syscall.EAGAIN
	}
	return nil
}
