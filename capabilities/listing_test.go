package capabilities

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

// warmCache returns a config whose cache has the tools of the server s.
func warmCache(t *testing.T) Config {
	config := Config{CacheDir: t.TempDir()}
	first, _ := newRig(t, `{}`, config)
	first.Inspect(t.Context())
	first.Close()
	return config
}

func brokerWith(t *testing.T, config Config, src source.Source, e entry) *Broker {
	b, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	if err := b.add("s", src, e); err != nil {
		t.Fatal(err)
	}
	return b
}

func searchNames(t *testing.T, b *Broker, text string) string {
	found, _ := b.Search(t.Context(), Query{Text: text, Detail: "names"})
	return found
}

func TestSearchUsesTheCacheWhileAServerStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := brokerWith(t, warmCache(t), &recorder{starting: make(chan struct{})}, entry{exclude: []string{"post"}}), time.Now()
		if got := searchNames(t, b, "merge post"); got != "s.merge" || time.Since(began) != cachedWait {
			t.Errorf("got %q after %v", got, time.Since(began))
		}
	})
}

type watched struct {
	*recorder
	used atomic.Bool
}

func (w *watched) Tools(ctx context.Context) (*source.List, error) {
	w.used.Store(true)
	return w.recorder.Tools(ctx)
}

func TestALazyServerStartsWhenItIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for config, searchStarts := range map[*Config]bool{new(warmCache(t)): false, {}: true} {
			s := &watched{recorder: newRecorder("get_checks", "merge")}
			b := brokerWith(t, *config, s, entry{lazy: true})
			b.Overview(1000)
			b.Prompts(t.Context())
			if synctest.Wait(); s.used.Load() {
				t.Error("it started unasked")
			}
			if got := searchNames(t, b, "merge"); got != "s.merge" || s.used.Load() != searchStarts {
				t.Errorf("got %q; started: %v", got, s.used.Load())
			}
			expectLine(t, b.Begin(RunOptions{}), "s.get_checks", 0, "{}")
		}
	})
}

func TestSearchTellsOfAFailureOnce(t *testing.T) {
	b, _ := newRig(t, `{}`, Config{})
	addRecorder(t, b, "broken", &recorder{})
	var told []bool
	for _, query := range []string{"merge", "merge", "broken merge", "zebra"} {
		told = append(told, strings.Contains(searchNames(t, b, query), "no such program"))
	}
	if want := []bool{true, false, true, true}; !slices.Equal(told, want) {
		t.Errorf("got %v, want %v", told, want)
	}
}

func TestInstructionsShowInHelpAndCountInSearch(t *testing.T) {
	b, _ := newRig(t, `{}`, Config{})
	books := newRecorder("query")
	books.list.Instructions = "The ledger's amounts are in cents."
	addRecorder(t, b, "books", books)
	expectLine(t, b.Begin(RunOptions{}), "books --help", 0, "amounts are in cents")
	if got := searchNames(t, b, "ledger"); got != "books.query" {
		t.Errorf("got %q", got)
	}
}

func TestResourcesOpenNoWayRoundARule(t *testing.T) {
	type rules = []policy.Rule
	for name, c := range map[string]struct {
		policy policy.Policy
		entry  entry
		want   string
	}{
		"no rule":                    {want: "allow"},
		"another server's rule":      {policy: policy.Policy{Deny: rules{{Tool: "t.*"}, {Tool: "*.drop"}}, Allow: rules{{Tool: "s.post"}}}, want: "allow"},
		"a denial":                   {policy: policy.Policy{Deny: rules{{Tool: "*.post"}}}, want: "ask"},
		"one for a tool to come":     {policy: policy.Policy{Deny: rules{{Tool: "s.secret*"}}}, want: "ask"},
		"a test on arguments":        {policy: policy.Policy{Allow: rules{{Tool: "s.post", When: ".a"}}}, want: "ask"},
		"a read that is a write":     {policy: policy.Policy{Writes: []string{"*.get_file"}}, want: "ask"},
		"a rate":                     {policy: policy.Policy{Rates: []policy.Rate{{Tool: "*.get_file", PerRun: 1}}}, want: "ask"},
		"includeTools":               {entry: entry{include: []string{"get_*"}}, want: "ask"},
		"excludeTools and a glob":    {policy: policy.Policy{Allow: rules{{Tool: "s.*"}}}, entry: entry{exclude: []string{"post"}}, want: "ask"},
		"its exact name":             {policy: policy.Policy{Allow: rules{{Tool: "*"}, {Tool: "s.resources_read"}}}, entry: entry{include: []string{"post"}}, want: "allow"},
		"all excluded":               {entry: entry{exclude: []string{"*"}}, want: "deny"},
		"denial by default":          {policy: policy.Policy{Default: "deny", Allow: rules{{Tool: "s.get_*"}}}, want: "deny"},
		"a glob that happens to fit": {policy: policy.Policy{Default: "deny", Allow: rules{{Tool: "s.*read*"}}}, want: "ask"},
	} {
		s := newRecorder("get_file", "post")
		s.list.Tools = append(s.list.Tools, source.Tool{Name: "resources_read", ReadOnly: true, Kind: source.StandIn, InputSchema: []byte("{}")})
		b := brokerWith(t, Config{Policy: c.policy}, s, c.entry)
		r := b.Begin(RunOptions{Ask: answering(policy.AllowOnce)})
		runLine(t, r, "s.resources_read")
		listed, made := b.Inspect(t.Context()).Servers[0].Tools[2].Decision, strings.Replace(r.Calls()[0].Decision, "approved", "ask", 1)
		if listed != c.want || made != c.want {
			t.Errorf("%s: listed as %s, and called as %s; want %s", name, listed, made, c.want)
		}
	}
}

func TestLikelyReads(t *testing.T) {
	b, _ := newRig(t, `{"reads": ["t.list_teams"], "writes": ["t.list_and_bill"]}`, Config{})
	addRecorder(t, b, "t", newRecorder("list_users", "slack_searchMessages", "list_teams", "find_or_create", "mark_read", "archive_list", "read_query", "post"))
	report := b.Inspect(t.Context())
	if got := report.Servers[1].LikelyReads; !slices.Equal(got, []string{"t.list_users", "t.slack_searchMessages"}) || report.Servers[0].LikelyReads != nil {
		t.Errorf("got %q and %q", got, report.Servers[0].LikelyReads)
	}
}

func TestWhatBecameOfAnHTTPWrite(t *testing.T) {
	const spec = `{"openapi":"3.1.0","paths":{"/502":{"post":{"operationId":"gateway"}},"/422":{"post":{"operationId":"refused"}}}}`
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		w.WriteHeader(map[string]int{"/spec": 200, "/502": 502, "/504": 504, "/422": 422}[r.URL.Path])
		_, _ = w.Write([]byte(spec))
	}))
	defer site.Close()
	b, _ := newRig(t, `{"allow": ["*"]}`, Config{})
	if err := errors.Join(b.AddAPI("api", API{Spec: site.URL + "/spec"}), b.AllowNetwork(Site{URL: site.URL})); err != nil {
		t.Fatal(err)
	}
	expect := func(line string, sent, unanswered bool) {
		r := b.Begin(RunOptions{})
		runLine(t, r, line)
		if got := r.Calls()[0]; got.Sent != sent || got.Unanswered != unanswered {
			t.Errorf("%s: got %+v", line, got)
		}
	}
	expect("api.refused", true, false)
	expect("api.gateway", true, true)
	expect("curl -X POST "+site.URL+"/422", true, false)
	expect("curl -X POST "+site.URL+"/504", true, true)
	site.Close()
	expect("api.refused", false, false)
	expect("curl -X POST "+site.URL+"/422", false, false)
}
