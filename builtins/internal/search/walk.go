package search

import (
	"errors"
	"io/fs"
	"iter"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/shell/command"
)

// So many files are found before the first of them is read, so that they travel together.
const batchSize = 256

// ErrLoop is given to [Walker.Failed] for a link to a folder above it.
var ErrLoop = errors.New("recursive directory loop")

// A Walker finds the regular files under a folder, in order of name.
type Walker struct {
	Call        *command.Call
	FollowLinks bool
	Enter       func(dir *files.Entry, entries []fs.FileInfo) // may be nil
	Admit       func(*files.Entry) bool
	Failed      func(name string, err error)
}

// Walk yields the files under dir, and reports whether yield wants more. A dir
// with an empty path is the current folder, whose files are named without "./".
func (w *Walker) Walk(dir *files.Entry, yield func(*files.Entry) bool) bool {
	prefix, name := "", "."
	if dir.Path != "" {
		prefix, name = files.Join(dir.Path, ""), dir.Path
	}
	entries, err := w.Call.FS.ReadDir(name)
	if err != nil {
		w.Failed(name, err)
	}
	if w.Enter != nil {
		w.Enter(dir, entries)
	}
	for _, info := range entries {
		e := &files.Entry{Path: prefix + info.Name(), Info: info, Depth: dir.Depth + 1, Parent: dir}
		if w.FollowLinks && !w.follow(e) || !(e.Info.IsDir() || e.Info.Mode().IsRegular()) || !w.Admit(e) {
			continue
		}
		if e.Info.IsDir() && !w.Walk(e, yield) || !e.Info.IsDir() && !yield(e) {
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

// Open is [command.Call.Inputs] for names that are still being found.
func Open(c *command.Call, names iter.Seq[string], failed func(string, error)) iter.Seq2[string, *command.Input] {
	return func(yield func(string, *command.Input) bool) {
		var batch []string
		flush := func() bool {
			for name, in := range c.Inputs(batch, failed) {
				if !yield(name, in) {
					return false
				}
			}
			batch = batch[:0]
			return true
		}
		for name := range names {
			if batch = append(batch, name); len(batch) == batchSize && !flush() {
				return
			}
		}
		if len(batch) > 0 {
			flush()
		}
	}
}

// OutputFile describes the regular file that stdout goes to, or returns nil.
// Searching that file would never end.
func OutputFile(c *command.Call) fs.FileInfo {
	if info, err := c.FS.Stat("/dev/stdout"); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}
