package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/lazy"
)

var (
	word = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

	readingVerbs = strings.Fields(`get list search find read fetch describe show check query count download view retrieve lookup watch is has can`)
	// These are verbs wherever they stand. GET /pulls/{n}/merge, on the other hand, only asks whether it was merged.
	destroyingVerbs = strings.Fields(`delete remove destroy revoke uninstall unsubscribe unregister deregister deactivate disable cancel purge erase wipe
		truncate terminate kill reboot restart shutdown reset logout logoff signout`)
	changingVerbs = strings.Fields(`create add insert update edit modify set put send submit publish unpublish approve reject accept decline enable
		activate install register subscribe invite kick ban assign unassign grant rotate regenerate rename move execute stop pause resume suspend
		unlock unarchive restore clear flush toggle invalidate rebuild`)
)

// onlyReads is false of a GET whose name says that it changes something, as Slack's auth.revoke.
// A name's first verb decides. One that starts with the method may just have been made
// from it, so there the path's end counts too.
func onlyReads(method, name, path string) bool {
	if method != http.MethodGet && method != http.MethodHead && method != "QUERY" {
		return false
	}
	words := wordsOf(name)
	changes := func(w string) bool { return slices.Contains(destroyingVerbs, w) || slices.Contains(changingVerbs, w) }
	verb := slices.IndexFunc(words, func(w string) bool { return changes(w) || slices.Contains(readingVerbs, w) })
	if verb >= 0 && changes(words[verb]) {
		return false
	}
	path, _, _ = strings.Cut(placeholder().ReplaceAllString(path, ""), "?")
	path = strings.TrimRight(path, "/")
	end := wordsOf(path[strings.LastIndexAny(path, "/:")+1:])
	if len(end) == 0 || verb >= 0 && words[verb] != "get" {
		return true
	}
	last := end[len(end)-1]
	return !slices.Contains(destroyingVerbs, end[0]) && !slices.Contains(destroyingVerbs, last) && (verb > 0 || !changes(last))
}

func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(word().FindAllString(name, -1), " ")))
}
