package fusefs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// keptFlags are those that tell a node's open files apart.
const keptFlags = syscall.O_ACCMODE | os.O_APPEND

// Open opens a file. One whose name is gone can be opened again, through /proc.
func (s *Server) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	n := s.node(in.NodeId)
	s.listTracked(n, in.Pid)
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	out.Fh = s.lastFile.Add(1)
	flags := int(in.Flags) & (keptFlags | os.O_TRUNC)
	if tracked, ok := n.extra.(*trackedInfo); ok {
		if tracked.content == nil || flags != os.O_RDONLY {
			return s.status(&fs.PathError{Err: &vfs.Refusal{Path: tracked.path, Why: whyUnread, Err: syscall.EACCES}})
		}
		n.opens++
		return fuse.OK
	}
	if s.path(n) == "" {
		return s.status(n.openNameless(flags))
	}
	info, err := s.open(n, flags)
	if err != nil {
		return s.status(err)
	}
	n.opens++
	out.OpenFlags = caching(flags, info)
	if s.hasChanged(n, info) {
		out.OpenFlags &^= fuse.FOPEN_KEEP_CACHE
		s.kernel.InodeNotify(n.id, -1, 0)
	}
	return fuse.OK
}

// hasChanged reports whether a file is not as the kernel last heard, whoever failed to tell us.
func (s *Server) hasChanged(n *node, info fs.FileInfo) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return n.told != stampOf(info)
}

func (n *node) openNameless(flags int) error {
	file := n.openAs(flags & syscall.O_ACCMODE)
	if file == nil {
		return syscall.ESTALE
	}
	if flags&os.O_TRUNC != 0 {
		if err := file.Truncate(0); err != nil {
			return err
		}
	}
	n.opens++
	return nil
}

// caching says how the kernel is to cache a file. What is only written passes the
// cache by, since the FS decides where an append lands. Only a flush ends locks before
// close returns, which is worth its cost where they can be exclusive.
func caching(flags int, info fs.FileInfo) (how uint32) {
	switch flags & syscall.O_ACCMODE {
	case os.O_WRONLY:
		return fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_DIRECT_IO
	case os.O_RDONLY:
		how = fuse.FOPEN_NOFLUSH
	}
	if !isShared(info) {
		how |= fuse.FOPEN_KEEP_CACHE
	}
	return how
}

// open opens a node by its name, and keeps the file. The caller holds the node's lock.
func (s *Server) open(n *node, flags int) (fs.FileInfo, error) {
	file, err := s.files().OpenFile(s.path(n), flags, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.mu.Lock()
	n.written = n.written || flags != os.O_RDONLY
	s.mu.Unlock()
	if !s.owns(n, info) {
		_ = file.Close()
		return nil, syscall.ESTALE
	}
	n.keep(flags&keptFlags, file)
	if flags != os.O_RDONLY {
		s.stale.noteChange(false) // a copy has another number
		s.followCopy(n)
	}
	return info, nil
}

// followCopy has those who read a mounted file go on in the overlay's copy, if one has been made.
func (s *Server) followCopy(n *node) {
	if n.files[os.O_RDONLY] != nil {
		_, _ = s.open(n, os.O_RDONLY)
	}
}

func (n *node) keep(flags int, file afero.File) {
	if old := n.files[flags]; old != nil {
		_ = old.Close()
	}
	if n.files == nil {
		n.files = map[int]afero.File{}
	}
	n.files[flags] = file
}

// openAs returns a file of the node's that allows what the flags ask for, or nil.
func (n *node) openAs(flags int) afero.File {
	if file := n.files[flags]; file != nil {
		return file
	}
	if file := n.files[flags&os.O_APPEND|os.O_RDWR]; file != nil {
		return file
	}
	if flags == os.O_RDONLY {
		return n.files[os.O_RDWR|os.O_APPEND]
	}
	return nil
}

// fileFor is openAs, but opens the file if need be.
func (s *Server) fileFor(n *node, flags int) (afero.File, error) {
	if file := n.openAs(flags); file != nil {
		return file, nil
	}
	_, err := s.open(n, flags)
	return n.files[flags], err
}

// Create makes a file and opens it.
func (s *Server) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	dir := s.node(in.NodeId)
	seen, flags := s.stale.foreign.Load(), int(in.Flags)&(keptFlags|os.O_TRUNC|os.O_EXCL)
	file, err := s.files().OpenFile(s.path(dir, name), flags|os.O_CREATE, permissions(in.Mode))
	if err != nil && s.pretendToMake(in.Pid, dir, name, permissions(in.Mode), &out.EntryOut) {
		out.Fh, out.OpenFlags = s.lastFile.Add(1), fuse.FOPEN_DIRECT_IO
		return fuse.OK
	} else if err != nil {
		return s.status(err)
	}
	info, err := file.Stat()
	if err != nil {
		return s.status(errors.Join(err, file.Close()))
	}
	n := s.enter(dir, info, seen, &out.EntryOut)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.keep(flags&keptFlags, file)
	n.opens++
	out.Fh, out.OpenFlags = s.lastFile.Add(1), caching(flags, info)
	return fuse.OK
}

// use calls do with a file of the node's that allows what the flags ask for.
func (s *Server) use(id uint64, flags int, do func(afero.File) error) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	n := s.node(id)
	n.mu.Lock()
	defer n.mu.Unlock()
	file, err := s.fileFor(n, flags)
	if err == nil {
		err = do(file)
	}
	return s.status(err)
}

// Read reads from an open file.
func (s *Server) Read(_ <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	if tracked, ok := s.node(in.NodeId).extra.(*trackedInfo); ok {
		rest := tracked.content[min(in.Offset, uint64(len(tracked.content))):]
		return fuse.ReadResultData(rest[:min(len(rest), int(in.Size))]), fuse.OK
	}
	count := 0
	status := s.use(in.NodeId, os.O_RDONLY, func(file afero.File) (err error) {
		count, err = file.ReadAt(buffer[:in.Size], int64(in.Offset))
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return fuse.ReadResultData(buffer[:count]), status
}

// Write writes to an open file.
func (s *Server) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	if made, ok := s.node(in.NodeId).extra.(*trackedInfo); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		made.size += int64(len(data))
		return uint32(len(data)), fuse.OK
	}
	flags := os.O_WRONLY
	if in.WriteFlags&fuse.WRITE_CACHE == 0 { // a mapped page goes where it belongs
		flags |= int(in.Flags) & os.O_APPEND
	}
	count := 0
	status := s.use(in.NodeId, flags, func(file afero.File) (err error) {
		if flags&os.O_APPEND != 0 {
			count, err = file.Write(data)
		} else {
			count, err = file.WriteAt(data, int64(in.Offset))
		}
		return err
	})
	return uint32(count), status
}

// Fsync has a file in a mount that writes the host put on its disk.
func (s *Server) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	n := s.node(in.NodeId)
	n.mu.Lock()
	defer n.mu.Unlock()
	for flags, file := range n.files {
		if flags != os.O_RDONLY {
			return s.status(file.Sync())
		}
	}
	return fuse.OK
}

// Flush ends the locks of a process that closes a file. No write is held back.
func (s *Server) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	n := s.node(in.NodeId)
	n.mu.Lock()
	defer n.mu.Unlock()
	s.dropLocks(n, func(held heldLock) bool { return held.owner == in.LockOwner })
	return fuse.OK
}

// Release closes an open file.
func (s *Server) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	n := s.node(in.NodeId)
	n.mu.Lock()
	defer n.mu.Unlock()
	s.dropLocks(n, func(held heldLock) bool { return held.file == in.Fh })
	n.release()
}

func (n *node) release() {
	n.opens--
	if n.opens > 0 {
		return
	}
	for _, file := range n.files {
		_ = file.Close()
	}
	n.files = nil
	n.closeLocker()
}

// closeFiles closes what was open when the mount ended.
func (s *Server) closeFiles() {
	s.mu.Lock()
	nodes := slices.Collect(maps.Values(s.nodes))
	s.mu.Unlock()
	for _, n := range nodes {
		n.mu.Lock()
		n.opens = 0
		n.release()
		n.mu.Unlock()
	}
}
