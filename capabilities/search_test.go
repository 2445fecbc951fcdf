package capabilities

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSearchForms(t *testing.T) {
	b, s := newRig(t, `{"deny": ["s.delete_*", {"tool": "s.merge", "when": ".a"}]}`, Config{})
	for q, want := range map[Query]string{
		{Text: "merging", Detail: "names"}:                  "s.merge",
		{Text: "s.getChecks", Detail: "names", Limit: 1}:    "s.get_checks",
		{Detail: "names"}:                                   "s.get_checks\ns.merge\ns.post",
		{Text: "^(POST|del)", Regex: true, Detail: "names"}: "s.post",
		{Text: "merge"}:                                     "s.merge [--repo TEXT] [--text TEXT] [--prNumber INT] [--options JSON]\n  Does merge well.",
	} {
		if got, err := b.Search(t.Context(), q); got != want {
			t.Errorf("%+v: got %q, %v", q, got, err)
		}
	}
	for _, q := range []Query{{Text: "delete"}, {Text: "s.delete_repo", Detail: "full"}, {Text: "zebra"}} {
		if got, _ := b.Search(t.Context(), q); got == "" || strings.Contains(got, "delete") {
			t.Errorf("%+v: got %q", q, got)
		}
	}
	for _, q := range []Query{{Text: "(", Regex: true}, {Detail: "all"}, {Limit: -1}} {
		if _, err := b.Search(t.Context(), q); err == nil {
			t.Errorf("%+v: no error", q)
		}
	}
	r := b.Begin(RunOptions{})
	for line, want := range map[string]string{"tools": "s.get_checks\ns.merge\ns.post\n", "tools s": "s.get_checks\ns.merge\ns.post\n", "tools s.*e*": "s.get_checks\ns.merge\n", "tools posting": "s.post\n"} {
		if got := runLine(t, r, line); string(got.Stdout) != want {
			t.Errorf("%s: got %q", line, got.Stdout)
		}
	}
	expectLine(t, r, "tools zebra", 1, "no tool matches")
	s.setTools("zebra")
	expectLine(t, r, "tools zebra", 0, "s.zebra")
}

func TestListingsWaitBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newRig(t, `{}`, Config{})
		addRecorder(t, b, "slow", &recorder{starting: make(chan struct{})})
		addRecorder(t, b, "broken", &recorder{})
		start := time.Now()
		if tools := b.Tools(t.Context(), "s.get_*"); len(tools) != 1 || !slices.Contains(tools[0].Flags, "--prNumber") {
			t.Errorf("got %+v", tools)
		}
		got, _ := b.Search(t.Context(), Query{Text: "merge", Detail: "names"})
		if want := "s.merge\nbroken is not available: no such program\nStill starting, so not included: slow"; got != want || time.Since(start) != startWait {
			t.Errorf("got %q after %v", got, time.Since(start))
		}
		time.Sleep(patience)
		start = time.Now()
		if reply := expectLine(t, b.Begin(RunOptions{}), "tools", 0, "Still starting"); reply.Note == "" || time.Since(start) >= time.Second {
			t.Errorf("got %+v after %v", reply, time.Since(start))
		}
	})
}

func TestOverviewFits(t *testing.T) {
	b, _ := newRig(t, `{"deny": ["s.delete_*", "hidden.*"]}`, Config{})
	addRecorder(t, b, "hidden", newRecorder("get"))
	b.Inspect(t.Context())
	for size, want := range map[int]string{1000: "Tools:\ns.get_checks [--repo TEXT]", 60: "Tools:\ns.{get_checks,merge,post}", 20: "Servers: s (3)"} {
		if got := b.Overview(size); !strings.HasPrefix(got, want) || len(got) > size || strings.Contains(got, "delete") || strings.Contains(got, "hidden") {
			t.Errorf("in %d bytes: %q", size, got)
		}
	}
	for i := range 200 {
		addRecorder(t, b, fmt.Sprint("t", i), newRecorder("get"))
	}
	if got, want := b.Overview(32), "Servers: s t0 t1 and 198 more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCacheServesTheNextStart(t *testing.T) {
	config := Config{CacheDir: t.TempDir()}
	first, s := newRig(t, `{}`, config)
	s.always(textResult(`[{"name":"unit","owners":{"alice":1,"bob":2}}]`, false))
	r := first.Begin(RunOptions{})
	runLine(t, r, "s.get_checks")
	const shape = "Result: [{name: string, owners: {*: number}}]\n"
	expectLine(t, r, "s.get_checks --help", 0, shape)
	first.Close()

	second, _ := newRig(t, `{}`, config)
	expectLine(t, second.Begin(RunOptions{}), "s.get_checks --help", 0, shape)
	for identity, want := range map[string]string{"": "Tools:\ns.{get_checks,merge,post}", "another command": "Servers: s"} {
		b, _ := New(config)
		if err := b.add("s", &recorder{identity: identity, starting: make(chan struct{})}, entry{exclude: []string{"delete_*"}}); err != nil {
			t.Fatal(err)
		}
		if got := b.Overview(60); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		b.Close()
	}
}

func TestInspect(t *testing.T) {
	b, _ := newRig(t, `{"allow": ["s.post", "s.psot", "broken.x"], "deny": ["rm", "s.delete_*", "s.resources_read"], "writes": ["t.*"], "rates": [{"tool": "s", "perRun": 1}]}`, Config{})
	addRecorder(t, b, "broken", &recorder{})
	report := b.Inspect(t.Context())
	if want := []string{`policy.allow[1] "s.psot"`, `policy.writes[0] "t.*"`, `policy.rates[0] "s"`}; !slices.Equal(report.UnmatchedRules, want) {
		t.Errorf("got %q", report.UnmatchedRules)
	}
	var decisions []string
	for _, tool := range report.Servers[1].Tools {
		decisions = append(decisions, tool.Decision)
	}
	if report.Servers[0].Err == nil || !slices.Equal(decisions, []string{"allow", "ask", "allow", "deny"}) {
		t.Errorf("got %+v", report)
	}
}
