package rg

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/builtins/internal/search"
)

// An extent is where a match, or its replacement, lies in the text to be printed.
type extent struct{ start, end int }

// findSpans finds and counts a line's matches, and returns its text with any replacements made.
func (r *searcher) findSpans(line *search.Line) []byte {
	text, base := line.Text, 0
	if r.scanner.Spanning {
		text, base = r.scanner.Whole(line)
	}
	limit, done := base+len(line.Text), base
	replacing := r.replacing && !r.json
	r.spans, r.replaced = r.spans[:0], r.replaced[:0]
	r.err = r.scanner.Regexp.Each(text, base, replacing, func(m []int) bool {
		if m[0] > limit {
			return false
		}
		span := extent{m[0] - base, m[1] - base}
		if replacing {
			r.replaced = append(r.replaced, text[done:m[0]]...)
			span.start = len(r.replaced)
			r.expand(text, m)
			span.end, done = len(r.replaced), m[1]
		}
		r.spans = append(r.spans, span)
		return true
	})
	if line.Selected {
		r.file.matches += len(r.spans)
		r.file.lines += 1 + bytes.Count(line.Text, []byte{r.delim})
	}
	if !replacing {
		return line.Text
	}
	r.replaced = append(r.replaced, text[min(done, limit):limit]...)
	if done > limit { // the match took the last newline
		return bytes.TrimSuffix(r.replaced, []byte{r.delim})
	}
	return r.replaced
}

// expand appends the replacement for one match.
func (r *searcher) expand(text []byte, m []int) {
	for rest := r.replacement; rest != ""; {
		plain, after, found := strings.Cut(rest, "$")
		r.replaced = append(r.replaced, plain...)
		var name string
		name, rest = groupName(after)
		if name == "" {
			rest = strings.TrimPrefix(after, "$")
			if found {
				r.replaced = append(r.replaced, '$')
			}
			continue
		}
		group, err := strconv.Atoi(name)
		if err != nil {
			group = slices.Index(r.scanner.Regexp.Names(), name)
		}
		if 0 <= group && group < len(m)/2 && m[2*group] >= 0 {
			r.replaced = append(r.replaced, text[m[2*group]:m[2*group+1]]...)
		}
	}
}

// groupName reads the name or {name} that follows a dollar sign, if there is one.
func groupName(text string) (name, rest string) {
	inside, braced := strings.CutPrefix(text, "{")
	rest = strings.TrimLeftFunc(inside, func(r rune) bool {
		return r == '_' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
	})
	name = inside[:len(inside)-len(rest)]
	if braced {
		rest, braced = strings.CutPrefix(rest, "}")
		if !braced {
			return "", text
		}
	}
	return name, rest
}
