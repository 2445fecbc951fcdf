// Package process runs a server as a child that cannot outlive toolpipe, nor
// can the processes that the child starts.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

const (
	// grace is how long a child gets to act on the end of its input, and then on
	// the request to terminate.
	grace    = 500 * time.Millisecond
	tailSize = 16 << 10
)

// A Command says what to run.
type Command struct {
	Path string
	Args []string
	Env  map[string]string // added to a minimal base
	Dir  string
}

// A Child is a running command. Read and Write reach its stdout and stdin.
type Child struct {
	stdin, stdout, stderr *os.File
	group                 *group
	tail                  tail

	exited  chan struct{} // closed once the child and its group are gone
	drained chan struct{} // closed once stderr has been read to its end
	state   *os.ProcessState
}

// Start starts the command.
func Start(c Command) (*Child, error) { return start(c, io.Discard) }

func start(c Command, stderr io.Writer) (*Child, error) {
	if info, err := os.Stat(c.Dir); c.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("its working folder %s does not exist", c.Dir)
	}
	path, err := Find(c)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, c.Args...)
	cmd.Dir, cmd.Env = c.Dir, environment(c.Env)

	// The pipes are ours, not exec's, whose Wait would drop unread output and
	// wait for every grandchild that holds one.
	inR, inW, errIn := os.Pipe()
	outR, outW, errOut := os.Pipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(inR, outW, errW)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW
	child := &Child{stdin: inW, stdout: outR, stderr: errR, exited: make(chan struct{}), drained: make(chan struct{})}
	if err = errors.Join(errIn, errOut, errErr); err == nil {
		started := make(chan error)
		go child.run(cmd, started)
		err = <-started
	}
	if err != nil {
		closeAll(inW, outR, errR)
		return nil, err
	}
	go func() {
		defer close(child.drained)
		_, _ = io.Copy(io.MultiWriter(&child.tail, stderr), errR)
	}()
	return child, nil
}

func (c *Child) run(cmd *exec.Cmd, started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	c.group, err = startInGroup(cmd)
	started <- err
	if err != nil {
		return
	}
	_ = cmd.Wait()
	c.state = cmd.ProcessState
	c.group.kill()
	close(c.exited)
	// A process that left the group may still hold the pipes.
	_ = c.stdout.SetReadDeadline(time.Now().Add(4 * grace))
}

func (c *Child) Read(p []byte) (int, error)  { return c.stdout.Read(p) }
func (c *Child) Write(p []byte) (int, error) { return c.stdin.Write(p) }

// Close ends the child and its descendants, gently at first, and waits for that.
func (c *Child) Close() error {
	closeAll(c.stdin)
	if !await(c.exited) {
		c.group.terminate()
		if !await(c.exited) {
			c.group.kill()
			await(c.exited)
		}
	}
	closeAll(c.stdout, c.stderr)
	return nil
}

// Outcome says how a child whose pipes have broken ended, such as "exit status 1".
// It is empty if the child lives on.
func (c *Child) Outcome() string {
	if !await(c.exited) {
		return ""
	}
	await(c.drained)
	return c.state.String()
}

// Stderr returns the last that the child wrote there.
func (c *Child) Stderr() string { return c.tail.String() }

func await(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(grace):
		return false
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if extra := len(t.data) - tailSize; extra > 0 {
		t.data = t.data[:copy(t.data, t.data[extra:])]
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
