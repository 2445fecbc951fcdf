package changes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolpipe/toolpipe/vfs"
)

// Discard drops what the overlays hold at and below some absolute paths, or all of it. Where a file
// was renamed to such a path, it returns to its old name.
func (sets Sets) Discard(paths []string) (notes []string, err error) {
	if err := sets.Narrow(paths); err != nil {
		return nil, err
	}
	for _, s := range sets {
		tops := slices.DeleteFunc(slices.Clone(paths), func(at string) bool { return !within(at, s.Guest) })
		if len(paths) == 0 || slices.ContainsFunc(paths, func(at string) bool { return within(s.Guest, at) }) {
			tops = []string{s.Guest}
		}
		named := func(name string) bool {
			return slices.ContainsFunc(tops, func(top string) bool { return within(s.at(name), top) })
		}
		kept, _, keepErr := s.keepHistory(s.Repositories)
		if keepErr != nil {
			return notes, keepErr
		}
		notes = slices.Concat(notes, s.discarded(named), kept)
		for _, at := range tops {
			err = cmp.Or(err, s.overlay.Revert(at))
		}
		for _, c := range s.Files {
			if !named(c.From) && s.Find(c.From).New == nil {
				err = cmp.Or(err, s.overlay.Revert(s.at(c.From)))
			}
		}
	}
	return notes, err
}

// discarded says what a narrowed set loses.
func (s *Set) discarded(named func(string) bool) (notes []string) {
	if len(s.Files) > 0 {
		notes = append(notes, fmt.Sprintf("discarded %s to %s", Counted(len(s.Files), "change"), quote(s.Host)))
	}
	if len(s.ignored) > 0 {
		notes = append(notes, "discarded "+s.ignoredFiles())
	}
	for _, repository := range s.Repositories {
		notes = append(notes, "discarded changes to the overlay's "+quote(repository))
	}
	if notes == nil && slices.ContainsFunc(s.Edits, func(e vfs.Edit) bool { return named(e.Path) }) {
		notes = append(notes, "discarded only what git does not show: empty folders, times or modes")
	}
	return notes
}
