package shape

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var (
	fieldName = lazy.Regexp(`^[_$@]{0,2}[A-Za-z][A-Za-z0-9_-]{0,47}$`)
	// Ids and tokens: U024BE7LH, user_17, PROJ-4, cus_Nf3rF7, EMAIL_abcdefab. Not sha256 or line1.
	identifier = lazy.Regexp(`\d{4}|\d\D+\d|[_-]\d+$|^[A-Z]+\d|[_-][0-9a-f]{8}$|^[0-9a-f]{12,}$`)
)

// looksLikeData reports whether no programmer would have named a field so.
func looksLikeData(key string) bool {
	return !fieldName().MatchString(key) || identifier().MatchString(key)
}

// fieldWords are common in the names of fields, and rare in the names of people and things.
var fieldWords = strings.Fields(`
	account action active added additions address age amount answer archived args assignee assignees at attachments attributes author
	avg balance base body branch branches by bytes category changes channel channels checks child children city closed code color
	column columns comment comments commit commits completed conclusion config content cost count country created currency current
	cursor customer customers data date day default deleted deletions depth desc description details dir directories draft due
	duration edge edges element elements email enabled end entities entity entries entry error errors event events expires failed
	field fields file filename files filter first folder format from group groups has head header headers height high hits host id
	ids image images index info input is issue issues item items job jobs key keys kind label labels language last lat latitude
	length level limit line link links list lng location log login logs lon low main match matches max media members merged message
	messages meta metadata method milestone min mode modified month more name names next node nodes note notes number numbers object
	observations offset ok open options order orders org output owner page pages params parent parts passed path payload percent
	permissions phone plan position previous price priority product products profile project projects properties public published
	quantity query question rank rate rating reason record records ref region relation relations remaining removed repo repos
	repositories repository request requests response result results review reviewers role row rows rule rules runs scope score
	section settings sha site size slug source span start started state stats status steps street subject success sum summary symbol
	tag tags target task tasks team text thread ticket tickets time timestamp title titles to topics total totals ts type types unit
	updated uri url urls usage user users uuid valid value values version views visibility volume warnings weight width year zip zone`)

func countFieldWords(key string) (known, all int) {
	for _, word := range spelling.Words(key) {
		all++
		if len(key) == 1 || slices.Contains(fieldWords, word) {
			known++
		}
	}
	return known, all
}

// isFieldWord reports whether a key reads as a field's name. Words joined by hyphens
// more often name a thing, such as user-service.
func isFieldWord(key string) bool {
	known, all := countFieldWords(key)
	return known > 0 && (known == all || !strings.Contains(key, "-"))
}

// tellsNothing reports whether a key is made of such common words that it may show even in a map.
func tellsNothing(key string) bool {
	known, all := countFieldWords(key)
	return known == all
}

// isMap reports whether the keys of the objects seen are data, such as logins. The values
// of a map are alike, and its keys are seldom words that fields are named with.
func (s *shape) isMap(private bool) bool {
	if len(s.names) == 0 {
		return false
	}
	words, values := 0, 0
	for _, name := range s.names {
		values += s.fields[name].values
		if isFieldWord(name) {
			words++
		}
	}
	switch {
	case !private:
		return len(s.names) > 20 && 3*words < len(s.names) && s.valuesAlike()
	case words == 0:
		// Keys that come back in several objects, with values of several types, are fields.
		return s.valuesAlike() || s.rest != nil || s.objects > 1 && values == len(s.names)
	case s.rest != nil:
		return s.valuesAlike()
	}
	return 2*words < len(s.names) && s.valuesAlike()
}

func (s *shape) valuesAlike() bool {
	kinds := map[string]bool{}
	for _, field := range s.fields {
		for _, name := range field.scalars {
			kinds[name] = true
		}
		if field.objects > 0 {
			kinds["object"] = true
		}
		if field.item != nil {
			kinds["array"] = true
		}
	}
	delete(kinds, "null")
	return len(kinds) <= 1
}
