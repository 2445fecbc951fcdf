package escape

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolpipe/toolpipe/internal/text/cformat"
)

const metacharacters = " \t\n'\"\\|&;()<>!{}*[?]^$`"

// Backslashed quotes s as printf %q does.
func Backslashed(s string) string {
	if s == "" {
		return "''"
	}
	if hasUnprintable(s) {
		return dollarQuoted(s)
	}
	var b strings.Builder
	for i := range len(s) {
		if specialAt(s, i) || s[i] == ',' {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// Single puts s in single quotes, whatever it holds.
func Single(s string) string {
	if s == "'" {
		return `\'`
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Reusable quotes s as ${s@Q} does.
func Reusable(s string) string {
	if hasUnprintable(s) {
		return dollarQuoted(s)
	}
	return Single(s)
}

// Double quotes s as declare -p does.
func Double(s string) string {
	if hasUnprintable(s) {
		return dollarQuoted(s)
	}
	return `"` + Chars(s, "\"\\$`") + `"`
}

// Traced quotes s only if it needs it, as set -x does.
func Traced(s string) string {
	switch {
	case s == "" || hasSpecial(s):
		return Single(s)
	case hasUnprintable(s):
		return dollarQuoted(s)
	}
	return s
}

// Listed quotes s only if it needs it, as set does when it lists variables.
func Listed(s string) string {
	if hasSpecial(s) || hasUnprintable(s) {
		return Reusable(s)
	}
	return s
}

// Key quotes an associative array's key as declare -p does.
func Key(s string) string {
	if hasSpecial(s) || hasUnprintable(s) || s == "@" {
		return Double(s)
	}
	return s
}

// Chars puts a backslash before each byte of s that is in special.
func Chars(s, special string) string {
	if !strings.ContainsAny(s, special) {
		return s
	}
	var b strings.Builder
	for i := range len(s) {
		if strings.IndexByte(special, s[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// hasSpecial reports whether the shell would read s as more than plain text.
func hasSpecial(s string) bool {
	for i := range len(s) {
		if specialAt(s, i) {
			return true
		}
	}
	return false
}

func specialAt(s string, i int) bool {
	switch s[i] {
	case '#':
		return i == 0
	case '~':
		return i == 0 || s[i-1] == '=' || s[i-1] == ':'
	}
	return strings.IndexByte(metacharacters, s[i]) >= 0
}

func printable(s string) (ok bool, size int) {
	c, size := utf8.DecodeRuneInString(s)
	return (c != utf8.RuneError || size > 1) && (unicode.IsGraphic(c) || unicode.In(c, unicode.Cf, unicode.Co)), size
}

func hasUnprintable(s string) bool {
	for s != "" {
		ok, size := printable(s)
		if !ok {
			return true
		}
		s = s[size:]
	}
	return false
}

func dollarQuoted(s string) string {
	out := []byte("$'")
	for s != "" {
		ok, size := printable(s)
		if at := strings.IndexByte("\a\b\x1b\f\n\r\t\v\\'", s[0]); at >= 0 {
			out = append(out, '\\', `abEfnrtv\'`[at])
		} else if ok {
			out = append(out, s[:size]...)
		} else {
			out, size = cformat.AppendEscape(out, s[0]), 1
		}
		s = s[size:]
	}
	return string(append(out, '\''))
}
