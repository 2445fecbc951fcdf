package worker

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker/internal/confine"
	"github.com/toolpipe/toolpipe/shell/worker/internal/wire"
)

// A process is a worker as its parent sees it.
type process struct {
	fs       command.FS
	limits   policy.Limits
	cmd      *exec.Cmd
	conn     *wire.Conn
	files    *fileServer
	programs programServer
	stderr   firstBytes

	run   atomic.Pointer[run] // nil between runs
	hello chan []Protection
	gone  chan struct{} // closed when it has exited and all that it sent is dealt with

	pid        int // the script's $$, which a prompt keeps from line to line
	releasePID func()

	idleSince   time.Time
	interactive bool
}

var errBadMessage = errors.New("the worker sent a message that makes no sense, and was stopped")

func newProcess(fs command.FS, limits policy.Limits, conn *wire.Conn) *process {
	return &process{fs: fs, limits: limits, conn: conn, files: newFileServer(fs, conn),
		programs: programServer{conn: conn}, hello: make(chan []Protection, 1), gone: make(chan struct{})}
}

func startProcess(fs command.FS, limits policy.Limits) (*process, error) {
	if !mainCalled.Load() {
		return nil, errors.New("worker: call worker.Main at the start of main (or of TestMain) before running a script")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	theirIn, ourOut, inErr := os.Pipe()
	ourIn, theirOut, outErr := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()

	cmd := exec.Command(self, workerFlag, strconv.Itoa(limits.MemoryMB))
	confine.Prepare(cmd)
	shared, unshare := confine.Share(cmd, wire.SharedSize)
	proc := newProcess(fs, limits, wire.NewConn(wire.Remains(ourIn, shared), ourOut))
	proc.cmd, proc.files.shared = cmd, shared
	cmd.Env = []string{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, &proc.stderr
	disconnect := func() {
		_, _ = ourIn.Close(), ourOut.Close()
		proc.files.readers.Wait() // they write to the shared memory
		unshare()
	}
	exited := make(chan struct{})
	err = errors.Join(inErr, outErr)
	if err == nil {
		confine.Widen(ourOut)
		confine.Widen(ourIn)
		err = startOnOwnThread(proc.cmd, exited)
	}
	if err != nil {
		disconnect()
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	go func() {
		defer close(proc.gone)
		if err := proc.serve(); err != nil {
			if r := proc.run.Load(); r != nil {
				r.stop(err)
			}
			proc.kill()
		}
		<-exited
		disconnect()
		proc.files.closeAll()
		proc.programs.closeAll()
	}()
	return proc, nil
}

// startOnOwnThread keeps the starting thread alive for as long as the child,
// because Linux ties the death signal to that thread.
func startOnOwnThread(cmd *exec.Cmd, exited chan<- struct{}) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
			close(exited)
		}
	}()
	return <-started
}

func (proc *process) kill() { _ = proc.cmd.Process.Kill() }

// serve deals with the worker's messages in order, until the connection ends or a
// message has to end the run. The order is what lets writes go unanswered: nothing
// that follows a failed one is ever carried out.
func (proc *process) serve() error {
	var buffer []byte
	for {
		h, err := proc.conn.ReadHeader()
		if err != nil {
			return nil
		}
		r := proc.run.Load()
		var body []byte
		switch {
		case r != nil && (h.Op == wire.RunTool || h.Op == wire.ToolFile):
			if err := r.tools.reserve(h.Size); err != nil {
				return err
			}
			body = make([]byte, h.Size)
		case h.Size > wire.MaxFrame:
			return errBadMessage
		default:
			buffer = slices.Grow(buffer[:0], h.Size)
			body = buffer[:h.Size]
		}
		if proc.conn.ReadBody(body) != nil {
			return nil
		}
		if err := proc.dispatch(r, h, wire.NewReader(body)); err != nil {
			return err
		}
	}
}

func (proc *process) dispatch(r *run, h wire.Header, in *wire.Reader) error {
	var err error
	switch {
	case h.Op == wire.Hello:
		proc.greeted(in)
	case r == nil:
		return errBadMessage
	case h.Op >= wire.Open:
		err = r.overQuota(proc.files.handle(h, in, r.note))
		if r.job.Programs != nil {
			r.job.Programs.Settle()
		}
	case h.Op >= wire.HasTool:
		err = r.tools.handle(h, in)
	default:
		err = r.handle(h, in)
	}
	if in.Malformed() {
		return errBadMessage
	}
	return err
}

func (proc *process) greeted(in *wire.Reader) {
	protections := make([]Protection, in.Count(16))
	for i := range protections {
		protections[i] = Protection{Name: in.ShortText(wire.MaxText), Missing: in.ShortText(wire.MaxText)}
	}
	select {
	case proc.hello <- protections:
	default:
	}
}

func (proc *process) outOfMemory() error {
	return &policy.LimitError{Key: "memoryMB", Value: float64(proc.limits.MemoryMB), What: "the script ran out of memory"}
}

// causeOfDeath turns the last words of a worker that is gone into one line.
func (proc *process) causeOfDeath() error {
	words := string(proc.stderr)
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
	}
	switch {
	case has("stack overflow", "stack exceeds"):
		return &policy.LimitError{Key: "memoryMB", Value: float64(proc.limits.MemoryMB),
			What: "the script ran out of memory for its depth of calls or nesting"}
	case has("out of memory", "cannot allocate memory", "pthread_create failed", "failed to create new OS thread"):
		return proc.outOfMemory()
	case strings.HasPrefix(words, "SIGSEGV"):
		// A fault in our code starts with "panic". This is Go's collector, which
		// does not check that the kernel granted the memory for its queues.
		return proc.outOfMemory()
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(words), "\n"); first != "" {
		return fmt.Errorf("the worker crashed, which is a fault in toolpipe: %.200s", first)
	}
	return fmt.Errorf("the worker was killed from outside (%s)", proc.cmd.ProcessState)
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), 1024-len(*b))]...)
	return len(p), nil
}
