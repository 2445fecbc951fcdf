package changes

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/vfs"
)

// The callers of Recover and Apply hold a lock against other processes that do the same.
// Their save stores the overlay: only after that may the work folder go.

func (s *Set) site() worksite { return worksite{s.host, s.Guest} }

func editKey(e vfs.Edit) string { return fmt.Sprintf("%q %q\n", e.Path, e.ID) }

// Recover finishes or takes back an apply that was cut off, and says so. The sets must then be opened again.
func (sets Sets) Recover(save func() error) (notes []string, err error) {
	for _, s := range sets {
		if info := s.look(workFolder); info == nil || !info.IsDir() {
			continue
		}
		done, err := afero.ReadFile(s.host, s.at(doneFile))
		if err != nil {
			spared, err := s.site().rollBack()
			if err != nil {
				return notes, err
			}
			notes = append(append(notes, "took back an apply to "+quote(s.Host)+" that was cut off"), spared...)
			continue
		}
		keys := map[string]bool{}
		for key := range strings.Lines(string(done)) {
			keys[key] = true
		}
		applied := slices.DeleteFunc(slices.Clone(s.Edits), func(e vfs.Edit) bool { return !keys[editKey(e)] })
		notes = append(notes, "finished an apply to "+quote(s.Host)+" that was cut off")
		if len(applied) == 0 { // it was another workspace's, or this one has been stored since
			s.Repositories = nil
		}
		kept, _, err := s.keepHistory(s.Repositories)
		if err != nil {
			return notes, err
		}
		notes = append(notes, kept...)
		if err := s.settle(applied, func(*vfs.Layer) error { return nil }, save); err != nil {
			return notes, err
		}
	}
	return notes, nil
}

// Check returns the conflicts that Apply would meet now, if any.
func (sets Sets) Check(ctx context.Context) error {
	var conflicts []error
	for _, s := range sets.Changed() {
		if s.look(workFolder) == nil { // or else the host is not yet as Recover will leave it
			_, err := s.plan(ctx, s.Layer)
			conflicts = append(conflicts, err)
		}
	}
	return errors.Join(conflicts...)
}

// Apply merges the changes into the host's files, all or none, and drops them from the overlay, with its .git.
// It returns notes for the person, or nil if the host was not changed.
func (s *Set) Apply(ctx context.Context, save func() error) (notes []string, err error) {
	kept, undo, err := s.keepHistory(s.Repositories)
	if err != nil {
		return nil, fmt.Errorf("nothing was applied, as %w", err)
	}
	err = s.settle(s.edits, func(now *vfs.Layer) error {
		if err := s.checkStillHeld(now); err != nil {
			return err
		}
		steps, err := s.plan(ctx, now)
		if err != nil {
			return err
		}
		var done []byte
		for _, e := range s.edits {
			done = append(done, editKey(e)...)
		}
		if err := s.site().carryOut(steps, done); err != nil {
			return err
		}
		notes = slices.Concat([]string{fmt.Sprintf("applied %s to %s", Counted(len(s.Files), "change"), quote(s.Host))}, s.ignoredNote(), kept)
		return nil
	}, save)
	if notes == nil {
		undo()
	}
	return notes, err
}

func (s *Set) settle(edits []vfs.Edit, write func(now *vfs.Layer) error, save func() error) error {
	if err := s.Settle(edits, write); err != nil {
		return err
	}
	if err := save(); err != nil {
		return err
	}
	return s.site().clear()
}

// checkStillHeld lets a run add files and write to them again since the set was opened.
// Anything else could leave the overlay reading from a host file that is about to be moved.
func (s *Set) checkStillHeld(now *vfs.Layer) error {
	own := func(v *vfs.Version) bool { return v != nil && v.Origin == "" && v.Mode.IsRegular() }
	for _, e := range slices.Concat(s.edits, now.Edits) {
		was, is := s.Find(e.Path), now.Find(e.Path)
		switch {
		case was.ID == is.ID, own(was.New) && own(is.New):
		case was.ID == "" && (is.New == nil || is.New.Origin == "" || is.New.Origin == is.Path):
		case was.Old == nil && is.ID == "" && !slices.Contains(s.edits, was): // an ignored file has gone
		default:
			return fmt.Errorf("nothing was applied, as a run has meanwhile changed %s; look at the changes again", quote(e.Path))
		}
	}
	return nil
}

// OnHost returns the changes as the audit log has them.
func (s *Set) OnHost() (files []policy.FileChange) {
	for _, c := range s.Files {
		file := policy.FileChange{Path: path.Join(filepath.ToSlash(s.Host), c.Path), Change: "changed"}
		switch {
		case c.old == nil:
			file.Change = "created"
		case c.new == nil:
			file.Change = "removed"
		case c.From != c.Path:
			file.Change, file.From = "renamed", path.Join(filepath.ToSlash(s.Host), c.From)
		}
		files = append(files, file)
	}
	return files
}
