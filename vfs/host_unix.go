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
	folder, err := parent.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	times := []unix.Timespec{unix.NsecToTimespec(accessed.UnixNano()), unix.NsecToTimespec(modified.UnixNano())}
	return unix.UtimesNanoAt(int(folder.Fd()), name, times, unix.AT_SYMLINK_NOFOLLOW)
}
