package fusefs

import (
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolpipe/toolpipe/internal/text/gitindex"
)

// listTracked fills the kernel's caches when git opens its index, if they are empty or have
// run out. Git is about to look at each file in it, which takes a request a file, where a
// listing takes two a folder. The caller holds no lock, since those requests come to us.
func (s *Server) listTracked(n *node, pid uint32) {
	top, isIndex := strings.CutSuffix(s.path(n), "/.git/index")
	if !isIndex || !s.config.IsGit(pid) {
		return
	}
	s.mu.Lock()
	repository := s.find(top)
	due := repository != nil && time.Since(repository.trackedListed) > longTime
	if due {
		repository.trackedListed = time.Now()
	}
	s.mu.Unlock()
	if !due {
		return
	}
	folders := trackedFolders(top, s.readIndex(top))
	for _, folder := range folders {
		s.mu.Lock()
		dir := s.find(folder)
		s.mu.Unlock()
		if dir != nil {
			s.kernel.InodeNotify(dir.id, 0, 0) // or the kernel would use its copy of the listing
		}
	}
	s.config.List(folders)
}

// trackedFolders returns the folders that an index has files in, as many as can be watched.
func trackedFolders(top string, index []byte) []string {
	found := map[string]bool{top: true}
	for name := range gitindex.Entries(index) {
		if len(found) >= mostWatches || len(name) > syscall.PathMax {
			break
		}
		for folder := path.Dir(top + "/" + name); !found[folder]; folder = path.Dir(folder) {
			found[folder] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}
