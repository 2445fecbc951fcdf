package ui

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/policy"
)

func TestOnlyThePageWithTheLinkIsServed(t *testing.T) {
	b := open(t, config.Empty())
	token := b.playground.token
	for name, change := range map[string]func(*http.Request){
		"no token":      func(r *http.Request) { r.URL.Path = strings.TrimPrefix(r.URL.Path, "/"+token) },
		"a short token": func(r *http.Request) { r.URL.Path = strings.Replace(r.URL.Path, token, token[:len(token)-1], 1) },
		"another start's token": func(r *http.Request) {
			r.URL.Path = strings.Replace(r.URL.Path, token, New(nil, Demo{}, nil).token, 1)
		},
		"a foreign Host":   func(r *http.Request) { r.Host = "site.example" },
		"a foreign Origin": func(r *http.Request) { r.Header.Set("Origin", "http://site.example") },
		"another port":     func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") },
		"a null Origin":    func(r *http.Request) { r.Header.Set("Origin", "null") },
	} {
		for route, method := range map[string]string{"": "GET", "main.js": "GET", "api/tools": "GET", "api/runs/0": "POST"} {
			req := b.request(t.Context(), method, route, `{"script":"touch ran"}`)
			change(req)
			if got := b.do(req); got.status != http.StatusForbidden || strings.Contains(got.body, token) {
				t.Errorf("%s /%s with %s gave %d %.80q", method, route, name, got.status, got.body)
			}
		}
	}
	if left := get[folder](b, "api/folder?path=/home/agent").Entries; len(left) > 0 {
		t.Errorf("a refused script made %v", left)
	}

	b.link = strings.TrimSuffix(b.link, "/")
	page := b.send(http.MethodGet, "", "")
	wantIn(t, page.body, "<title>toolpipe playground</title>")
	wantIn(t, page.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'")
	wantIn(t, b.send(http.MethodGet, "/main.js", "").header.Get("Content-Type"), "javascript")
}

func TestCatalog(t *testing.T) {
	c := config.Empty()
	c.Policy.Deny = []policy.Rule{{Tool: "github.delete_*"}}
	c.Policy.Allow = []policy.Rule{{Tool: "chat.*"}}
	b := open(t, c)
	all := get[toolList](b, "api/tools")
	if all.Total != 13 || len(all.Tools) != 13 || len(all.Problems) > 0 {
		t.Errorf("the whole list is %+v", all)
	}
	for query, first := range map[string]tool{
		"failing+checks": {Command: "github.get_checks", ReadOnly: true},
		"post":           {Command: "chat.post_message"},
		"UPDA":           {Command: "crm.update_customer", Asks: true},
	} {
		if got := get[toolList](b, "api/tools?query="+query).Tools; slices.Index(got, first) != 0 {
			t.Errorf("%s finds %+v, want %+v first", query, got, first)
		}
	}
	if got := get[toolList](b, "api/tools?query=weather").Tools; len(got) > 0 {
		t.Errorf("weather finds %+v", got)
	}
	wantIn(t, get[string](b, "api/help?tool=github.get_issue"), strings.TrimSpace(b.run("github.get_issue --help").Text))
	for _, route := range []string{"api/tools?query=delete", "api/help?tool=github.delete_issue"} {
		if got := b.send(http.MethodGet, route, "").body; strings.Contains(got, "Delete an issue") || strings.Contains(got, `"github.delete_issue"`) {
			t.Errorf("%s shows a denied tool: %s", route, got)
		}
	}
}

func TestFiles(t *testing.T) {
	b := open(t, config.Empty())
	b.run(`mkdir many; touch many/{1..502}; echo '{"id":9007199254740993}' > 'a&b.json'; printf '\0' > binary; seq 100000 > long; ln -s many link; mkfifo /tmp/pipe`)
	want := []entry{{"a&b.json", "a%26b.json", false, 24}, {"binary", "binary", false, 1}, {"link", "link", true, 0}, {"long", "long", false, 588895}, {"many", "many", true, 0}}
	if got := get[folder](b, "api/folder?path=/home/agent").Entries; !slices.Equal(got, want) {
		t.Errorf("the home folder holds %+v", got)
	}
	if many := get[folder](b, "api/folder?path=/home/agent/many"); len(many.Entries) != maxListedFiles || many.More != 2 {
		t.Errorf("of 502 files, %d are listed and %d are not", len(many.Entries), many.More)
	}
	wantIn(t, get[preview](b, "api/file?path=/home/agent/a%26b.json").Indented, `"id": 9007199254740993`)
	if got := get[preview](b, "api/file?path=/home/agent/binary"); got != (preview{Size: 1, Binary: true}) {
		t.Errorf("a binary file shows as %+v", got)
	}
	if got := get[preview](b, "api/file?path=/home/agent/long"); !got.Cut || len(got.Text) != maxPreviewBytes {
		t.Errorf("a long file shows as %d bytes, cut %v", len(got.Text), got.Cut)
	}
	wantIn(t, b.send(http.MethodGet, "api/file?path=/home/agent/none", "").body, "No such file")
	wantIn(t, b.send(http.MethodGet, "api/file?path=/tmp/pipe", "").body, "a pipe or a device")
	wantIn(t, b.send(http.MethodGet, "api/file?path=/home/agent/many", "").body, "Is a directory")
}
