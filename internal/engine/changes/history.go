package changes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var (
	// historyFile matches what git fetches from, in a .git and in those of its submodules.
	// It leaves out config, hooks and alternates, through which a script could steer the person's git.
	historyFile = lazy.Regexp(`^(modules/.+?/)??(HEAD|packed-refs|shallow|(?:refs|logs|worktrees/[^/]+/logs)/.+|((?:lfs/)?objects/(?:pack|[0-9a-f]{2})/.+))$`)

	logLine    = lazy.Regexp(`(?m)^[0-9a-f]{40} ([0-9a-f]{40}) [^\t\n]*\t?(.*)`)
	madeCommit = lazy.Regexp(`^(commit|cherry-pick|revert|am:|merge .*Merge made|rebase.*\((pick|squash|reword))`)
	objectID   = lazy.Regexp(`^[0-9a-f]{40}\n$`)
)

// A history is what one of the overlay's .git folders has gained.
type history struct {
	files            []string // its refs and logs, and the objects that the host lacks
	hasObjects       bool
	commits, stashes map[string]bool // by id
	err              error
}

func (s *Set) history(repository string) *history {
	h, top := &history{commits: map[string]bool{}, stashes: map[string]bool{}}, s.at(repository)
	h.err = afero.Walk(s.overlay, top, func(at string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(filepath.ToSlash(at), top+"/")
		match := historyFile().FindStringSubmatch(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || match == nil || !info.Mode().IsRegular():
			return err
		case match[3] != "":
			if _, err := s.host.Lstat(at); err == nil {
				return nil
			}
			h.hasObjects = true
		case strings.Contains("/"+name, "/logs/"):
			ours, _ := content(s.overlay, at)
			host, _ := content(s.host, at)
			h.count(string(ours), string(host), name == "logs/refs/stash")
		}
		h.files = append(h.files, name)
		return nil
	})
	return h
}

func (h *history) count(ourLog, hostLog string, isStash bool) {
	known := map[string]bool{}
	for _, line := range logLine().FindAllStringSubmatch(hostLog, -1) {
		known[line[1]] = true
	}
	for _, line := range logLine().FindAllStringSubmatch(ourLog, -1) {
		switch id, why := line[1], line[2]; {
		case known[id]:
		case isStash:
			h.stashes[id] = true
		case madeCommit().MatchString(why):
			h.commits[id] = true
		}
	}
}

// String returns "1 commit and 2 stashes", or nothing if there is no gain.
func (h *history) String() string {
	var parts []string
	if len(h.commits) > 0 {
		parts = append(parts, Counted(len(h.commits), "commit"))
	}
	if len(h.stashes) > 0 {
		parts = append(parts, Counted(len(h.stashes), "stash"))
	}
	if parts == nil && (h.hasObjects || h.err != nil) {
		return "the new objects"
	}
	return strings.Join(parts, " and ")
}

// KeepHistoryIn has what a .git has gained saved in a new folder before it is dropped.
func (sets Sets) KeepHistoryIn(newFolder func() (string, error)) {
	for _, s := range sets {
		s.newFolder = newFolder
	}
}

// keepHistory saves each repository's gains. undo is for a caller that then drops nothing.
func (s *Set) keepHistory(repositories []string) (notes []string, undo func(), err error) {
	var made []string
	undo = func() {
		for _, dir := range made {
			_ = os.RemoveAll(dir)
		}
	}
	for _, repository := range repositories {
		h := s.history(repository)
		if h.String() == "" || s.newFolder == nil {
			continue
		}
		dir, err := s.newFolder()
		if err == nil {
			made = append(made, dir)
			err = cmp.Or(h.err, s.writeBare(h, repository, dir))
		}
		if err != nil {
			undo()
			return nil, nil, fmt.Errorf("%s in the overlay's %s would be lost, and cannot be saved: %w; to give that up, run `changes --revert %[2]s` in the workspace", h, quote(repository), err)
		}
		notes = append(notes, fmt.Sprintf("saved %s from the overlay's %s for 30 days; to get each branch and stash as agent/NAME:\n  git fetch '%s' '+refs/heads/*:refs/remotes/agent/*'",
			h, quote(repository), strings.ReplaceAll(dir, "'", `'\''`)))
	}
	return notes, undo, nil
}

// writeBare makes a repository that borrows the host's objects. Stashes and a detached HEAD become branches, so that they can be fetched.
func (s *Set) writeBare(h *history, repository, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	write := func(name string, data []byte) {
		err = cmp.Or(err, root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, data, 0o600))
	}
	for _, name := range h.files {
		data, readErr := afero.ReadFile(s.overlay, s.at(repository+"/"+name))
		err = cmp.Or(err, readErr)
		write(name, data)
		if match := historyFile().FindStringSubmatch(name); match[2] == "HEAD" {
			top := match[1]
			err = cmp.Or(err, root.MkdirAll(top+"refs", 0o700), root.MkdirAll(top+"objects", 0o700))
			if objects := path.Join(repository, top, "objects"); s.look(objects) != nil {
				onHost, _ := filepath.Abs(filepath.Join(s.Host, objects))
				write(top+"objects/info/alternates", fmt.Appendf(nil, "%s\n", quote(filepath.ToSlash(onHost))))
			}
			if objectID().Match(data) {
				write(top+"refs/heads/detached-"+string(data[:7]), data)
			}
		}
	}
	for id := range h.stashes {
		write("refs/heads/stash-"+id[:7], []byte(id+"\n"))
	}
	return err
}
