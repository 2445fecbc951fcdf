package vfs

import (
	"fmt"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/budget"
)

// Share makes a new tree, and its forks, count against a budget too until they are closed.
// Only toolpipe's own engine has one.
func (f *FS) Share(b *budget.Budget) { f.total = b }

// Usage returns how many bytes of the quota are taken.
func (f *FS) Usage() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.used
}

// A Volume is the tree in memory, whose Guest is "/", or a mount, with the bytes that may be
// written to it. An overlay has the figures of the memory, and a read-only mount has none.
type Volume struct {
	Guest            string
	Mode             MountMode
	Size, Used, Free int64
}

// Volumes returns the tree's volumes, sorted by Guest.
func (f *FS) Volumes() []Volume {
	f.mu.RLock()
	defer f.mu.RUnlock()
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	free := f.quota - f.used
	if f.total != nil {
		free = min(free, f.total.Room())
	}
	volumes := []Volume{{"/", Overlay, f.quota, f.used, max(free, 0)}}
	for _, m := range f.mounts {
		v := Volume{Mode: ReadOnly}
		switch m.mode {
		case Overlay:
			v = volumes[0]
		case ReadWrite:
			v = Volume{"", ReadWrite, f.quota, f.host.growth, max(f.quota-f.host.growth, 0)}
		case ReadOnly:
		}
		v.Guest = m.guest
		volumes = append(volumes, v)
	}
	return volumes
}

// VolumesOf returns the volumes of an FS or of a wrapper that passes Volumes on, and else none.
func VolumesOf(files afero.Fs) []Volume {
	if tree, ok := files.(interface{ Volumes() []Volume }); ok {
		return tree.Volumes()
	}
	return nil
}

// afford checks that there is room for bytes more.
func (f *FS) afford(bytes int64) error { return f.affordWith(bytes, 0) }

// affordWith is afford, counting on slack bytes that are about to be freed.
func (f *FS) affordWith(bytes, slack int64) error {
	switch {
	case bytes <= 0:
		return nil
	case bytes-slack > f.quota-f.used:
		return ErrQuota
	case f.total != nil && bytes-slack > f.total.Room():
		return fmt.Errorf("%w, %w", budget.ErrFull, ErrQuota)
	}
	return nil
}

// account takes bytes that the caller has checked, or gives them back if negative.
func (f *FS) account(bytes int64) {
	f.used += bytes
	if bytes < 0 {
		noteFreed(-bytes)
	}
	if f.total != nil {
		f.total.Take(bytes)
	}
}
