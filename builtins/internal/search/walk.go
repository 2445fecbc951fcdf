package search

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

// ErrLoop is given to [Walker.Failed] for a link to a folder above it.
var ErrLoop = errors.New("recursive directory loop")

// A Walker finds the regular files under a folder, in order of name.
type Walker struct {
	Call        *command.Call
	List        files.Lister
	FollowLinks bool
	Enter       func(dir *files.Entry, entries []fs.FileInfo) // may be nil
	Admit       func(*files.Entry) bool
	Failed      func(name string, err error)
}

// Walk yields the files under dir, and reports whether yield wants more. A dir
// with an empty path is the current folder, whose files are named without "./".
func (w *Walker) Walk(dir *files.Entry, yield func(*files.Entry) bool) bool {
	return w.walk(dir, cmp.Or(dir.Path, "."), yield)
}

// walk lists dir by a path that starts as that of the folder above does, which the lister foresees.
func (w *Walker) walk(dir *files.Entry, listedAs string, yield func(*files.Entry) bool) bool {
	entries, err := w.List(listedAs)
	if err != nil {
		w.Failed(cmp.Or(dir.Path, "."), err)
	}
	if w.Enter != nil {
		w.Enter(dir, entries)
	}
	for _, info := range entries {
		e := dir.Child(info)
		if w.FollowLinks && !w.follow(e) || !(e.Info.IsDir() || e.Info.Mode().IsRegular()) || !w.Admit(e) {
			continue
		}
		if e.Info.IsDir() && !w.walk(e, files.Join(listedAs, info.Name()), yield) || !e.Info.IsDir() && !yield(e) {
			return false
		}
	}
	return w.Call.Ctx.Err() == nil
}

func (w *Walker) follow(e *files.Entry) bool {
	if !files.IsLink(e.Info) {
		return true
	}
	err := e.Follow(w.Call.FS)
	if err == nil && e.Loop() != nil {
		err = ErrLoop
	}
	if err != nil {
		w.Failed(e.Path, err)
	}
	return err == nil
}

// OutputFile describes the regular file that stdout goes to, or returns nil.
// Searching that file would never end.
func OutputFile(c *command.Call) fs.FileInfo {
	if info, err := c.FS.Stat("/dev/stdout"); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}
