package stream

import (
	"context"
	"io/fs"
	"sync/atomic"
	"syscall"

	"github.com/toolpipe/toolpipe/shell/internal/failure"
)

// A Handle is a File as a command sees it: an afero.File bound to the command's job.
type Handle struct {
	Ctx  context.Context
	File *File
	Path string

	// Holds is true while Close has to release File.
	Holds atomic.Bool

	// Feed, if set, is told after each read of the failures that have marked File.
	Feed func(failure.Set)
}

func (h *Handle) Read(p []byte) (int, error) {
	n, err := h.File.Read(h.Ctx, p)
	if failures := h.File.Failures(); failures != nil && h.Feed != nil {
		h.Feed(failures)
	}
	return n, err
}

func (h *Handle) Write(p []byte) (int, error) { return h.File.Write(h.Ctx, p) }

// WriteString is Write for a string.
func (h *Handle) WriteString(s string) (int, error) { return h.Write([]byte(s)) }

// Seek moves within a regular file.
func (h *Handle) Seek(offset int64, whence int) (int64, error) { return h.File.Seek(offset, whence) }

// Stat describes what is open.
func (h *Handle) Stat() (fs.FileInfo, error) { return h.File.Stat() }

// Name returns the path that was opened.
func (h *Handle) Name() string { return h.Path }

// Close releases the file, if the handle holds it.
func (h *Handle) Close() error {
	if h.Holds.Swap(false) {
		return h.File.Release()
	}
	return nil
}

// Sync has nothing to do.
func (h *Handle) Sync() error { return nil }

// ReadAt fails, as on a pipe.
func (h *Handle) ReadAt([]byte, int64) (int, error) { return 0, syscall.ESPIPE }

// WriteAt fails, as on a pipe.
func (h *Handle) WriteAt([]byte, int64) (int, error) { return 0, syscall.ESPIPE }

// Truncate fails, as on a pipe.
func (h *Handle) Truncate(int64) error { return syscall.EINVAL }

// Readdir fails, as on a pipe.
func (h *Handle) Readdir(int) ([]fs.FileInfo, error) { return nil, syscall.ENOTDIR }

// Readdirnames fails, as on a pipe.
func (h *Handle) Readdirnames(int) ([]string, error) { return nil, syscall.ENOTDIR }
