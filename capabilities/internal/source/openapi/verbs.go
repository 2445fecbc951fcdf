package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
)

var readingVerbs = strings.Fields(`get list search find read fetch describe show check query count download view retrieve lookup watch is has can`)

// onlyReads is false of a GET whose name says that it changes something, as Slack's auth.revoke.
// A name's first verb decides. One that starts with the method may just have been made
// from it, so there the path's end counts too: GET /pulls/{n}/merge only asks whether it was merged.
func onlyReads(method, name, path string) bool {
	if method != http.MethodGet && method != http.MethodHead && method != "QUERY" {
		return false
	}
	words := spelling.Words(name)
	verb := slices.IndexFunc(words, func(w string) bool { return spelling.Changes(w) || slices.Contains(readingVerbs, w) })
	if verb >= 0 && spelling.Changes(words[verb]) {
		return false
	}
	path, _, _ = strings.Cut(placeholder().ReplaceAllString(path, ""), "?")
	path = strings.TrimRight(path, "/")
	end := spelling.Words(path[strings.LastIndexAny(path, "/:")+1:])
	if len(end) == 0 || verb >= 0 && words[verb] != "get" {
		return true
	}
	last := end[len(end)-1]
	return !slices.Contains(spelling.DestroyingVerbs, end[0]) && !slices.Contains(spelling.DestroyingVerbs, last) && (verb > 0 || !spelling.Changes(last))
}
