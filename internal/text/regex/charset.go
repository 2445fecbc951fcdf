package regex

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// rawByte+b is the character for a byte b that is not part of valid UTF-8.
const rawByte = unicode.MaxRune + 1

// decode returns the first character of text, which is not empty.
func decode(text []byte, byBytes bool) (r rune, size int) {
	if text[0] < utf8.RuneSelf {
		return rune(text[0]), 1
	}
	if !byBytes {
		r, size = utf8.DecodeRune(text)
		if size > 1 {
			return r, size
		}
	}
	return rawByte + rune(text[0]), 1
}

// decodeLast returns the last character of text, which is not empty.
func decodeLast(text []byte, byBytes bool) (r rune, size int) {
	if !byBytes {
		r, size = utf8.DecodeLastRune(text)
		if size > 1 {
			return r, size
		}
	}
	return decode(text[len(text)-1:], true)
}

// otherCase steps through the cases of a letter, in a cycle. It keeps ASCII apart
// from the rest (k from the Kelvin sign), so that folded ASCII can be sought by bytes.
func otherCase(r rune) rune {
	other := unicode.SimpleFold(r)
	for (other < utf8.RuneSelf) != (r < utf8.RuneSelf) {
		other = unicode.SimpleFold(other)
	}
	return other
}

func sameFolded(a, b rune) bool {
	for r := otherCase(a); r != a; r = otherCase(r) {
		if r == b {
			return true
		}
	}
	return a == b
}

type runeRange struct{ low, high rune }

// A charSet tabulates ASCII and works out the rest on demand, so that a class
// such as \w costs nothing to compile.
type charSet struct {
	ascii   [256]bool // false from 0x80 up, so that any byte may index it
	ranges  []runeRange
	classes []func(rune) bool
	negated bool
	fold    bool
	byBytes bool // raw bytes count as characters
}

// seal fills the table, once the members are known.
func (s *charSet) seal() *charSet {
	for _, span := range s.ranges {
		for r := span.low; r <= min(span.high, unicode.MaxASCII); r++ {
			s.ascii[r] = true
		}
	}
	for _, class := range s.classes {
		for r := range rune(utf8.RuneSelf) {
			s.ascii[r] = s.ascii[r] || class(r)
		}
	}
	for upper := 'A'; s.fold && upper <= 'Z'; upper++ {
		either := s.ascii[upper] || s.ascii[upper|0x20]
		s.ascii[upper], s.ascii[upper|0x20] = either, either
	}
	for r := 0; s.negated && r < utf8.RuneSelf; r++ {
		s.ascii[r] = !s.ascii[r]
	}
	return s
}

func (s *charSet) has(r rune) bool {
	if r < utf8.RuneSelf {
		return s.ascii[r]
	}
	if r >= rawByte && !s.byBytes {
		return !s.negated && s.inRanges(r)
	}
	listed := s.lists(r)
	if s.fold {
		for other := otherCase(r); other != r && !listed; other = otherCase(other) {
			listed = s.lists(other)
		}
	}
	return listed != s.negated
}

func (s *charSet) inRanges(r rune) bool {
	for _, span := range s.ranges {
		if span.low <= r && r <= span.high {
			return true
		}
	}
	return false
}

func (s *charSet) lists(r rune) bool {
	for _, class := range s.classes {
		if class(r) {
			return true
		}
	}
	return s.inRanges(r)
}

func (s *charSet) mayHaveWide() bool {
	return s.negated || len(s.classes) > 0 || slices.ContainsFunc(s.ranges, func(span runeRange) bool { return !isASCII(span.high) })
}

func (s *charSet) add(low, high rune) { s.ranges = append(s.ranges, runeRange{low, high}) }

type setKey struct {
	r    rune
	fold bool
}

func (k setKey) set() *charSet {
	return (&charSet{ranges: []runeRange{{k.r, k.r}}, fold: k.fold}).seal()
}

func isWord(r rune) bool { return r == '_' || isAlnum(r) }

func isAlnum(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || isDigit(r)
	}
	return unicode.In(r, unicode.L, unicode.Nd, unicode.Nl, unicode.Other_Alphabetic)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
func isHex(r rune) bool   { return isDigit(r) || 'a' <= r|0x20 && r|0x20 <= 'f' }

// isSpace leaves out the spaces that forbid a line break, as the C library does.
func isSpace(r rune) bool {
	return unicode.IsSpace(r) && r != 0x85 && r != 0xa0 && r != 0x2007 && r != 0x202f
}

func isPrint(r rune) bool {
	return r < rawByte && !unicode.IsControl(r) && r != 0x2028 && r != 0x2029
}

func isGraph(r rune) bool { return isPrint(r) && !isSpace(r) }

// Class returns the test for a POSIX class such as "alpha", or nil.
func Class(name string) func(rune) bool {
	switch name {
	case "alpha":
		return func(r rune) bool { return isAlnum(r) && !isDigit(r) }
	case "digit":
		return isDigit
	case "alnum":
		return isAlnum
	case "upper":
		return unicode.IsUpper
	case "lower":
		return unicode.IsLower
	case "space":
		return isSpace
	case "blank":
		return func(r rune) bool { return r == '\t' || isSpace(r) && unicode.Is(unicode.Zs, r) }
	case "punct":
		return func(r rune) bool { return isGraph(r) && !isAlnum(r) }
	case "print":
		return isPrint
	case "graph":
		return isGraph
	case "cntrl":
		return func(r rune) bool { return r < rawByte && !isPrint(r) }
	case "xdigit":
		return isHex
	}
	return nil
}

// ExtendedClass is Class with "ascii" and "word", which Perl and Bash's globs add.
func ExtendedClass(name string) func(rune) bool {
	switch name {
	case "ascii":
		return isASCII
	case "word":
		return isWord
	}
	return Class(name)
}

func isASCII(r rune) bool { return r < utf8.RuneSelf }

func not(class func(rune) bool) func(rune) bool { return func(r rune) bool { return !class(r) } }

func onlyASCII(class func(rune) bool) func(rune) bool {
	return func(r rune) bool { return isASCII(r) && class(r) }
}

// wordClass returns what \w and \b take for a word character.
func wordClass(opts Options) func(rune) bool {
	switch {
	case opts.ASCII:
		return onlyASCII(isWord)
	case opts.Syntax == Perl:
		return func(r rune) bool { return isWord(r) || !isASCII(r) && unicode.In(r, unicode.M, unicode.Pc) }
	}
	return isWord
}

func looseName(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", " ", "", "-", "").Replace(name))
}

var properties = sync.OnceValue(func() map[string]func(rune) bool {
	all := map[string]func(rune) bool{
		"any": func(rune) bool { return true }, "ascii": isASCII, "word": isWord,
		"alphabetic": Class("alpha"), "uppercase": unicode.IsUpper, "lowercase": unicode.IsLower,
	}
	for _, tables := range []map[string]*unicode.RangeTable{unicode.Properties, unicode.Scripts, unicode.Categories} {
		for name, table := range tables {
			all[looseName(name)] = func(r rune) bool { return unicode.Is(table, r) }
		}
	}
	for alias, name := range unicode.CategoryAliases {
		all[looseName(alias)] = all[looseName(name)]
	}
	return all
})

// property returns the test for what \p{name} names, or nil.
func property(name string) func(rune) bool {
	name = looseName(name[strings.IndexByte(name, '=')+1:])
	if class := Class(name); class != nil {
		return class
	}
	return properties()[name]
}
