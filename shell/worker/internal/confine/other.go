//go:build !linux

package confine

import (
	"errors"
	"os"
	"os/exec"
)

var errLinuxOnly = errors.New("only Linux has it")

// Prepare readies the command that starts a worker.
func Prepare(cmd *exec.Cmd) { leaveProcessGroup(cmd) }

// Widen makes a pipe to or from a worker hold more, where that can be done.
func Widen(*os.File) {}

// Self confines this process, and returns its connection to its parent.
func Self(int64) (in, out *os.File, steps []Step) {
	return os.Stdin, os.Stdout, []Step{{nameMemory, errLinuxOnly}, {nameLandlock, errLinuxOnly}, {nameSeccomp, errLinuxOnly}}
}
