package spelling

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var (
	word = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

	// readingVerbs leave out query, check and download, which often do more.
	readingVerbs = strings.Fields(`get list search find read describe show count view retrieve lookup`)

	// DestroyingVerbs are verbs wherever they stand.
	DestroyingVerbs = strings.Fields(`delete remove destroy revoke uninstall unsubscribe unregister deregister deactivate disable cancel purge erase wipe
		truncate terminate kill reboot restart shutdown reset logout logoff signout`)
	changingVerbs = strings.Fields(`create add insert update edit modify set put send submit publish unpublish approve reject accept decline enable
		activate install register subscribe invite kick ban assign unassign grant rotate regenerate rename move execute stop pause resume suspend
		unlock unarchive restore clear flush toggle invalidate rebuild`)
)

// Words returns the words of a name, in lower case.
func Words(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(word().FindAllString(name, -1), " ")))
}

// Changes reports whether a word is a verb for changing something.
func Changes(word string) bool {
	return slices.Contains(DestroyingVerbs, word) || slices.Contains(changingVerbs, word)
}

// SaysItReads reports whether a tool's name has a verb for reading, and nothing that hints at more.
// It is a guess, for a person to confirm.
func SaysItReads(name string) bool {
	words := Words(name)
	verb := slices.IndexFunc(words, func(w string) bool { return slices.Contains(readingVerbs, w) })
	// After a first word, which may be the product's name, a last one is as likely a noun: archive_list, mark_read.
	leads := verb == 0 || verb > 0 && verb < len(words)-1
	return leads && !slices.ContainsFunc(words, func(w string) bool {
		return Changes(w) || slices.Contains([]string{"and", "or", "mark", "write", "replace", "query", "sql"}, w)
	})
}
