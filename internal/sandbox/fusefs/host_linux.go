package fusefs

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// hostWatch hears of the host's changes to the mounted folders that programs have looked into.
type hostWatch struct {
	inotify *os.File // nil if the person has no instance left

	reading sync.Mutex // held from a read until its events are queued
	buffer  [16 << 10]byte

	dirs map[int32][]*node // by watch; under Server.mu, as is lost
	lost bool              // events were dropped, so nothing that is cached can be trusted
}

const (
	mostWatches = 4096 // the person's editor needs some too
	watchEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB |
		unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	zfsMagic = 0x2fc12fc1
)

// On other file systems, such as a network's or a virtual machine's shared folders, inotify misses changes.
var localDisks = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic}

func (s *Server) startWatchingHost() {
	s.host.dirs = map[int32][]*node{}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return
	}
	s.host.inotify = os.NewFile(uintptr(fd), "inotify")
	raw, _ := s.host.inotify.SyscallConn()
	go raw.Read(func(fd uintptr) bool { //nolint:errcheck // it ends when the file is closed
		s.readEvents(int(fd))
		return false
	})
}

func (w *hostWatch) use(do func(fd int)) {
	if raw, err := w.inotify.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { do(int(fd)) })
	}
}

// examine finds out, once, whether we will hear of each change in a folder. It comes before the first look inside.
func (s *Server) examine(dir *node) {
	dir.examined.Do(func() {
		s.mu.Lock()
		dir.entered = true
		s.mu.Unlock()
		host, attached, err := s.files().Source(s.path(dir))
		if err != nil || attached {
			return
		}
		if host == "" {
			dir.heard.Store(true)
			return
		}
		var stat unix.Stat_t
		var disk unix.Statfs_t
		if unix.Stat(host, &stat) != nil || unix.Statfs(host, &disk) != nil || !slices.Contains(localDisks, uint32(disk.Type)) {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if uint32(stat.Ino) != uint32(dir.number) || len(s.host.dirs) >= mostWatches { // the path may have come to mean another
			return
		}
		s.host.use(func(fd int) {
			if watch, err := unix.InotifyAddWatch(fd, host, watchEvents); err == nil {
				dir.watch = int32(watch)
				s.host.dirs[dir.watch] = append(s.host.dirs[dir.watch], dir)
				dir.heard.Store(true)
			}
		})
	})
}

// unwatch is for a folder that the kernel has forgotten.
func (w *hostWatch) unwatch(dir *node) {
	others := slices.DeleteFunc(w.dirs[dir.watch], func(n *node) bool { return n == dir })
	if len(others) > 0 {
		w.dirs[dir.watch] = others
		return
	}
	delete(w.dirs, dir.watch)
	w.use(func(fd int) { _, _ = unix.InotifyRmWatch(fd, uint32(dir.watch)) })
}

func (s *Server) readEvents(fd int) {
	s.host.reading.Lock()
	defer s.host.reading.Unlock()
	for {
		size, _ := unix.Read(fd, s.host.buffer[:])
		if size <= 0 {
			return
		}
		s.stale.noteChange(true)
		s.mu.Lock()
		for events := s.host.buffer[:size]; len(events) > 0; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(events[4*i:]) }
			end := unix.SizeofInotifyEvent + int(field(3))
			s.hostChanged(int32(field(0)), field(1), strings.TrimRight(string(events[unix.SizeofInotifyEvent:end]), "\x00"))
			events = events[end:]
		}
		s.mu.Unlock()
	}
}

func (s *Server) hostChanged(watch int32, mask uint32, name string) {
	s.host.lost = s.host.lost || mask&unix.IN_Q_OVERFLOW != 0
	for _, dir := range s.host.dirs[watch] {
		if name != "" {
			s.queue(staleItem{doubted, dir, name})
		}
		if mask&(unix.IN_MODIFY|unix.IN_CLOSE_WRITE) == 0 {
			s.queue(staleItem{what: contents, node: dir})
		}
		if mask&(unix.IN_MOVE_SELF|unix.IN_IGNORED) != 0 { // another folder may come to lie behind it
			dir.heard.Store(false)
		}
		if mask&unix.IN_IGNORED != 0 {
			s.unname(dir.parent, dir.name)
		}
	}
}

// CatchUp is [Server.Settle] for the host's changes too.
func (s *Server) CatchUp() {
	s.host.use(s.readEvents)
	s.Settle()
}
