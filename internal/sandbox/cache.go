package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// A cache is a workspace's folder on disk. Programs can put anything in it, so no link in it is followed.
type cache struct {
	dir string

	mu       sync.Mutex
	used     int64 // bytes, when it was last measured
	free     int64 // on its disk at that time
	measured time.Time
}

const (
	scratchFolder = "tmp"
	cacheLife     = 30 * 24 * time.Hour
)

// prepare makes the folder, and marks it as in use.
func (c *cache) prepare() error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(c.dir, 0o700); err != nil {
		return err
	}
	_ = os.Mkdir(filepath.Join(c.dir, scratchFolder), 0o700)
	return os.Chtimes(c.dir, time.Time{}, time.Now())
}

// walkCache visits all that a cache holds, and opens up the folders that a program has shut.
func walkCache(root *os.Root, visit func(fs.FileInfo)) {
	_ = root.Chmod(".", 0o700)
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			if info.IsDir() && info.Mode()&0o700 != 0o700 {
				_ = root.Chmod(path, info.Mode()|0o700)
			}
			visit(info)
		}
		return nil
	})
}

// emptyCache keeps the folder itself, which may be mounted.
func emptyCache(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	walkCache(root, func(fs.FileInfo) {})
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		_ = root.RemoveAll(entry.Name())
	}
}

func dropOldCaches(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && time.Since(info.ModTime()) > cacheLife {
			emptyCache(filepath.Join(parent, entry.Name()))
			_ = os.Remove(filepath.Join(parent, entry.Name()))
		}
	}
}
