// Package httpclient holds what the sources that speak HTTP have in common.
package httpclient

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/toolpipe/toolpipe/capabilities/internal/check/secret"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

// MaxRedirects is how many redirects a source follows by itself.
const MaxRedirects = 10

const (
	connectTimeout = 15 * time.Second
	idleTimeout    = 30 * time.Second
)

// NewTransport returns a transport that keeps enough connections for parallel calls.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        idleTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    32,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

// ParseURL accepts an absolute http or https URL. Its error does not repeat the
// URL, which may hold a credential.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the URL must start with http:// or https:// and name a host")
	}
	return u, nil
}

// Origin returns a URL's scheme, host and port in a form that can be compared.
func Origin(u *url.URL) string {
	port := strings.TrimLeft(u.Port(), "0")
	host := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(u.Host, u.Port()), ":"))
	if u.Port() == "" || u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		return u.Scheme + "://" + host
	}
	return u.Scheme + "://" + host + ":" + cmp.Or(port, "0")
}

// CheckHeader refuses a name or value that would not stay one header.
func CheckHeader(name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return fmt.Errorf("%q is not a header's name", name)
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the value of the header %s holds a line break or a control character", name)
	}
	return nil
}

// Headers checks configured headers, and adds the URL's user as Basic credentials.
func Headers(configured map[string]string, user *url.Userinfo) (http.Header, error) {
	req := http.Request{Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	for name, value := range configured {
		value = strings.TrimSpace(value)
		if err := CheckHeader(name, value); err != nil {
			return nil, err
		}
		req.Header.Set(name, value)
	}
	return req.Header, nil
}

// SetHeaders puts configured headers on a request, in place of any of their names.
func SetHeaders(req *http.Request, configured http.Header) {
	if _, set := req.Header["User-Agent"]; !set {
		req.Header.Set("User-Agent", "toolpipe")
	}
	for name, values := range configured {
		req.Header[name] = values
	}
	req.Host = cmp.Or(configured.Get("Host"), req.Host)
}

// ReadAll reads a body of at most resultMB megabytes.
func ReadAll(body io.Reader, resultMB int) ([]byte, error) {
	limit := int64(resultMB) << 20
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, source.TooLarge(resultMB)
	}
	return data, err
}

// MediaType returns a Content-Type without its parameters, in lower case.
func MediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// IsJSON reports whether a Content-Type names JSON.
func IsJSON(contentType string) bool {
	mediaType := MediaType(contentType)
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}

// Failure words a response's status and the start of its body on one line.
func Failure(status int, body []byte, secrets *secret.Set) string {
	const shown = 1000
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	body = secrets.Bytes(body)
	var compact bytes.Buffer
	if json.Compact(&compact, body) == nil {
		body = compact.Bytes()
	}
	detail := strings.Join(strings.Fields(strings.ToValidUTF8(string(body[:min(len(body), shown)]), "")), " ")
	switch {
	case detail == "":
		return text
	case len(body) > shown:
		return text + ": " + detail + "…"
	}
	return text + ": " + detail
}

// RetryAfter reads that header, which holds seconds or a date.
func RetryAfter(header http.Header) (wait time.Duration, told bool) {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	moment, err := http.ParseTime(header.Get("Retry-After"))
	return max(time.Until(moment), 0), err == nil
}

// Unreached reports whether err shows that a request never left.
func Unreached(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// FateOfError returns the fate of a request whose round trip failed.
func FateOfError(err error) source.Fate {
	if _, badCertificate := errors.AsType[*tls.CertificateVerificationError](err); badCertificate || Unreached(err) {
		return source.Unsent
	}
	return source.Unanswered
}

// FateOfStatus takes a gateway's word that it got no answer for none. 520 and 524 are Cloudflare's.
func FateOfStatus(status int) source.Fate {
	switch status {
	case http.StatusBadGateway, http.StatusGatewayTimeout, 520, 524:
		return source.Unanswered
	}
	return source.Answered
}

// Cause strips the method and URL that an http.Client puts before an error.
func Cause(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// StayOnOrigin is a CheckRedirect for clients whose transport adds credentials.
func StayOnOrigin(req *http.Request, via []*http.Request) error {
	if Origin(req.URL) != Origin(via[0].URL) {
		return fmt.Errorf("the server redirects to another origin, %s", Origin(req.URL))
	}
	if len(via) >= MaxRedirects {
		return errors.New("the server redirects without end")
	}
	return nil
}

// IsRedirect reports whether a status sends the client to its Location.
func IsRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// EscapeBytes percent-encodes spaces, control characters, what is not ASCII, and
// the bytes that also picks.
func EscapeBytes(s string, also func(byte) bool) string {
	var out []byte
	for _, c := range []byte(s) {
		if c <= ' ' || c >= 0x7f || also(c) {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// EscapePath escapes what a partly escaped path leaves bare. Otherwise net/url
// would escape the whole path anew, and %2F would become a slash.
func EscapePath(path string) string {
	return EscapeBytes(path, func(c byte) bool { return strings.IndexByte("\"<>\\^`{|}", c) >= 0 })
}
