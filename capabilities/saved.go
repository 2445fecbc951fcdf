package capabilities

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/search"
)

// A SavedScript is a command that a caller has written itself.
type SavedScript struct{ Name, Comment string }

// SearchScripts is [Broker.Search] for saved scripts. It returns "" if none matches.
func SearchScripts(q Query, scripts []SavedScript) (text string) {
	hits := scripts
	if re, err := regexp.Compile("(?i)" + q.Text); err == nil && q.Regex {
		hits = slices.DeleteFunc(slices.Clone(scripts), func(s SavedScript) bool { return !re.MatchString(s.Name) && !re.MatchString(s.Comment) })
	} else if query := strings.TrimSpace(q.Text); query != "" && query != "*" && len(scripts) > 0 {
		index := search.New(len(scripts), func(i int) search.Document {
			return search.Document{Name: scripts[i].Name, Description: scripts[i].Comment}
		})
		hits = nil
		for _, i := range index.Search(query[:min(len(query), maxQueryBytes)], q.Limit) {
			hits = append(hits, scripts[i])
		}
	}
	for _, s := range hits[:min(len(hits), q.Limit)] {
		text += "\n" + s.Name
		if q.Detail != "names" {
			text += strings.TrimRight(" (saved in ~/bin)\n  "+s.Comment, "\n ")
		}
	}
	return strings.TrimPrefix(text, "\n")
}
