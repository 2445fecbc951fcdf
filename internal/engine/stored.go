package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpipe/toolpipe/internal/engine/changes"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
	"github.com/toolpipe/toolpipe/vfs"
)

// retryAfter is how soon changes that could not be stored are tried again, if no run comes first.
// Replicas try sooner, since the next run may come to another.
const (
	retryAfter       = 30 * time.Second
	retryAfterShared = time.Second
)

// A storedCopy keeps a workspace's files and the store in step. A nil one is for a
// workspace that lives only in memory.
type storedCopy struct {
	*workspaces
	key     store.Key
	files   *vfs.FS
	journal *vfs.Journal
	merged  func(vfs.Delta) // may be nil

	// mu is held all through a save, so that a run whose changes another run has taken waits for them.
	mu      sync.Mutex
	version store.Version
	retry   *time.Timer
	closed  bool
	lost    atomic.Bool // it was closed with changes that the store did not take
	warned  bool        // that there is no store
	notes   []string
	told    int // how many of the notes some run has passed on
}

// StoreKey returns what a caller's workspace is stored under.
func (c Config) StoreKey(caller, name string) store.Key {
	var mounts []string
	for _, m := range c.Mounts {
		mounts = append(mounts, MountText(m))
	}
	slices.Sort(mounts)
	key := store.Key{Config: c.Source, Mounts: strings.Join(mounts, "\n"), Caller: caller, Name: name}
	if c.Database != "" { // each replica may have the config at another path
		key.Config = ""
	}
	return key
}

func (ws *workspaces) attachStore(w *workspace, key store.Key) {
	if ws.store == nil {
		return
	}
	w.stored = &storedCopy{workspaces: ws, key: key, files: w.files, journal: ws.journal(w.files)}
	if ws.config.Database != "" {
		w.results = &storedCopy{workspaces: ws, key: key.OfResults(), files: w.kept.files, journal: w.kept.files.Journal(), merged: w.kept.adopt}
	}
}

// journal takes in /tmp only for replicas, where the next run may come to another process.
func (ws *workspaces) journal(files *vfs.FS) *vfs.Journal {
	if ws.config.Database != "" {
		return files.Journal()
	}
	return files.Journal("/tmp")
}

// load takes in what others have stored. It returns how many notes are old news to a run that starts now.
func (s *storedCopy) load() (told int, err error) {
	if s == nil {
		return 0, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	theirs, now, err := s.store.Read(s.key, s.version)
	if err == nil {
		err = s.merge(theirs, now)
	}
	if errors.Is(err, store.ErrNotMade) && s.config.Workspace == "" {
		if !s.warned {
			s.notes = append(s.notes, "files last only until toolpipe stops: "+err.Error())
		}
		s.warned, err = true, nil
	}
	return s.told, err
}

func (s *storedCopy) merge(theirs vfs.Delta, now store.Version) error {
	conflicts, err := s.journal.Merge(theirs)
	if err != nil {
		return err
	}
	if s.merged != nil {
		s.merged(theirs)
	} else if len(conflicts) > 0 {
		s.notes = append(s.notes, "another toolpipe changed the same files of this workspace meanwhile: "+
			Printable(shorten(strings.Join(conflicts, "; "), 2000)))
	}
	if s.version == (store.Version{}) && s.config.Workspace == "" {
		s.noteWaiting(theirs)
	}
	s.version = now
	return nil
}

// noteWaiting tells an agent that its overlays do not start out as the host's folders are.
func (s *storedCopy) noteWaiting(restored vfs.Delta) {
	if !slices.ContainsFunc(restored.Records, func(r vfs.Record) bool { return r.Mounted }) {
		return
	}
	if count := changes.Count(s.files); count > 0 {
		s.notes = append(s.notes, "waiting in an overlay from earlier runs, and not on the host: "+changes.Counted(count, "change")+"; see `changes --stat`")
	}
}

func (s *storedCopy) save() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || !s.journal.Pending() {
		return nil
	}
	now, err := s.store.Write(s.key, s.version, func(theirs vfs.Delta, now store.Version) (vfs.Delta, error) {
		if err := s.merge(theirs, now); err != nil {
			return vfs.Delta{}, err
		}
		ours, tooDeep := s.journal.Take()
		if tooDeep != "" {
			s.notes = append(s.notes, fmt.Sprintf("NOT STORED: the files whose paths have over 4095 bytes, below %q", shorten(tooDeep, 100)))
		}
		return ours, nil
	})
	s.journal.Done(err == nil)
	if s.retry != nil {
		s.retry.Stop()
	}
	if err != nil {
		wait := retryAfter
		if s.config.Database != "" {
			wait = retryAfterShared
		}
		s.retry = time.AfterFunc(wait, func() { _ = s.save() })
		return err
	}
	s.version = now
	return nil
}

func (s *storedCopy) pending() bool { return s != nil && s.journal.Pending() }

// news returns the notes from one on, and the next to ask for.
func (s *storedCopy) news(from int) (notes []string, next int) {
	if s == nil {
		return nil, 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.told = len(s.notes)
	return slices.Clone(s.notes[from:]), s.told
}

func (s *storedCopy) close() {
	if s == nil {
		return
	}
	if err := s.save(); err != nil {
		s.lost.Store(true)
		s.config.Log.Error("changes to a workspace are lost", "workspace", s.key.Name, "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

// recount charges a caller's budget with its workspaces that are only in the store, and returns
// their names. The one that is coming into memory pays for itself. The caller holds ws.mu.
func (ws *workspaces) recount(caller, coming string) (names []string) {
	if ws.store == nil {
		return nil
	}
	o, own := ws.byCaller[caller], ws.config.StoreKey(caller, "")
	all, _ := ws.store.List(caller, func(key store.Key) bool { // a run hears of a failure as it loads
		own.Name = key.Name
		return key == own && o.byName[key.Name] == nil
	})
	var size int64
	for _, w := range all {
		if w.Size > 0 {
			names = append(names, w.Name)
		}
		if w.Name != coming {
			size += w.Size
		}
	}
	o.budget.Take(size - o.onlyStored)
	o.onlyStored = size
	return names
}

// runStored runs a script between a load and a save. If the person has asked for the stored workspace
// by name, or replicas share it, the run fails with either. Else an agent is told, and can work on in memory.
func (r *Run) runStored() (worker.Result, error) {
	required := r.engine.config.Workspace != "" || r.engine.replica != nil
	told, err := r.workspace.stored.load()
	if err == nil {
		_, err = r.workspace.results.load()
	}
	if err != nil && required {
		return worker.Result{Result: shell.Result{Status: 1}}, fmt.Errorf("%w; nothing was run", err)
	}
	r.mu.Lock()
	r.notesTold, r.notLoaded = told, err
	r.mu.Unlock()
	result, err := r.runScript()
	notes, stored := r.save()
	result.Notes = append(result.Notes, notes...)
	if !stored && required {
		result.Status = cmp.Or(result.Status, 1)
	}
	return result, err
}

// saveSoFar stores what a run that is not over has changed, before its report goes out.
func (r *Run) saveSoFar(report Report) Report {
	switch {
	case report.Resume == "":
	case report.Text == "": // it only carries questions, so the notes wait
		_ = r.workspace.stored.save()
	default:
		notes, _ := r.save()
		report.Text = withNotes(report.Text, append(notes, r.saveResults()...))
	}
	return report
}

func withNotes(text string, notes []string) string {
	for _, note := range notes {
		text = endLine(text) + "[note: " + note + "]\n"
	}
	return text
}

// saveResults comes after a report is made, since that may keep files too.
func (r *Run) saveResults() (notes []string) {
	if err := r.workspace.results.save(); err != nil {
		return []string{fmt.Sprintf("the next run may not find this one's files in %s: %v", keptFolder, err)}
	}
	return nil
}

// save stores the workspace's changes, and returns what the run's next reply must say of the store.
func (r *Run) save() (notes []string, stored bool) {
	err := r.workspace.stored.save()
	r.mu.Lock()
	from, notLoaded := r.notesTold, r.notLoaded
	r.mu.Unlock()
	notes, next := r.workspace.stored.news(from)
	r.mu.Lock()
	r.notesTold = next
	r.mu.Unlock()
	if notLoaded != nil {
		notes = append(notes, fmt.Sprintf("files stored earlier may be missing here: %v", notLoaded))
	}
	if err != nil {
		note := "NOT STORED: changes to files are only in memory, and are lost if toolpipe stops before it can store them"
		if notLoaded == nil && !strings.Contains(strings.Join(notes, ""), err.Error()) {
			note += ": " + err.Error()
		}
		notes = append(notes, note)
	}
	return notes, err == nil
}

// WithFiles calls use with a workspace's files, as its scripts see them, and stores what it changes.
func (e *Engine) WithFiles(caller, workspace string, use func(*vfs.FS) error) error {
	w, err := e.workspaces.acquire(caller, workspace)
	if err != nil {
		return err
	}
	defer e.workspaces.release(w)
	if _, err := w.stored.load(); err != nil {
		return err
	}
	return cmp.Or(use(w.files), w.stored.save())
}
