package tree

import (
	"strconv"
	"strings"
)

// ExpandBraces makes the word's brace expansions, and gives each result to plain
// if it is mere text, and else to word. Either may end the work by panicking.
func (w *Word) ExpandBraces(plain func(string), word func(*Word)) {
	expandBraces("", w.Text, func(text string) {
		if isPlain(text) {
			plain(text)
		} else {
			word(ParseWord(text))
		}
	})
}

// A braceGroup is {a,b} or {1..3}, at text[start:end].
type braceGroup struct {
	start, end int
	choices    []string
	sequence   sequence
}

func hasBraces(text string) bool {
	_, found := findBraces(text)
	return found
}

func findBraces(text string) (group braceGroup, found bool) {
	if !strings.Contains(text, "{") {
		return group, false
	}
	for open := indexUnquoted(text, 0, "{"); open >= 0; open = indexUnquoted(text, open+1, "{") {
		end := skipNested(text, open, '}')
		if end < 0 {
			continue
		}
		group = braceGroup{start: open, end: end}
		inside := text[open+1 : end-1]
		if choices := splitChoices(inside); len(choices) > 1 {
			group.choices = choices
			return group, true
		}
		group.sequence, found = parseSequence(inside)
		if found {
			return group, true
		}
	}
	return group, false
}

func splitChoices(text string) (choices []string) {
	start := 0
	for i := indexUnquoted(text, 0, "{,"); i >= 0; i = indexUnquoted(text, i, "{,") {
		if text[i] == '{' {
			i = skipNested(text, i, '}')
		} else {
			choices = append(choices, text[start:i])
			i++
			start = i
		}
	}
	return append(choices, text[start:])
}

func expandBraces(done, text string, yield func(string)) {
	group, found := findBraces(text)
	if !found {
		yield(done + text)
		return
	}
	done += text[:group.start]
	rest := func(done string) { expandBraces(done, text[group.end:], yield) }
	for _, choice := range group.choices {
		expandBraces(done, choice, rest)
	}
	if group.choices == nil {
		group.sequence.each(func(item string) { rest(done + item) })
	}
}

type sequence struct {
	from, to int64
	step     uint64
	width    int
	letters  bool
}

func parseSequence(text string) (s sequence, ok bool) {
	bounds := strings.Split(text, "..")
	if len(bounds) != 2 && len(bounds) != 3 {
		return s, false
	}
	s.step = 1
	if len(bounds) == 3 {
		step, err := strconv.ParseInt(bounds[2], 10, 64)
		if err != nil {
			return s, false
		}
		s.step = uint64(max(step, -step, 1))
	}
	isLetter := func(s string) bool { return len(s) == 1 && s != "_" && IsName(s) }
	if isLetter(bounds[0]) && isLetter(bounds[1]) {
		s.from, s.to, s.letters = int64(bounds[0][0]), int64(bounds[1][0]), true
		return s, true
	}
	for i, target := range []*int64{&s.from, &s.to} {
		bound, err := strconv.ParseInt(bounds[i], 10, 64)
		if err != nil {
			return s, false
		}
		*target = bound
		if digits := strings.TrimPrefix(bounds[i], "-"); len(digits) > 1 && digits[0] == '0' {
			s.width = max(len(bounds[0]), len(bounds[1]))
		}
	}
	return s, true
}

func (s sequence) each(yield func(string)) {
	distance, step := uint64(s.to-s.from), int64(s.step)
	if s.to < s.from {
		distance, step = -distance, -step
	}
	for n := s.from; ; n, distance = n+step, distance-s.step {
		yield(s.format(n))
		if distance < s.step {
			return
		}
	}
}

func (s sequence) format(n int64) string {
	if s.letters {
		return strings.NewReplacer(`\`, `''`, "`", "\\`").Replace(string(rune(n)))
	}
	text := strconv.FormatInt(n, 10)
	if len(text) >= s.width {
		return text
	}
	digits := strings.TrimPrefix(text, "-")
	return text[:len(text)-len(digits)] + strings.Repeat("0", s.width-len(text)) + digits
}
