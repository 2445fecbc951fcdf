package engine

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/budget"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/vfs"
)

const (
	maxWorkspaces    = 64 // of one caller
	maxWorkspaceName = 100

	// One caller's workspaces may together take as much as this many full ones.
	fullWorkspaces = 4
	leastTotalMB   = 1024 // for their files, however small one is
)

// A workspace is a set of files that lasts across runs.
type workspace struct {
	files    *vfs.FS
	kept     *keptFiles
	owner    *owner
	programs *workspacePrograms
	stored   *storedCopy
	results  *storedCopy // of kept; nil unless replicas share it

	moved    movedOut
	stateDir string
	log      *slog.Logger

	hands      []*hand // those that no run has
	promptHand *hand

	emptyUsage int64
	users      int
	lastUsed   time.Time
}

func (w *workspace) close() {
	w.programs.close()
	if w.promptHand != nil { // a job may have changed files since the last line
		w.promptHand.audit()
	}
	if note, _ := w.rescue(false); note != "" {
		w.log.Warn(note)
	}
	w.stored.close()
	w.results.close()
	_ = w.files.Close()
	_ = w.kept.files.Close()
}

// An owner is a caller's workspaces.
type owner struct {
	byName     map[string]*workspace
	budget     *budget.Budget
	onlyStored int64 // what the budget is charged for those that are not in memory
}

type workspaces struct {
	config  Config
	sandbox *sandbox.Host // nil if no program is allowed

	store *store.Store // nil if they live only in memory

	mu       sync.Mutex
	byCaller map[string]*owner
}

func newWorkspaces(c Config) (ws *workspaces, err error) {
	ws = &workspaces{config: c, byCaller: map[string]*owner{}}
	if c.Store != "" {
		ws.store, err = store.Open(c.Store)
	}
	return ws, err
}

func (ws *workspaces) newOwner() *owner {
	totalMB := max(fullWorkspaces*int64(ws.config.Limits.FilesMB), leastTotalMB)
	return &owner{byName: map[string]*workspace{}, budget: budget.New(totalMB << 20)}
}

func (ws *workspaces) create(o *owner) (*workspace, error) {
	limits := ws.config.Limits
	w := &workspace{files: vfs.New(int64(limits.FilesMB) << 20), kept: newKeptFiles(limits.ResultMB), owner: o}
	w.stateDir, w.log = ws.config.StateDir, ws.config.Log
	w.moved.watch(w.files)
	w.files.Share(o.budget)
	err := w.files.Attach(keptFolder, w.kept.files, keptFolder)
	for _, mount := range ws.config.Mounts {
		mount.Hide = slices.Concat(mount.Hide, ws.config.Private)
		if mount.HidePatterns == nil {
			mount.HidePatterns = ws.config.Hide
		}
		if err == nil {
			err = w.files.Mount(mount)
		}
	}
	if err != nil {
		_ = w.files.Close()
		return nil, err
	}
	w.emptyUsage = w.files.Usage()
	return w, nil
}

// checkMounts finds a bad mount at the start, and not in an agent's first run.
func (ws *workspaces) checkMounts() error {
	if len(ws.config.Mounts) == 0 {
		return nil
	}
	w, err := ws.create(ws.newOwner())
	if err != nil {
		return err
	}
	return w.files.Close()
}

func (ws *workspaces) acquire(caller, name string) (*workspace, error) {
	name = cmp.Or(name, ws.config.Workspace, "default")
	if len(name) > maxWorkspaceName {
		return nil, fmt.Errorf("a workspace's name may have %d bytes at most", maxWorkspaceName)
	}
	if strings.ContainsRune(name, 0) || !utf8.ValidString(name) {
		return nil, errors.New("a workspace's name must be UTF-8, with no NUL")
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byCaller[caller] == nil {
		ws.byCaller[caller] = ws.newOwner()
	}
	own := ws.byCaller[caller].byName
	if own[name] == nil {
		names := slices.AppendSeq(ws.recount(caller, name), maps.Keys(own))
		if len(names) >= maxWorkspaces && !slices.Contains(names, name) && !ws.dropAnEmptyOne(own) {
			slices.Sort(names)
			return nil, fmt.Errorf("there are already %d workspaces, which is the most; use one of them (%s, …), or remove all the files of one",
				maxWorkspaces, strings.Join(names[:3], ", "))
		}
		w, err := ws.create(ws.byCaller[caller])
		if err != nil {
			return nil, err
		}
		if w.programs, err = ws.openPrograms(w.files, caller, name); err != nil {
			w.close()
			return nil, err
		}
		ws.attachStore(w, ws.config.StoreKey(caller, name))
		own[name] = w
	}
	own[name].users++
	return own[name], nil
}

func (ws *workspaces) release(w *workspace) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.users--
	w.lastUsed = time.Now()
	w.owner.trimKept(fullWorkspaces * int64(ws.config.Limits.ResultMB) << 20)
}

// trimKept removes kept results until they fit, from the workspaces that have been idle longest.
func (o *owner) trimKept(room int64) {
	for _, w := range o.byName {
		room -= w.kept.files.Usage()
	}
	if room >= 0 {
		return
	}
	byAge := func(a, b *workspace) int { return a.lastUsed.Compare(b.lastUsed) }
	for _, w := range slices.SortedFunc(maps.Values(o.byName), byAge) {
		if w.users == 0 {
			room += w.kept.free(-room)
		}
	}
}

func (ws *workspaces) dropAnEmptyOne(own map[string]*workspace) bool {
	oldest := ""
	for name, w := range own {
		if w.users == 0 && w.files.Usage() == w.emptyUsage && !w.stored.pending() && (oldest == "" || w.lastUsed.Before(own[oldest].lastUsed)) {
			oldest = name
		}
	}
	if oldest != "" {
		own[oldest].close()
		delete(own, oldest)
	}
	return oldest != ""
}

// drop takes from memory the workspaces that no run is using, if they may go.
func (ws *workspaces) drop(mayGo func(*workspace) bool) (callers []string) {
	for caller, o := range ws.byCaller {
		before := len(o.byName)
		for name, w := range o.byName {
			if w.users == 0 && mayGo(w) {
				w.close()
				delete(o.byName, name)
			}
		}
		if len(o.byName) < before {
			callers = append(callers, caller)
		}
	}
	return callers
}

func (ws *workspaces) close() error {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.drop(func(*workspace) bool { return true })
	if ws.store == nil {
		return nil
	}
	return ws.store.Close()
}

// DropIdleWorkspaces takes from memory the workspaces that no run has used for a time, but
// not one with changes that the store has yet to take. With no store, their files are gone.
func (e *Engine) DropIdleWorkspaces(idle time.Duration) {
	ws := e.workspaces
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, caller := range ws.drop(func(w *workspace) bool { return time.Since(w.lastUsed) >= idle && !w.stored.pending() }) {
		ws.recount(caller, "")
	}
}
