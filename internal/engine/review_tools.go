package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine/changes"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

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
	limit := t.run.engine.config.Limits.ResultMB
	out := &BoundedText{
		LimitMB: limit,
		Full:    fmt.Errorf("the patch is over %d MB (limits.resultMB); name some paths, or have the person run toolpipe diff or apply", limit),
	}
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
				out.Text.WriteString(endLine(strings.Join(sets.LeftOut(), "\n")))
			}
			reply.Stdout = []byte(out.Text.String())
		}
		return err
	})
	if err != nil {
		note, _, _ := strings.Cut("changes: "+command.Describe(err), "\n")
		return command.Reply{Status: 1, Stderr: "changes: " + command.Describe(err), Note: note}
	}
	return reply
}

func (t reviewTools) apply(ctx context.Context, sets changes.Sets, out *BoundedText) (command.Reply, error) {
	if len(sets.Changed()) == 0 {
		return command.Reply{Stdout: []byte(endLine(strings.Join(sets.LeftOut(), "\n")) + "no changes to apply\n")}, nil
	}
	if err := cmp.Or(sets.Check(ctx), sets.Print(ctx, out, changes.Readable)); err != nil {
		return command.Reply{}, err
	}
	patch := policy.Patch{Patch: strings.ToValidUTF8(out.Text.String(), "?")}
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
