//go:build unix

package process

import (
	"io"
	"os/exec"
	"sync"
	"syscall"
)

var baseVariables = []string{
	"HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
}

// The guard leads the child's process group and waits on a pipe that only
// toolpipe holds. However toolpipe ends, the pipe closes and the guard kills the
// group. No signal could do that: Linux's reaches only the child, and macOS has none.
const guardScript = `trap '' HUP INT TERM; read _; kill -s KILL 0`

// A group is a process group.
type group struct {
	mu       sync.Mutex
	id       int // 0 once killed, since the number may then be given out again
	guard    *exec.Cmd
	lifeline io.Closer
}

func startInGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{}
	g.startGuard()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	if g.guard == nil {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

// startGuard leaves the group without one in a container that has no shell.
func (g *group) startGuard() {
	guard := exec.Command("/bin/sh", "-c", guardScript, "toolpipe-guard")
	guard.Env, guard.Dir = []string{}, "/"
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if lifeline, err := guard.StdinPipe(); err == nil && guard.Start() == nil {
		g.id, g.guard, g.lifeline = guard.Process.Pid, guard, lifeline
	}
}

func (g *group) terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.id != 0 {
		_ = syscall.Kill(-g.id, syscall.SIGTERM)
	}
}

func (g *group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.id == 0 {
		return
	}
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	g.id = 0
	if g.guard != nil {
		_ = g.lifeline.Close()
		_ = g.guard.Wait()
	}
}
