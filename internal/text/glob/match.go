package glob

import (
	"slices"
	"strings"
)

// A Poller is called now and then during a long match, and may end it by panicking.
type Poller interface{ Poll() }

// A Matcher applies a pattern on behalf of one job.
type Matcher struct {
	*Pattern
	Poller Poller // may be nil
}

func (m Matcher) poll() {
	if m.Poller != nil {
		m.Poller.Poll()
	}
}

// Match reports whether the pattern matches all of s.
func (m Matcher) Match(s string) bool {
	if m.segments == nil {
		return m.Prefix(s, true) == len(s)
	}
	if len(m.segments) == 1 {
		return m.after(m.segments[0], s, 0) == len(s)
	}
	from := m.allButLast(s)
	return from >= 0 && m.before(m.segments[len(m.segments)-1], s, len(s)) >= from
}

// Prefix returns the length of the shortest or longest prefix that matches, or -1.
func (m Matcher) Prefix(s string, longest bool) int {
	if m.segments == nil {
		switch ends := m.explore(s).sequence(m.items, 0); {
		case len(ends) == 0:
			return -1
		case longest:
			return ends[len(ends)-1]
		default:
			return ends[0]
		}
	}
	if len(m.segments) == 1 {
		return m.after(m.segments[0], s, 0)
	}
	from := m.allButLast(s)
	if from < 0 {
		return -1
	}
	_, end := m.search(m.segments[len(m.segments)-1], s, from, longest)
	return end
}

// Suffix returns where the shortest or longest suffix that matches starts, or -1.
func (m Matcher) Suffix(s string, longest bool) int {
	if m.segments == nil {
		return m.explore(s).suffix(longest)
	}
	last := len(m.segments) - 1
	start := m.before(m.segments[last], s, len(s))
	for i := last - 1; i >= 0 && start >= 0; i-- {
		start, _ = m.search(m.segments[i], s[:start], 0, i > 0 || !longest)
	}
	return start
}

// Find returns the leftmost longest match, or -1 and -1.
func (m Matcher) Find(s string) (start, end int) {
	if m.segments == nil {
		walk := m.explore(s)
		for ; start >= 0; start = m.next(s, start) {
			if ends := walk.sequence(m.items, start); len(ends) > 0 {
				return start, ends[len(ends)-1]
			}
		}
		return -1, -1
	}
	start, _ = m.search(m.segments[0], s, 0, false)
	if start >= 0 {
		if length := m.Prefix(s[start:], true); length >= 0 {
			return start, start + length
		}
	}
	return -1, -1
}

// next returns where the character at i ends, or -1 at the end of s.
func (m Matcher) next(s string, i int) int {
	if i == len(s) {
		return -1
	}
	_, size := m.first(s[i:])
	return i + size
}

// allButLast matches each segment before the last star as early as it can.
func (m Matcher) allButLast(s string) (end int) {
	end = m.after(m.segments[0], s, 0)
	for _, segment := range m.segments[1 : len(m.segments)-1] {
		if end >= 0 {
			_, end = m.search(segment, s, end, false)
		}
	}
	return end
}

// search finds the first or the last match of a segment in s[from:].
func (m Matcher) search(segment []item, s string, from int, last bool) (start, end int) {
	if len(segment) == 1 && segment[0].kind == literal && !m.FoldCase {
		index := strings.Index
		if last {
			index = strings.LastIndex
		}
		if at := index(s[from:], segment[0].text); at >= 0 {
			return from + at, from + at + len(segment[0].text)
		}
		return -1, -1
	}
	start = from
	if last {
		start = len(s)
	}
	for tries := 1; start >= from; tries++ {
		end = m.after(segment, s, start)
		if end >= 0 {
			return start, end
		}
		if last {
			start -= max(m.lastSize(s[:start]), 1)
		} else {
			start = m.next(s, start)
		}
		if tries%1024 == 0 {
			m.poll()
		}
	}
	return -1, -1
}

// after returns where a segment that starts at i ends, or -1.
func (m Matcher) after(segment []item, s string, i int) int {
	for k := 0; k < len(segment) && i >= 0; k++ {
		i = m.step(&segment[k], s, i)
	}
	return i
}

// before returns where a segment that ends at i starts, or -1.
func (m Matcher) before(segment []item, s string, i int) int {
	for k := len(segment) - 1; k >= 0; k-- {
		size := len(segment[k].text)
		if segment[k].kind != literal {
			size = max(m.lastSize(s[:i]), 1)
		}
		if size > i || m.step(&segment[k], s, i-size) != i {
			return -1
		}
		i -= size
	}
	return i
}

// step matches one item of fixed length.
func (m Matcher) step(it *item, s string, i int) int {
	if it.kind == literal {
		end := i + len(it.text)
		if end <= len(s) && (s[i:end] == it.text || m.FoldCase && strings.EqualFold(s[i:end], it.text)) {
			return end
		}
	} else if i < len(s) {
		if c, size := m.first(s[i:]); it.kind == anyChar || it.set.has(c, m.FoldCase) {
			return i + size
		}
	}
	return -1
}

// An exploration matches a pattern with groups. It follows every position that
// the pattern may have reached at once, and works out a group once per position.
type exploration struct {
	Matcher
	s    string
	seen map[visit][]int
}

type visit struct {
	group *item
	start int
}

func (m Matcher) explore(s string) exploration { return exploration{m, s, map[visit][]int{}} }

func (e exploration) suffix(longest bool) int {
	starts := e.boundaries(0)
	if !longest {
		slices.Reverse(starts)
	}
	for _, start := range starts {
		if slices.Contains(e.sequence(e.items, start), len(e.s)) {
			return start
		}
	}
	return -1
}

func (e exploration) boundaries(from int) (all []int) {
	for ; from >= 0; from = e.next(e.s, from) {
		all = append(all, from)
	}
	return all
}

// sequence returns, in order, where items that start at start may end.
func (e exploration) sequence(items []item, start int) []int {
	e.poll()
	reached := []int{start}
	for k := 0; k < len(items) && len(reached) > 0; k++ {
		var next []int
		switch it := &items[k]; it.kind {
		case star:
			next = e.boundaries(reached[0])
		case group:
			next = e.group(it, reached)
		default:
			for _, at := range reached {
				if end := e.step(it, e.s, at); end >= 0 {
					next = append(next, end)
				}
			}
		}
		reached = next
	}
	return reached
}

func (e exploration) group(it *item, starts []int) (ends []int) {
	found := map[int]bool{}
	add := func(positions []int) {
		e.poll()
		for _, at := range positions {
			if !found[at] {
				found[at] = true
				ends = append(ends, at)
			}
		}
	}
	if it.operator == '?' || it.operator == '*' {
		add(starts)
	}
	for _, start := range starts {
		add(e.once(it, start))
	}
	for i := 0; i < len(ends) && (it.operator == '*' || it.operator == '+'); i++ {
		add(e.once(it, ends[i]))
	}
	slices.Sort(ends)
	return ends
}

// once returns where one pass through a group may end.
func (e exploration) once(it *item, start int) []int {
	ends, known := e.seen[visit{it, start}]
	if known {
		return ends
	}
	for _, choice := range it.choices {
		ends = append(ends, e.sequence(choice, start)...)
	}
	if it.operator == '!' {
		matched := slices.Sorted(slices.Values(ends))
		ends = slices.DeleteFunc(e.boundaries(start), func(at int) bool {
			_, found := slices.BinarySearch(matched, at)
			return found
		})
	}
	e.seen[visit{it, start}] = ends
	return ends
}
