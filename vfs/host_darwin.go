package vfs

import "syscall"

func hostTimes(stat *syscall.Stat_t) (accessed, changed *syscall.Timespec) {
	return &stat.Atimespec, &stat.Ctimespec
}
