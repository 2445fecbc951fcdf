package search

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/files"
	"github.com/toolpipe/toolpipe/internal/text/gitignore"
	"github.com/toolpipe/toolpipe/shell/command"
)

// The files of rules that a folder may hold, the weightiest first.
var ignoreFiles = [...]string{".rgignore", ".ignore", ".gitignore", ".git/info/exclude"}

const (
	firstGitKind = 2
	excludeKind  = 3
)

// An Ignorer follows a walk, and applies the ignore files of the folders above each entry.
type Ignorer struct {
	NoDot, NoGit, NoExclude bool // leave out .ignore and .rgignore, git's files, or .git/info/exclude
	NoParents               bool // leave out the folders above the start of the walk
	OutsideGit              bool // obey .gitignore outside a repository too

	Own string // the program's own file of rules, if that is not .rgignore

	call   *command.Call
	levels []level  // from the root of the file system down
	path   []string // the name of each level but the first
	start  int      // the level at which the walk started
}

type level struct {
	rules  [len(ignoreFiles)]gitignore.Rules
	isRepo bool
}

// Start reads the folders above the one that is about to be walked.
func (ig *Ignorer) Start(c *command.Call, dir string) {
	absolute, _ := c.FS.EvalSymlinks(path.Clean(dir)) // the walk reports a folder that is gone
	ig.call, ig.levels = c, nil
	ig.path = strings.FieldsFunc(absolute, func(r rune) bool { return r == '/' })
	ig.start = len(ig.path)
	for depth := range ig.start {
		above := "/" + strings.Join(ig.path[:depth], "/")
		ig.push(above, func(name string) bool {
			if ig.NoParents && name != ".git" {
				return false
			}
			_, err := c.FS.Lstat(files.Join(above, name))
			return err == nil
		})
	}
}

// Enter is for [Walker.Enter].
func (ig *Ignorer) Enter(dir *files.Entry, entries []fs.FileInfo) {
	ig.levels = ig.levels[:ig.start+dir.Depth]
	if dir.Depth > 0 {
		ig.path = append(ig.path[:len(ig.levels)-1], files.Base(dir.Path))
	}
	ig.push(path.Clean(dir.Path), func(name string) bool {
		return slices.ContainsFunc(entries, func(info fs.FileInfo) bool { return info.Name() == name })
	})
}

func (ig *Ignorer) push(dir string, holds func(name string) bool) {
	l := level{isRepo: !ig.NoGit && holds(".git")}
	for kind, name := range ignoreFiles {
		if kind == 0 && ig.Own != "" {
			name = ig.Own
		}
		wanted := kind < firstGitKind && !ig.NoDot || kind >= firstGitKind && !ig.NoGit
		if kind == excludeKind {
			wanted = l.isRepo && !ig.NoExclude
		} else {
			wanted = wanted && holds(name)
		}
		if !wanted {
			continue
		}
		lines, _ := ReadLines(ig.call, files.Join(dir, name)) // what cannot be read ignores nothing
		for _, line := range lines {
			l.rules[kind].Add(line, false)
		}
	}
	ig.levels = append(ig.levels, l)
}

// Judge says whether an entry is ignored (Matched), expressly not (Excepted), or neither.
func (ig *Ignorer) Judge(e *files.Entry) gitignore.Verdict {
	levels := ig.levels[:ig.start+e.Depth]
	ig.path = append(ig.path[:len(levels)-1], files.Base(e.Path))
	inRepo := ig.OutsideGit || slices.ContainsFunc(levels, func(l level) bool { return l.isRepo })
	for kind := 0; kind < firstGitKind || inRepo && kind < len(ignoreFiles); kind++ {
		for depth := len(levels) - 1; depth >= 0; depth-- {
			if verdict := levels[depth].rules[kind].Judge(ig.path[depth:], e.Info.IsDir()); verdict != gitignore.Unmentioned {
				return verdict
			}
			if kind >= firstGitKind && levels[depth].isRepo {
				break
			}
		}
	}
	return gitignore.Unmentioned
}
