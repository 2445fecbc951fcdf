//go:build linux || darwin

package vfs

import (
	"errors"
	"os"
	"runtime"
	"syscall"
)

// lockOnHost uses the locks that belong to an open file. The older kind belongs to
// the process, which would lose them whenever it closed any handle of that file.
func lockOnHost(file *os.File, kind LockKind, start, length int64) error {
	get, set := 36, 37 // F_OFD_GETLK and F_OFD_SETLK
	if runtime.GOOS == "darwin" {
		get, set = 92, 90
	}
	types := [...]int16{Unlock: syscall.F_UNLCK, Shared: syscall.F_RDLCK, Exclusive: syscall.F_WRLCK, Probe: syscall.F_WRLCK}
	request := syscall.Flock_t{Type: types[kind], Start: start, Len: length}
	if kind == Probe {
		set = get
	}
	err := syscall.FcntlFlock(file.Fd(), set, &request)
	if errors.Is(err, syscall.EACCES) || err == nil && kind == Probe && request.Type != syscall.F_UNLCK {
		return syscall.EAGAIN
	}
	return err
}
