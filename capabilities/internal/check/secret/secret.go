// Package secret keeps credentials out of what a script, an agent or a log sees.
//
// A [Set] masks the values that the config gives to an upstream. A [Record] masks those
// that a script passes itself, which can be told only by their names and their forms.
package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// Mask stands where a configured credential was.
const Mask = "[redacted]"

// A shorter value turns up in ordinary data, which masking would corrupt.
const minLength = 6

var (
	urlInText  = lazy.Regexp(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"'<>]+`)
	neverCoded = lazy.Regexp(`[\w.-]+`)
)

// A Set holds credentials, and finds them however they are escaped for JSON or a
// URL, and in base64. The zero Set is empty, and a Set is safe for concurrent use.
type Set struct {
	mu      sync.RWMutex
	entries []entry // longest first, so that no part of a longer one is left
	copy    *Set    // gets every entry too; may be nil
}

type entry struct {
	value   string
	doubted bool           // it may be ordinary data, so only [Set.Message] masks it
	anchor  []byte         // its longest part that no escaping changes
	escaped *regexp.Regexp // nil if the anchor is all of it
}

// Add adds a value that is known to be a credential.
func (s *Set) Add(value string) { s.add(value, stockWord().MatchString(value), minLength) }

func (s *Set) add(value string, doubted bool, shortest int) {
	value = strings.TrimSpace(value)
	if len(value) < shortest {
		return
	}
	s.insert(value, doubted)
	// A number turns up within longer ones, which base64 would hide.
	if !doubted && shortest >= minLength && strings.Trim(value, "0123456789") != "" {
		for _, form := range base64Forms(value) {
			s.insert(form, false)
		}
	}
}

// base64Forms returns the characters that depend on value alone, at each alignment and in each alphabet.
func base64Forms(value string) (forms []string) {
	for before := range 3 {
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			text := alphabet.EncodeToString(append(make([]byte, before), value...))
			forms = append(forms, text[(before*8+5)/6:(before+len(value))*8/6])
		}
	}
	return forms
}

func (s *Set) insert(value string, doubted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copy != nil {
		s.copy.insert(value, doubted)
	}
	if i := slices.IndexFunc(s.entries, func(e entry) bool { return e.value == value }); i >= 0 {
		s.entries[i].doubted = s.entries[i].doubted && doubted
		return
	}
	s.entries = append(s.entries, newEntry(value, doubted))
	slices.SortStableFunc(s.entries, func(a, b entry) int { return cmp.Compare(len(b.value), len(a.value)) })
}

// CopyTo adds the credentials to a set that outlives s, and from now on each new one.
func (s *Set) CopyTo(other *Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copy = other
	for _, e := range s.entries {
		other.insert(e.value, e.doubted)
	}
}

func newEntry(value string, doubted bool) entry {
	e := entry{value: value, doubted: doubted}
	for _, part := range neverCoded().FindAllString(value, -1) {
		if len(part) > len(e.anchor) {
			e.anchor = []byte(part)
		}
	}
	var pattern strings.Builder
	switch {
	case strings.Trim(value, "0123456789") == "":
		pattern.WriteString(`\b` + value + `\b`) // and not as a part of a longer number
	case len(e.anchor) == len(value):
		return e
	default:
		for _, c := range value {
			pattern.WriteString(spellings(c))
		}
	}
	e.escaped = regexp.MustCompile(pattern.String())
	return e
}

var shortEscapes = map[rune]string{'\n': `|\\+n`, '\r': `|\\+r`, '\t': `|\\+t`, ' ': `|\+`, '"': `|\\+"`, '/': `|\\+/`, '\\': `|\\+`, '\'': `|\\+'`}

// spellings returns a pattern for c as it is, and escaped once or more for JSON or a URL.
func spellings(c rune) string {
	plain := regexp.QuoteMeta(string(c))
	if neverCoded().MatchString(string(c)) {
		return plain
	}
	var inURL, inJSON string
	for _, b := range []byte(string(c)) {
		inURL += fmt.Sprintf(`%%(?:25)*%02x`, b)
	}
	for _, unit := range utf16.Encode([]rune{c}) {
		inJSON += fmt.Sprintf(`\\+u%04x`, unit)
	}
	return fmt.Sprintf(`(?:(?i:%s|%s)%s|%s)`, inURL, inJSON, shortEscapes[c], plain)
}

// Bytes masks the credentials in data, which it does not change.
func (s *Set) Bytes(data []byte) []byte { return s.replace(data, Mask, false) }

// Text masks the credentials in text.
func (s *Set) Text(text string) string {
	s.mu.RLock()
	found := slices.ContainsFunc(s.entries, func(e entry) bool { return !e.doubted && strings.Contains(text, string(e.anchor)) })
	s.mu.RUnlock()
	if !found {
		return text // without a copy, as results are large
	}
	return string(s.Bytes([]byte(text)))
}

// Message masks more than Text does, as it is for the words of a program that
// has failed, and not for data.
func (s *Set) Message(text string) string { return string(s.replace([]byte(text), Mask, true)) }

func (s *Set) replace(data []byte, mask string, doubted bool) []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, e := range s.entries {
		if doubted || !e.doubted {
			data = e.replace(data, mask)
		}
	}
	return data
}

func (e entry) replace(data []byte, mask string) []byte {
	switch {
	case !bytes.Contains(data, e.anchor):
		return data
	case e.escaped == nil:
		return bytes.ReplaceAll(data, e.anchor, []byte(mask))
	}
	return e.escaped.ReplaceAllLiteral(data, []byte(mask))
}

// Error returns err with a message that has no credential and only bare URLs.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	return MaskedError(s.Message(urlInText().ReplaceAllStringFunc(err.Error(), URL)), err)
}

// MaskedError returns an error that wraps cause, and shows only text.
func MaskedError(text string, cause error) error { return &maskedError{text, cause} }

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }

// URL returns an address for a message: without its user, query and fragment,
// and without the segments of its path that look like keys.
func URL(address string) string {
	trimmed := strings.TrimRight(address, ":,.;)")
	punctuation := address[len(trimmed):]
	scheme, rest, _ := strings.Cut(trimmed, "://")
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	segments := strings.Split(rest, "/")
	segments[0] = segments[0][strings.LastIndex(segments[0], "@")+1:]
	for i := 1; i < len(segments); i++ {
		if looksRandom(segments[i]) {
			segments[i] = Mask
		}
	}
	return scheme + "://" + strings.Join(segments, "/") + punctuation
}
