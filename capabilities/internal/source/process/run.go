package process

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// Run runs a command to its end, and returns its status as a shell would give it. When
// ctx ends or stdout refuses a write, the child and all that it started are killed.
func Run(ctx context.Context, c Command, stdin []byte, stdout, stderr io.Writer) (status int, err error) {
	child, err := start(c, stderr)
	if err != nil {
		return 0, err
	}
	defer child.Close()
	defer context.AfterFunc(ctx, child.group.kill)()
	go func() {
		_, _ = child.Write(stdin) // it need not read them
		closeAll(child.stdin)
	}()
	_, err = io.Copy(stdout, lastOutput{child})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	} else if err != nil {
		child.group.kill()
	}
	<-child.exited
	_ = child.stderr.SetReadDeadline(time.Now().Add(4 * grace))
	<-child.drained
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if wait, ok := child.state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), err
	}
	return child.state.ExitCode(), err
}

// lastOutput renews the deadline of an ended child's stdout, so that a slow reader loses nothing.
type lastOutput struct{ child *Child }

func (o lastOutput) Read(p []byte) (int, error) {
	select {
	case <-o.child.exited:
		_ = o.child.stdout.SetReadDeadline(time.Now().Add(4 * grace))
	default:
	}
	return o.child.Read(p)
}
