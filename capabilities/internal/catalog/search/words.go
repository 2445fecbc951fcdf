package search

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

const maxWordBytes = 40 // a longer word is data

var stopWords = setOf(`a about also an and any are as at be been but by can could do does for from had has have he her here him his how i if in into
	is it its just like may might must of on or our please s shall she should so some such t than that the their them then there these they this those
	to us was we were what when where whether which while who will with would you your want need help using`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// abbreviations are written out, in queries and tools alike.
var abbreviations = map[string]string{
	"app": "application", "config": "configuration", "db": "database", "dir": "directory", "env": "environment",
	"img": "image", "info": "information", "k8s": "kubernetes", "mr": "merge request", "msg": "message",
	"org": "organization", "pr": "pull request", "repo": "repository", "stat": "statistics",
}

// prefixes belong to the next word, so that re-run and re_run are rerun.
var prefixes = setOf("re un pre de")

// A stemmer remembers the terms for each word that it has seen: none for one that tells nothing.
type stemmer map[string][]string

func (s stemmer) stem(word string) []string {
	terms, known := s[word]
	if !known {
		lower := strings.Clone(strings.ToLower(word)) // so as not to keep the whole text
		if !stopWords[lower] && len(lower) <= maxWordBytes {
			terms = stems(strings.Fields(cmp.Or(abbreviations[strings.TrimSuffix(lower, "s")], lower)))
		}
		s[strings.Clone(word)] = terms
	}
	return terms
}

func stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

func (s stemmer) terms(text string) (terms []string) {
	s.eachTerm(text, func(term string) { terms = append(terms, term) })
	return terms
}

// eachTerm splits text into stemmed words. getHTTPStatus gives its parts, and a script
// with no spaces gives every pair of neighbouring characters.
func (s stemmer) eachTerm(text string, use func(term string)) {
	add := func(word string) {
		for _, term := range s.stem(word) {
			use(term)
		}
	}
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case isUnspaced(r):
			size = span(text, isUnspaced)
			splitPairs(text[:size], use)
		case isSpaced(r):
			size = span(text, isSpaced)
			if rest := text[size:]; size <= 3 && len(rest) > 1 && (rest[0] == '-' || rest[0] == '_') && prefixes[strings.ToLower(text[:size])] {
				add(text[:size] + rest[1:1+span(rest[1:], isSpaced)])
			} else {
				splitWord(text[:size], add)
			}
		}
		text = text[size:]
	}
}

func span(text string, in func(rune) bool) int {
	for i, r := range text {
		if !in(r) {
			return i
		}
	}
	return len(text)
}

func isUnspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

func isSpaced(r rune) bool { return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !isUnspaced(r) }

// splitWord also gives the whole of a word with a capital in front, such as GitHub,
// which is a name rather than two words.
func splitWord(word string, add func(string)) {
	start := 0
	var previous rune
	for i, r := range word {
		if unicode.IsUpper(r) && i > 0 {
			rest := word[i+utf8.RuneLen(r):]
			next, _ := utf8.DecodeRuneInString(rest)
			if !unicode.IsUpper(previous) || unicode.IsLower(next) && rest != "s" { // URLs is one word
				add(word[start:i])
				start = i
			}
		}
		previous = r
	}
	add(word[start:])
	if first, _ := utf8.DecodeRuneInString(word); start > 0 && unicode.IsUpper(first) {
		add(word)
	}
}

// splitPairs gives the English for each word that the glossary has, too.
func splitPairs(run string, use func(term string)) {
	var starts []int
	for i := range run {
		starts = append(starts, i)
	}
	if len(starts) == 1 {
		use(run)
	}
	starts = append(starts, len(run))
	glossed := 0
	for i := range len(starts) - 2 {
		use(run[starts[i]:starts[i+2]])
		for end := min(i+4, len(starts)-1); end >= i+2 && i >= glossed; end-- {
			for _, english := range glossary()[run[starts[i]:starts[end]]] {
				use(english)
				glossed = end
			}
		}
	}
}
