package policy

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func parsePolicy(text string) (Policy, error) {
	var p Policy
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return p, err
	}
	return p, p.Validate()
}

func newTestGate(t testing.TB, text string) *Gate {
	t.Helper()
	p, err := parsePolicy(text)
	if err != nil {
		t.Fatal(err)
	}
	g, _ := NewGate(p)
	return g
}

func TestMistakesNameTheirKey(t *testing.T) {
	for text, want := range map[string]string{
		`{"default": "allow"}`:                                "policy.default",
		`{"approvals": "never"}`:                              "policy.approvals",
		`{"allow": ["a.b", "a.[b"]}`:                          "policy.allow[1]",
		`{"deny": ["a.{b,c}"]}`:                               "policy.deny[0]",
		`{"deny": [{"when": ".a"}]}`:                          "policy.deny[0]",
		`{"deny": [{"tool": "rm", "when": ".a"}]}`:            "policy.deny[0].when",
		`{"ask": [{"tool": "a.b", "when": ".a =="}]}`:         "policy.ask[0].when",
		`{"ask": [{"tool": "a.b", "when": " "}]}`:             "policy.ask[0].when",
		`{"ask": [{"tool": "a.b", "when": "input"}]}`:         "policy.ask[0].when",
		`{"ask": [{"tool": "a.b", "when": "nosuch"}]}`:        "policy.ask[0].when",
		`{"allow": [{"tool": "a.b", "when": ""}]}`:            `"when"`,
		`{"allow": [{"tool": "a.b", "when": null}]}`:          `"when"`,
		`{"allow": [{"tool": "a.b", "iff": ".a"}]}`:           `"iff"`,
		`{"allow": [7]}`:                                      "a string or an object",
		`{"writes": [""]}`:                                    "policy.writes[0]",
		`{"rates": [{"tool": "a.*"}]}`:                        "policy.rates[0]",
		`{"rates": [{"tool": "a.*", "perRun": -1}]}`:          "policy.rates[0].perRun",
		`{"redact": ["ssn"]}`:                                 "policy.redact[0]",
		`{"redact": [{"name": "a b", "pattern": "x"}]}`:       "policy.redact[0].name",
		`{"redact": ["card", {"name": "a", "pattern": "("}]}`: "policy.redact[1].pattern",
		`{"redact": [{"name": "a", "pattern": "x*"}]}`:        "empty string",
		`{"redact": [{"name": "a", "regex": "x"}]}`:           `"regex"`,
	} {
		if _, err := parsePolicy(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", text, err, want)
		}
	}
}

func TestGlob(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"github.get_checks", "github.getChecks github.get-checks GitHub.GET_CHECKS github.getchecks", "github.get_checks_2 xgithub.get_checks"},
		{"GitHub.getChecks", "github.get_checks", "github.get"},
		{"github.*", "github.a git_hub.a", "github_enterprise.a github2.a"},
		{"a.delete_*", "a.deleteRepo a.delete-repo a.DELETE_REPO", "a.deleted_items a.undelete_x"},
		{"*_read", "a.issue_read a.issueRead a.HTTPRead", "a.delete_thread"},
		{"*delete*", "a.undelete delete.b", "a.del"},
		{"*", "a.b", ""},
		{"a.v?_[a-c]", "a.v1_b a.v2-C", "a.v1_d a.v12_a"},
		{"a.[!d]*", "a.get", "a.drop a._drop"},
		{"My Server.do it", "My_Server.do_it", "My_Server.do"},
		{"docs.v2.*", "docs_v2.get docs.v2_get", "docs_v2_x.get docs.get"},
		{"rest.issues/list", "rest.issues_list", "rest.issues_list_all"},
		{"天气.查*", "天气.查询", "天气.删除"},
	} {
		match, err := Glob(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for want, names := range map[bool]string{true: c.yes, false: c.no} {
			for name := range strings.FieldsSeq(names) {
				if match(name) != want {
					t.Errorf("%s on %s: want %v", c.pattern, name, want)
				}
			}
		}
	}
}

func FuzzGlob(f *testing.F) {
	f.Add("a.[!d]*?", "a.getX")
	f.Add("a.b.c", "My Tool")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if match, err := Glob(pattern); err == nil {
			match(name)
		}
		if match, err := Glob("s." + name); err == nil && !strings.ContainsAny(name, ".*?[") && !match("s."+name) {
			t.Errorf("%q does not match itself", name)
		}
	})
}

func TestDecide(t *testing.T) {
	when := func(list, test string) string {
		rule, _ := json.Marshal(Rule{Tool: "s.t", When: test})
		return `{"` + list + `": [` + string(rule) + `]}`
	}
	t.Setenv("SECRET", "x")
	for _, c := range []struct {
		policy, arguments string
		readOnly          bool
		want              Decision
		breaks            bool
	}{
		{policy: `{}`, readOnly: true, want: Allow},
		{policy: `{}`, want: Ask},
		{policy: `{"default": "ask"}`, readOnly: true, want: Ask},
		{policy: `{"default": "deny"}`, readOnly: true, want: Deny},
		{policy: `{"reads": ["s.t"]}`, want: Allow},
		{policy: `{"reads": ["s.t"], "writes": ["s.*"]}`, readOnly: true, want: Ask},
		{policy: `{"allow": ["s.t"], "ask": ["s.*"]}`, want: Ask},
		{policy: `{"allow": ["s.t"], "ask": ["s.t"], "deny": ["*"]}`, want: Deny},
		{policy: `{"deny": ["t", "s"]}`, readOnly: true, want: Allow},
		{policy: when("allow", `.repo == "shop"`), arguments: `{"repo":"shop"}`, want: Allow},
		{policy: when("allow", `.repo == "shop"`), arguments: `{"repo":"other"}`, want: Ask},
		{policy: when("allow", `.id == 9007199254740993`), arguments: `{"id":9007199254740992}`, want: Ask},
		{policy: when("allow", `.id == 9007199254740993`), arguments: `{"id":9007199254740993}`, want: Allow},
		{policy: when("allow", `.to[] == "a"`), arguments: `{"to":["a","b"]}`, want: Ask},
		{policy: when("allow", `.to[] == "a"`), arguments: `{"to":[]}`, want: Ask},
		{policy: when("allow", `env.SECRET or $ENV.SECRET`), arguments: `{}`, want: Ask},
		{policy: when("deny", `.to[] == "a"`), arguments: `{"to":["b","a"]}`, want: Deny},
		{policy: when("deny", `.id == 5`), arguments: `{"id":50e-1}`, want: Deny},
		{policy: when("deny", `.force`), arguments: `{}`, want: Ask},
		{policy: when("deny", `.force`), arguments: `{"Force":true}`, want: Deny, breaks: true},
		{policy: when("deny", `.force`), arguments: `{"force":true,"force":false}`, want: Deny, breaks: true},
		{policy: when("deny", `.a[0]["skip_ci"]`), arguments: `{"a":[{"ſKip-ci":true}]}`, want: Deny, breaks: true},
		{policy: when("deny", `has("force")`), arguments: `{"FORCE":1}`, want: Deny, breaks: true},
		{policy: when("allow", `.a | startswith("x")`), arguments: `{"a":1}`, want: Deny, breaks: true},
		{policy: when("allow", `true, error`), arguments: `{}`, want: Deny, breaks: true},
		{policy: when("deny", `.id > 1`), arguments: `{"id":-` + strings.Repeat("9", 2000) + `}`, want: Deny, breaks: true},
		{policy: when("deny", `halt`), arguments: `{}`, want: Deny, breaks: true},
		{policy: `{"allow": ["s.*", {"tool": "s.t", "when": ".a.b"}]}`, arguments: `{"a":1}`, want: Deny, breaks: true},
	} {
		got, by, err := newTestGate(t, c.policy).Tool(c.readOnly, "s.t").Decide(t.Context(), []byte(c.arguments))
		if got != c.want || (err != nil) != c.breaks || !strings.HasPrefix(by, "policy.") {
			t.Errorf("%s on %s: got %s by %s, %v; want %s", c.policy, c.arguments, got, by, err, c.want)
		}
	}
}

func TestEndlessTestRefuses(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	rules := newTestGate(t, `{"allow": [{"tool": "s.t", "when": "repeat(true)"}]}`).Tool(true, "s.t")
	if got, _, err := rules.Decide(ctx, []byte(`{}`)); got != Deny || err == nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestToolIsDeniedOnlyIfEveryCallIs(t *testing.T) {
	for text, want := range map[string]Decision{
		`{"deny": [{"tool": "s.t", "when": ".a"}]}`:                     Allow,
		`{"default": "deny", "allow": [{"tool": "s.t", "when": ".a"}]}`: Allow,
		`{"default": "deny", "deny": [{"tool": "s.t", "when": ".a"}]}`:  Deny,
		`{"deny": ["s.*"], "allow": [{"tool": "s.t", "when": ".a"}]}`:   Deny,
	} {
		if got := newTestGate(t, text).Tool(true, "s.t").Decision; got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestPerMinuteHoldsInEveryWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTestGate(t, `{"rates": [{"tool": "s.*", "perMinute": 3}]}`)
		start := time.Now()
		for i, want := range []time.Duration{10, 20, 30, 70, 80, 90, 130} {
			time.Sleep(10 * time.Second)
			release, err := NewQuota(1).Admit(t.Context(), g.Tool(true, "s.t"))
			if err != nil {
				t.Fatal(err)
			}
			release()
			if got := time.Since(start); got != want*time.Second {
				t.Errorf("call %d went at %v, want %v", i, got, want*time.Second)
			}
		}
	})
}

func TestQuestionHidesNothing(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	arguments := "{\"z\":9007199254740993,\"a\":\"é中\u202e\u200b\u00a0\u007f\u009b\u3164\ufe0f\U000e0041\\u001b[2J\\n\",\"b\":\"" + long + "\"}"
	want := "s.t {\n  \"z\": 9007199254740993,\n" +
		`  "a": "é中\u202e\u200b\u00a0\u007f\u009b\u3164\ufe0f\udb40\udc41\u001b[2J\n",` + "\n  \"b\": \"" + long + "\"\n}"
	if got := (Question{Tool: "s.t", Arguments: []byte(arguments)}).Text(); got != want {
		t.Errorf("got %.200s", got)
	}
}
