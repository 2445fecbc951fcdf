package fusefs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/toolpipe/toolpipe/vfs"
)

// MaxTransfer is the most that one request reads or writes.
const MaxTransfer = 256 << 10

// Config says what a [Server] shows.
type Config struct {
	FS         *vfs.FS
	QuotaBytes int64

	// Extra holds names in the top folder that take the place of the FS's own: a
	// symbolic link's target, or "" for an empty folder.
	Extra map[string]string

	// MountPoints are the folders on which something else will be mounted. The kernel
	// is never told to forget these or those above them, which would unmount it.
	MountPoints []string

	// IsGit reports whether a thread, by its id in the mount's namespace, is one of git's.
	IsGit func(pid uint32) bool

	// List has a process read folders through the mount, and returns when it has.
	List func(folders []string)
}

// A Server answers the kernel for one mount.
type Server struct {
	fuse.RawFileSystem
	config Config
	user   atomic.Pointer[user]
	kernel *fuse.Server

	// renaming is held for reading while a node's path is in use. It comes before a
	// node's lock, which comes before the FS's own, which comes before mu.
	renaming sync.RWMutex

	mu     sync.Mutex // guards the table, and each node's place and number
	nodes  map[uint64]*node
	lastID uint64
	root   *node
	lone   map[uint64]*node // by number, the regular files that are cached as having one name

	lastFile  atomic.Uint64 // numbers the open files
	sockets   sync.Map      // the numbers of the named pipes that stand for sockets
	pretended sync.Map      // a *trackedInfo by gitsChange, until an index is next written
	stale     staleQueue
	host      hostWatch
}

// Serve takes over device, the descriptor of a FUSE mount, and serves it until it is unmounted.
func Serve(device int, config Config) (*Server, error) {
	s := &Server{RawFileSystem: fuse.NewDefaultRawFileSystem(), config: config, lastID: fuse.FUSE_ROOT_ID}
	s.root = &node{id: fuse.FUSE_ROOT_ID, kind: fs.ModeDir, pinned: true}
	s.nodes = map[uint64]*node{s.root.id: s.root}
	s.lone = map[uint64]*node{}
	s.Lend(config.FS, func(error) {})
	var err error
	s.kernel, err = fuse.NewServer(s, fmt.Sprintf("/dev/fd/%d", device), &fuse.MountOptions{
		MaxWrite: MaxTransfer, MaxBackground: 32, DisableXAttrs: true, DisableSplice: true, EnableSymlinkCaching: true,
		ExtraCapabilities:    fuse.CAP_ATOMIC_O_TRUNC | fuse.CAP_NO_OPENDIR_SUPPORT | fuse.CAP_POSIX_LOCKS,
		DisabledCapabilities: fuse.CAP_PASSTHROUGH,
		Logger:               log.New(io.Discard, "", 0),
	})
	if err != nil {
		return nil, err
	}
	s.startWatchingHost()
	unwatch := s.files().Watch(s.changed)
	go func() {
		s.kernel.Serve()
		unwatch()
		_ = s.host.inotify.Close()
		s.closeFiles()
	}()
	return s, nil
}

type user struct {
	files   *vfs.FS // a handle of our own, by which we know our own changes
	refused func(error)
}

// Lend has changes made through another handle on the same FS from now on. refused is
// told each error that says more than the errno which the program gets.
func (s *Server) Lend(files *vfs.FS, refused func(error)) {
	s.user.Store(&user{files.Handle(), refused})
}

func (s *Server) files() *vfs.FS { return s.user.Load().files }

func (s *Server) status(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return fuse.EIO
	}
	if cause := errors.Unwrap(err); cause != nil && cause != error(errno) { //nolint:errorlint // is it the bare errno?
		s.user.Load().refused(err)
	}
	return fuse.Status(errno)
}

// StatFs reports the quota as the size of the file system.
func (s *Server) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	quota := s.config.QuotaBytes
	free := uint64(max(quota-s.files().Usage(), 0)) / blockSize
	*out = fuse.StatfsOut{Blocks: uint64(quota) / blockSize, Bfree: free, Bavail: free, Files: 1 << 30, Ffree: 1 << 30,
		Bsize: blockSize, Frsize: blockSize, NameLen: 255}
	return fuse.OK
}
