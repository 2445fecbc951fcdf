package schema

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// ECMAScript's \s and \S, as they stand inside a class.
const (
	spaces    = `\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}-\x{feff}`
	nonSpaces = `\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`

	unsupported = `\8` // RE2 refuses it, in a class too
)

var (
	escapeSyntax = `\\(?:u[[:xdigit:]]{4}|u\{[[:xdigit:]]+\}|c[A-Za-z]|[pP]\{[^}]*\}|(?s:.))`
	patternPart  = lazy.Regexp(escapeSyntax + `|\[(?:\\(?s:.)|[^\]\\])*\]|\.`)
	classPart    = lazy.Regexp(escapeSyntax + `|\[`)
)

// compilePattern reads an ECMAScript pattern. It returns nil if RE2 cannot say the same.
func compilePattern(source string) *regexp.Regexp {
	pattern, _ := regexp.Compile(patternPart().ReplaceAllStringFunc(source, func(part string) string {
		switch {
		case part == ".":
			return `[^\n\r\x{2028}\x{2029}]`
		case part == "[^]":
			return `(?s:.)`
		case part == "[]":
			return `[^\x00-\x{10ffff}]`
		case part == `\b` || part == `\B`:
			return part
		case part[0] == '[':
			return "[" + classPart().ReplaceAllStringFunc(part[1:], inClass)
		case part == `\s` || part == `\S`:
			return "[" + inClass(part) + "]"
		}
		return inClass(part)
	}))
	return pattern
}

// inClass respells an escape, or a bracket inside a class, for RE2.
func inClass(part string) string {
	switch {
	case part == "[":
		return `\[`
	case part == `\s`:
		return spaces
	case part == `\S`:
		return nonSpaces
	case part == `\b`:
		return `\x08`
	case part[1] == 'c' && len(part) == 3:
		return `\x{` + strconv.FormatInt(int64(part[2]%32), 16) + `}`
	case part[1] == 'u':
		digits := strings.Trim(part[2:], "{}")
		if code, err := strconv.ParseInt(digits, 16, 32); err != nil || utf16.IsSurrogate(rune(code)) {
			return unsupported
		}
		return `\x{` + digits + `}`
	case len(part) == 2 && strings.Contains("aAzQECpP123456789", part[1:]): // RE2 gives these a meaning of its own
		return unsupported
	}
	return part
}
