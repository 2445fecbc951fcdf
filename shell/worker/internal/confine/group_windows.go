package confine

import (
	"os/exec"
	"syscall"
)

// leaveProcessGroup keeps the console's Ctrl-C from the worker: its parent decides.
func leaveProcessGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
