package shape

import (
	"regexp"
	"slices"
	"strings"
)

var (
	fieldName = regexp.MustCompile(`^[_$@]{0,2}[A-Za-z][A-Za-z0-9_-]{0,47}$`)
	// Ids and tokens: U024BE7LH, user_17, PROJ-4, cus_Nf3rF7, EMAIL_abcdefab. Not sha256 or line1.
	identifier = regexp.MustCompile(`\d{4}|\d\D+\d|[_-]\d+$|^[A-Z]+\d|[_-][0-9a-f]{8}$|^[0-9a-f]{12,}$`)
	wordBreak  = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

// looksLikeData reports whether no programmer would have named a field so.
func looksLikeData(key string) bool {
	return !fieldName.MatchString(key) || identifier.MatchString(key)
}

// fieldWords are common in the names of fields, and rare in the names of people and things.
var fieldWords = strings.Fields(`
	account action active added address amount args at attributes author avg base body branch bytes category
	changes checks children city closed code color columns comments commit config content count country created
	currency cursor customer customers data date day deleted deletions depth description details duration edges email enabled end entities
	entries error errors events failed field fields file files first format from has head headers height host id ids index info
	input is issue issues item items key keys kind label labels language last lat latitude length level limit line link links list
	location login lon max message messages meta metadata method min mode month more name next nodes number object offset ok open options
	order output owner page pages params parent passed path phone price properties query reason records ref relations repo response result results
	role rows score sha size source start state stats status success summary tag tags target text time timestamp title to total ts type
	unit updated uri url user users value values version width year`)

func isFieldWord(key string) bool {
	return len(key) == 1 || slices.ContainsFunc(wordBreak.FindAllString(key, -1), func(word string) bool {
		return slices.Contains(fieldWords, strings.ToLower(word))
	})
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
