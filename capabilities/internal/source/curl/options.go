package curl

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
	"github.com/toolpipe/toolpipe/capabilities/internal/source/network"
	"github.com/toolpipe/toolpipe/shell/command"
)

const (
	defaultRedirects = 50
	maxFormat        = 64 << 10
	maxSeconds       = 86400
	remoteName       = "\x00" // in outputs, for -O
)

type options struct {
	urls, outputs, query []string
	method               string
	headers              map[string]string // from -H, by name in lower case
	implied              map[string]string // from other flags; -H replaces or removes these
	removed              []string
	data                 []byte
	hasData              bool
	format               []piece
	dumpHeaders          string
	seconds              float64
	maxRedirects         int
	retries, retryDelay  int

	silent, showError, failOnError, failWithBody bool
	follow, get, head, include, globOff          bool
}

func (v *invocation) parse() error {
	v.headers, v.implied, v.maxRedirects = map[string]string{}, map[string]string{}, defaultRedirects
	f := v.call.Flags()
	v.requestFlags(f)
	v.dataFlags(f)
	v.outputFlags(f)
	otherFlags(f)
	// One operand at a time, since their order among the --url flags counts.
	for f.InOrder = true; len(v.call.Args) > 0; {
		rest, err := f.Parse()
		if err != nil {
			return err
		}
		first := min(1, len(rest))
		v.urls, v.call.Args = append(v.urls, rest[:first]...), rest[first:]
	}
	switch {
	case len(v.urls) == 0:
		return errors.New("no URL specified; try 'curl --help'")
	case v.head && v.hasData && !v.get:
		return errors.New("-I cannot send data; add -G to put it in the query")
	case v.method != "" && !slices.Contains(network.Methods, v.method):
		return command.Unsupported("-X "+v.method, "use "+strings.Join(network.Methods, ", "))
	}
	return nil
}

func (v *invocation) requestFlags(f *command.Flags) {
	header := func(name string, form func(string) string) func(string) {
		return func(value string) { v.implied[name] = form(value) }
	}
	f.List(&v.urls, "--url URL", "a URL to fetch, like an operand")
	f.String(&v.method, "-X, --request METHOD", "use this method")
	f.Bool(&v.head, "-I, --head", "fetch and print the headers only")
	f.Func("-H, --header HEADER", "send 'Name: value', or each line of @FILE", v.addHeaders)
	f.Each("-A, --user-agent NAME", "send this User-Agent", header("user-agent", strings.TrimSpace))
	f.Each("-e, --referer URL", "send this Referer", header("referer", strings.TrimSpace))
	f.Each("-u, --user USER:PASSWORD", "send Basic credentials", header("authorization", basic))
	f.Each("--oauth2-bearer TOKEN", "send a Bearer token", header("authorization", func(token string) string { return "Bearer " + token }))
	f.Func("-b, --cookie NAME=VALUE", "send cookies", v.addCookies)
	f.Bool(&v.follow, "-L, --location", "follow redirects, each checked as a request of its own")
	f.Int(&v.maxRedirects, "--max-redirs NUM", "follow at most NUM redirects (50)")
	f.Func("-m, --max-time SECONDS", "give up on a request after this time", v.setSeconds)
	f.Int(&v.retries, "--retry NUM", "try again up to NUM times after a time-out, 408, 429, 500, 502, 503 or 504")
	f.Int(&v.retryDelay, "--retry-delay SECONDS", "wait this long before each try, and not 1, 2, 4… seconds")
	f.Bool(&v.globOff, "-g, --globoff", "take {} and [] in URLs literally")
	f.List(&v.outputs, "-o, --output FILE", "write the body to FILE")
	f.On("-O, --remote-name", "write the body to a file named as in the URL", func() { v.outputs = append(v.outputs, remoteName) })
}

func (v *invocation) dataFlags(f *command.Flags) {
	data := func(separator string, read func(string) (string, error)) func(string) error {
		return func(value string) error {
			text, err := read(value)
			if len(v.data) > 0 {
				v.data = append(v.data, separator...)
			}
			v.data, v.hasData = append(v.data, text...), true
			return err
		}
	}
	f.Func("-d, --data, --data-ascii DATA", "post DATA, or @FILE without its line breaks", data("&", v.withoutBreaks))
	f.Func("--data-binary DATA", "post DATA, or @FILE as it is; @- is stdin", data("&", v.valueOrFile))
	f.Func("--data-raw DATA", "post DATA, even if it starts with @", data("&", func(s string) (string, error) { return s, nil }))
	f.Func("--data-urlencode DATA", "post [NAME=]TEXT or [NAME]@FILE, URL-encoded", data("&", v.urlEncoded))
	f.Func("--json DATA", "post DATA or @FILE as JSON", data("", func(value string) (string, error) {
		v.implied["content-type"], v.implied["accept"] = "application/json", "application/json"
		return v.valueOrFile(value)
	}))
	f.Bool(&v.get, "-G, --get", "put the data in the query, and use GET")
	f.Func("--url-query DATA", "add to the query, encoded as by --data-urlencode", func(value string) (err error) {
		text, raw := strings.CutPrefix(value, "+")
		if !raw {
			text, err = v.urlEncoded(value)
		}
		v.query = append(v.query, text)
		return err
	})
}

func (v *invocation) outputFlags(f *command.Flags) {
	f.Bool(&v.silent, "-s, --silent", "print no error")
	f.Bool(&v.showError, "-S, --show-error", "print errors in spite of -s")
	f.Bool(&v.failOnError, "-f, --fail", "exit 22, without the body, for a status of 400 or more")
	f.Bool(&v.failWithBody, "--fail-with-body", "exit 22 for such a status, but print the body")
	f.Bool(&v.include, "-i, --include, --show-headers", "print the headers before the body")
	f.String(&v.dumpHeaders, "-D, --dump-header FILE", "write the headers to FILE")
	f.Func("-w, --write-out FORMAT", "print FORMAT at the end, with %{http_code}, %header{NAME} and the like", func(value string) error {
		format, err := v.withoutBreaks(value)
		if err != nil {
			return err
		}
		if len(format) > maxFormat {
			return errors.New("the format of -w is too long")
		}
		v.format, err = parseFormat(format)
		return err
	})
}

func otherFlags(f *command.Flags) {
	f.Accept("--compressed", "bodies always arrive uncompressed")
	f.Accept("-#, --progress-bar, --no-progress-meter", "there is no progress meter")
	f.Accept("-N, --no-buffer", "a response is printed when it is complete")
	f.Accept("--connect-timeout SECONDS", "connecting may take 15 seconds; -m bounds it too")
	f.Accept("-q, --disable", "no config file is read")

	const hostOwned = "toolpipe's config decides how sites are reached"
	f.Refuse("-F, --form NAME=CONTENT", "send a form with --data-urlencode, or a body of your own with --data-binary")
	f.Refuse("-T, --upload-file FILE", "use -X PUT --data-binary @FILE")
	f.Refuse("-v, --verbose", "use -i to see the response's headers")
	f.Refuse("-r, --range RANGE", "use -H 'Range: bytes=RANGE'")
	f.Refuse("-c, --cookie-jar FILE", "read Set-Cookie with -D, and send it with -b")
	f.Refuse("--create-dirs", "run mkdir -p first")
	f.Refuse("-Z, --parallel", "use xargs -P")
	f.Refuse("-k, --insecure", "certificates are always checked")
	f.Refuse("--location-trusted", "use -L; credentials go only to their own site")
	f.Refuse("--path-as-is", "paths are always normalised")
	f.Refuse("-K, --config FILE", "give the flags themselves")
	f.Refuse("-x, --proxy, --resolve, --connect-to, --unix-socket WHERE", hostOwned)
	f.Refuse("-E, --cert, --key, --cacert FILE", hostOwned)
	f.Refuse("-n, --netrc", hostOwned)
}

func basic(pair string) string {
	if !strings.Contains(pair, ":") {
		pair += ":"
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
}

func (v *invocation) addCookies(value string) error {
	if !strings.Contains(value, "=") {
		return command.Unsupported("-b FILE", "give the cookies as 'NAME=VALUE; NAME=VALUE'")
	}
	v.implied["cookie"] = strings.TrimPrefix(v.implied["cookie"]+";"+value, ";")
	return nil
}

func (v *invocation) setSeconds(value string) error {
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || !(seconds >= 0) {
		return fmt.Errorf("invalid number of seconds for -m: '%s'", value)
	}
	v.seconds = min(seconds, maxSeconds)
	return nil
}

func (v *invocation) addHeaders(value string) error {
	if !strings.HasPrefix(value, "@") {
		return v.addHeader(value)
	}
	lines, err := v.readFile(value[1:])
	for line := range strings.Lines(lines) {
		line = strings.TrimSpace(line)
		if line != "" && err == nil {
			err = v.addHeader(line)
		}
	}
	return err
}

// addHeader takes "Name: value", "Name:" to send none, and "Name;" to send an empty one.
func (v *invocation) addHeader(line string) error {
	name, value, hasColon := strings.Cut(line, ":")
	if !hasColon {
		var empty bool
		name, empty = strings.CutSuffix(line, ";")
		if !empty {
			return nil // as curl does, so that -H "$UNSET" is harmless
		}
	}
	name, value = strings.ToLower(name), strings.Trim(value, " \t")
	if err := httpclient.CheckHeader(name, value); err != nil {
		return err
	}
	earlier, repeated := v.headers[name]
	switch {
	case hasColon && value == "":
		v.removed = append(v.removed, name)
	case name == "content-length" || name == "accept-encoding": // the transport's, and harmless to drop
	case repeated && name == "cookie":
		v.headers[name] = earlier + "; " + value
	case repeated && earlier != value:
		v.headers[name] = earlier + ", " + value
	default:
		v.headers[name] = value
	}
	return nil
}

func (v *invocation) valueOrFile(value string) (string, error) {
	if name, isFile := strings.CutPrefix(value, "@"); isFile {
		return v.readFile(name)
	}
	return value, nil
}

func (v *invocation) withoutBreaks(value string) (string, error) {
	text, err := v.valueOrFile(value)
	if strings.HasPrefix(value, "@") {
		text = strings.NewReplacer("\r", "", "\n", "").Replace(text)
	}
	return text, err
}

func (v *invocation) urlEncoded(value string) (_ string, err error) {
	name, text, named := strings.Cut(value, "=")
	if !named {
		var file string
		name, file, named = strings.Cut(value, "@")
		if named {
			text, err = v.readFile(file)
		} else {
			name, text = "", value
		}
	}
	if name != "" {
		name += "="
	}
	return name + url.QueryEscape(text), err
}

func (o *options) firstMethod() string {
	switch {
	case o.head:
		return cmp.Or(o.method, "HEAD")
	case o.hasData && !o.get:
		return cmp.Or(o.method, "POST")
	}
	return cmp.Or(o.method, "GET")
}
