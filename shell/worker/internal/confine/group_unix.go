//go:build unix

package confine

import (
	"os/exec"
	"syscall"
)

// leaveProcessGroup keeps the terminal's Ctrl-C from the worker: its parent decides.
func leaveProcessGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
