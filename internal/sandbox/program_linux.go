package sandbox

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolpipe/toolpipe/shell/command"
)

// A program is a [command.Program]. Each of its streams is a real pipe, whose deadline
// passes when the program ends.
type program struct {
	pid     int
	streams []stream
	done    chan struct{}
	status  int // set before done is closed
}

type stream struct {
	pipe *os.File     // our end; nil for /dev/null
	owed atomic.Int64 // of an output whose program has ended: the bytes left to read, and one
}

// hand gives init a launch with the other ends of p's streams, and notes the pid.
func (b *box) hand(kind byte, launch command.Launch, p *program) (*request, error) {
	p.streams, p.done = make([]stream, len(launch.Streams)), make(chan struct{})
	theirs, err := p.openStreams(launch.Streams)
	var req *request
	if err == nil {
		req, err = b.ask(kind, theirs, &p.pid, launch)
	}
	closeAll(theirs...)
	if err == nil && p.pid <= 0 {
		_ = req.Close()
		err = syscall.Errno(-p.pid)
	}
	if err != nil {
		for i := range p.streams {
			p.Close(i)
		}
	}
	return req, err
}

func (b *box) start(r *Run, launch command.Launch, ended func(int)) (command.Program, error) {
	p := new(program)
	req, err := b.hand(askStart, launch, p)
	if err != nil {
		return nil, err
	}
	b.programs.Store(p.pid, true)
	r.working.Go(func() {
		defer req.Close()
		if req.answers.Decode(&p.status) != nil {
			p.status = statusKilled
		}
		b.programs.Delete(p.pid)
		r.checkLimits(b, false)
		ended(p.status)
		for i := range p.streams {
			_ = p.streams[i].pipe.SetDeadline(time.Unix(1, 0))
		}
		close(p.done)
	})
	return p, nil
}

func (p *program) openStreams(streams []command.Stream) (theirs []*os.File, err error) {
	for i, s := range streams {
		var ours, other *os.File
		switch s.Kind {
		case command.InputStream:
			other, ours, err = os.Pipe()
		case command.OutputStream:
			ours, other, err = os.Pipe()
		default:
			continue
		}
		if err != nil {
			return theirs, err
		}
		p.streams[i].pipe, theirs = ours, append(theirs, other)
		if s.Kind == command.InputStream { // with room for one page, it wakes us just when all has been read
			_, _ = unix.FcntlInt(other.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
		}
	}
	return theirs, nil
}

func (p *program) PID() int { return p.pid }

func (p *program) Close(i int) { _ = p.streams[i].pipe.Close() }

func (p *program) Wait() int {
	<-p.done
	return p.status
}

// inspect returns how many bytes a pipe holds, and whether its other end is closed.
func inspect(fd uintptr) (held int, abandoned bool) {
	state := []unix.PollFd{{Fd: int32(fd)}}
	_, _ = unix.Poll(state, 0)
	held, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ)
	return held, state[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}

func (s *stream) inspect() (held int, abandoned bool) {
	if raw, err := s.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { held, abandoned = inspect(fd) })
	}
	return held, abandoned
}

func (p *program) Feed(i int, data []byte) int {
	s := &p.streams[i]
	written, err := s.pipe.Write(data)
	if raw, rawErr := s.pipe.SyscallConn(); err == nil && rawErr == nil {
		_ = raw.Write(func(fd uintptr) bool {
			held, abandoned := inspect(fd)
			return held == 0 || abandoned
		})
	}
	unread, _ := s.inspect()
	return max(written-unread, 0)
}

func (p *program) Read(i int, into []byte) (int, error) {
	s := &p.streams[i]
	if s.owed.Load() == 0 {
		n, err := s.pipe.Read(into)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, endOfStream(err)
		}
		held, abandoned := s.inspect()
		_ = s.pipe.SetDeadline(time.Time{})
		if !abandoned {
			s.owed.Store(int64(held) + 1)
		}
		return p.Read(i, into)
	}
	if s.owed.CompareAndSwap(1, 0) {
		return 0, command.ErrOutlived
	}
	n, err := s.pipe.Read(into[:min(int64(len(into)), s.owed.Load()-1)])
	s.owed.Add(int64(-n))
	return n, endOfStream(err)
}

func endOfStream(err error) error {
	if err != nil {
		return io.EOF
	}
	return nil
}
