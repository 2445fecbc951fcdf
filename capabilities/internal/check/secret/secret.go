// Package secret keeps credentials out of what a script, an agent or a log sees.
package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolpipe/toolpipe/capabilities/internal/lazy"
)

// Mask stands where a credential was.
const Mask = "[redacted]"

// A shorter value turns up in ordinary data, which masking would corrupt.
const minLength = 6

var (
	secretName = lazy.Regexp(`(?i)auth|token|key|secret|pass|pwd|cookie|session|credential|signature|^sig$`)
	plainName  = lazy.Regexp(`(?i)^(accept|content-|user-agent|origin|referer|host|prefer)|version|id$`)
	opaque     = lazy.Regexp(`^[\w+=.~-]{16,}$`)
	urlInText  = lazy.Regexp(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"'<>]+`)
)

// A Set holds credentials, each in the encodings in which it may be echoed. The
// zero Set is empty, and a Set is safe for concurrent use.
type Set struct {
	mu    sync.RWMutex
	forms []string // longest first, so that no part of a longer one is left
}

// Add adds a value that is known to be a credential.
func (s *Set) Add(value string) {
	if len(value) < minLength {
		return
	}
	quoted, _ := json.Marshal(value)
	inJSON := string(quoted[1 : len(quoted)-1])
	inPlainJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range []string{
		value, inJSON, inPlainJSON, strings.ReplaceAll(inPlainJSON, "/", `\/`),
		url.QueryEscape(value), url.PathEscape(value),
	} {
		if !slices.Contains(s.forms, form) {
			s.forms = append(s.forms, form)
		}
	}
	slices.SortStableFunc(s.forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// AddHeaders adds the values that look like credentials. Others, such as an API
// version or a tenant's name, belong in results.
func (s *Set) AddHeaders(headers map[string]string) {
	for name, value := range headers {
		s.addNamed(name, strings.TrimSpace(value))
	}
}

func (s *Set) addNamed(name, value string) {
	if !secretName().MatchString(name) && (plainName().MatchString(name) || !looksRandom(value)) {
		return
	}
	if strings.EqualFold(name, "cookie") {
		for cookie := range strings.SplitSeq(value, ";") {
			if name, value, _ := strings.Cut(strings.TrimSpace(cookie), "="); !strings.EqualFold(name, "cookie") {
				s.addNamed(name, value)
			}
		}
	}
	if scheme, rest, found := strings.Cut(value, " "); found && strings.HasSuffix(strings.ToLower(name), "authorization") {
		value = strings.TrimSpace(rest)
		if pair, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(scheme, "basic") {
			user, password, _ := strings.Cut(string(pair), ":")
			s.Add(cmp.Or(password, user))
		}
	}
	s.Add(value)
}

func looksRandom(value string) bool {
	return opaque().MatchString(value) && strings.ContainsAny(value, "0123456789")
}

// AddURL adds a URL's password and the credentials in its query.
func (s *Set) AddURL(address string) {
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	if u.User != nil {
		password, _ := u.User.Password()
		s.Add(cmp.Or(password, u.User.Username()))
		s.Add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
	for name, values := range u.Query() {
		for _, value := range values {
			s.addNamed(name, value)
		}
	}
}

// AddCommand adds what may be a credential in a program's arguments and
// environment. It errs towards masking, so use the Set on messages, not on data.
func (s *Set) AddCommand(args []string, env map[string]string) {
	for name, value := range env {
		if secretName().MatchString(name) || !filepath.IsAbs(value) {
			s.Add(value)
			s.addNamed("authorization", value)
			s.AddURL(value)
		}
	}
	for i, arg := range args {
		if at := strings.IndexAny(arg, "=:"); at > 0 {
			s.addNamed(arg[:at], strings.TrimSpace(arg[at+1:]))
		} else if strings.HasPrefix(arg, "-") && i+1 < len(args) && secretName().MatchString(arg) {
			s.Add(args[i+1])
		}
		s.AddURL(arg)
	}
}

// Bytes masks the credentials in data, which it does not change.
func (s *Set) Bytes(data []byte) []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, form := range s.forms {
		if bytes.Contains(data, []byte(form)) {
			data = bytes.ReplaceAll(data, []byte(form), []byte(Mask))
		}
	}
	return data
}

// Text masks the credentials in text.
func (s *Set) Text(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, form := range s.forms {
		text = strings.ReplaceAll(text, form, Mask)
	}
	return text
}

// Error returns err with a message that has no credential and only bare URLs.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	return &maskedError{s.Text(urlInText().ReplaceAllStringFunc(err.Error(), URL)), err}
}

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
