//go:build !linux

package testdb

import "syscall"

func unprivileged(string) *syscall.SysProcAttr { return nil }
