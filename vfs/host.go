package vfs

import (
	"errors"
	"hash/maphash"
	"io/fs"
	"math"
	"os"
	"path"
	"sync/atomic"
)

// A hostFolder is the host's side of a mount.
type hostFolder struct {
	root   *os.Root
	hiding hiding
	top    zone        // for the guard of a ReadWrite mount
	git    *gitConfigs // likewise
	salt   uint64      // sets an overlay's folders apart from the host's own

	hidesMany atomic.Bool // its hidden paths have held too many files to look at before a walk
}

func openHostFolder(m Mount) (*hostFolder, error) {
	info, err := os.Stat(m.Host)
	if err != nil {
		return nil, cause(err)
	}
	if !info.IsDir() {
		return nil, errors.New("only a folder can be mounted")
	}
	host := &hostFolder{}
	resolved, err := trace(m.Host, func(string, veil) {})
	if err != nil {
		return nil, err
	}
	if host.hiding, err = newHiding(resolved, info, m); err != nil {
		return nil, err
	}
	if m.Mode == ReadWrite {
		host.top, host.git = topZone(resolved, info), &gitConfigs{host: resolved, top: info}
		host.top.linked = host.git.guardAround(host.top.linked)
	}
	if m.Mode == Overlay {
		host.salt = lastNumber.Add(1)
	}
	host.root, err = os.OpenRoot(m.Host)
	return host, cause(err)
}

// identity tells one host file from another.
type identity struct {
	device, inode uint64
	path          string //nolint:unused // on Windows, which has no inodes
}

var numberSeed = maphash.MakeSeed()

// A hostInfo describes a host file, and has no number until it is converted.
type hostInfo struct {
	fileInfo
	id    identity
	given fs.FileInfo // by package os, if it was
}

func describeHost(root, name string, host fs.FileInfo) *hostInfo {
	id, inode := hostInode(root, name, host)
	mode := host.Mode() & (fs.ModeType | permissionBits)
	return &hostInfo{fileInfo{name: path.Base(name), size: host.Size(), mode: mode, modified: host.ModTime(), inode: inode}, id, host}
}

// convert gives a host file its number. That is the same in every mount, so that
// cp sees when it would copy a file onto itself, and far from those of files in memory.
// Its low half is the host's, which git compares with its index.
func (h *hostFolder) convert(host *hostInfo) *fileInfo {
	id := host.id
	if host.IsDir() {
		id.device ^= h.salt << 32
	}
	number := 1<<62 | maphash.Comparable(numberSeed, id)>>2
	if id.inode != 0 {
		number = number&^math.MaxUint32 | id.inode&math.MaxUint32
	}
	host.inode.Number = number
	return &host.fileInfo
}
