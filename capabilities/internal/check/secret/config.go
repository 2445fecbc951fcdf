package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var pathLike = lazy.Regexp(`^(?:~|\.\.?|[A-Za-z]:)[/\\]|^/.*/.*[._-]|^[\w/.-]+\.(?:json|pem|key|txt|ya?ml|p12)$`)

// AddHeaders adds the values that look like credentials. Others, such as an API
// version or a tenant's name, belong in results.
func (s *Set) AddHeaders(headers map[string]string) {
	for name, value := range headers {
		s.addHeader(name, strings.TrimSpace(value))
	}
}

func (s *Set) addHeader(name, value string) {
	if !secretHeader().MatchString(name) && (plainHeader().MatchString(name) || !looksRandom(value)) {
		return
	}
	if strings.EqualFold(name, "cookie") {
		for cookie := range strings.SplitSeq(value, ";") {
			if name, value, _ := strings.Cut(strings.TrimSpace(cookie), "="); !strings.EqualFold(name, "cookie") {
				s.addHeader(name, value)
			}
		}
	}
	if scheme, rest, found := strings.Cut(value, " "); found && strings.HasSuffix(strings.ToLower(name), "authorization") && !authScheme().MatchString(scheme) {
		value = rest // whatever the scheme
	}
	s.addWithScheme(value)
}

// addWithScheme adds a value without the Bearer or Basic that may stand before it.
func (s *Set) addWithScheme(value string) {
	if scheme, rest, found := strings.Cut(value, " "); found && authScheme().MatchString(scheme) {
		value = strings.TrimSpace(rest)
		if pair, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(scheme, "basic") {
			user, password, _ := strings.Cut(string(pair), ":")
			s.Add(cmp.Or(password, user))
		}
	}
	s.Add(value)
}

// AddURL adds a URL's password and the credentials in its query.
func (s *Set) AddURL(address string) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return
	}
	password, _ := u.User.Password()
	user := u.User.Username()
	if password != "" {
		// In postgres://orders:orders@db/orders the password is also the name of things.
		ordinary := stockWord().MatchString(password) || password == user || "/"+password == u.Path
		s.add(password, ordinary, minLength)
		if ordinary || len(password) < minLength {
			s.Add(user + ":" + password)
		}
	} else {
		s.add(user, !strings.HasPrefix(u.Scheme, "http"), minLength)
	}
	if u.User != nil {
		s.Add(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
	}
	for name, values := range u.Query() {
		for _, value := range values {
			s.addHeader(name, value)
		}
	}
}

// AddEndpoint is AddURL for an address that may have its key in its path, as a
// webhook's has. Identifiers, which are seldom of mixed case, stay.
func (s *Set) AddEndpoint(address string) {
	s.AddURL(address)
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		for segment := range strings.SplitSeq(u.Path, "/") {
			if looksGenerated(segment) && segment != strings.ToLower(segment) && segment != strings.ToUpper(segment) {
				s.Add(segment)
			}
		}
	}
}

// AddCommand adds the credentials in a program's arguments and environment. The other
// variables' values, paths aside, are masked in messages only.
func (s *Set) AddCommand(args []string, env map[string]string) {
	for name, value := range env {
		s.addSetting(name, strings.TrimSpace(value))
		if !filepath.IsAbs(value) {
			s.add(value, true, minLength)
		}
	}
	for i, arg := range args {
		name, value, attached := strings.Cut(arg, "=")
		switch {
		case attached && !strings.ContainsAny(name, ":/ "):
			s.addSetting(name, value)
		case i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-"):
			s.addSetting(args[i-1], arg)
		default:
			s.addHeld(arg)
		}
		s.AddEndpoint(arg)
	}
}

// addSetting adds a variable's or a flag's value if it is a credential, or else those that it holds.
func (s *Set) addSetting(name, value string) {
	if isPath(value) {
		return
	}
	s.addHeld(value)
	name = snake(name)
	if strings.Contains(name, "hook") {
		s.AddEndpoint(value)
	}
	switch {
	case namesCredential(name) && !switchVariable().MatchString(name):
	case isURL(value), plainVariable().MatchString(name):
		return
	case secretVariable().MatchString(name) && len(value) >= 8 && (len(value) >= 20 || hasDigit(value)):
	case !looksGenerated(value):
		return
	}
	s.addWithScheme(value)
}

// addHeld adds the credentials inside a URL, a connection string, a header or JSON.
func (s *Set) addHeld(text string) {
	if isURL(text) {
		s.AddURL(text)
		return
	}
	for _, span := range find(text) {
		if part := text[span.start:span.end]; !isPath(part) {
			s.addWithScheme(unescape(part))
		}
	}
}

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != ""
}

// isPath is false of a key in base64 that happens to start with a slash.
func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return pathLike().MatchString(value)
	}
	_, err := os.Stat(value)
	return err == nil || pathLike().MatchString(value)
}
