// Package glob matches names against shell patterns, as fnmatch does.
package glob

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/regex"
)

// Options say how a pattern is read.
type Options struct {
	FoldCase bool
	Pathname bool // only a slash in the pattern matches a slash
}

// Match reports whether all of name matches a pattern of *, ?, [sets] and
// backslash escapes. A bracket that does not close is an ordinary character.
func Match(pattern, name string, opts Options) bool {
	// Only the latest star need ever take more, which keeps the time quadratic at worst.
	var afterStar, untaken string
	for starred := false; ; {
		if strings.HasPrefix(pattern, "*") {
			pattern = pattern[1:]
			starred, afterStar, untaken = true, pattern, name
			continue
		}
		if name == "" {
			return pattern == ""
		}
		r, size := first(name)
		if rest, ok := opts.matchOne(pattern, r); ok {
			pattern, name = rest, name[size:]
			continue
		}
		if !starred || opts.Pathname && untaken[0] == '/' {
			return false
		}
		_, size = first(untaken)
		untaken = untaken[size:]
		pattern, name = afterStar, untaken
	}
}

// first decodes a character, and keeps invalid bytes distinct from each other.
func first(s string) (r rune, size int) {
	if r, size = utf8.DecodeRuneInString(s); r == utf8.RuneError && size == 1 {
		r = unicode.MaxRune + rune(s[0])
	}
	return r, size
}

// literal reads a character, which may be escaped.
func literal(pattern string) (r rune, rest string) {
	if len(pattern) > 1 && pattern[0] == '\\' {
		pattern = pattern[1:]
	}
	r, size := first(pattern)
	return r, pattern[size:]
}

func (o Options) matchOne(pattern string, r rune) (rest string, ok bool) {
	if pattern == "" || pattern == `\` {
		return "", false
	}
	wild := r != '/' || !o.Pathname
	switch pattern[0] {
	case '?':
		return pattern[1:], wild
	case '[':
		if rest, in, closed := o.matchSet(pattern[1:], r); closed {
			return rest, in && wild
		}
	}
	want, rest := literal(pattern)
	return rest, o.within(r, want, want)
}

func (o Options) within(r, low, high rune) bool {
	in := func(r rune) bool { return low <= r && r <= high }
	return in(r) || o.FoldCase && (in(unicode.ToLower(r)) || in(unicode.ToUpper(r)))
}

func (o Options) matchSet(set string, r rune) (rest string, in, closed bool) {
	negated := set != "" && (set[0] == '!' || set[0] == '^')
	if negated {
		set = set[1:]
	}
	for start := len(set); set != ""; {
		if set[0] == ']' && len(set) < start {
			return set[1:], in != negated, true
		}
		if class, after := namedClass(set); class != nil {
			in, set = in || class(r), after
			continue
		}
		var low rune
		low, set = literal(set)
		high := low
		if len(set) > 1 && set[0] == '-' && set[1] != ']' {
			high, set = literal(set[1:])
		}
		in = in || o.within(r, low, high)
	}
	return "", false, false
}

func namedClass(set string) (class func(rune) bool, rest string) {
	if inside, opened := strings.CutPrefix(set, "[:"); opened {
		if name, rest, closed := strings.Cut(inside, ":]"); closed {
			return regex.Class(name), rest
		}
	}
	return nil, ""
}
