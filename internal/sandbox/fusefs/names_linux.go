package fusefs

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Lookup finds a name in a folder.
func (s *Server) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	dir := s.node(in.NodeId)
	s.examine(dir)
	seen := s.stale.foreign.Load()
	if target, isExtra := s.config.Extra[name]; isExtra && dir == s.root {
		s.enter(dir, extraInfo{name, target}, seen, out)
		return fuse.OK
	}
	if above, ok := dir.extra.(*trackedInfo); ok {
		return s.lookUpHidden(in, dir, above.path+"/"+name, out)
	}
	info, err := s.look(dir, name)
	switch {
	case isHidden(err):
		if !s.config.IsGit(in.Pid) {
			return s.status(err)
		}
		return s.lookUpHidden(in, dir, s.path(dir, name), out)
	case err == nil:
		s.enter(dir, info, seen, out)
	case errors.Is(err, syscall.ENOENT) && s.files().Bars(s.path(dir, name), false):
		return s.lookUpHidden(in, dir, s.path(dir, name), out)
	case errors.Is(err, syscall.ENOENT):
		s.noteFree(dir, name)
		out.SetEntryTimeout(dir.cacheTime()) // with no node, which has the kernel remember that
	default:
		return s.status(err)
	}
	return fuse.OK
}

// lookUpHidden gives an answer that is not cached, since it depends on who asks.
func (s *Server) lookUpHidden(in *fuse.InHeader, dir *node, path string, out *fuse.EntryOut) fuse.Status {
	if !s.config.IsGit(in.Pid) {
		return fuse.ENOENT
	}
	info := s.tracked(path)
	if made, ok := s.pretended.Load(gitsChange{in.Pid, path}); ok {
		info = made.(*trackedInfo)
	}
	if info == nil || dir.extra == nil && !s.hides(path, info.IsDir()) {
		return fuse.ENOENT
	}
	s.enter(dir, info, 0, out)
	out.SetEntryTimeout(0)
	return fuse.OK
}

// noteFree records a name that nothing has, where Refresh has to know of it.
func (s *Server) noteFree(dir *node, name string) {
	const mostNoted = 1 << 16
	s.mu.Lock()
	defer s.mu.Unlock()
	dir.take(name)
	if dir.pinned && len(dir.children) < mostNoted {
		dir.put(name, nil)
	}
}

// add makes a name in a folder with create, and enters it.
func (s *Server) add(dirID uint64, name string, out *fuse.EntryOut, create func(path string) error) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	dir := s.node(dirID)
	seen, path := s.stale.foreign.Load(), s.path(dir, name)
	if err := create(path); err != nil {
		return s.status(err)
	}
	info, err := s.files().Lstat(path)
	if err == nil {
		s.enter(dir, info, seen, out)
	}
	return s.status(err)
}

// Mkdir makes a folder.
func (s *Server) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return s.add(in.NodeId, name, out, func(path string) error {
		err := s.files().Mkdir(path, permissions(in.Mode))
		if err != nil && s.pretendToMake(in.Pid, s.node(in.NodeId), name, fs.ModeDir|0o555, out) {
			return syscall.Errno(0) // success, with nothing more to enter
		}
		return err
	})
}

// Symlink makes a symbolic link.
func (s *Server) Symlink(_ <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return s.add(in.NodeId, name, out, func(path string) error { return s.files().Symlink(target, path) })
}

// Link makes a hard link.
func (s *Server) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	defer s.kernel.InodeNotify(in.Oldnodeid, -1, 0) // its count of links
	return s.add(in.NodeId, name, out, func(path string) error { return s.files().Link(s.path(s.node(in.Oldnodeid)), path) })
}

// Mknod makes an empty file, a named pipe or a socket. The kernel serves the last two itself.
func (s *Server) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return s.add(in.NodeId, name, out, func(path string) error {
		switch in.Mode & syscall.S_IFMT {
		case syscall.S_IFIFO:
			return s.files().Mkfifo(path, permissions(in.Mode))
		case syscall.S_IFSOCK:
			return s.makeSocket(path, permissions(in.Mode))
		case syscall.S_IFREG:
			file, err := s.files().OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions(in.Mode))
			if err != nil {
				return err
			}
			return file.Close()
		}
		return syscall.EPERM
	})
}

// makeSocket has a named pipe hold the name, since the FS has no sockets.
func (s *Server) makeSocket(path string, perm fs.FileMode) error {
	if err := s.files().Mkfifo(path, perm); err != nil {
		return err
	}
	info, err := s.files().Lstat(path)
	if err == nil {
		s.sockets.Store(inodeOf(info).Number, true)
	}
	return err
}

// Unlink removes a name. The kernel has checked that it is not a folder's.
func (s *Server) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	dir := s.node(in.NodeId)
	if err := s.files().Remove(s.path(dir, name)); err != nil && !s.pretend(in.Pid, dir, name, nil) {
		return s.status(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := dir.take(name); n != nil && n.kind == fs.ModeNamedPipe {
		s.sockets.Delete(n.number)
	}
	if dir.pinned {
		dir.put(name, nil)
	}
	return fuse.OK
}

// Rmdir removes an empty folder.
func (s *Server) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return s.Unlink(cancel, in, name)
}

// Rename moves a name. For RENAME_NOREPLACE, the kernel has found the new one free.
func (s *Server) Rename(_ <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	if in.Flags&^unix.RENAME_NOREPLACE != 0 {
		return fuse.EINVAL
	}
	s.renaming.Lock()
	defer s.renaming.Unlock()
	from, to := s.node(in.NodeId), s.node(in.Newdir)
	if top, isIndex := strings.CutSuffix(s.path(to, newName), "/.git/index"); isIndex && s.config.IsGit(in.Pid) {
		s.vouchForHidden(s.path(from, oldName), top)
	}
	if err := s.files().Rename(s.path(from, oldName), s.path(to, newName)); err != nil {
		return s.status(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	to.put(newName, from.take(oldName))
	return fuse.OK
}

// Readlink returns a symbolic link's target.
func (s *Server) Readlink(_ <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	n := s.node(in.NodeId)
	if extra, ok := n.extra.(extraInfo); ok {
		return []byte(extra.target), fuse.OK
	}
	target, err := s.files().Readlink(s.path(n))
	return []byte(target), s.status(err)
}
