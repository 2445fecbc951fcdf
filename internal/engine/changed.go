package engine

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/vfs"
)

// maxChanged bounds the paths that one run's list holds.
const maxChanged = 100_000

// A changeList sums up changes to files by path, so that a file which came and went is not in it.
// Folders' paths end in a slash.
type changeList struct {
	mu     sync.Mutex
	byPath map[string]policy.FileChange
	cut    bool
}

func (l *changeList) add(c vfs.Change) {
	if c.Type.IsDir() {
		c.Path, c.From = c.Path+"/", c.From+"/"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch before := l.byPath[c.Path].Change; {
	case c.Kind == vfs.Renamed:
		l.rename(c)
	case c.Kind == vfs.Removed:
		l.remove(c.Path)
	case c.Kind == vfs.Created:
		l.create(c.Path)
	case c.Kind == vfs.Written && (before == "" || before == "touched"):
		l.set(c.Path, "changed", "")
	case c.Kind == vfs.Written && before == "renamed":
		l.remove(c.Path)
		l.create(c.Path)
	case before == "":
		l.set(c.Path, "touched", "")
	}
}

func (l *changeList) set(path, change, from string) {
	if l.byPath == nil {
		l.byPath = map[string]policy.FileChange{}
	}
	if _, known := l.byPath[path]; !known && len(l.byPath) >= maxChanged {
		l.cut = true
		return
	}
	l.byPath[path] = policy.FileChange{Change: change, From: from}
}

func (l *changeList) create(path string) {
	if l.byPath[path].Change == "removed" {
		l.set(path, "changed", "")
	} else {
		l.set(path, "created", "")
	}
}

func (l *changeList) remove(path string) {
	before := l.byPath[path]
	delete(l.byPath, path)
	switch {
	case before.Change == "created":
	case before.Change != "renamed":
		l.set(path, "removed", "")
	case l.byPath[before.From].Change == "":
		l.set(before.From, "removed", "")
	case l.byPath[before.From].Change == "created":
		l.set(before.From, "changed", "")
	}
}

func (l *changeList) rename(c vfs.Change) {
	if c.Replaced {
		l.remove(c.Path)
	}
	moved := l.byPath[c.From]
	origin := cmp.Or(moved.From, c.From)
	switch {
	case moved.Change == "created" || moved.Change == "changed" || l.byPath[c.Path].Change != "":
		l.remove(c.From)
		l.create(c.Path)
	case origin == c.Path:
		delete(l.byPath, c.From)
	default:
		delete(l.byPath, c.From)
		l.set(c.Path, "renamed", origin)
	}
	if !c.Type.IsDir() {
		return
	}
	for _, path := range slices.Collect(maps.Keys(l.byPath)) {
		if below, ok := strings.CutPrefix(path, c.From); ok && below != "" {
			l.byPath[c.Path+below] = l.byPath[path]
			delete(l.byPath, path)
		}
	}
}

// take empties the list, and returns what it held, sorted by path.
func (l *changeList) take() (changes []policy.FileChange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(l.byPath)) {
		change := l.byPath[path]
		change.Path = path
		changes = append(changes, change)
	}
	if l.cut {
		changes = append(changes, policy.FileChange{Change: "more", Path: "…"})
	}
	l.byPath, l.cut = nil, false
	return changes
}

// A hand is what one run at a time reaches a workspace's files through, with the changes
// that it has made on the host. Runs reuse hands, since a warm worker serves only one.
type hand struct {
	files  *vfs.FS
	onHost changeList
	log    func([]policy.FileChange) // of the run that had it last
}

// newHand is called with the lock of the workspaces held.
func (w *workspace) newHand() *hand {
	h := &hand{files: w.files.Handle()}
	w.files.Watch(func(c vfs.Change) {
		if c.OnHost && c.By(h.files) {
			h.onHost.add(c)
		}
	})
	return h
}

// takeHand lends a hand. A prompt always gets the same one, as its shell and its jobs live on between lines.
func (ws *workspaces) takeHand(w *workspace, prompt bool, log func([]policy.FileChange)) (h *hand) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	switch last := len(w.hands) - 1; {
	case prompt && w.promptHand != nil:
		h = w.promptHand
	case !prompt && last >= 0:
		h, w.hands = w.hands[last], w.hands[:last]
	default:
		h = w.newHand()
	}
	if prompt {
		w.promptHand = h
	}
	h.log = log
	return h
}

// returnHand returns what [hand.audit] does.
func (ws *workspaces) returnHand(w *workspace, h *hand) []policy.FileChange {
	changes := h.audit()
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if h != w.promptHand {
		h.log = nil // which holds all of the run
		w.hands = append(w.hands, h)
	}
	return changes
}

// audit logs the changes made on the host so far, under the host's paths, and returns them under the script's.
func (h *hand) audit() []policy.FileChange {
	changes := h.onHost.take()
	if len(changes) == 0 {
		return nil
	}
	mounts, logged := h.files.Mounts(), slices.Clone(changes)
	for i, change := range changes {
		logged[i].Path, logged[i].From = hostPath(mounts, change.Path), hostPath(mounts, change.From)
	}
	h.log(logged)
	return changes
}

func hostPath(mounts []vfs.Mount, guest string) string {
	for _, mount := range slices.Backward(mounts) {
		if below, ok := strings.CutPrefix(guest, mount.Guest+"/"); ok {
			host, _ := filepath.Abs(mount.Host)
			return strings.TrimSuffix(filepath.ToSlash(host), "/") + "/" + below
		}
	}
	return guest
}

// fileChanges returns a line for each file that a dry run would have changed, or that a failed run did change on the host.
func (o Outcome) fileChanges() (heading string, lines []string) {
	heading, changes := rehearsedHeading, o.Files
	if !o.DryRun && o.Status != 0 {
		heading, changes = "files already changed on the host:", o.OnHost
	}
	for _, change := range changes {
		lines = append(lines, Printable(change.String()))
	}
	return heading, lines
}
