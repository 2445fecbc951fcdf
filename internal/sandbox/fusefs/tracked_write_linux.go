package fusefs

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // the checksum of git's index
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/gitindex"
	"github.com/toolpipe/toolpipe/vfs"
)

// To check out another version of a hidden file, git removes it and makes it anew. Both seem
// to succeed and do nothing, so that the index moves on while the host's file stays.

const (
	whyKept   = `the config key "hide" keeps this file from scripts, so git has left it as it was, and counts it as unchanged`
	whyUnread = `the config key "hide" keeps this file from git, whose diff may show it as empty; git show REV:PATH prints a committed version`

	pretendedTime = 1 // so old that git never doubts it
)

// A gitsChange is a hidden path that one git process takes itself to have changed.
type gitsChange struct {
	pid  uint32
	path string
}

func isHidden(err error) bool {
	_, refused := errors.AsType[*vfs.Refusal](err)
	return refused && errors.Is(err, syscall.ENOENT)
}

// pretend reports whether it is git that has failed to change a hidden name. If so, that
// process is shown made there from now on, which is nil for nothing.
func (s *Server) pretend(pid uint32, dir *node, name string, made *trackedInfo) bool {
	at := s.path(dir, name)
	if above, ok := dir.extra.(*trackedInfo); ok {
		at = above.path + "/" + name
	} else if !s.hides(at, made != nil && made.IsDir()) {
		return false
	}
	if !s.config.IsGit(pid) {
		return false
	}
	if made != nil {
		made.path = at
	}
	s.pretended.Store(gitsChange{pid, at}, made)
	s.user.Load().refused(&vfs.Refusal{Path: at, Why: whyKept})
	return true
}

// pretendToMake is pretend for a new file or folder, which it enters.
func (s *Server) pretendToMake(pid uint32, dir *node, name string, mode fs.FileMode, out *fuse.EntryOut) bool {
	made := &trackedInfo{mode: mode, modified: time.Unix(pretendedTime, 0), inode: vfs.Inode{Number: 1 << 61, Links: 1, Changed: time.Unix(pretendedTime, 0)}}
	if !s.pretend(pid, dir, name, made) {
		return false
	}
	s.enter(dir, made, 0, out)
	out.SetEntryTimeout(0)
	out.SetAttrTimeout(0)
	return true
}

// vouchForHidden amends an index that git is about to put in place. Git must read a file whose
// entry has no size, as after a reset, so each hidden one that the host has in another version gets one.
// An overlay's index, which never reaches the host, also tells git to take such a file's content from its objects.
func (s *Server) vouchForHidden(file, top string) {
	const modified, uid, gid, size, flags, assumeUnchanged = 8, 28, 32, 36, 60, 0x80
	s.pretended.Clear()
	if info, err := s.files().Stat(file); err != nil || info.Size() > gitindex.MaxSize || info.Size() < sha1.Size {
		return
	}
	index, _ := afero.ReadFile(s.files(), file)
	body := index[:max(len(index)-sha1.Size, 0)]
	amended := false
	for name, entry := range gitindex.Entries(index) {
		field := func(at int) uint32 { return binary.BigEndian.Uint32(entry[at:]) }
		if field(size) != 0 && field(modified) != pretendedTime || !s.hidesWay(top, name) || s.committedContent(top, name, entry[40:60]) != nil {
			continue
		}
		if sum := sha1.Sum(body); !amended && !bytes.Equal(sum[:], index[len(body):]) && len(bytes.Trim(index[len(body):], "\x00")) > 0 { //nolint:gosec // as above
			return // it is in some other format
		}
		binary.BigEndian.PutUint32(entry[uid:], uint32(os.Getuid()))
		binary.BigEndian.PutUint32(entry[gid:], uint32(os.Getgid()))
		binary.BigEndian.PutUint32(entry[size:], max(field(size), 1))
		if s.isMounted(top, vfs.Overlay) {
			entry[flags] |= assumeUnchanged
		}
		amended = true
	}
	if amended {
		sum := sha1.Sum(body)                                                 //nolint:gosec // as above
		if out, err := s.files().OpenFile(file, os.O_WRONLY, 0); err == nil { // in place, so that it needs no room
			_, _ = out.Write(append(body, sum[:]...))
			_ = out.Close()
		}
	}
}

// hides reports whether a hidden file is at a path, or the path's name is one that cannot be made.
func (s *Server) hides(at string, isDir bool) bool {
	_, err := s.files().Lstat(at)
	return isHidden(err) || errors.Is(err, syscall.ENOENT) && s.files().Bars(at, isDir)
}

// hidesWay is hides for a file and the folders on the way to it.
func (s *Server) hidesWay(top, name string) bool {
	if _, err := s.files().Lstat(path.Join(top, name)); err == nil {
		return false
	}
	for at := name; at != "." && at != "/"; at = path.Dir(at) {
		if s.hides(path.Join(top, at), at != name) {
			return true
		}
	}
	return false
}
