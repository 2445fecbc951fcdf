package engine

import (
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/vfs"
)

const keptFolder = "/calls"

// keptFiles is a workspace's /calls: tool results, images and overflowed output,
// on a budget of their own. The oldest go first.
type keptFiles struct {
	files    *vfs.FS
	budgetMB int

	mu       sync.Mutex
	finished []string // the oldest first
}

func newKeptFiles(budgetMB int) *keptFiles {
	const roomForEntries = 256 << 10 // so that a result of the full budget fits
	k := &keptFiles{files: vfs.New(int64(budgetMB)<<20 + roomForEntries), budgetMB: budgetMB}
	_ = k.files.Mkdir(keptFolder, 0o755)
	return k
}

func (k *keptFiles) save(run, name string, content []byte) (string, error) {
	file, err := k.create(run, name)
	if err != nil {
		return "", err
	}
	defer file.finish()
	_, err = file.Write(content)
	return file.path, err
}

func (k *keptFiles) has(path string) bool {
	_, err := k.files.Lstat(path)
	return err == nil
}

// A keptFile is being written, and cannot be removed to make room.
type keptFile struct {
	in   *keptFiles
	file afero.File
	path string
}

func (k *keptFiles) create(run, name string) (*keptFile, error) {
	kept := &keptFile{in: k, path: path.Join(keptFolder, run, path.Base(name))}
	err := k.withRoom(func() (err error) {
		if err = k.files.MkdirAll(path.Dir(kept.path), 0o755); err == nil {
			kept.file, err = k.files.OpenFile(kept.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o644)
		}
		return err
	})
	return kept, err
}

func (f *keptFile) Write(p []byte) (total int, err error) {
	const piece = 64 << 10
	for part := range slices.Chunk(p, piece) {
		err = f.in.withRoom(func() error {
			n, err := f.file.Write(part)
			part, total = part[n:], total+n
			return err
		})
		if err != nil {
			break
		}
	}
	return total, err
}

func (f *keptFile) finish() {
	_ = f.file.Close()
	f.in.mu.Lock()
	defer f.in.mu.Unlock()
	f.in.finished = append(f.in.finished, f.path)
}

// adopt lets the files that other replicas have kept make room in their turn.
func (k *keptFiles) adopt(theirs vfs.Delta) {
	modified := map[string]time.Time{}
	for _, r := range theirs.Records {
		if info, err := k.files.Lstat(r.Path); err == nil && info.Mode().IsRegular() {
			modified[r.Path] = info.ModTime()
		}
	}
	byAge := func(a, b string) int { return modified[a].Compare(modified[b]) }
	k.mu.Lock()
	defer k.mu.Unlock()
	k.finished = append(k.finished, slices.SortedFunc(maps.Keys(modified), byAge)...)
	for len(k.finished) > 0 && !k.has(k.finished[0]) { // the others remove the oldest too
		k.finished = k.finished[1:]
	}
}

// withRoom tries write again, for as long as there is an older file to remove.
func (k *keptFiles) withRoom(write func() error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for {
		if err := write(); !errors.Is(err, vfs.ErrQuota) {
			return err
		}
		if len(k.finished) == 0 {
			return &policy.LimitError{Key: "resultMB", Value: float64(k.budgetMB), What: "the output is too large to keep; filter it, or write it to a file"}
		}
		k.removeOldest()
	}
}

// free removes files until that many bytes are free or none is left, and returns how many are.
func (k *keptFiles) free(bytes int64) int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	before := k.files.Usage()
	for len(k.finished) > 0 && before-k.files.Usage() < bytes {
		k.removeOldest()
	}
	return before - k.files.Usage()
}

func (k *keptFiles) removeOldest() {
	oldest := k.finished[0]
	k.finished = k.finished[1:]
	_ = k.files.Remove(oldest)
	_ = k.files.Remove(path.Dir(oldest)) // fails while its run has other files
}
