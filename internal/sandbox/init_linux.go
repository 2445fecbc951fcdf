package sandbox

import (
	"encoding/gob"
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolpipe/toolpipe/shell/command"
)

// An initProcess is process 1 of the sandbox.
type initProcess struct {
	mu      sync.Mutex // held from a fork until its pid is in waiting
	waiting map[int]chan int

	relaying sync.Map // a *sync.Mutex for each named pipe, by its number
}

// serveAsInit answers the server until it goes away.
func serveAsInit(p plan) error {
	runtime.GOMAXPROCS(2)
	i := &initProcess{waiting: map[int]chan int{}}
	control, err := unixConn(controlFD)
	if err = errors.Join(err, shieldSelf(p)); err != nil {
		return err
	}
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	go func() {
		for range children {
			i.reap()
		}
	}()
	if err := reportReady(control, p); err != nil {
		return err
	}
	for {
		kind, fds, err := receive(control)
		if err != nil {
			return nil //nolint:nilerr // the server is gone
		}
		if len(fds) > 0 {
			go i.answer(kind, fds)
		}
	}
}

// shieldSelf keeps programs from this process, and sets the limits that they inherit.
func shieldSelf(p plan) error {
	signal.Notify(make(chan os.Signal, 1), catchable...) // not Ignore, which programs would inherit
	inherited, err := os.ReadDir("/proc/self/fd")
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	for resource, most := range map[int]uint64{unix.RLIMIT_CORE: 0, unix.RLIMIT_NPROC: uint64(p.Tasks), unix.RLIMIT_FSIZE: uint64(p.FileBytes)} {
		var limit unix.Rlimit
		err = errors.Join(err, unix.Getrlimit(resource, &limit))
		most = min(most, limit.Max)
		err = errors.Join(err, unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most}))
	}
	return errors.Join(err, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

// catchable are the signals that would end a Go process, or that it may have been started to ignore.
var catchable = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT,
	unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGSYS}

func reportReady(control *net.UnixConn, p plan) error {
	proc, procErr := os.Open("/proc")
	shm, shmErr := os.Open("/dev/shm")
	if err := errors.Join(procErr, shmErr); err != nil {
		return err
	}
	files := []*os.File{proc, shm}
	if p.Proxy {
		listener, err := net.Listen("tcp4", proxyAddress)
		if err != nil {
			return err
		}
		defer listener.Close()
		socket, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		files = append(files, socket)
	}
	defer closeAll(files...)
	return send(control, tellReady, files...)
}

// pollable takes over a descriptor, so that waiting for it holds no thread.
func pollable(fd int) *os.File {
	_ = syscall.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "")
}

func (i *initProcess) answer(kind byte, fds []int) {
	conn := pollable(fds[0])
	defer conn.Close()
	in, out := gob.NewDecoder(conn), gob.NewEncoder(conn)
	switch kind {
	case askStart:
		var launch command.Launch
		_ = in.Decode(&launch)
		ended := make(chan int, 1)
		pid := i.start(launch, fds[1:], ended)
		_ = out.Encode(pid)
		if pid > 0 {
			_ = out.Encode(<-ended)
		}
	case askRelay:
		var launch command.Launch
		if in.Decode(&launch) == nil && out.Encode(os.Getpid()) == nil {
			i.relay(launch, fds[1:])
		}
	case askSignal:
		var pid, number int
		_ = out.Encode(in.Decode(&pid) == nil && in.Decode(&number) == nil && syscall.Kill(pid, syscall.Signal(number)) == nil)
	case askList:
		var folders []string
		_ = in.Decode(&folders)
		listAll(folders)
		_ = out.Encode(true)
	case askSweep:
		for syscall.Kill(-1, syscall.SIGKILL) == nil { // which finds the dead too, until they are reaped
			time.Sleep(time.Millisecond)
		}
		_ = out.Encode(true)
	}
}

// listAll reads folders, for what the kernel learns by it.
func listAll(folders []string) {
	const readers = 4
	var reading sync.WaitGroup
	for part := range slices.Chunk(folders, len(folders)/readers+1) {
		reading.Go(func() {
			for _, folder := range part {
				_, _ = os.ReadDir(folder)
			}
		})
	}
	reading.Wait()
}

// start returns the new program's pid, or an errno below zero. It closes the pipes.
func (i *initProcess) start(launch command.Launch, pipes []int, ended chan int) int {
	const closed = ^uintptr(0)
	files := slices.Repeat([]uintptr{closed}, 3)
	for _, stream := range launch.Streams {
		var fd int
		if stream.Kind == command.NullStream {
			fd, _ = unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
		} else {
			fd, pipes = pipes[0], pipes[1:]
		}
		defer syscall.Close(fd)
		for _, number := range stream.FDs {
			for len(files) <= number {
				files = append(files, closed)
			}
			files[number] = uintptr(fd)
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	syscall.Umask(int(launch.Umask))
	pid, err := syscall.ForkExec(launch.Path, launch.Args,
		&syscall.ProcAttr{Dir: launch.Dir, Env: launch.Env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		return -int(errno)
	}
	i.waiting[pid] = ended
	return pid
}

func (i *initProcess) reap() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		if pid <= 0 {
			return
		}
		ended := i.waiting[pid]
		delete(i.waiting, pid)
		if ended != nil && status.Signaled() {
			ended <- 128 + int(status.Signal())
		} else if ended != nil {
			ended <- status.ExitStatus()
		}
	}
}
