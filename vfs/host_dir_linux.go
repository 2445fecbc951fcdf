package vfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A hostDir is an open folder of the host, for reading. Its methods take one name, and
// follow no link. They make the system calls themselves, because os.Root stats
// every entry and opens each folder three times.
type hostDir int

const openFlagsAlways = unix.O_NOFOLLOW | unix.O_CLOEXEC | unix.O_LARGEFILE | openSafely

// persist repeats a call that a signal has interrupted, as one can on a network's or FUSE's files.
func persist[T any](call func() (T, error)) (T, error) {
	for {
		if result, err := call(); err != unix.EINTR { //nolint:errorlint // it is bare
			return result, err
		}
	}
}

func openHostTop(root *os.Root) (top hostDir, err error) {
	err = withDescriptor(root, func(dir int) error {
		fd, err := unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
		top = hostDir(fd)
		return err
	})
	return top, err
}

func (d hostDir) close() { _ = unix.Close(int(d)) }

func (d hostDir) openAt(name string, flag int) (int, error) {
	return persist(func() (int, error) { return unix.Openat(int(d), name, flag|openFlagsAlways, 0) })
}

func (d hostDir) openDir(name string) (hostDir, error) {
	fd, err := d.openAt(name, unix.O_DIRECTORY)
	return hostDir(fd), err
}

func identityOf(stat *unix.Stat_t) identity {
	return identity{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // the type differs between processors
}

// is reports whether root is the same folder.
func (d hostDir) is(root *os.Root) bool {
	own, ownErr := d.lstat(".")
	other, otherErr := root.Lstat(".")
	return ownErr == nil && otherErr == nil && own.id == describeHost("", ".", other).id
}

// fileTypes goes by a folder entry's type, which is also the top of a mode.
var fileTypes = [16]fs.FileMode{
	unix.DT_FIFO: fs.ModeNamedPipe, unix.DT_CHR: fs.ModeDevice | fs.ModeCharDevice, unix.DT_DIR: fs.ModeDir,
	unix.DT_BLK: fs.ModeDevice, unix.DT_LNK: fs.ModeSymlink, unix.DT_SOCK: fs.ModeSocket,
}

func fileMode(mode uint32) fs.FileMode {
	converted := fileTypes[mode&unix.S_IFMT>>12] | fs.FileMode(mode)&fs.ModePerm
	for i, special := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&(unix.S_ISVTX<<i) != 0 {
			converted |= special
		}
	}
	return converted
}

func (d hostDir) lstat(name string) (*hostInfo, error) {
	info := &hostInfo{fileInfo: fileInfo{name: name}}
	return info, d.describe(info)
}

// describe fills in all that goes with a name.
func (d hostDir) describe(info *hostInfo) error {
	var stat unix.Stat_t
	_, err := persist(func() (any, error) { return nil, unix.Fstatat(int(d), info.name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	info.id, info.size, info.mode, info.modified = identityOf(&stat), stat.Size, fileMode(stat.Mode), time.Unix(stat.Mtim.Unix())
	info.inode = Inode{Links: int(stat.Nlink), Accessed: time.Unix(stat.Atim.Unix()), Changed: time.Unix(stat.Ctim.Unix())}
	return err
}

// list returns the entries in no order. If brief, it may give only the name and type of those that are not folders.
func (d hostDir) list(brief bool) ([]*hostInfo, error) {
	entries, err := d.readEntries()
	if err != nil {
		return nil, err
	}
	infos := make([]*hostInfo, 0, len(entries))
	for i := range entries {
		if entry := &entries[i]; !brief || entry.IsDir() {
			err := d.describe(entry)
			if errors.Is(err, unix.ENOENT) { // it has just been removed
				continue
			} else if err != nil {
				return nil, err
			}
		}
		infos = append(infos, &entries[i])
	}
	return infos, nil
}

// readEntries gives names and types. One whose type the file system does not tell may be a folder, and is given as one.
func (d hostDir) readEntries() (entries []hostInfo, err error) {
	const lengthAt, typeAt, nameAt = 16, 18, 19 // in a linux_dirent64
	if _, err := unix.Seek(int(d), 0, io.SeekStart); err != nil {
		return nil, err
	}
	var buffer [16 << 10]byte
	for {
		size, err := persist(func() (int, error) { return unix.Getdents(int(d), buffer[:]) })
		if size <= 0 {
			return entries, err
		}
		entries = slices.Grow(entries, size/32)
		for rest := buffer[:size]; len(rest) > 0; {
			record := rest[:binary.NativeEndian.Uint16(rest[lengthAt:])]
			rest = rest[len(record):]
			name, _, _ := bytes.Cut(record[nameAt:], []byte{0})
			mode := fileTypes[record[typeAt]&15]
			if record[typeAt] == unix.DT_UNKNOWN {
				mode = fs.ModeDir
			}
			if string(name) != "." && string(name) != ".." {
				entries = append(entries, hostInfo{fileInfo: fileInfo{name: string(name), mode: mode}})
			}
		}
	}
}

func (d hostDir) readlink(name string) (string, error) {
	var target [maxPath + 1]byte
	size, err := persist(func() (int, error) { return unix.Readlinkat(int(d), name, target[:]) })
	return string(target[:max(size, 0)]), err
}

// openSeen opens the very file that was looked at. Should a pipe take its place meanwhile, it does not wait.
func (d hostDir) openSeen(seen *hostInfo, flag int) (fd int, size int64, err error) {
	fd, err = d.openAt(seen.name, flag)
	if errors.Is(err, unix.ELOOP) {
		return 0, 0, syscall.ESTALE
	} else if err != nil {
		return 0, 0, err
	}
	var stat unix.Stat_t
	_, err = persist(func() (any, error) { return nil, unix.Fstat(fd, &stat) })
	if err != nil || !fileMode(stat.Mode).IsRegular() || identityOf(&stat) != seen.id {
		_ = unix.Close(fd)
		return 0, 0, syscall.ESTALE
	}
	return fd, stat.Size, nil
}

func (d hostDir) open(seen *hostInfo, flag int) (*os.File, error) {
	fd, _, err := d.openSeen(seen, flag)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), seen.name), nil
}

// read fills p from the start of a file, or reads it all if it is shorter.
func (d hostDir) read(seen *hostInfo, p []byte) (total int, err error) {
	fd, size, err := d.openSeen(seen, unix.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	for {
		count, err := persist(func() (int, error) { return unix.Read(fd, p[total:]) })
		if count <= 0 {
			return total, err
		}
		total += count
		if total == len(p) || int64(total) == size { // a short read that ends at its size needs no other to find the end
			return total, nil
		}
	}
}
