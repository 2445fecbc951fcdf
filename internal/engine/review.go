package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine/changes"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker"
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

// WithChanges calls use with what a workspace's overlays hold.
func (e *Engine) WithChanges(caller, workspace string, use func(changes.Sets) error) error {
	return e.WithFiles(caller, workspace, func(files *vfs.FS) error { return withChanges(files, use) })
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

// A Verdict is what the person does with a workspace's changes.
type Verdict struct {
	Caller, Workspace string
	Apply             bool                     // or else they are discarded,
	Paths             []string                 // all, or those at and below these
	Check             func(changes.Sets) error // may be nil; it can refuse them
}

// Decide carries out a verdict, and returns lines that say what was done.
func (e *Engine) Decide(ctx context.Context, v Verdict) (lines []string, err error) {
	unlock, err := e.lockHost(ctx) // first, so that the workspace is read as the last apply left it
	if err != nil {
		return nil, err
	}
	defer unlock()
	a := &applying{engine: e, caller: v.Caller, workspace: v.Workspace, tools: e.broker.Begin(capabilities.RunOptions{Caller: v.Caller})}
	err = e.WithFiles(v.Caller, v.Workspace, func(files *vfs.FS) error {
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

// reviewTools are a run's tools, and the host's side of the command changes.
type reviewTools struct {
	*brokered
	run   *Run
	files *vfs.FS
}

type brokered = capabilities.Run

// runJob runs a script with all that its workspace adds to its tools.
func (r *Run) runJob(job worker.Job, files *vfs.FS) (worker.Result, error) {
	if !r.engine.config.HasOverlay() {
		return r.runWithPrograms(job, files)
	}
	notes := append(outdatedNote(r.workspace.files), movedHeadNotes(r.workspace.files)...)
	job.Tools = reviewTools{r.tools, r, files}
	result, err := r.runWithPrograms(job, files)
	result.Notes = append(result.Notes, notes...)
	return result, err
}

func (t reviewTools) Has(ctx context.Context, name string) bool {
	return name == command.Changes || t.brokered.Has(ctx, name)
}

func (t reviewTools) Run(ctx context.Context, req command.Request) (reply command.Reply) {
	if len(req.Args) < 2 || req.Args[0] != command.Changes || slices.Contains(t.Denied(), "changes") {
		return t.brokered.Run(ctx, req)
	}
	out := &boundedBuffer{limitMB: t.run.engine.config.Limits.ResultMB}
	err := withChanges(t.files, func(sets changes.Sets) (err error) {
		switch mode, paths := req.Args[1], req.Args[2:]; mode {
		case "apply":
			reply, err = t.apply(ctx, sets, out)
		case "revert":
			_, err = sets.Discard(paths)
		default:
			if err = sets.Narrow(paths); err == nil {
				err = sets.Print(ctx, out, changes.Format(mode))
			}
			if changes.Format(mode) == changes.Stat {
				out.text.WriteString(endLine(strings.Join(sets.LeftOut(), "\n")))
			}
			reply.Stdout = out.text.Bytes()
		}
		return err
	})
	if err != nil {
		note, _, _ := strings.Cut("changes: "+command.Describe(err), "\n")
		return command.Reply{Status: 1, Stderr: "changes: " + command.Describe(err), Note: note}
	}
	return reply
}

func (t reviewTools) apply(ctx context.Context, sets changes.Sets, out *boundedBuffer) (command.Reply, error) {
	if len(sets.Changed()) == 0 {
		return command.Reply{Stdout: []byte(endLine(strings.Join(sets.LeftOut(), "\n")) + "no changes to apply\n")}, nil
	}
	if err := cmp.Or(sets.Check(ctx), sets.Print(ctx, out, changes.Readable)); err != nil {
		return command.Reply{}, err
	}
	patch := policy.Patch{Patch: strings.ToValidUTF8(out.text.String(), "?")}
	for _, s := range sets.Changed() {
		patch.Folders = append(patch.Folders, strings.ToValidUTF8(s.Host, "?"))
		for _, c := range s.Files {
			patch.Files = append(patch.Files, slices.Compact([]string{strings.ToValidUTF8(c.From, "?"), strings.ToValidUTF8(c.Path, "?")})...)
		}
	}
	r := t.run
	return t.Apply(ctx, patch, func() (string, error) {
		unlock, err := r.engine.lockHost(ctx)
		if err != nil {
			return "", err
		}
		defer unlock()
		a := &applying{engine: r.engine, caller: r.req.Caller, workspace: r.req.Workspace, tools: r.tools}
		if err = withChanges(t.files, a.recover); err == nil {
			err = a.apply(ctx, sets)
		}
		if err != nil {
			return "", errors.New(strings.Join(append(a.lines, err.Error()), "\n"))
		}
		return strings.Join(a.lines, "\n"), nil
	}), nil
}

type boundedBuffer struct {
	text    bytes.Buffer
	limitMB int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > b.limitMB<<20 {
		return 0, fmt.Errorf("the patch is over %d MB (limits.resultMB); name some paths, or have the person run toolpipe diff or apply", b.limitMB)
	}
	return b.text.Write(p)
}

// outdatedNote names the files that the host has changed beneath the overlays.
func outdatedNote(files *vfs.FS) []string {
	const looked, named = 200, 10
	paths := files.Outdated(looked)
	if len(paths) == 0 {
		return nil
	}
	if len(paths) > named {
		paths = append(paths[:named], fmt.Sprintf("and %d more", len(paths)-named))
	}
	return []string{"changed on the host since it was edited here: " + Printable(strings.Join(paths, ", ")) +
		"; you see your own version, applying merges the two, and `changes --revert PATH` takes the host's"}
}

// movedHeadNotes name the repositories in which git does not see the host's newer commits.
func movedHeadNotes(files *vfs.FS) (notes []string) {
	for _, moved := range files.MovedHeads() {
		notes = append(notes, fmt.Sprintf("the host's %[1]s has moved to commit %.12[2]s, but git here keeps its own HEAD and index, "+
			"so it shows the host's newer work as uncommitted: do not stash, restore or clean that away. `git reset %.12[2]s` moves there and "+
			"`changes --revert %[1]s` follows the host again; both keep the files, and drop what you staged or committed",
			Printable(moved.Repository), moved.Commit))
	}
	return notes
}
