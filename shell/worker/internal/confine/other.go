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

// Share returns memory for a parent and its worker, where there is such a thing.
func Share(*exec.Cmd, int) (memory []byte, release func()) { return nil, func() {} }

// Shared returns what Share gave the parent.
func Shared(int) []byte { return nil }

// Self confines this process, and returns its connection to its parent.
func Self(int64) (in, out *os.File, steps []Step) {
	return os.Stdin, os.Stdout, []Step{{nameMemory, errLinuxOnly}, {nameLandlock, errLinuxOnly}, {nameSeccomp, errLinuxOnly}}
}
