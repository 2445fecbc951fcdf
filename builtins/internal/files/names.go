// Package files holds what the commands that manage files share: how names,
// modes and sizes are shown, and how files are walked, replaced, copied and removed.
package files

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
	"github.com/toolpipe/toolpipe/internal/text/glob"
	"github.com/toolpipe/toolpipe/shell/command"
)

// Join puts a name after a folder, and leaves the folder spelt as it is.
func Join(dir, name string) string {
	if dir == "" || strings.HasSuffix(dir, "/") {
		return dir + name
	}
	return dir + "/" + name
}

// TrimSlashes removes a path's trailing slashes, unless it is the root.
func TrimSlashes(name string) string {
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" || name == "" {
		return trimmed
	}
	return "/"
}

// Base is basename(1).
func Base(name string) string {
	name = TrimSlashes(name)
	if name == "/" {
		return name
	}
	return name[strings.LastIndexByte(name, '/')+1:]
}

// Dir is dirname(1).
func Dir(name string) string {
	name = TrimSlashes(name)
	if last := strings.LastIndexByte(name, '/'); last >= 0 {
		return TrimSlashes(name[:last+1])
	}
	return "."
}

// StripFolders drops the first count parts of a name, and returns "" if it has no more.
func StripFolders(name string, count int) string {
	for ; count > 0 && name != ""; count-- {
		_, name, _ = strings.Cut(name, "/")
		name = strings.TrimLeft(name, "/")
	}
	return name
}

// Within reports whether name is dir or lies below it. Both are clean and absolute.
func Within(name, dir string) bool { return name == dir || strings.HasPrefix(name, Join(dir, "")) }

// Quote quotes a name so that a shell would read it back.
func Quote(name string) string {
	if strings.Contains(name, "'") && !strings.ContainsAny(name, "\"$`\\!") && Printable(name) {
		return `"` + name + `"`
	}
	quoted := []byte{'\''}
	escaping := false
	for char := range strings.SplitSeq(name, "") {
		switch plain := Printable(char); {
		case char == "'":
			quoted, escaping = append(quoted, `'\''`...), false
			continue
		case !plain && !escaping:
			quoted, escaping = append(quoted, `'$'`...), true
		case plain && escaping:
			quoted, escaping = append(quoted, `''`...), false
		}
		if escaping {
			char = Escape(char, "")
		}
		quoted = append(quoted, char...)
	}
	return string(append(quoted, '\''))
}

// QuoteIfNeeded is Quote for names that a shell would misread.
func QuoteIfNeeded(name string) string {
	if name == "" || name[0] == '#' || name[0] == '~' || strings.ContainsAny(name, " !\"$&'()*;<=>?[\\^`|") || !Printable(name) {
		return Quote(name)
	}
	return name
}

// Escape writes backslashes, unprintable characters and those in also as C would.
func Escape(name, also string) string {
	if Printable(name) && !strings.ContainsAny(name, `\`+also) {
		return name
	}
	var escaped []byte
	for char := range strings.SplitSeq(name, "") {
		switch {
		case char == `\` || Printable(char) && strings.Contains(also, char):
			escaped = append(append(escaped, '\\'), char...)
		case Printable(char):
			escaped = append(escaped, char...)
		default:
			for _, b := range []byte(char) {
				escaped = cformat.AppendEscape(escaped, b)
			}
		}
	}
	return string(escaped)
}

// Printable reports whether text is UTF-8 without control characters.
func Printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// HideUnprintable puts a question mark for each unprintable character.
func HideUnprintable(name string) string {
	chars := strings.Split(name, "")
	for i, char := range chars {
		if !Printable(char) {
			chars[i] = "?"
		}
	}
	return strings.Join(chars, "")
}

// Fail reports a failure, if err is one, in the usual words: "cannot remove 'NAME': Reason".
func Fail(c *command.Call, what, name string, err error) {
	if err != nil {
		c.Report(what+" "+Quote(name), err)
	}
}

// MatchesTail reports whether any glob matches a path, or what follows one of its slashes.
func MatchesTail(patterns []string, name string) bool {
	for _, pattern := range patterns {
		for tail, more := name, true; more; _, tail, more = strings.Cut(tail, "/") {
			if glob.Match(pattern, tail, glob.Options{}) {
				return true
			}
		}
	}
	return false
}

// Count puts a number before a noun.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}
