package engine

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine/changes"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/vfs"
)

// HasOverlay reports whether a workspace can hold changes to the host's files.
func (c Config) HasOverlay() bool {
	return slices.ContainsFunc(c.Mounts, func(m vfs.Mount) bool { return m.Mode == vfs.Overlay })
}

func withChanges(files *vfs.FS, use func(changes.Sets) error) error {
	sets, err := changes.Open(files)
	if err != nil {
		return err
	}
	defer sets.Close()
	return use(sets)
}

// WithChanges calls use with what the overlays of a caller's default workspace hold.
func (e *Engine) WithChanges(caller string, use func(changes.Sets) error) error {
	return e.WithFiles(caller, "", func(files *vfs.FS) error { return withChanges(files, use) })
}

// PeekChanges is WithChanges for a stored workspace that has the config's mounts. It is left as it is, unused.
func (c Config) PeekChanges(key store.Key, use func(changes.Sets) error) error {
	ws, err := newWorkspaces(c)
	if err != nil {
		return err
	}
	defer ws.store.Close()
	w, err := ws.create(ws.newOwner())
	if err != nil {
		return err
	}
	defer w.files.Close()
	held, err := ws.store.Peek(key)
	if err == nil {
		_, err = ws.journal(w.files).Merge(held)
	}
	if err != nil {
		return err
	}
	return withChanges(w.files, use)
}

// A Verdict is what the person does with the changes in a caller's default workspace.
type Verdict struct {
	Caller string
	Apply  bool                     // or else they are discarded,
	Paths  []string                 // all, or those at and below these
	Check  func(changes.Sets) error // may be nil; it can refuse them
}

// Decide carries out a verdict, and returns lines that say what was done.
func (e *Engine) Decide(ctx context.Context, v Verdict) (lines []string, err error) {
	unlock, err := e.lockHost(ctx) // first, so that the workspace is read as the last apply left it
	if err != nil {
		return nil, err
	}
	defer unlock()
	a := &applying{engine: e, caller: v.Caller, tools: e.broker.Begin(capabilities.RunOptions{Caller: v.Caller})}
	err = e.WithFiles(v.Caller, "", func(files *vfs.FS) error {
		if err := withChanges(files, a.recover); err != nil {
			return err
		}
		return withChanges(files, func(sets changes.Sets) error {
			if v.Check != nil {
				if err := v.Check(sets); err != nil {
					return err
				}
			}
			if v.Apply {
				return a.apply(ctx, sets)
			}
			sets.KeepHistoryIn(a.newFolder)
			return a.note(sets.Discard(v.Paths))
		})
	})
	return a.lines, err
}

// applyingHere keeps the applies of one process apart, also where there is no state folder.
var applyingHere sync.Mutex

func (e *Engine) lockHost(ctx context.Context) (unlock func(), err error) {
	applyingHere.Lock()
	if e.config.StateDir == "" {
		return applyingHere.Unlock, nil
	}
	lock := flock.New(filepath.Join(e.config.StateDir, "apply.lock"))
	if err = os.MkdirAll(e.config.StateDir, 0o700); err == nil {
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		applyingHere.Unlock()
		return nil, err
	}
	return func() { _ = lock.Unlock(); applyingHere.Unlock() }, nil
}

// An applying is one turn at the host's files, under lockHost.
type applying struct {
	engine            *Engine
	caller, workspace string
	tools             *capabilities.Run // for the audit log
	lines             []string
}

func (a *applying) note(lines []string, err error) error {
	a.lines = append(a.lines, lines...)
	return err
}

func (a *applying) save() error {
	return a.engine.WithFiles(a.caller, a.workspace, func(*vfs.FS) error { return nil })
}

func (a *applying) newFolder() (string, error) { return newRescueFolder(a.engine.config.StateDir) }

func (a *applying) recover(sets changes.Sets) error {
	sets.KeepHistoryIn(a.newFolder)
	return a.note(sets.Recover(a.save))
}

func (a *applying) apply(ctx context.Context, sets changes.Sets) error {
	sets.KeepHistoryIn(a.newFolder)
	unchanged := slices.DeleteFunc(slices.Clone(sets), func(s *changes.Set) bool { return len(s.Files) > 0 })
	a.lines = append(a.lines, unchanged.LeftOut()...)
	sets = sets.Changed()
	if len(sets) > 1 {
		if err := sets.Check(ctx); err != nil {
			return err
		}
	}
	for _, s := range sets {
		lines, err := s.Apply(ctx, a.save)
		if lines != nil {
			a.tools.LogFiles(s.OnHost())
		}
		if a.note(lines, err) != nil {
			return err
		}
	}
	return nil
}
