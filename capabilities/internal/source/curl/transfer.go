package curl

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/network"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var (
	scheme = lazy.Regexp(`^([a-zA-Z][a-zA-Z0-9+.-]*)://`)
	glob   = lazy.Regexp(`\{[^{}]*\}|\[\w+-\w+(:\d+)?\]`)
)

// A transfer is the fetching of one URL, with its redirects.
type transfer struct {
	*invocation
	typed, output string

	began     time.Time
	origin    string   // of the first request, the only one that gets the script's credentials
	url       *url.URL // of the latest request
	verb      string
	posts     bool
	redirects int
	retried   int
	heads     string // of every response
	response  network.Response
}

func (t *transfer) run() error {
	t.began, t.verb, t.posts = time.Now(), t.firstMethod(), t.hasData && !t.get
	if err := t.parseURL(); err != nil {
		return err
	}
	if t.output == remoteName {
		t.output = path.Base(t.url.EscapedPath())
		if strings.HasSuffix(t.url.Path, "/") || t.url.Path == "" {
			return fail(statusWrite, "Remote file name has no length")
		}
	}
	for {
		if err := t.sendWithRetries(); err != nil {
			return err
		}
		next := t.redirect()
		if !t.follow || next == nil {
			return t.deliver()
		}
		if t.redirects == t.maxRedirects {
			return fail(statusRedirects, "Maximum (%d) redirects followed", t.maxRedirects)
		}
		t.redirects++
		if status := t.response.Status; status < http.StatusTemporaryRedirect {
			t.posts = false
			t.verb = cmp.Or(t.method, strings.Replace(t.verb, http.MethodPost, http.MethodGet, 1))
		}
		t.url = next
	}
}

func (t *transfer) parseURL() error {
	address := t.typed
	if !scheme().MatchString(address) {
		address = "http://" + address
	}
	if !t.globOff && glob().MatchString(address) {
		return command.Unsupported("a range or a list in a URL", "use a loop, or -g to send the brackets as they are")
	}
	u, err := url.Parse(address)
	if err != nil || strings.Contains(address, " ") {
		return fail(statusURL, "URL using bad/illegal format or missing URL")
	}
	query := append([]string{u.RawQuery}, t.query...)
	if t.get {
		query = append(query, string(t.data))
	}
	u.RawQuery = strings.Join(slices.DeleteFunc(query, func(part string) bool { return part == "" }), "&")
	u.RawQuery = strings.ReplaceAll(u.RawQuery, "#", "%23")
	t.url, t.origin = u, httpclient.Origin(u)
	return nil
}

func (t *transfer) send() error {
	if t.url.Scheme != "http" && t.url.Scheme != "https" {
		return fail(statusProtocol, "Protocol %q not supported", t.url.Scheme)
	}
	if t.url.Hostname() == "" {
		return fail(statusURL, "URL using bad/illegal format or missing URL")
	}
	a := network.Arguments{URL: network.Normalize(t.url), Headers: t.requestHeaders(), TimeoutSeconds: t.seconds}
	if t.posts {
		a.SetBody(t.data)
	}
	arguments, err := jsonv2.Marshal(a, jsonv2.Deterministic(true))
	if err != nil {
		return command.Unsupported("a header that is not UTF-8", "encode its value")
	}
	result, reply := t.host.Call(t.call.Ctx, strings.ToLower(t.verb), arguments)
	if reply != nil {
		return stop{reply}
	}
	response, err := network.ParseResult(result)
	if err != nil {
		return err
	}
	t.response, t.heads = *response, t.heads+response.Head
	return t.hold(len(response.Head))
}

func (t *transfer) requestHeaders() map[string]string {
	headers := map[string]string{}
	if t.posts {
		headers["content-type"] = "application/x-www-form-urlencoded"
	}
	if user := t.url.User; user != nil {
		password, _ := user.Password()
		headers["authorization"] = basic(user.Username() + ":" + password)
	}
	maps.Copy(headers, t.implied)
	for _, name := range t.removed {
		delete(headers, name)
	}
	maps.Copy(headers, t.headers)
	if httpclient.Origin(t.url) != t.origin {
		delete(headers, "authorization")
		delete(headers, "cookie")
	}
	return headers
}

// redirect returns where the latest response points, or nil.
func (t *transfer) redirect() *url.URL {
	location := t.response.Header.Get("Location")
	if location == "" || !httpclient.IsRedirect(t.response.Status) {
		return nil
	}
	next, err := t.url.Parse(location)
	if err != nil {
		return &url.URL{Scheme: t.url.Scheme} // which send refuses as malformed
	}
	return next
}

func (t *transfer) deliver() error {
	var failure error
	if status := t.response.Status; status >= http.StatusBadRequest && (t.failOnError || t.failWithBody) {
		failure = fail(statusHTTPError, "The requested URL returned error: %d", status)
	}
	if t.head || failure != nil && !t.failWithBody {
		t.response.Body = ""
	}
	if err := t.dump(); err != nil {
		return err
	}
	content := t.response.Body
	if t.include || t.head {
		content = t.heads + content
	}
	if failure != nil && len(content) == 0 {
		return failure
	}
	return cmp.Or(t.write(t.output, content), failure)
}

// dump serves -D. A file can only be replaced, so it gets the headers of the earlier URLs again.
func (t *transfer) dump() error {
	switch name := t.dumpHeaders; {
	case name == "":
		return nil
	case name == "-" || strings.HasPrefix(name, "/dev/"):
		return t.write(name, t.heads)
	}
	t.dumped += t.heads
	return t.write(t.dumpHeaders, t.dumped)
}
