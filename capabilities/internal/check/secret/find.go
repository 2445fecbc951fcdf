package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var (
	authScheme  = lazy.Regexp(`(?i)^(?:bearer|basic|token|bot|apikey|api-key|key|ssws|oauth|klaviyo-api-key|sentry-bearer)$`)
	bearerToken = lazy.Regexp(`earer +([\w.~+/=-]{16,})`)
	urlPassword = lazy.Regexp(`://[^/\s:@]*:([^/\s]+)@`)
	flagValue   = lazy.Regexp(`--([\w-]+) +(?:'([^']+)'|"([^"]+)"|([^\s-]\S*))`)
	sqlPassword = lazy.Regexp(`(?i)(?:password|identified by) +'([^']+)'`)
)

// A span is the place of a credential in a text.
type span struct{ start, end int }

// find returns the credentials that their surroundings or their forms give away, by their starts. They may overlap.
func find(text string) []span {
	spans := findAssigned(text)
	patterns := []*regexp.Regexp{bearerToken(), urlPassword()}
	if strings.Contains(text, " '") {
		patterns = append(patterns, sqlPassword())
	}
	if slices.ContainsFunc(issuedHints, func(hint string) bool { return strings.Contains(text, hint) }) {
		patterns = append(patterns, issuedKey())
	}
	for _, pattern := range patterns {
		for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, lastGroup(m))
		}
	}
	for _, m := range flagValue().FindAllStringSubmatchIndex(text, -1) {
		if namesCredential(text[m[2]:m[3]]) {
			spans = append(spans, lastGroup(m))
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

func lastGroup(match []int) span {
	for match[len(match)-1] < 0 {
		match = match[:len(match)-2]
	}
	return span{match[len(match)-2], match[len(match)-1]}
}

// findAssigned finds NAME=VALUE and NAME: VALUE, as in a query, a header, a .env file, YAML or JSON.
func findAssigned(text string) (spans []span) {
	for at := 0; ; at++ {
		next := strings.IndexAny(text[at:], ":=")
		if next < 0 {
			return spans
		}
		at += next
		before := strings.TrimRight(text[:at], ` "'\`)
		name := before[len(strings.TrimRightFunc(before, isNamePart)):]
		if !namesCredential(name) {
			continue
		}
		value, quoted := valueAfter(text, at, snake(name))
		// "Invalid token: expired" is a sentence.
		lead := strings.TrimRight(before[:len(before)-len(name)], " ")
		inSentence := text[at] == ':' && !quoted && lead != "" && isNamePart(rune(lead[len(lead)-1]))
		if value.end > value.start && !(inSentence && strings.TrimFunc(text[value.start:value.end], isProse) == "") {
			spans = append(spans, value)
			at = value.end - 1
		}
	}
}

func isNamePart(c rune) bool {
	return c == '_' || c == '-' || c == '.' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func isProse(c rune) bool { return c == '.' || c == ' ' || c|0x20 >= 'a' && c|0x20 <= 'z' }

// valueAfter returns the value behind the colon or equals sign at text[sign], without its quotes.
func valueAfter(text string, sign int, name string) (value span, quoted bool) {
	rest := strings.TrimLeft(text[sign+1:], " \t")
	start := len(text) - len(rest)
	unescaped := strings.TrimLeft(rest, `\`)
	if unescaped == "" || strings.IndexByte("{[=:", unescaped[0]) >= 0 {
		return span{}, false
	}
	if unescaped[0] == '"' || unescaped[0] == '\'' {
		quote := rest[:len(rest)-len(unescaped)+1]
		start += len(quote)
		end := start
		for end < len(text) && !strings.HasPrefix(text[end:], quote) {
			if text[end] == '\\' {
				end += len(quote)
			}
			end++
		}
		return span{start, min(end, len(text))}, true
	}
	stops := " \t\r\n&;,\"'}"
	if text[sign] == ':' && (strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie")) {
		stops = "\r\n\"'"
	}
	if end := strings.IndexAny(rest, stops); end >= 0 {
		rest = rest[:end]
	}
	rest = strings.TrimRight(rest, `\`)
	if rest == "true" || rest == "false" || rest == "null" {
		return span{}, false
	}
	return span{start, start + len(rest)}, false
}

// unescape reads a value that was found between the quotes of JSON.
func unescape(value string) string {
	if plain, err := strconv.Unquote(`"` + value + `"`); err == nil {
		return plain
	}
	return value
}
