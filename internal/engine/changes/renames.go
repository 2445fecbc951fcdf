package changes

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/toolpipe/toolpipe/internal/text/gitignore"
)

const (
	leastSimilarity = 50
	maxCompared     = 1 << 20  // the size of a file whose lines are compared
	compareBudget   = 64 << 20 // the bytes that the search for renames may read
)

// pairRenames joins each added file with the deleted one that it was, or is most like.
// It returns these and the rest. A file that git ignores must have kept its last name.
func (s *Set) pairRenames(deleted, added []Change, ignored map[string]bool) []Change {
	free, budget := map[string]Change{}, int64(compareBudget)
	for _, c := range deleted {
		free[c.Path] = c
	}
	for i, c := range added {
		if from, found := free[c.new.Origin]; found && from.old.Mode.IsRegular() {
			added[i].From, added[i].old, added[i].similarity = from.Path, from.old, 100
			delete(free, from.Path)
		}
	}
	taken := func(c Change) bool { return free[c.Path].old == nil }
	deleted = slices.DeleteFunc(deleted, taken)
	for i, c := range added {
		for _, from := range deleted {
			if c.old != nil || added[i].similarity == 100 || budget < 0 {
				break
			}
			budget -= 16
			if taken(from) || ignored[c.Path] && path.Base(c.Path) != path.Base(from.Path) {
				continue
			}
			pair := Change{From: from.Path, Path: c.Path, old: from.old, new: c.new}
			pair.similarity = s.similarity(pair, &budget)
			if pair.similarity > max(added[i].similarity, leastSimilarity-1) {
				added[i] = pair
			}
		}
		if added[i].old != nil {
			delete(free, added[i].From)
		}
	}
	return append(added, slices.DeleteFunc(deleted, taken)...)
}

// similarity returns what part of the larger file is lines that both have. Links are not
// paired, since git apply makes no folder in the place of one that the patch renames.
func (s *Set) similarity(c Change, budget *int64) (percent int) {
	size := max(c.old.Size, c.new.Size)
	if !c.old.Mode.IsRegular() || !c.new.Mode.IsRegular() || size == 0 || size > maxCompared || 2*min(c.old.Size, c.new.Size) < size {
		return 0
	}
	*budget -= 2*size + 4096
	before, _ := s.read(c.old)
	after, _ := s.after(c)
	if bytes.Equal(before, after) {
		return 100
	}
	lines, common := map[string]int{}, 0
	for line := range strings.Lines(string(before)) {
		lines[line]++
	}
	for line := range strings.Lines(string(after)) {
		if lines[line] > 0 {
			lines[line]--
			common += len(line)
		}
	}
	return min(common*100/int(size), 99)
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
	if r.byFolder == nil {
		r.byFolder = map[string]gitignore.Rules{}
	}
	r.byFolder[folder] = rules
	return rules
}
