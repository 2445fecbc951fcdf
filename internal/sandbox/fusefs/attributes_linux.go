package fusefs

import (
	"cmp"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/toolpipe/toolpipe/vfs"
)

// stat describes a node: by its name while that is its own, and else by an open file.
func (s *Server) stat(n *node) (fs.FileInfo, error) {
	if n.extra != nil {
		return n.extra, nil
	}
	info, err := s.files().Lstat(s.path(n))
	if err == nil && s.owns(n, info) {
		return info, nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, file := range n.files {
		return file.Stat()
	}
	return nil, syscall.ESTALE // which has the kernel look the name up again
}

// owns reports whether info, found under the node's name, is still the node's file.
func (s *Server) owns(n *node, info fs.FileInfo) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return n.isStill(info)
}

// GetAttr describes a file.
func (s *Server) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	return s.answerAttr(s.node(in.NodeId), out)
}

func (s *Server) answerAttr(n *node, out *fuse.AttrOut) fuse.Status {
	info, err := s.stat(n)
	if err != nil {
		return s.status(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	out.SetTimeout(s.describe(n, info, &out.Attr))
	if n.listing.Load() != nil && !n.heard.Load() && time.Since(n.listing.Load().made) > shortTime {
		n.listing.Store(nil) // an overlay's folder keeps its time when the host adds to it
		s.queue(staleItem{what: contents, node: n})
	}
	return fuse.OK
}

// Access checks permissions, for the owner that every program is.
func (s *Server) Access(_ <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	n := s.node(in.NodeId)
	info, err := s.stat(n)
	switch {
	case err != nil:
		return s.status(err)
	case in.Mask&fuse.W_OK != 0 && s.isMounted(s.path(n), vfs.ReadOnly):
		return fuse.EROFS
	case in.Mask&^uint32(info.Mode().Perm()>>6) != 0:
		return fuse.EACCES
	}
	return fuse.OK
}

func (s *Server) isMounted(path string, mode vfs.MountMode) (is bool) {
	for _, m := range s.files().Mounts() { // an inner one comes later
		if strings.HasPrefix(path+"/", m.Guest+"/") {
			is = m.Mode == mode
		}
	}
	return is
}

// SetAttr changes a file's size, mode or times.
func (s *Server) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	uid, setsUID := in.GetUID()
	gid, setsGID := in.GetGID()
	if setsUID && uid != 0 || setsGID && gid != 0 {
		return fuse.EPERM
	}
	s.renaming.RLock()
	defer s.renaming.RUnlock()
	n := s.node(in.NodeId)
	var err error
	if size, ok := in.GetSize(); ok {
		err = s.truncate(n, int64(size))
	}
	path := s.path(n)
	if path == "" { // nobody will see the mode or times of a file that has no name
		return cmp.Or(s.status(err), s.answerAttr(n, out))
	}
	if mode, ok := in.GetMode(); ok && err == nil {
		err = s.files().Chmod(path, permissions(mode))
	}
	accessed, setsAccessed := in.GetATime()
	modified, setsModified := in.GetMTime()
	truncated := in.Valid&fuse.FATTR_SIZE != 0 // which has set the time already
	if (setsAccessed || setsModified) && !truncated && err == nil {
		err = s.files().Lchtimes(path, accessed, modified)
	}
	return cmp.Or(s.status(err), s.answerAttr(n, out))
}

func (s *Server) truncate(n *node, size int64) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.opens++
	defer n.release()
	file, err := s.fileFor(n, os.O_WRONLY)
	if err != nil {
		return err
	}
	return file.Truncate(size)
}
