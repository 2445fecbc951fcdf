package search

import (
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// A stemmer remembers the stem of each word that it has seen.
type stemmer map[string]string

func (s stemmer) terms(text string) (terms []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if s[word] == "" {
			env := snowballstem.NewEnv(word)
			english.Stem(env)
			s[word] = env.Current()
		}
		terms = append(terms, s[word])
	}
	return terms
}
