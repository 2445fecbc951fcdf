// Package redact swaps sensitive data for tokens, and back.
package redact

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	generationBytes = 16 << 20 // a Redactor remembers two generations of tokens
	tokenOverhead   = 96       // what remembering a token costs, beside its value
	windowBytes     = 1 << 20
	overlapBytes    = 64 << 10 // the longest match that is sure to be found across two windows
	maxJSONNesting  = 8        // of JSON in a string in JSON
)

// A Redactor swaps sensitive data for tokens such as EMAIL_3fa9c1d2, and back. It
// forgets the tokens used longest ago when they take more than 32 MB. It is safe for
// concurrent use, and a nil Redactor changes nothing.
type Redactor struct {
	finders  []finder
	key      []byte
	prefixes []string // also of the kinds that it had before [Redactor.With]
	token    *regexp.Regexp
	draft    *draft // nil unless this is a copy for one text; see shared.go
	*memory
}

type memory struct {
	registry *Registry // may be nil

	mu          sync.Mutex
	recent, old map[string]string // values by token
	recentBytes int
}

// Kinds is the compiled redactions of a policy.
type Kinds []finder

// Redactor returns a Redactor for the kinds, or nil if there are none.
// The same secret key gives the same tokens.
func (kinds Kinds) Redactor(key []byte) *Redactor {
	if len(kinds) == 0 {
		return nil
	}
	return (&Redactor{key: key, memory: &memory{recent: map[string]string{}}}).With(kinds)
}

// With returns a Redactor for other kinds, or for none, that still swaps r's tokens back.
func (r *Redactor) With(kinds Kinds) *Redactor {
	prefixes := slices.Clone(r.prefixes)
	for _, f := range kinds {
		if !slices.Contains(prefixes, f.prefix) {
			prefixes = append(prefixes, f.prefix)
		}
	}
	token := regexp.MustCompile(`(?:` + strings.Join(prefixes, "|") + `)_[0-9a-f]{8}`)
	return &Redactor{finders: kinds, key: r.key, prefixes: prefixes, token: token, memory: r.memory}
}

// Redact returns text with tokens in place of the data. If text is JSON, only its
// strings change, and it stays valid.
func (r *Redactor) Redact(text string) string {
	if r == nil {
		return text
	}
	if r.registry != nil {
		return r.redactShared(text)
	}
	return r.redact(text, 0)
}

func (r *Redactor) redact(text string, nesting int) string {
	if nesting < maxJSONNesting && strings.Contains(text, `"`) && isJSON(text) {
		return MapStrings(text, func(s string) string { return r.redact(s, nesting+1) })
	}
	var out strings.Builder
	copied := 0
	for m := range r.matches(text) {
		if m.end <= copied {
			continue
		}
		if m.start < copied { // what an overlap leaves over is hidden too
			m.start, m.value = copied, text[copied:m.end]
		}
		out.WriteString(text[copied:m.start])
		out.WriteString(r.tokenFor(m.prefix, m.value))
		copied = m.end
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

// matches searches a long text a window at a time, so that its matches take little memory.
func (r *Redactor) matches(text string) iter.Seq[match] {
	return func(yield func(match) bool) {
		for start := 0; start < len(text); start += windowBytes {
			from := max(0, start-overlapBytes)
			for _, m := range r.find(text[from:min(len(text), start+windowBytes+overlapBytes)]) {
				m.start, m.end = m.start+from, m.end+from
				if m.end > start && m.start < start+windowBytes && !yield(m) {
					return
				}
			}
		}
	}
}

type match struct {
	start, end    int
	prefix, value string
}

// find returns the matches in text, in order, whether they are escaped or not.
func (r *Redactor) find(text string) []match {
	var matches []match
	unescaped := unescapedView(text)
	for _, f := range r.finders {
		first := len(matches)
		if unescaped.shifts != nil {
			for _, span := range f.find(unescaped.text) {
				m := match{start: unescaped.original(span[0]), end: unescaped.original(span[1]), prefix: f.prefix}
				// A piece of a URL or of HTML must go back as it came; a piece of JSON is read first.
				m.value = text[m.start:m.end]
				if strings.Contains(m.value, `\`) {
					m.value = unescaped.text[span[0]:span[1]]
				}
				matches = append(matches, m)
			}
		}
		seen := matches[first:]
		for _, span := range f.find(text) {
			for len(seen) > 0 && seen[0].end < span[1] {
				seen = seen[1:]
			}
			// In \nann@example.com the view has found the address, without the n.
			if len(seen) == 0 || seen[0].start >= span[1] || seen[0].start > span[0]+len(`u0000`) {
				matches = append(matches, match{span[0], span[1], f.prefix, text[span[0]:span[1]]})
			}
		}
	}
	if len(matches) > 0 {
		matches = r.outsideTokens(text, matches)
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return matches
}

// outsideTokens drops empty matches and those within a token, so that redacting twice does no harm.
func (r *Redactor) outsideTokens(text string, matches []match) []match {
	var tokens [][]int
	if r.mayHoldToken(text) {
		tokens = slices.DeleteFunc(r.token.FindAllStringIndex(text, -1), func(span []int) bool {
			_, known := r.valueOf(text[span[0]:span[1]])
			return !known
		})
	}
	return slices.DeleteFunc(matches, func(m match) bool {
		i, _ := slices.BinarySearchFunc(tokens, m.end, func(span []int, end int) int { return span[1] - end })
		return m.start >= m.end || i < len(tokens) && tokens[i][0] <= m.start
	})
}

func (r *Redactor) mayHoldToken(text string) bool {
	return slices.ContainsFunc(r.prefixes, func(prefix string) bool { return strings.Contains(text, prefix+"_") })
}

func (r *Redactor) tokenFor(prefix, value string) string {
	mac := hmac.New(sha256.New, r.key)
	mac.Write([]byte(value))
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		token := fmt.Sprintf("%s_%x", prefix, mac.Sum(nil)[:4])
		known, taken := r.holder(token)
		taken = taken || endsInNumber(token)
		if !taken && r.draft != nil {
			r.draft.wanted[token] = strings.Clone(value)
		} else if !taken {
			r.remember(token, strings.Clone(value))
		}
		if !taken || known == value {
			return token
		}
		mac.Write([]byte{0}) // 32 bits do collide, among some ten thousand values
	}
}

// endsInNumber is true of no token, so that GIFT_CARD_20250131 is not taken for one.
func endsInNumber(token string) bool { return !strings.ContainsAny(token[len(token)-8:], "abcdef") }

func (r *Redactor) valueOf(token string) (string, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lookUp(token)
}

func (r *Redactor) lookUp(token string) (string, bool) {
	value, ok := r.recent[token]
	if !ok {
		if value, ok = r.old[token]; ok {
			r.remember(strings.Clone(token), value)
		}
	}
	return value, ok
}

func (r *Redactor) remember(token, value string) {
	r.recentBytes += len(value) + tokenOverhead
	if r.recentBytes > generationBytes {
		r.old, r.recent, r.recentBytes = r.recent, map[string]string{}, len(value)+tokenOverhead
	}
	r.recent[token] = value
}

// Restore returns arguments, which must be valid JSON, with the data in place of its
// tokens. It fails on a token that it does not know, rather than let that be sent as
// data, and if the data would add more than maxBytes.
func (r *Redactor) Restore(arguments json.RawMessage, maxBytes int) (json.RawMessage, error) {
	if r == nil {
		return arguments, nil
	}
	var err error
	restored := MapStrings(string(arguments), func(text string) string {
		if !r.mayHoldToken(text) {
			return text
		}
		return r.token.ReplaceAllStringFunc(text, func(token string) string {
			if endsInNumber(token) || err != nil {
				return token
			}
			value, known, failure := r.resolve(token)
			maxBytes -= len(value)
			switch {
			case failure != nil:
				err = fmt.Errorf("the token %s cannot be read: %w", token, failure)
			case !known:
				err = fmt.Errorf("the token %s is not known, or no longer; fetch the data again", token)
			case maxBytes < 0:
				err, value = fmt.Errorf("the data behind %s makes the arguments too large", token), ""
			}
			return value
		})
	})
	if err != nil {
		return nil, err
	}
	return json.RawMessage(restored), nil
}
