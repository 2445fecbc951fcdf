package search

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

var (
	//go:embed synonyms.txt
	synonymLines string
	//go:embed verbs.txt
	verbLines string
	//go:embed chinese.txt
	chineseLines string
)

var (
	synonyms     = sync.OnceValue(func() map[string][]string { return relate(verbLines + synonymLines) })
	nounSynonyms = sync.OnceValue(func() map[string][]string { return relate(synonymLines) })
)

// relate maps a term to those that share a line with it.
func relate(lines string) map[string][]string {
	related := map[string][]string{}
	for line := range strings.Lines(lines) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		from, to, oneWay := strings.Cut(line, ">")
		if !oneWay {
			to = from
		}
		others := stems(strings.Fields(to))
		for _, term := range stems(strings.Fields(from)) {
			for _, other := range others {
				if other != term && !slices.Contains(related[term], other) {
					related[term] = append(related[term], other)
				}
			}
		}
	}
	return related
}

// glossary maps a Chinese word to its English terms.
var glossary = sync.OnceValue(func() map[string][]string {
	english := map[string][]string{}
	for line := range strings.Lines(chineseLines) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		for entry := range strings.FieldsSeq(line) {
			word, meanings, _ := strings.Cut(entry, "=")
			english[word] = stems(strings.Split(meanings, ","))
		}
	}
	return english
})

func stems(words []string) []string {
	for i, word := range words {
		words[i] = stem(word)
	}
	return words
}
