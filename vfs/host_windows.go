package vfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const openSafely = 0

// isPlainName refuses what Windows would read as a path, a stream or a short name for another file.
func isPlainName(name string) bool {
	_, afterTilde, _ := strings.Cut(name, "~")
	return !strings.ContainsAny(name, `\:`) && (afterTilde == "" || afterTilde[0] < '0' || afterTilde[0] > '9')
}

func hostInode(root, name string, info fs.FileInfo) (identity, Inode) {
	return identity{path: strings.ToLower(filepath.Join(root, name))}, Inode{Links: 1, Accessed: info.ModTime(), Changed: info.ModTime()}
}

func setLinkTimes(*os.Root, string, time.Time, time.Time) error { return syscall.EPERM }

// canStandIn is false, since a new file would lose the old one's access list.
func canStandIn(_, _ *os.File) bool { return false }
