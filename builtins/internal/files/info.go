package files

import (
	"io/fs"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/vfs"
)

// The user and group that own every file.
const (
	Owner   = "agent"
	OwnerID = 1000
)

// BlockSize is the unit in which files are said to take space.
const BlockSize = 4096

// Inode returns a file's identity. A stream has none, and its Number is 0.
func Inode(info fs.FileInfo) vfs.Inode {
	if inode, ok := info.Sys().(*vfs.Inode); ok && inode != nil {
		return *inode
	}
	return vfs.Inode{Links: 1, Accessed: info.ModTime(), Changed: info.ModTime()}
}

// Same reports whether two descriptions are of one file.
func Same(a, b fs.FileInfo) bool {
	number := Inode(a).Number
	return number != 0 && number == Inode(b).Number
}

// IsLink reports whether a file is a symbolic link.
func IsLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

// IsDir reports whether name leads to a folder.
func IsDir(fsys command.FS, name string) bool {
	info, err := fsys.Stat(name)
	return err == nil && info.IsDir()
}

// Describe is Stat if follow is set, and otherwise Lstat.
func Describe(fsys command.FS, name string, follow bool) (fs.FileInfo, error) {
	if follow {
		return fsys.Stat(name)
	}
	return fsys.Lstat(name)
}

// Allocated returns the bytes that a file would take on a disk with ext4.
func Allocated(info fs.FileInfo) int64 {
	const longestInlineLink = 59
	if IsLink(info) && info.Size() <= longestInlineLink {
		return 0
	}
	return (info.Size() + BlockSize - 1) / BlockSize * BlockSize
}

// TypeLetter returns the letter that find's -type has for a file.
func TypeLetter(mode fs.FileMode) byte {
	switch {
	case mode.IsDir():
		return 'd'
	case mode&fs.ModeSymlink != 0:
		return 'l'
	case mode&fs.ModeNamedPipe != 0:
		return 'p'
	case mode&fs.ModeSocket != 0:
		return 's'
	case mode&fs.ModeCharDevice != 0:
		return 'c'
	case mode&fs.ModeDevice != 0:
		return 'b'
	}
	return 'f'
}

// TypeName words a file's type as stat does.
func TypeName(info fs.FileInfo) string {
	if info.Mode().IsRegular() && info.Size() == 0 {
		return "regular empty file"
	}
	names := [...]string{"regular file", "directory", "symbolic link", "fifo", "socket", "character special file", "block special file"}
	return names[strings.IndexByte("fdlpscb", TypeLetter(info.Mode()))]
}

// Indicator returns the mark that ls -F puts after a name.
func Indicator(mode fs.FileMode) string {
	if mode.IsRegular() && mode&0o111 != 0 {
		return "*"
	}
	return indicators[TypeLetter(mode)]
}

var indicators = map[byte]string{'d': "/", 'l': "@", 'p': "|", 's': "="}

// LookUpOwner reports whether a user or group is the one that owns all files, and whether it exists.
func LookUpOwner(name string) (ours, known bool) {
	id, err := strconv.Atoi(name)
	ours = name == "" || name == Owner || id == OwnerID
	return ours, ours || err == nil || name == "root"
}
