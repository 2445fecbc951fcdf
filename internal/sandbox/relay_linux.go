package sandbox

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolpipe/toolpipe/shell/command"
)

// relay has init join a stream to a named pipe. There is no process to wait for.
func (b *box) relay(launch command.Launch) (command.Program, error) {
	p := new(program)
	req, err := b.hand(askRelay, launch, p)
	if err != nil {
		return nil, err
	}
	close(p.done)
	return p, req.Close()
}

// relay copies between a stream and a named pipe, once a program has opened that.
func (i *initProcess) relay(launch command.Launch, pipes []int) {
	data, joined := pollable(pipes[command.RelayData]), pollable(pipes[command.RelayJoined])
	defer closeAll(data, joined)
	name, err := os.OpenFile(launch.Path, unix.O_PATH, 0)
	if err != nil {
		return
	}
	defer name.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(name.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return
	}
	turn, _ := i.relaying.LoadOrStore(stat.Ino, new(sync.Mutex)) // or one relay would take another for a program
	toShell := launch.Streams[command.RelayData].Kind == command.OutputStream
	if !whileWanted(data, turn.(*sync.Mutex).TryLock) {
		return
	}
	defer turn.(*sync.Mutex).Unlock()
	pipe := awaitProgram(fmt.Sprintf("/proc/self/fd/%d", name.Fd()), toShell, data)
	if pipe == nil {
		return
	}
	defer pipe.Close()
	_, _ = joined.Write([]byte{1})
	from, to := data, pipe
	if toShell {
		from, to = pipe, data
	}
	_, _ = io.Copy(to, from)
}

// awaitProgram opens a named pipe, and returns it once its other end is open too. An open
// that waits by itself could not be given up.
func awaitProgram(path string, toShell bool, data *os.File) (pipe *os.File) {
	if !toShell {
		whileWanted(data, func() bool {
			pipe, _ = os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK, 0)
			return pipe != nil
		})
		return pipe
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	pipe = os.NewFile(uintptr(fd), path)
	hasWriter := func() bool {
		first := make([]byte, 1)
		n, _ := unix.Read(fd, first) // 0 only without a writer
		if n > 0 {
			_, _ = data.Write(first)
		}
		held, cameAndWent := inspect(uintptr(fd))
		return n != 0 || held > 0 || cameAndWent
	}
	if !whileWanted(data, hasWriter) {
		_ = pipe.Close()
		return nil
	}
	return pipe
}

// whileWanted tries something until it succeeds, or the shell closes its end of data.
func whileWanted(data *os.File, try func() bool) bool {
	for s := (&stream{pipe: data}); ; time.Sleep(5 * time.Millisecond) {
		if _, abandoned := s.inspect(); abandoned {
			return false
		} else if try() {
			return true
		}
	}
}
