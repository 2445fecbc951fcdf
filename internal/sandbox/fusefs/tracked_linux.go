package fusefs

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git's names for its objects
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/gitindex"
	"github.com/toolpipe/toolpipe/vfs"
)

// Git would take a tracked file that the FS hides for a deleted one, and commit that. So
// git, when it asks for one by name, is shown what its own index says of it. That gives
// nothing away, and neither does it matter that any program can call itself git.

// A trackedInfo is an entry of git's index, or a folder on the way to one.
type trackedInfo struct {
	path     string // in the FS
	mode     fs.FileMode
	size     int64
	modified time.Time
	inode    vfs.Inode
	content  []byte // nil unless the host's file is the index's version
}

func (t *trackedInfo) Name() string       { return path.Base(t.path) }
func (t *trackedInfo) Size() int64        { return t.size }
func (t *trackedInfo) Mode() fs.FileMode  { return t.mode }
func (t *trackedInfo) ModTime() time.Time { return t.modified }
func (t *trackedInfo) IsDir() bool        { return t.mode.IsDir() }
func (t *trackedInfo) Sys() any           { return &t.inode }

// tracked returns what to show git at a hidden path, or nil.
func (s *Server) tracked(hidden string) *trackedInfo {
	for top := path.Dir(hidden); top != "/"; top = path.Dir(top) {
		index := s.readIndex(top)
		if index == nil {
			continue
		}
		name := hidden[len(top)+1:]
		entry, exact := findInIndex(index, name)
		if entry == nil {
			return nil
		} else if !exact {
			return &trackedInfo{path: hidden, mode: fs.ModeDir | 0o555, inode: vfs.Inode{Number: 1 << 61, Links: 1}}
		}
		field := func(i int) int64 { return int64(binary.BigEndian.Uint32(entry[4*i:])) }
		// Git compares the low half of the number. The rest is from the object's id, so that each version is a file of its own.
		t := &trackedInfo{path: hidden, mode: fs.FileMode(field(6)).Perm(), size: field(9), modified: time.Unix(field(2), field(3)),
			inode: vfs.Inode{Number: 1<<61 | uint64(field(10)>>4<<32|field(5)), Links: 1, Changed: time.Unix(field(0), field(1))}}
		t.content = s.committedContent(top, name, entry[40:60])
		if t.content != nil {
			t.size = int64(len(t.content))
		}
		return t
	}
	return nil
}

// readIndex returns the index of the repository at top, or nil.
func (s *Server) readIndex(top string) []byte {
	if info, err := s.files().Stat(top + "/.git/index"); err != nil || info.Size() > gitindex.MaxSize {
		return nil
	}
	index, _ := afero.ReadFile(s.files(), top+"/.git/index")
	return index
}

// findInIndex returns the fixed part of the entry for a name, or for the first file below it.
func findInIndex(index []byte, name string) (entry []byte, exact bool) {
	for tracked, entry := range gitindex.Entries(index) {
		if tracked == name || strings.HasPrefix(tracked, name+"/") {
			return entry, tracked == name
		}
	}
	return nil, false
}

// committedContent returns a hidden file's bytes only if they are the object id, which git
// can show anyway. Git reads a file whose time is too near the index's to be trusted.
func (s *Server) committedContent(top, name string, id []byte) []byte {
	const largest = 1 << 20
	host, _, _ := s.files().Source(top)
	if host == "" {
		return nil
	}
	root, err := os.OpenRoot(host)
	if err != nil {
		return nil
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, largest))
	if sum := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)); !bytes.Equal(sum[:], id) { //nolint:gosec // as above
		return nil
	}
	return content
}
