package changes

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/gitignore"
	"github.com/toolpipe/toolpipe/internal/text/gitindex"
)

// findIgnored returns the new paths that a pattern ignores and git's index does not track.
func (s *Set) findIgnored() map[string]bool {
	rules, ignored := ignoreRules{s, map[string]gitignore.Rules{}}, map[string]bool{}
	for _, e := range s.Edits {
		if e.Old == nil && e.New.Origin == "" && rules.ignore(e.Path, isFolder(e.New)) {
			ignored[e.Path] = true
		}
	}
	for _, repository := range slices.Compact(append([]string{".git"}, s.Repositories...)) {
		top, at := path.Dir(repository), s.at(repository+"/index")
		info, err := s.overlay.Stat(at)
		if len(ignored) == 0 || err != nil || !info.Mode().IsRegular() || info.Size() > gitindex.MaxSize || top != "." && rules.ignore(top, true) {
			continue // a clone in an ignored folder is a build's
		}
		index, _ := afero.ReadFile(s.overlay, at)
		for name := range gitindex.Entries(index) {
			delete(ignored, path.Join(top, name))
		}
	}
	return ignored
}

// leaveOut sets the ignored files aside, and each new folder that holds nothing else.
func (s *Set) leaveOut(ignored map[string]bool) {
	holdsKept, holdsIgnored := map[string]bool{}, map[string]bool{}
	for _, e := range slices.Backward(s.Edits) { // so a folder comes after all that it holds
		out := ignored[e.Path]
		if e.Old == nil && isFolder(e.New) {
			out = !holdsKept[e.Path] && (out || holdsIgnored[e.Path])
		} else if out {
			s.ignored = append(s.ignored, e.Path)
		}
		if out {
			holdsIgnored[path.Dir(e.Path)] = true
		} else {
			holdsKept[path.Dir(e.Path)], s.edits = true, append(s.edits, e)
		}
	}
	slices.Reverse(s.edits)
	slices.Reverse(s.ignored)
}

// ignoredFiles counts them, and names the first few at the top of the mount.
func (s *Set) ignoredFiles() string {
	const named = 5
	var tops []string
	for _, name := range s.ignored {
		tops = append(tops, quote(strings.SplitAfterN(name, "/", 2)[0]))
	}
	tops = slices.Compact(tops)
	if len(tops) > named {
		tops = append(tops[:named], "...")
	}
	return fmt.Sprintf("%s that git ignores (%s)", Counted(len(s.ignored), "new file"), strings.Join(tops, ", "))
}

// LeftOut says what the overlays hold that is no change, and that the person may yet want.
func (sets Sets) LeftOut() (notes []string) {
	for _, s := range sets {
		notes = append(notes, s.ignoredNote()...)
		for _, repository := range s.Repositories {
			if h := s.history(repository); len(h.commits)+len(h.stashes) > 0 {
				notes = append(notes, fmt.Sprintf("left out %s in the overlay's %s, as only the checked-out files count; "+
					"applying a change, or `toolpipe discard %[2]s`, saves that history for git fetch", h, quote(repository)))
			}
		}
	}
	return notes
}

func (s *Set) ignoredNote() []string {
	if len(s.ignored) == 0 {
		return nil
	}
	return []string{"left out " + s.ignoredFiles()}
}

// ignoreRules are the overlay's .gitignore files, by their folders, read as they are needed.
type ignoreRules struct {
	set      *Set
	byFolder map[string]gitignore.Rules
}

func (r *ignoreRules) ignore(name string, isFolder bool) bool {
	parts := strings.Split(name, "/")
	for end := 1; end <= len(parts); end++ {
		verdict := gitignore.Unmentioned
		for start := end - 1; start >= 0 && verdict == gitignore.Unmentioned; start-- {
			verdict = r.in(strings.Join(parts[:start], "/")).Judge(parts[start:end], isFolder || end < len(parts))
		}
		if verdict == gitignore.Matched {
			return true
		}
	}
	return false
}

func (r *ignoreRules) in(folder string) gitignore.Rules {
	rules, known := r.byFolder[folder]
	if known {
		return rules
	}
	for _, name := range []string{".git/info/exclude", ".gitignore"} {
		at := r.set.at(path.Join(folder, name))
		if info, err := r.set.overlay.Lstat(at); err != nil || !info.Mode().IsRegular() || info.Size() > maxCompared {
			continue
		}
		text, _ := afero.ReadFile(r.set.overlay, at)
		for line := range strings.SplitSeq(strings.TrimPrefix(string(text), "\uFEFF"), "\n") {
			if strings.Count(line, "*")+strings.Count(line, "/") < 64 { // a script's rule must not keep the server busy
				rules.Add(strings.ReplaceAll(line, "{", `\{`), false) // git knows no {a,b}
			}
		}
	}
	r.byFolder[folder] = rules
	return rules
}
