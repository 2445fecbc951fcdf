package network

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

var escaped = lazy.Regexp(`%[0-9A-Fa-f]{2}`)

// Normalize returns the one spelling of a URL that is checked, shown and sent. It
// has no user, fragment, default port, dot segment or needless escape in its path.
func Normalize(u *url.URL) string {
	address := httpclient.Origin(u) + normalPath(u)
	if u.RawQuery != "" || u.ForceQuery {
		address += "?" + httpclient.EscapeBytes(u.RawQuery, func(byte) bool { return false })
	}
	return address
}

func normalPath(u *url.URL) string {
	// EscapedPath would turn %2F into a slash if the path has any bare character too.
	path := u.RawPath
	if path == "" {
		path = u.EscapedPath()
	}
	path = escaped().ReplaceAllStringFunc(httpclient.EscapePath(path), func(escape string) string {
		if c := unescapeByte(escape); url.QueryEscape(c) == c {
			return c
		}
		return strings.ToUpper(escape)
	})
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	var kept []string
	for i, segment := range segments {
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
		} else if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

func unescapeByte(escape string) string {
	c, _ := strconv.ParseUint(escape[1:], 16, 8)
	return string([]byte{byte(c)})
}

var errHiddenDots = errors.New("its path hides a dot segment, which a server might follow out of the allowed path")

// checkHiddenDots refuses what some servers read as "..": after decoding again,
// with a backslash for a slash, or with ;parameters or blanks cut off.
func checkHiddenDots(path string) error {
	const maxDecodings = 4
	for range maxDecodings {
		path = escaped().ReplaceAllStringFunc(path, unescapeByte)
	}
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := strings.IndexAny(segment, ";?#\x00"); end >= 0 {
			segment = segment[:end]
		}
		if strings.TrimSpace(segment) == ".." {
			return errHiddenDots
		}
	}
	if escaped().MatchString(path) {
		return errHiddenDots
	}
	return nil
}

// under reports whether path is prefix or lies below it.
func under(path, prefix string) bool {
	rest, found := strings.CutPrefix(path, prefix)
	return found && (rest == "" || rest[0] == '/' || strings.HasSuffix(prefix, "/"))
}
