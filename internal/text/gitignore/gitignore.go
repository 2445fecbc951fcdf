// Package gitignore matches paths against rules written as in a .gitignore file.
package gitignore

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/glob"
)

// A Verdict is what a list of rules says of a file.
type Verdict int

// A plain rule gives Matched, and one that starts with ! gives Excepted.
const (
	Unmentioned Verdict = iota
	Matched
	Excepted
)

// Rules are globs as a .gitignore file has them, and with {a,b}. The last that fits decides.
type Rules []rule

type rule struct {
	segments    []func(name string) bool // nil stands for **
	verdict     Verdict
	foldersOnly bool
	initial     byte // if not 0, no name that starts otherwise fits the last segment
}

// Add takes in one line.
func (rules *Rules) Add(line string, foldCase bool) {
	if !strings.HasSuffix(line, `\ `) {
		line = strings.TrimRight(line, " \t\r")
	}
	if line == "" || line[0] == '#' {
		return
	}
	r := rule{verdict: Matched}
	if line[0] == '!' {
		line, r.verdict = line[1:], Excepted
	}
	line, r.foldersOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") {
		line += "/*" // what is inside, and not the folder itself
	}
	for _, pattern := range expandBraces(strings.TrimPrefix(line, "/")) {
		r.segments = nil
		for segment := range strings.SplitSeq(pattern, "/") {
			var test func(string) bool
			if segment != "**" {
				test = glob.Test(segment, glob.Options{FoldCase: foldCase})
			}
			r.segments, r.initial = append(r.segments, test), 0
			if segment != "" && !foldCase && !strings.Contains(glob.Special, segment[:1]) {
				r.initial = segment[0]
			}
		}
		*rules = append(*rules, r)
	}
}

func expandBraces(pattern string) []string {
	before, rest, _ := strings.Cut(pattern, "{")
	inside, after, closed := strings.Cut(rest, "}")
	if !closed || strings.HasSuffix(before, `\`) {
		return []string{pattern}
	}
	var patterns []string
	for _, tail := range expandBraces(after) {
		for choice := range strings.SplitSeq(inside, ",") {
			patterns = append(patterns, before+choice+tail)
		}
	}
	return patterns
}

// Judge applies the rules to a path, in segments, from the folder that they belong to.
func (rules Rules) Judge(path []string, isFolder bool) Verdict {
	for i := len(rules) - 1; i >= 0; i-- {
		r := &rules[i]
		if name := path[len(path)-1]; r.initial != 0 && name != "" && name[0] != r.initial {
			continue
		}
		if (isFolder || !r.foldersOnly) && r.fits(path) {
			return r.verdict
		}
	}
	return Unmentioned
}

// Has reports whether any rule gives a verdict.
func (rules Rules) Has(verdict Verdict) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.verdict == verdict })
}

// fits treats ** among segments as a glob treats * among characters.
func (r *rule) fits(path []string) bool {
	if last := r.segments[len(r.segments)-1]; last != nil && !last(path[len(path)-1]) {
		return false
	}
	afterStar, untaken := -1, 0
	for at, seen := 0, 0; ; {
		switch {
		case at < len(r.segments) && r.segments[at] == nil:
			at++
			afterStar, untaken = at, seen
		case seen == len(path):
			return at == len(r.segments)
		case at < len(r.segments) && r.segments[at](path[seen]):
			at, seen = at+1, seen+1
		case afterStar < 0:
			return false
		default:
			untaken++
			at, seen = afterStar, untaken
		}
	}
}
