package capabilities_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

var realCurl = flag.Bool("curl", false, "check TestCurl's expectations against the installed curl")

const curlStdin = "a b\r\nc&d\n"

// A curlSite has three loopback servers: SITE/v1 is allowed with a key, OTHER
// without one, and CLOSED not at all.
type curlSite struct {
	*capabilities.Broker
	names    *strings.Replacer
	requests atomic.Int32
	wasBusy  atomic.Bool
	files    map[string]string
}

func newCurlSite(t *testing.T, rules policy.Policy) *curlSite {
	s := &curlSite{files: map[string]string{"-": curlStdin}}
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	site, other := serve(s), serve(s)
	closed := serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a site that is not allowed was reached") }))
	s.names = strings.NewReplacer("SITE", site, "OTHER", other, "CLOSED", closed, "HOST", site[len("http://"):], "SHUT", closed[len("http://"):])
	var err error
	if s.Broker, err = capabilities.New(capabilities.Config{Policy: rules, Limits: policy.Limits{ResultMB: 1}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	err = s.AllowNetwork(
		capabilities.Site{URL: site + "/v1", Headers: map[string]string{"X-Api-Key": "the-site-key"}},
		capabilities.Site{URL: site + "/v1/public/"}, capabilities.Site{URL: other},
	)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *curlSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	body, _ := io.ReadAll(r.Body)
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
	name := path.Base(r.URL.Path)
	if status, err := strconv.Atoi(name); err == nil {
		if to := r.URL.Query().Get("to"); to != "" {
			w.Header().Set("Location", to)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, "body")
		return
	}
	switch name {
	case "header":
		fmt.Fprint(w, r.Header[r.URL.RawQuery])
	case "loop":
		http.Redirect(w, r, "loop", http.StatusFound)
	case "slow":
		<-r.Context().Done()
	case "short":
		w.Header().Set("Content-Length", "10")
	case "cut":
		panic(http.ErrAbortHandler)
	case "packed":
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		defer packer.Close()
		fmt.Fprint(packer, "unpacked")
	case "busy":
		if !s.wasBusy.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	case "large":
		fmt.Fprint(w, strings.Repeat("x", 1<<20+1))
	default:
		fmt.Fprint(w, strings.TrimRight(strings.Join([]string{r.Method, r.RequestURI, r.Header.Get("Content-Type"), string(body)}, " "), " "))
	}
}

// words splits a command line at |.
func (s *curlSite) words(line string) []string { return strings.Split(s.names.Replace(line), "|") }

func (s *curlSite) run(ctx context.Context, run *capabilities.Run, line string) command.Reply {
	return run.Run(ctx, command.Request{
		Args: s.words(line),
		ReadFile: func(name string) ([]byte, error) {
			if content, found := s.files[name]; found {
				return []byte(content), nil
			}
			return nil, fs.ErrNotExist
		},
		WriteFile: func(name string, content []byte) error {
			s.files[name] = string(content)
			return nil
		},
	})
}

var anyNetworkCall = policy.Policy{Allow: []policy.Rule{{Tool: "network.*"}}}

func TestCurl(t *testing.T) {
	const form, head = " application/x-www-form-urlencoded ", "Content-Length: 4\r\n\r\n"
	s := newCurlSite(t, anyNetworkCall)
	for _, c := range []struct {
		args, stdout string
		status       int
	}{
		{"-sS|SITE/v1/a/../b%2Fc?q=1#top", "GET /v1/b%2Fc?q=1", 0},
		{"HOST/v1|--url|OTHER", "GET /v1GET /", 0},
		{"-XDELETE|SITE/v1", "DELETE /v1", 0},
		{"-d|a=1|-d|@-|--data-raw|@b|SITE/v1", "POST /v1" + form + "a=1&a bc&d&@b", 0},
		{"-X|PUT|--data-binary|@-|-H|content-type: text/csv|SITE/v1", "PUT /v1 text/csv " + curlStdin, 0},
		{"--data-binary|\xff\xfe|-H|Content-Type:|SITE/v1", "POST /v1  \xff\xfe", 0},
		{`--json|{"a":|--json|1}|SITE/v1`, `POST /v1 application/json {"a":1}`, 0},
		{"--data-urlencode|q=a b&é|--data-urlencode|=x=y|--data-urlencode|f@-|SITE/v1", "POST /v1" + form + "q=a+b%26%C3%A9&x%3Dy&f=a+b%0D%0Ac%26d%0A", 0},
		{"-G|-d|a=1|--data-urlencode|b=@|SITE/v1?z", "GET /v1?z&a=1&b=%40", 0},
		{"--url-query|a=b c|-g|SITE/v1?x[1-2]", "GET /v1?x[1-2]&a=b+c", 0},
		{"-u|ann:pw|SITE/v1/header?Authorization", "[Basic YW5uOnB3]", 0},
		{"-A|me|-H||SITE/v1/header?User-Agent|SITE/v1/header?Accept", "[me][*/*]", 0},
		{"-i|SITE/v1/404", "HTTP/1.1 404 Not Found\r\n" + head + "body", 0},
		{"-I|SITE/v1/200", "HTTP/1.1 200 OK\r\n" + head, 0},
		{"-D|-|-o|/dev/null|SITE/v1/200", "HTTP/1.1 200 OK\r\n" + head, 0},
		{"-f|-w|%{http_code} %{exitcode}\\n|SITE/v1/500", "500 22\n", 22},
		{"--fail-with-body|SITE/v1/404", "body", 22},
		{"-o|/dev/null|-w|%{size_download}%% %header{location} %{redirect_url}|SITE/v1/302?to=x", "4% x SITE/v1/x", 0},
		{"-L|-d|a|-w| %{url_effective} %{num_redirects}|SITE/v1/302?to=x", "GET /v1/x SITE/v1/x 1", 0},
		{"-L|-d|a|SITE/v1/307?to=OTHER/x", "POST /x" + form + "a", 0},
		{"-L|-X|PUT|-d|a|SITE/v1/301?to=x", "PUT /v1/x", 0},
		{"-L|-H|Authorization: mine|SITE/v1/302?to=OTHER/header?Authorization", "[]", 0},
		{"-L|--max-redirs|2|SITE/v1/loop", "", 47},
		{"-m|0.05|-w|%{http_code}|SITE/v1/slow", "000", 28},
		{"-w|;%{http_code}\\n|SITE/v1/200|SITE/v1/404", "body;200\nbody;404\n", 0},
		{"-o|/dev/null|-w|%{size_header}|SITE/v1/200", "38", 0},
		{"--compressed|SITE/v1/packed", "unpacked", 0},
		{"--oauth2-bearer|mine|SITE/v1/header?Authorization", "[Bearer mine]", 0},
		{"--retry|3|-w|%{http_code}|SITE/v1/busy", "200", 0},
		{"-f|--retry|3|SITE/v1/404", "", 22},
		{"SITE/v1/short", "", 18},
		{"SITE/v1/cut", "", 52},
		{"SITE/v1/a b", "", 3},
		{"nothing://HOST/v1", "", 1},
		{"--no-such-flag|SITE/v1", "", 2},
		{"-s", "", 2},
	} {
		got := s.run(t.Context(), s.Begin(capabilities.RunOptions{}), "curl|"+c.args)
		if *realCurl {
			cmd := exec.Command("curl", append([]string{"-q", "--noproxy", "*"}, s.words(c.args)...)...)
			cmd.Stdin = strings.NewReader(curlStdin)
			got.Stdout, _ = cmd.Output()
			got.Status = cmd.ProcessState.ExitCode()
		}
		if want := s.names.Replace(c.stdout); string(got.Stdout) != want || got.Status != c.status || c.status != 0 && got.Stderr == "" {
			t.Errorf("%s\n got %d %q %s\nwant %d %q", c.args, got.Status, got.Stdout, got.Stderr, c.status, want)
		}
	}
}

func TestCurlFilesAndNotes(t *testing.T) {
	s := newCurlSite(t, anyNetworkCall)
	run := s.Begin(capabilities.RunOptions{})
	if got := s.run(t.Context(), run, "curl|-o|out|SITE/v1/200|-O|SITE/v1/name"); len(got.Stdout) > 0 || s.files["out"] != "body" || s.files["name"] != "GET /v1/name" {
		t.Errorf("got %+v and the files %q", got, s.files)
	}
	for args, want := range map[string]string{
		"-sf|SITE/v1/404": "(22) The requested URL returned error: 404", "-k|SITE/v1": "-k is not supported",
		"SITE/v1/{a,b}": "use a loop", "-w|%{certs}|SITE/v1": "%{certs} is not supported", "-X|TRACE|SITE/v1": "-X TRACE is not supported",
		"-d|@missing|SITE/v1": "(26) Failed to read missing",
	} {
		if got := s.run(t.Context(), run, "curl|"+args); !strings.Contains(got.Note, want) || got.Status == 0 {
			t.Errorf("%s: got %+v, want the note %s", args, got, want)
		}
	}
	if got := s.run(t.Context(), run, "curl|-h"); !bytes.Contains(got.Stdout, []byte("--data-urlencode")) {
		t.Errorf("the help is %s", got.Stdout)
	}
	got := s.run(t.Context(), run, "curl|SITE/v1/large")
	if limit, ok := errors.AsType[*policy.LimitError](got.Ends); !ok || limit.Key != "resultMB" || len(got.Stdout) > 0 {
		t.Errorf("a large body gave %d, %v", got.Status, got.Ends)
	}
}

func TestCurlRefusals(t *testing.T) {
	s := newCurlSite(t, anyNetworkCall)
	for _, line := range []string{
		"curl|CLOSED/v1", "curl|SITE/", "curl|SITE/v1x", "curl|SITE/V1", "curl|SITE/v1/../x", "curl|SITE/v1/%2e%2E/x",
		"curl|SITE/v1%2Fx", "curl|SITE/v1/..%2Fx", "curl|SITE/v1/%252e%252e/x", `curl|SITE/v1/..\x`, "curl|SITE/v1/..;/x",
		"curl|http://HOST@SHUT/v1", "curl|CLOSED#@HOST/v1", "curl|https://HOST/v1", "curl|-H|Host: SHUT|SITE/v1",
		"curl|-H|X_HTTP_Method_Override: DELETE|SITE/v1", "network.get|--url|CLOSED/", "network.get|--url|SITE/v1/a/../b",
		`network.get|--url|SITE/v1|--headers|{"X-A":"b"}`, "network.post|--url|SITE/v1|--bodyBase64|dGV4dA==",
	} {
		run := s.Begin(capabilities.RunOptions{})
		if got := s.run(t.Context(), run, line); got.Status != 126 || got.Note == "" || s.requests.Load() > 0 || run.Calls()[0].Decision != "deny" {
			t.Fatalf("%s: got %+v after %d requests", line, got, s.requests.Load())
		}
	}
	for _, to := range []string{"CLOSED/v1", "/x", "//SHUT/"} {
		run := s.Begin(capabilities.RunOptions{})
		if got := s.run(t.Context(), run, "curl|-sL|SITE/v1/302?to="+to); got.Status != 126 || len(run.Calls()) != 2 {
			t.Errorf("a redirect to %s: got %+v", to, got)
		}
	}
}

func TestCurlCredentials(t *testing.T) {
	s := newCurlSite(t, anyNetworkCall)
	for args, want := range map[string]string{
		"SITE/v1/header?X-Api-Key": "[[redacted]]", "-H|x-api-key: mine|SITE/v1/header?X-Api-Key": "[[redacted]]",
		"SITE/v1/public/header?X-Api-Key": "[]", "-L|SITE/v1/302?to=OTHER/header?X-Api-Key": "[]",
	} {
		if got := s.run(t.Context(), s.Begin(capabilities.RunOptions{}), "curl|"+args); string(got.Stdout) != want {
			t.Errorf("%s: got %s%s, want %s", args, got.Stdout, got.Stderr, want)
		}
	}
}

func TestCurlUnderPolicy(t *testing.T) {
	s := newCurlSite(t, policy.Policy{
		Allow: []policy.Rule{{Tool: "network.post", When: `.body | startswith("query")`}},
		Deny:  []policy.Rule{{Tool: "network.*", When: `.url | contains("/admin")`}},
	})
	var asked string
	run := s.Begin(capabilities.RunOptions{Ask: func(_ context.Context, q policy.Question) (policy.Answer, error) {
		asked = string(q.Arguments)
		return 0, errors.New("no")
	}})
	for args, want := range map[string]int{
		"SITE/v1": 0, "-d|query|SITE/v1": 0, "-d|mutation|-H|X-A: b|SITE/v1/./a": 126, "SITE/v1/%61dmin": 126, "-L|SITE/v1/302?to=admin": 126,
	} {
		if got := s.run(t.Context(), run, "curl|"+args); got.Status != want {
			t.Errorf("%s: got %+v, want status %d", args, got, want)
		}
	}
	if want := s.names.Replace(`{"url":"SITE/v1/a","headers":{"content-type":"application/x-www-form-urlencoded","x-a":"b"},"body":"mutation"}`); asked != want {
		t.Errorf("the person saw %s, want %s", asked, want)
	}
	before := s.requests.Load()
	if got := s.run(t.Context(), s.Begin(capabilities.RunOptions{DryRun: true}), "curl|-f|-X|DELETE|SITE/v1"); string(got.Stdout) != "{}" || s.requests.Load() != before {
		t.Errorf("a dry run gave %+v", got)
	}
}

func TestCurlDumpsTheHeadersOfEveryURL(t *testing.T) {
	s := newCurlSite(t, anyNetworkCall)
	const want = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nHTTP/1.1 201 Created\r\nContent-Length: 4\r\n\r\n"
	run := s.Begin(capabilities.RunOptions{})
	s.run(t.Context(), run, "curl|-D|heads|SITE/v1/200|SITE/v1/201")
	if got := s.files["heads"]; got != want {
		t.Errorf("the file has %q", got)
	}
	if got := s.run(t.Context(), run, "curl|-D|-|-o|a|-o|b|SITE/v1/200|SITE/v1/201").Stdout; string(got) != want {
		t.Errorf("stdout has %q", got)
	}
}
