package network

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/capabilities/internal/source/httpclient"
)

func TestNormalize(t *testing.T) {
	for address, want := range map[string]string{
		"HTTP://Site.Invalid":                  "http://site.invalid/",
		"https://u:p@site.invalid:443/a#b":     "https://site.invalid/a",
		"http://site.invalid:0080/a/./b/../c/": "http://site.invalid/a/c/",
		"http://site.invalid:443/a/%2e%2E/..":  "http://site.invalid:443/",
		"http://site.invalid/%61%2f%7e|é?%61":  "http://site.invalid/a%2F~%7C%C3%A9?%61",
		"http://site.invalid/a//../b/.":        "http://site.invalid/a/b/",
		"http://site.invalid:/%252e":           "http://site.invalid/%252e",
	} {
		if u, _ := url.Parse(address); Normalize(u) != want {
			t.Errorf("%s became %s, want %s", address, Normalize(u), want)
		}
	}
}

// FuzzAllowlist sends nothing: it holds that what would be sent stays below the site, however it is decoded.
func FuzzAllowlist(f *testing.F) {
	for _, seed := range []string{"/v1/a", "/v1/%2e%2e/a", "/v1/..%2fa", "/v1/%252e%252e/a", `/v1/..\a`, "@other.invalid/v1/"} {
		f.Add(seed)
	}
	n := New(1, nil)
	if err := n.Allow("http://site.invalid/v1", nil, nil); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		u, err := httpclient.ParseURL("http://site.invalid" + rest)
		if err != nil {
			return
		}
		if _, err := n.siteOf(u); err != nil {
			return
		}
		sent, err := url.Parse(Normalize(u))
		if err != nil || sent.String() != Normalize(u) || Normalize(sent) != Normalize(u) || sent.Host != "site.invalid" {
			t.Fatalf("%s would be sent as %v, %v", Normalize(u), sent, err)
		}
		twice, _ := url.PathUnescape(sent.Path)
		for _, decoded := range []string{sent.EscapedPath(), sent.Path, twice} {
			if decoded != "" && !under(path.Clean(strings.ReplaceAll(decoded, `\`, "/")), "/v1") {
				t.Fatalf("%s can be read as %s", sent, decoded)
			}
		}
	})
}
