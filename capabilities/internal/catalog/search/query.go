package search

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/diff"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

const (
	synonymWeight = 0.6
	guessWeight   = 0.5 // of a word that only starts or is spelt like the one asked for
	impliedWeight = 0.7 // of the words for a job's steps
	literalWeight = 0.4 // of the words inside a path or an address
)

// A concept is one word of a query, followed by the other forms that it may take in a tool.
type concept []form

type form struct {
	term   string
	weight float64
}

// A literal is a value in a query. It says more by its kind than by its words.
var literals = []struct {
	pattern func() *regexp.Regexp
	kind    string // may use the pattern's groups
}{
	{lazy.Regexp(`https?://[!-~]+`), "url"},
	{lazy.Regexp(`[\w.+-]+@[\w-]+\.[\w.]+`), "email"},
	{lazy.Regexp(`(?:^|[\s"'(])[~.]?/[\w./-]+?\.([a-z]\w{1,4})\b`), "file $1"},
	{lazy.Regexp(`(?:^|[\s"'(])[~.]?/[\w./-]+`), "path"},
	{lazy.Regexp(`(?i)\bwho am i\b`), "whoami me"}, // whose words are all too common to count
}

const webPage = `(web ?(page|site)|site)s?`

// A job is asked for in other words than its tools have, since each of them does one step of it.
var jobs = []struct {
	pattern func() *regexp.Regexp
	steps   string
}{
	{lazy.Regexp(`(?i)\b(scrap(e|es|ing|er)|crawl\w*)\b`), "browser navigate url snapshot evaluate"},
	{lazy.Regexp(`(?i)\b(open|visit|load|go to|browse|log in to)( \w+){0,2} ` + webPage + `\b`), "browser navigate url"},
	{lazy.Regexp(`(?i)\b(extract|read|text|content)\b.{0,40}\b` + webPage + `\b|\b` + webPage + `\b.{0,40}\bextract`), "browser snapshot evaluate"},
}

// A plural that has no object is no verb: "checks of a commit" does not ask to get a commit.
var pluralNoun = lazy.Regexp(`(?i)\b[a-z]+[a-rt-z]s(\s+(of|for|in|on|from|by)\b|\W*$)`)

func (x *Index) concepts(query string) []concept {
	var inLiterals []string
	for _, literal := range literals {
		inLiterals = append(inLiterals, literal.pattern().FindAllString(query, -1)...)
		query = literal.pattern().ReplaceAllString(query, " "+literal.kind+" ")
	}
	var concepts []concept
	seen := map[string]bool{}
	add := func(term string, weight float64, others func(string) []form) {
		if !seen[term] {
			seen[term] = true
			concepts = append(concepts, append(concept{{term, weight}}, others(term)...))
		}
	}
	none := func(string) []form { return nil }
	stems := stemmer{}
	guesses := 0
	nouns := stems.terms(strings.Join(pluralNoun().FindAllString(query, -1), " "))
	for _, term := range stems.terms(query) {
		add(term, 1, func(term string) []form {
			related := synonyms
			if slices.Contains(nouns, term) {
				related = nounSynonyms
			}
			forms := weighed(related()[term], synonymWeight)
			if len(forms) == 0 && x.entry(term).tools == nil && guesses < 8 {
				guesses++
				forms = weighed(x.guess(term), guessWeight)
			}
			return forms
		})
	}
	for _, job := range jobs {
		if job.pattern().MatchString(query) {
			for _, term := range stems.terms(job.steps) {
				add(term, impliedWeight, none)
			}
		}
	}
	// "hacker news" finds hackernews.
	words := strings.FieldsFunc(query, func(r rune) bool { return !isSpaced(r) })
	for i := 1; i < len(words); i++ {
		if joined := stems.stem(words[i-1] + words[i]); len(joined) == 1 && min(len(words[i-1]), len(words[i])) > 1 && x.entry(joined[0]).tools != nil {
			add(joined[0], 1, none)
		}
	}
	for _, term := range stems.terms(strings.Join(inLiterals, " ")) {
		add(term, literalWeight, none)
	}
	return concepts
}

func weighed(terms []string, weight float64) []form {
	forms := make([]form, len(terms))
	for i, term := range terms {
		forms[i] = form{term, weight}
	}
	return forms
}

// guess returns the known terms that an unknown one may be the start of, or a slip for.
func (x *Index) guess(term string) (found []string) {
	const shortest, most = 3, 8
	if len(term) < shortest || strings.ContainsAny(term, "0123456789") {
		return nil
	}
	if isUnspaced([]rune(term)[0]) && len([]rune(term)) > 1 {
		return nil
	}
	start, _ := slices.BinarySearch(x.terms, term[:2])
	for _, known := range x.terms[start:] {
		if !strings.HasPrefix(known, term[:2]) || len(found) == most {
			break
		}
		if strings.HasPrefix(known, term) || len(term) >= 5 && max(len(known)-len(term), len(term)-len(known)) <= 1 && diff.Distance(term, known) == 1 {
			found = append(found, known)
		}
	}
	return found
}
