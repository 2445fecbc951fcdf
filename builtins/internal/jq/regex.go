package jq

import (
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/builtins/internal/jsonval"
	"github.com/toolpipe/toolpipe/internal/text/regex"
)

var regexNatives = map[string]native{
	"test/2":    testRegex,
	"match/2":   eachMatch(false, (*search).describe),
	"capture/2": eachMatch(false, (*search).named),
	"scan/2":    eachMatch(true, (*search).scanned),
	"split/2":   splitAtRegex,
	"sub/3":     substitute,
}

// A pattern is a regular expression with jq's flags.
type pattern struct {
	*regex.Regexp
	source, flags    value
	global, notEmpty bool
}

func compilePattern(source, flags value) (*pattern, error) {
	text, ok := source.(string)
	if !ok {
		return nil, typeError(source, "is not a string")
	}
	letters, ok := flags.(string)
	if !ok && flags != nil {
		return nil, typeError(flags, "is not a string")
	}
	if strings.Trim(letters, "gixnsmpl") != "" {
		return nil, errorf("%s is not a valid modifier string", letters)
	}
	flag := func(any string) bool { return strings.ContainsAny(letters, any) }
	re, err := regex.Compile(text, regex.Options{
		Syntax: regex.Perl, FoldCase: flag("i"), FreeSpacing: flag("x"), DotAll: flag("mp"), Longest: flag("l"),
	})
	if err != nil {
		return nil, errorf("Regex failure: %s", err)
	}
	return &pattern{re, source, flags, flag("g"), flag("n")}, nil
}

// A regexSite is one call in a program. It remembers its last pattern.
type regexSite struct{ last atomic.Pointer[pattern] }

func (site *regexSite) prepare(v, source, flags value) (p *pattern, text string, err error) {
	text, ok := v.(string)
	if !ok {
		return nil, "", typeError(v, "cannot be matched, as it is not a string")
	}
	p = site.last.Load()
	if p == nil || p.source != source || p.flags != flags {
		p, err = compilePattern(source, flags)
		if err != nil {
			return nil, "", err
		}
		site.last.Store(p)
	}
	return p, text, nil
}

// A search is the matches of a pattern in one text, each as regex.Submatches has it.
type search struct {
	*pattern
	text    string
	matches [][]int

	countedBytes, countedRunes int // the last offset that was turned into code points
}

func (site *regexSite) search(v, source, flags value, global bool) (*search, error) {
	p, text, err := site.prepare(v, source, flags)
	if err != nil {
		return nil, err
	}
	s, data := &search{pattern: p, text: text}, []byte(text)
	for from := 0; from <= len(text); {
		m, err := p.Submatches(data, from, nil)
		if m == nil || err != nil {
			return s, err
		}
		empty := m[0] == m[1]
		if !empty || !p.notEmpty {
			s.matches = append(s.matches, m)
			if !global && !p.global {
				break
			}
		}
		from = m[1]
		if empty {
			from += max(1, runeOffset(text[from:], 1))
		}
	}
	return s, nil
}

func testRegex(args []*node) *node {
	var site regexSite
	return with2(func(v, source, flags value) (value, error) {
		p, text, err := site.prepare(v, source, flags)
		if err != nil {
			return nil, err
		} else if !p.notEmpty {
			return p.MatchString(text)
		}
		s, err := site.search(v, source, flags, false)
		return err == nil && len(s.matches) > 0, err
	})(args)
}

// searching runs k on the search for each combination of a source and flags.
func searching(source, flags *node, global bool, k func(s *search, e *env, t *trail, k emit) error) *node {
	var site regexSite
	args := []*node{source, flags}
	return &node{many: func(e *env, v value, t *trail, out emit) error {
		return combinations(args, e, v, func(args []value) error {
			s, err := site.search(v, args[0], args[1], global)
			if err != nil {
				return err
			}
			return k(s, e, t, out)
		})
	}}
}

func eachMatch(global bool, show func(s *search, match []int) value) native {
	return func(args []*node) *node {
		return searching(args[0], args[1], global, func(s *search, _ *env, t *trail, k emit) error {
			for _, m := range s.matches {
				if err := k(show(s, m), t); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func (s *search) group(m []int, n int) value {
	if m[2*n] < 0 {
		return nil
	}
	return s.text[m[2*n]:m[2*n+1]]
}

// span returns the offset and length of a group in code points.
func (s *search) span(m []int, n int) (offset, length value) {
	start, end := m[2*n], m[2*n+1]
	if start < 0 {
		return -1.0, 0.0
	}
	if start >= s.countedBytes {
		s.countedRunes += utf8.RuneCountInString(s.text[s.countedBytes:start])
	} else {
		s.countedRunes -= utf8.RuneCountInString(s.text[start:s.countedBytes])
	}
	s.countedBytes = start
	return jsonval.Int(s.countedRunes), jsonval.Int(utf8.RuneCountInString(s.text[start:end]))
}

var (
	matchShape      = jsonval.NewShape("offset", "length", "string", "captures")
	groupShape      = jsonval.NewShape("offset", "length", "string", "name")
	emptyGroupShape = jsonval.NewShape("offset", "string", "length", "name")
)

func (s *search) describe(m []int) value {
	var groups []value
	for n := 1; n <= s.Groups(); n++ {
		var name value
		if s.Names()[n] != "" {
			name = s.Names()[n]
		}
		if offset, length := s.span(m, n); m[2*n] == m[2*n+1] {
			groups = append(groups, emptyGroupShape.Object(offset, s.group(m, n), length, name))
		} else {
			groups = append(groups, groupShape.Object(offset, length, s.group(m, n), name))
		}
	}
	offset, length := s.span(m, 0)
	return matchShape.Object(offset, length, s.group(m, 0), jsonval.NewArray(groups...))
}

func (s *search) named(m []int) value {
	out := jsonval.NewObject(s.Groups())
	for n, name := range s.Names() {
		if name != "" {
			out.Set(name, s.group(m, n))
		}
	}
	return out
}

func (s *search) scanned(m []int) value {
	if s.Groups() == 0 {
		return s.group(m, 0)
	}
	groups := make([]value, s.Groups())
	for i := range groups {
		groups[i] = s.group(m, i+1)
	}
	return jsonval.NewArray(groups...)
}

func splitAtRegex(args []*node) *node {
	var site regexSite
	return with2(func(v, source, flags value) (value, error) {
		s, err := site.search(v, source, flags, true)
		if err != nil {
			return nil, err
		}
		var parts []value
		from := 0
		for _, m := range s.matches {
			parts, from = append(parts, s.text[from:max(from, m[0])]), m[1]
		}
		return jsonval.NewArray(append(parts, s.text[from:])...), nil
	})(args)
}

func substitute(args []*node) *node {
	n := searching(args[0], args[2], false, func(s *search, e *env, t *trail, k emit) error {
		results, err := s.replace(e, args[1])
		for i := 0; i < len(results) && err == nil; i++ {
			err = k(string(results[i]), t)
		}
		return err
	})
	if allOne(args) {
		return &node{one: n.first}
	}
	return n
}

// replace makes its first result from the first output of replacement for each
// match, its second from the second, and so on.
func (s *search) replace(e *env, replacement *node) (results [][]byte, err error) {
	var inserts []value
	from := 0
	for _, m := range s.matches {
		gap := s.text[from:max(from, m[0])]
		inserts, err = replacement.collect(e, s.named(m), inserts[:0])
		if err != nil {
			return nil, err
		}
		for i, insert := range inserts {
			text, ok := insert.(string)
			if !ok && insert != nil {
				return nil, pairError(gap, insert, "cannot be added")
			}
			if i == len(results) {
				results = append(results, make([]byte, 0, len(s.text)))
			}
			results[i] = append(append(results[i], gap...), text...)
		}
		from = m[1]
	}
	if len(results) == 0 {
		return [][]byte{[]byte(s.text)}, nil
	}
	for i := range results {
		results[i] = append(results[i], s.text[from:]...)
	}
	return results, nil
}
