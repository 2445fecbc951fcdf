package vfs

import (
	"os"
	"syscall"
)

func hostTimes(stat *syscall.Stat_t) (accessed, changed *syscall.Timespec) {
	return &stat.Atimespec, &stat.Ctimespec
}

func hasOwnAttributes(file, other *os.File) bool {
	return attributeNames(file) != attributeNames(other)
}
