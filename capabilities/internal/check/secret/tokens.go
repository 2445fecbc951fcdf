package secret

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/redact"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// A token's + shows whether the script has escaped it for a URL, so that its value can be escaped alike.
var (
	tokenPattern = lazy.Regexp(`SECRET_\w+(?:\+|%2B)[0-9a-f]{16}`)
	basicHeader  = lazy.Regexp(`Basic [A-Za-z0-9+/]+=*`)
)

// Tokens stand for the credentials that a script may use and not see. They are random, so that
// no data which the script passes on can name one. The zero value has none, and is safe for concurrent use.
type Tokens struct {
	mu     sync.RWMutex
	values map[string]string // by token
	hidden []hiddenValue
}

type hiddenValue struct {
	entry
	token string
}

// Add returns a new token for a variable's value.
func (t *Tokens) Add(name, value string) (string, error) {
	if len(strings.TrimSpace(value)) < minLength {
		return "", fmt.Errorf("it has under %d characters, so it could not be told from ordinary data", minLength)
	}
	var random [8]byte
	_, _ = rand.Read(random[:])
	token := fmt.Sprintf("SECRET_%s+%x", name, random)
	t.remember(token, value)
	return token, nil
}

func (t *Tokens) remember(token, value string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = map[string]string{}
	}
	if _, known := t.values[token]; known {
		return
	}
	t.values[token] = value
	t.hidden = append(slices.Clone(t.hidden), hiddenValue{newEntry(strings.TrimSpace(value), false), token})
	// The longest go first, so that no part of one is left.
	slices.SortStableFunc(t.hidden, func(a, b hiddenValue) int { return cmp.Compare(len(b.value), len(a.value)) })
}

func (t *Tokens) all() []hiddenValue {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.hidden
}

// Bytes puts tokens in place of the values, however those are escaped.
func (t *Tokens) Bytes(data []byte) []byte {
	for _, h := range t.all() {
		data = h.replace(data, h.token)
	}
	return data
}

// Text is Bytes for a string.
func (t *Tokens) Text(text string) string {
	if t.all() == nil {
		return text
	}
	return string(t.Bytes([]byte(text)))
}

// Restore puts the values in place of the tokens in JSON arguments.
func (t *Tokens) Restore(arguments []byte) (restored []byte, err error) {
	if t.all() == nil {
		return arguments, nil
	}
	text := redact.MapStrings(string(arguments), func(text string) string { return t.restore(text, &err) })
	return []byte(text), err
}

func (t *Tokens) restore(text string, unknown *error) string {
	if trimmed := strings.TrimSpace(text); strings.IndexAny(trimmed, "{[") == 0 && json.Valid([]byte(text)) {
		return redact.MapStrings(text, func(inner string) string { return t.restore(inner, unknown) })
	}
	text = basicHeader().ReplaceAllStringFunc(text, func(header string) string {
		encoded := strings.TrimPrefix(header, "Basic ")
		pair, _ := base64.StdEncoding.DecodeString(encoded)
		if !tokenPattern().Match(pair) {
			return header
		}
		value := base64.StdEncoding.EncodeToString([]byte(t.restore(string(pair), unknown)))
		t.remember(encoded, value)
		return "Basic " + value
	})
	return tokenPattern().ReplaceAllStringFunc(text, func(token string) string {
		t.mu.RLock()
		defer t.mu.RUnlock()
		value, known := t.values[strings.Replace(token, "%2B", "+", 1)]
		if !known {
			*unknown = fmt.Errorf("the token %s is not this run's; take it from its variable", token)
		}
		if strings.Contains(token, "%2B") {
			return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		return value
	})
}
