package vfs_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/toolpipe/toolpipe/vfs"
)

func TestLocksBindOtherLockersAndTheHost(t *testing.T) {
	host := t.TempDir()
	if err := os.WriteFile(host+"/f", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	mounted := func(mode vfs.MountMode) *vfs.FS {
		tree := vfs.New(1 << 20)
		t.Cleanup(func() { _ = tree.Close() })
		if err := tree.Mount(vfs.Mount{Host: host, Guest: "/m", Mode: mode}); err != nil {
			t.Fatal(err)
		}
		return tree
	}
	memory := vfs.New(1 << 20)
	_ = memory.Mkdir("/tmp/m", 0o755)
	_, _ = memory.Create("/tmp/m/f")
	for name, c := range map[string]struct {
		a, b *vfs.FS
		path string
	}{
		"in memory":               {memory, memory.Handle(), "/tmp/m/f"},
		"on the host":             {mounted(vfs.ReadWrite), mounted(vfs.ReadWrite), "/m/f"},
		"the host and an overlay": {mounted(vfs.ReadWrite), mounted(vfs.Overlay), "/m/f"},
	} {
		t.Run(name, func(t *testing.T) {
			open := func(tree *vfs.FS) vfs.Locker {
				file, err := tree.OpenFile(c.path, vfs.ForLocking, 0)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = file.Close() })
				return file.(vfs.Locker)
			}
			a, b := open(c.a), open(c.b)
			for i, step := range []struct {
				by    vfs.Locker
				kind  vfs.LockKind
				start int64
				want  error
			}{
				{a, vfs.Shared, 0, nil}, {b, vfs.Shared, 0, nil}, {a, vfs.Exclusive, 0, syscall.EAGAIN}, {b, vfs.Exclusive, 0, syscall.EAGAIN},
				{b, vfs.Unlock, 0, nil}, {a, vfs.Probe, 0, nil}, {b, vfs.Probe, 0, syscall.EAGAIN},
				{a, vfs.Exclusive, 0, nil}, {b, vfs.Shared, 0, syscall.EAGAIN}, {b, vfs.Exclusive, 10, nil}, {b, vfs.Shared, -1, syscall.EINVAL},
			} {
				if err := step.by.Lock(step.kind, step.start, 10); !errors.Is(err, step.want) {
					t.Errorf("step %d: got %v, want %v", i, err, step.want)
				}
			}
			if err := errors.Join(a.Close(), b.Lock(vfs.Exclusive, 0, 10)); err != nil {
				t.Errorf("closing did not release the lock: %v", err)
			}
		})
	}
}
