package install

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// An undoing takes steps back, newest first, in memory.
type undoing struct {
	changes   []settings.Change
	records   []settings.Change // of other clients
	kept      []string          // what has changed since, and so stays
	entryKept bool
}

// Undo takes back every install into the client. A file that nobody has touched since becomes
// what it was, byte for byte. In any other, each edit is taken back unless it has been built on.
func (j Job) Undo() error {
	r, err := readRecord(j.Client)
	if err != nil {
		return err
	} else if len(r.Steps) == 0 {
		return fmt.Errorf("there is no install into %s to take back", j.Client.Title)
	}
	var u undoing
	for _, s := range slices.Backward(r.Steps) {
		if !s.IsConfig {
			err = cmp.Or(err, u.revert(s))
		}
	}
	byConfig := map[string][]step{}
	for _, s := range r.Steps {
		if s.IsConfig {
			byConfig[s.Path] = append(byConfig[s.Path], s)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byConfig)) {
		err = cmp.Or(err, u.revertConfig(byConfig[path], j.sharers(path)))
	}
	if err == nil && !j.DryRun {
		err = settings.Save(slices.Concat(u.changes, u.records, []settings.Change{{Path: r.path, From: r.was}})...)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	j.reportUndo(u)
	return nil
}

// revertConfig takes back the steps on one config. While clients use it, they wait for the last client's undo.
func (u *undoing) revertConfig(steps []step, sharers []*clients.Client) (err error) {
	if !u.entryKept && len(sharers) == 0 {
		for _, s := range slices.Backward(steps) {
			err = cmp.Or(err, u.revert(s))
		}
		return err
	}
	var added []string
	for _, s := range steps {
		for _, at := range s.Edited {
			added = append(added, strings.Join(at, "."))
		}
	}
	slices.Sort(added)
	u.keep("%s stays as it is, because a client still starts toolpipe with it. It keeps %s.", steps[0].Path, strings.Join(slices.Compact(added), ", "))
	records, err := bequeath(steps, sharers)
	u.records = append(u.records, records...)
	return err
}

func (j Job) reportUndo(u undoing) {
	for _, change := range u.changes {
		if change.To == nil && change.From != nil {
			fmt.Fprintf(j.Out, "%s: removed, since install made it\n", change.Path)
		} else if !settings.Same(change.From, change.To) {
			fmt.Fprintf(j.Out, "%s: restored\n", change.Path)
		}
	}
	last := "Restart " + j.Client.Title + "."
	if j.DryRun {
		last = "This was a dry run: nothing was changed."
	}
	fmt.Fprintln(j.Out, strings.Join(append(u.kept, last), "\n"))
}

func (u *undoing) keep(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(u.kept, note) {
		u.kept = append(u.kept, note)
	}
}

func (u *undoing) changeOf(path string) (*settings.Change, error) {
	i := slices.IndexFunc(u.changes, func(c settings.Change) bool { return c.Path == path })
	if i < 0 {
		file, err := settings.Open(path)
		if err != nil {
			return nil, err
		}
		i, u.changes = len(u.changes), append(u.changes, file.Change())
	}
	return &u.changes[i], nil
}

func (u *undoing) revert(s step) error {
	change, err := u.changeOf(s.Path)
	if err != nil {
		return err
	}
	if settings.Same(change.To, s.After) {
		change.To = s.Before
		return nil
	}
	before, errBefore := settings.Parse(s.Path, s.Before)
	after, errAfter := settings.Parse(s.Path, s.After)
	now, errNow := settings.Parse(s.Path, change.To)
	if err := errors.Join(errBefore, errAfter, errNow); err != nil {
		return err
	}
	for _, at := range s.Edited {
		if err := u.revertEdit(at, before, after, now); err != nil {
			return err
		}
	}
	change.To = now.Bytes()
	return nil
}

func (u *undoing) revertEdit(at settings.Path, before, after, now *settings.File) (err error) {
	was, made, is := before.Get(at...), after.Get(at...), now.Get(at...)
	switch {
	case alike(is, was), is.Any == nil && made.Any != nil: // the person has taken it back, or away
		return nil
	case made.Items() != nil && len(newItems(made, was)) == 0: // a list that install added to
		for _, item := range newItems(was, made) {
			err = errors.Join(err, now.Withdraw(at, item))
		}
	case alike(is, made):
		err = now.Restore(at, before)
	case made.Any != nil && made.IsEmpty(): // a section that install began, and the person has filled
	default:
		u.keep("%s: %s has been changed since, so it stays as it is now. The backup is under %s.", now.Path, strings.Join(at, "."), backups())
		u.entryKept = u.entryKept || at[len(at)-1] == clients.EntryName
	}
	for ; err == nil && len(at) > 0 && before.Get(at...).Any == nil && now.Get(at...).IsEmpty(); at = at[:len(at)-1] {
		err = now.Delete(at)
	}
	return err
}

// alike overlooks the empty members that a client adds when it rewrites its file.
func alike(a, b settings.Value) bool {
	if a.Keys() == nil || b.Keys() == nil {
		return reflect.DeepEqual(a, b)
	}
	return !slices.ContainsFunc(append(a.Keys(), b.Keys()...), func(key string) bool {
		return !(a.Get(key).IsEmpty() && b.Get(key).IsEmpty()) && !alike(a.Get(key), b.Get(key))
	})
}
