package vfs

import (
	"io/fs"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func hostTimes(stat *syscall.Stat_t) (accessed, changed *syscall.Timespec) {
	return &stat.Atim, &stat.Ctim
}

const descriptors = "/proc/self/fd/"

var checkDescriptors = sync.OnceValue(func() error { return unix.Access(descriptors, unix.X_OK) })

func openUnnamed(folder *os.Root, perm fs.FileMode) (file *os.File, err error) {
	if err := checkDescriptors(); err != nil {
		return nil, err
	}
	err = withDescriptor(folder, func(dir int) error {
		fd, err := unix.Openat(dir, ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, uint32(perm))
		if err == nil {
			file = os.NewFile(uintptr(fd), "draft")
		}
		return err
	})
	return file, err
}

func nameUnnamed(file *os.File, folder *os.Root, name string) error {
	return withDescriptor(folder, func(dir int) error {
		return unix.Linkat(unix.AT_FDCWD, descriptors+strconv.Itoa(int(file.Fd())), dir, name, unix.AT_SYMLINK_FOLLOW)
	})
}

// hasOwnAttributes reports whether a file has extended attributes, such as an access
// list, or is mounted over its name, and other does not.
func hasOwnAttributes(file, other *os.File) bool {
	var stat unix.Statx_t
	_ = unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, 0, &stat)
	return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 || attributeNames(file) != attributeNames(other)
}
