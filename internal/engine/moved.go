package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/vfs"
)

// rescuedFor is how long the state folder keeps files that were moved off the host.
const rescuedFor = 30 * 24 * time.Hour

// movedOut follows what mv has taken off the host, so that its only copy does not end with the process.
// Its lock is taken under the tree's, so the tree is never used under it.
type movedOut struct {
	mu      sync.Mutex
	byPlace map[string]move
}

type move struct {
	origin string // its path in an rw mount
	told   bool
}

func (m *movedOut) watch(files *vfs.FS) {
	m.byPlace = map[string]move{}
	files.WatchCrossings(m.follow)
	files.Watch(func(c vfs.Change) {
		if c.Kind == vfs.Renamed && !c.OnHost {
			m.follow(vfs.Crossing{From: c.From, To: c.Path})
		}
	})
}

// follow keeps the old places too, as a move between mounts may yet fail.
func (m *movedOut) follow(c vfs.Crossing) {
	if c.ToHost {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.FromHost {
		m.byPlace[c.To] = move{origin: c.From}
		return
	}
	next := map[string]move{}
	for place, moved := range m.byPlace {
		if rest, ok := below(place, c.From); ok {
			next[c.To+rest] = move{origin: moved.origin}
		} else if rest, ok := below(c.From, place); ok {
			next[c.To] = move{origin: moved.origin + rest}
		}
	}
	maps.Copy(m.byPlace, next)
}

func below(name, top string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name, top)
	return rest, ok && (rest == "" || rest[0] == '/')
}

// take returns the moves, or only those that no run has told of.
func (m *movedOut) take(onlyNew bool) map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	origins := map[string]string{}
	for place, moved := range m.byPlace {
		if !onlyNew || !moved.told {
			origins[place], m.byPlace[place] = moved.origin, move{moved.origin, true}
		}
	}
	return origins
}

// stranded returns the moved files that the host lacks and the store will not have, and the
// places that hold them. After a failure, a shorter file on the host may be a copy cut short.
func (w *workspace) stranded(origins map[string]string, failed bool) (names []string, places string) {
	var holders []string
	stored := w.stored != nil && !w.stored.lost.Load()
	for _, place := range slices.Sorted(maps.Keys(origins)) {
		before := len(names)
		_ = afero.Walk(w.files, place, func(name string, info fs.FileInfo, _ error) error {
			_, inTmp := below(name, "/tmp")
			if info == nil || !inTmp && stored || info.Mode().Type()&^fs.ModeSymlink != 0 {
				return nil
			}
			if back, err := w.files.Lstat(origins[place] + name[len(place):]); err != nil || failed && back.Size() < info.Size() {
				names = append(names, filepath.ToSlash(name))
			}
			return nil
		})
		if len(names) > before {
			holders = append(holders, origins[place]+" (now "+place+")")
		}
	}
	slices.Sort(names)
	return slices.Compact(names), Printable(shorten(strings.Join(holders, ", "), 500))
}

// rescue moves the stranded files of a workspace that is about to end into the state folder.
// It returns what to say, if there were any.
func (w *workspace) rescue(failed bool) (note string, err error) {
	origins := w.moved.take(false)
	if len(origins) > 0 && w.stored.pending() {
		w.stored.close() // its last try: a later one would store the removal of what is rescued
	}
	names, places := w.stranded(origins, failed)
	if len(names) == 0 {
		return "", nil
	}
	dir, err := newRescueFolder(w.stateDir)
	if err == nil {
		err = saveFiles(w.files, names, dir)
	}
	if err != nil {
		return fmt.Sprintf("LOST: moved off the host, and not all saved: %s: %v", places, err), err
	}
	return fmt.Sprintf("moved off the host, to a place that ends with toolpipe: %s; the only copy is saved for 30 days under %s", places, dir), nil
}

func newRescueFolder(stateDir string) (string, error) {
	if stateDir == "" {
		return "", errors.New("there is no state folder")
	}
	all := filepath.Join(stateDir, "moved")
	if err := os.MkdirAll(all, 0o700); err != nil {
		return "", err
	}
	earlier, _ := os.ReadDir(all)
	for _, entry := range earlier {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > rescuedFor {
			_ = os.RemoveAll(filepath.Join(all, entry.Name()))
		}
	}
	return os.MkdirTemp(all, time.Now().Format(time.DateOnly)+"-")
}

// saveFiles goes on after a failure, and returns the first.
func saveFiles(files *vfs.FS, names []string, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		failure := saveFile(files, name, root)
		if failure == nil {
			_ = files.Remove(name) // so that it is neither saved again nor listed as thrown away
		}
		err = cmp.Or(err, failure)
	}
	return err
}

func saveFile(files *vfs.FS, name string, root *os.Root) error {
	saved := filepath.FromSlash(name[1:])
	info, err := files.Lstat(name)
	if err := cmp.Or(err, root.MkdirAll(filepath.Dir(saved), 0o700)); err != nil {
		return err
	}
	if target, err := files.Readlink(name); err == nil {
		return root.Symlink(target, saved)
	}
	content, err := afero.ReadFile(files, name)
	if err != nil {
		return err
	}
	return root.WriteFile(saved, content, info.Mode().Perm())
}

// accountForMoves says where the files are that the run has moved off the host.
func (r *Run) accountForMoves(o *Outcome) {
	w := r.workspace
	if !r.req.Last {
		if _, places := w.stranded(w.moved.take(true), o.Status != 0); places != "" {
			o.Notes = append(o.Notes, "moved off the host: "+places+"; that is the only copy, and the place lasts only while toolpipe runs")
		}
		return
	}
	note, err := w.rescue(o.Status != 0)
	if note != "" {
		o.Notes = append(o.Notes, note)
	}
	if err != nil {
		o.Status = cmp.Or(o.Status, 1)
	}
}
