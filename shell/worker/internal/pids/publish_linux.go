package pids

import (
	"errors"
	"fmt"
	"syscall"
)

// Other toolpipe processes learn of a range from the name of an abstract socket.
// Nothing is read from it, and the kernel frees the name however this process ends.

func withSocket(first int, use func(fd int, name syscall.Sockaddr) error) (closeSocket func(), err error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return func() {}, err
	}
	name := &syscall.SockaddrUnix{Name: fmt.Sprintf("@toolpipe-run-%d", first)}
	return func() { _ = syscall.Close(fd) }, use(fd, name)
}

func publish(first int) (withdraw func(), free bool) {
	withdraw, err := withSocket(first, syscall.Bind)
	if errors.Is(err, syscall.EADDRINUSE) {
		withdraw()
		return nil, false
	}
	return withdraw, true
}

func published(first int) bool {
	closeSocket, err := withSocket(first, syscall.Connect)
	closeSocket()
	return err == nil
}
