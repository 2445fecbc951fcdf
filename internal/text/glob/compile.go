package glob

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/regex"
)

// Options change how a pattern is read.
type Options struct {
	Extended bool // ?(…), *(…), +(…), @(…) and !(…)
	FoldCase bool // ignore case
	Bytes    bool // a character is a byte, as in the C locale
}

// Special holds the bytes that need a backslash to stand for themselves.
const Special = `\*?[]()|!+@^-`

// A Pattern is a compiled pattern, safe for concurrent use.
type Pattern struct {
	Options
	items    []item
	segments [][]item // the runs between stars; nil if there is a group
}

type kind uint8

const (
	literal kind = iota
	anyChar
	set
	star
	group
)

type item struct {
	kind     kind
	text     string // a literal's
	set      *charSet
	operator byte // a group's
	choices  [][]item
}

// Compile reads a pattern. What is malformed stands for itself, as in Bash.
func Compile(text string, options Options) *Pattern {
	p := &Pattern{Options: options}
	p.items = p.parse(text)
	start := 0
	for i, it := range p.items {
		switch it.kind {
		case group:
			p.segments = nil
			return p
		case star:
			p.segments = append(p.segments, p.items[start:i])
			start = i + 1
		}
	}
	p.segments = append(p.segments, p.items[start:])
	return p
}

// Literal returns the only text that the pattern matches, if it has no wildcard.
func (p *Pattern) Literal() (string, bool) {
	var text strings.Builder
	for _, it := range p.items {
		if it.kind != literal {
			return "", false
		}
		text.WriteString(it.text)
	}
	return text.String(), true
}

// NamesDot reports whether the pattern spells out a leading dot, as it must to
// match a hidden file.
func (p *Pattern) NamesDot() bool { return namesDot(p.items) }

func namesDot(items []item) bool {
	if len(items) == 0 {
		return false
	}
	first := items[0]
	for _, choice := range first.choices {
		if first.operator != '!' && namesDot(choice) {
			return true
		}
	}
	optional := first.operator == '?' || first.operator == '*'
	return strings.HasPrefix(first.text, ".") || optional && namesDot(items[1:])
}

func (p *Pattern) parse(text string) (items []item) {
	var pending []byte
	flush := func() {
		if len(pending) > 0 {
			items, pending = append(items, item{text: string(pending)}), pending[:0]
		}
	}
	for text != "" {
		it, size := p.wildcard(text)
		if size == 0 {
			if text[0] == '\\' && len(text) > 1 {
				text = text[1:]
			}
			pending, text = append(pending, text[0]), text[1:]
			continue
		}
		flush()
		text = text[size:]
		if it.kind != star || len(items) == 0 || items[len(items)-1].kind != star {
			items = append(items, it)
		}
	}
	flush()
	return items
}

// wildcard reads the wildcard that text starts with; its size is 0 if there is none.
func (p *Pattern) wildcard(text string) (it item, size int) {
	if p.Extended && len(text) > 2 && text[1] == '(' && strings.IndexByte("?*+@!", text[0]) >= 0 {
		if choices, size := p.splitGroup(text); size > 0 {
			it = item{kind: group, operator: text[0]}
			for _, choice := range choices {
				it.choices = append(it.choices, p.parse(choice))
			}
			return it, size
		}
	}
	switch text[0] {
	case '*':
		return item{kind: star}, 1
	case '?':
		return item{kind: anyChar}, 1
	case '[':
		chars, size := p.parseSet(text)
		return item{kind: set, set: chars}, size
	}
	return it, 0
}

func (p *Pattern) splitGroup(text string) (choices []string, size int) {
	depth, start := 0, 2
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '[':
			_, size := p.parseSet(text[i:])
			i += max(size-1, 0)
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == ')':
			return append(choices, text[start:i]), i + 1
		case c == '|' && depth == 0:
			choices, start = append(choices, text[start:i]), i+1
		}
	}
	return nil, 0
}

type charSet struct {
	negated bool
	ranges  [][2]rune
	classes []func(rune) bool
}

func (p *Pattern) parseSet(text string) (chars *charSet, size int) {
	chars = new(charSet)
	rest := text[1:]
	if rest != "" && (rest[0] == '!' || rest[0] == '^') {
		chars.negated, rest = true, rest[1:]
	}
	for first := true; rest != ""; first = false {
		if rest[0] == ']' && !first {
			return chars, len(text) - len(rest) + 1
		}
		if name, after, found := bracketed(rest, ':'); found {
			if class := regex.ExtendedClass(name); class != nil {
				chars.classes = append(chars.classes, class)
			}
			rest = after
			continue
		}
		var low rune
		low, rest = p.member(rest)
		high := low
		if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			high, rest = p.member(rest[1:])
		}
		chars.ranges = append(chars.ranges, [2]rune{low, high})
	}
	return nil, 0
}

// bracketed reads [:name:], [.name.] or [=name=].
func bracketed(text string, mark byte) (name, rest string, found bool) {
	if len(text) < 2 || text[0] != '[' || text[1] != mark {
		return "", "", false
	}
	return strings.Cut(text[2:], string(mark)+"]")
}

func (p *Pattern) member(text string) (c rune, rest string) {
	for _, mark := range []byte(".=") {
		if name, after, found := bracketed(text, mark); found && utf8.RuneCountInString(name) == 1 {
			c, _ = p.first(name)
			return c, after
		}
	}
	if text[0] == '\\' && len(text) > 1 {
		text = text[1:]
	}
	c, size := p.first(text)
	return c, text[size:]
}

// strayByte is added to a byte that is no character, to keep it apart from all that are.
const strayByte = unicode.MaxRune + 1

func (p *Pattern) first(s string) (c rune, size int) {
	if s[0] < utf8.RuneSelf {
		return rune(s[0]), 1
	}
	c, size = utf8.DecodeRuneInString(s)
	if size == 1 || p.Bytes {
		return strayByte + rune(s[0]), 1
	}
	return c, size
}

func (p *Pattern) lastSize(s string) int {
	if p.Bytes {
		return 1
	}
	_, size := utf8.DecodeLastRuneInString(s)
	return size
}

func (s *charSet) has(c rune, fold bool) bool {
	for _, class := range s.classes {
		if class(c) {
			return !s.negated
		}
	}
	for _, r := range s.ranges {
		within := func(c rune) bool { return r[0] <= c && c <= r[1] }
		if within(c) || fold && (within(unicode.ToLower(c)) || within(unicode.ToUpper(c))) {
			return !s.negated
		}
	}
	return s.negated
}

// IsEmpty reports whether the pattern was made of the empty string.
func (p *Pattern) IsEmpty() bool { return len(p.items) == 0 }
