//go:build unix && !linux

package process

import "syscall"

// dieWithParent is left to the group's guard.
func dieWithParent(*syscall.SysProcAttr) {}
