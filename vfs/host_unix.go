//go:build linux || darwin

package vfs

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const openSafely = syscall.O_NONBLOCK | syscall.O_NOCTTY

func isPlainName(string) bool { return true }

func hostInode(_, _ string, info fs.FileInfo) (identity, Inode) {
	stat := info.Sys().(*syscall.Stat_t)
	accessed, changed := hostTimes(stat)
	//nolint:unconvert // the types differ between systems
	return identity{device: uint64(stat.Dev), inode: stat.Ino},
		Inode{Links: int(stat.Nlink), Accessed: time.Unix(accessed.Unix()), Changed: time.Unix(changed.Unix())}
}

func setLinkTimes(parent *os.Root, name string, accessed, modified time.Time) error {
	times := []unix.Timespec{unix.NsecToTimespec(accessed.UnixNano()), unix.NsecToTimespec(modified.UnixNano())}
	return withDescriptor(parent, func(dir int) error { return unix.UtimesNanoAt(dir, name, times, unix.AT_SYMLINK_NOFOLLOW) })
}

func withDescriptor(folder *os.Root, use func(dir int) error) error {
	opened, err := folder.OpenFile(".", os.O_RDONLY|openSafely, 0)
	if err != nil {
		return err
	}
	defer opened.Close()
	return use(int(opened.Fd()))
}

// canStandIn gives fresh the owner of old, and reports whether nothing else of old would be lost.
func canStandIn(fresh, old *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(old.Fd()), &stat) == nil && fresh.Chown(int(stat.Uid), int(stat.Gid)) == nil && !hasOwnAttributes(old, fresh)
}

func attributeNames(file *os.File) string {
	var names [512]byte
	size, _ := unix.Flistxattr(int(file.Fd()), names[:])
	return string(names[:max(size, 0)])
}
