package rulebook

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpipe/toolpipe/policy"
)

func parsePolicy(text string) (policy.Policy, error) {
	var p policy.Policy
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return p, err
	}
	_, err := New(p)
	return p, err
}

func newTestGate(t testing.TB, text string) *Rulebook {
	t.Helper()
	p, err := parsePolicy(text)
	if err != nil {
		t.Fatal(err)
	}
	g, _ := New(p)
	return g
}

func TestMistakesNameTheirKey(t *testing.T) {
	for text, want := range map[string]string{
		`{"default": "allow"}`:                                                       "policy.default",
		`{"approvals": "never"}`:                                                     "policy.approvals",
		`{"allow": ["a.b", "a.[b"]}`:                                                 "policy.allow[1]",
		`{"deny": ["a.{b,c}"]}`:                                                      "policy.deny[0]",
		`{"deny": [{"when": ".a"}]}`:                                                 "policy.deny[0]",
		`{"deny": [{"tool": "rm", "when": ".a"}]}`:                                   "policy.deny[0].when",
		`{"ask": [{"tool": "a.b", "when": ".a =="}]}`:                                "policy.ask[0].when",
		`{"ask": [{"tool": "a.b", "when": " "}]}`:                                    "policy.ask[0].when",
		`{"ask": [{"tool": "a.b", "when": "input"}]}`:                                "policy.ask[0].when",
		`{"ask": [{"tool": "a.b", "when": "nosuch"}]}`:                               "policy.ask[0].when",
		`{"allow": [{"tool": "a.b", "when": ""}]}`:                                   `"when"`,
		`{"allow": [{"tool": "a.b", "when": null}]}`:                                 `"when"`,
		`{"allow": [{"tool": "a.b", "iff": ".a"}]}`:                                  `"iff"`,
		`{"deny": [{"tool": ".", "when": ".a"}]}`:                                    "a builtin has no arguments",
		`{"deny": [{"tool": "a.b", "when": ".a | test(\"^(?!x)\")"}]}`:               "policy.deny[0].when: invalid regular expression",
		`{"reads": [{"tool": "a.b", "when": "any(.a[]; sub(\"a\"; \"\"; \"q\"))"}]}`: "policy.reads[0].when: unsupported regular expression flag",
		`{"reads": ["a.b when "]}`:                                                   "policy.reads[0].when",
		`{"reads": "a.b"}`:                                                           "must be a list",
		`{"allow": [7]}`:                                                             "a string or an object",
		`{"writes": [""]}`:                                                           "policy.writes[0]",
		`{"rates": [{"tool": "a.*"}]}`:                                               "policy.rates[0]",
		`{"rates": [{"tool": "a.*", "perRun": -1}]}`:                                 "policy.rates[0].perRun",
	} {
		if _, err := parsePolicy(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", text, err, want)
		}
	}
}

func TestDecide(t *testing.T) {
	when := func(list, test string) string {
		rule, _ := json.Marshal(policy.Rule{Tool: "s.t", When: test})
		return `{"` + list + `": [` + string(rule) + `]}`
	}
	t.Setenv("SECRET", "x")
	for _, c := range []struct {
		rules, arguments string
		readOnly         bool
		want             policy.Decision
		breaks           bool
	}{
		{rules: `{}`, readOnly: true, want: policy.Allow},
		{rules: `{}`, want: policy.Ask},
		{rules: `{"default": "ask"}`, readOnly: true, want: policy.Ask},
		{rules: `{"default": "deny"}`, readOnly: true, want: policy.Deny},
		{rules: `{"reads": ["s.t"]}`, want: policy.Allow},
		{rules: `{"reads": ["s.t"], "writes": ["s.*"]}`, readOnly: true, want: policy.Ask},
		{rules: `{"allow": ["s.t"], "ask": ["s.*"]}`, want: policy.Ask},
		{rules: `{"allow": ["s.t"], "ask": ["s.t"], "deny": ["*"]}`, want: policy.Deny},
		{rules: `{"deny": ["t", "s"]}`, readOnly: true, want: policy.Allow},
		{rules: when("allow", `.repo == "shop"`), arguments: `{"repo":"shop"}`, want: policy.Allow},
		{rules: when("allow", `.repo == "shop"`), arguments: `{"repo":"other"}`, want: policy.Ask},
		{rules: when("allow", `.id == 9007199254740993`), arguments: `{"id":9007199254740992}`, want: policy.Ask},
		{rules: when("allow", `.id == 9007199254740993`), arguments: `{"id":9007199254740993}`, want: policy.Allow},
		{rules: when("allow", `.to[] == "a"`), arguments: `{"to":["a","b"]}`, want: policy.Ask},
		{rules: when("allow", `.to[] == "a"`), arguments: `{"to":[]}`, want: policy.Ask},
		{rules: when("allow", `env.SECRET or $ENV.SECRET`), arguments: `{}`, want: policy.Ask},
		{rules: when("deny", `.to[] == "a"`), arguments: `{"to":["b","a"]}`, want: policy.Deny},
		{rules: when("deny", `.id == 5`), arguments: `{"id":50e-1}`, want: policy.Deny},
		{rules: when("deny", `.force`), arguments: `{}`, want: policy.Ask},
		{rules: when("deny", `.force`), arguments: `{"Force":true}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `.force`), arguments: `{"force":true,"force":false}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `.a[0]["skip_ci"]`), arguments: `{"a":[{"ſKip-ci":true}]}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `has("force")`), arguments: `{"FORCE":1}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `. as {$force} | $force`), arguments: `{"Force":1}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `.["\u0066orce"]`), arguments: `{"Force":1}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `"\(.force)" == "1"`), arguments: `{"Force":1}`, want: policy.Deny, breaks: true},
		{rules: when("allow", `.file == "a.Name" and (.file | test("NAME|a")) # .NAME`), arguments: `{"file":"a.Name","name":1}`, want: policy.Allow},
		{rules: when("allow", `.a | split("(") | length == 2`), arguments: `{"a":"f(x"}`, want: policy.Allow},
		{rules: when("allow", `.a | startswith("x")`), arguments: `{"a":1}`, want: policy.Deny, breaks: true},
		{rules: when("allow", `true, error`), arguments: `{}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `.id > 1`), arguments: `{"id":-` + strings.Repeat("9", 2000) + `}`, want: policy.Deny, breaks: true},
		{rules: when("deny", `halt`), arguments: `{}`, want: policy.Deny, breaks: true},
		{rules: `{"allow": ["s.*", {"tool": "s.t", "when": ".a.b"}]}`, arguments: `{"a":1}`, want: policy.Deny, breaks: true},
	} {
		got, by, err := newTestGate(t, c.rules).Tool(c.readOnly, "s.t").Decide(t.Context(), []byte(c.arguments))
		if got != c.want || (err != nil) != c.breaks || !strings.HasPrefix(by, "policy.") {
			t.Errorf("%s on %s: got %s by %s, %v; want %s", c.rules, c.arguments, got, by, err, c.want)
		}
	}
}

func TestRulesForBuiltinsNeedMatchNoTool(t *testing.T) {
	var unmatched []string
	for _, pattern := range newTestGate(t, `{"deny": [".", "rm", "s.gone"], "allow": ["rm"]}`).Unmatched([]string{"s.t"}) {
		unmatched = append(unmatched, pattern)
	}
	if got := strings.Join(unmatched, " "); got != "s.gone rm" {
		t.Errorf("unmatched: %s", got)
	}
}

func TestEndlessTestRefuses(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	rules := newTestGate(t, `{"allow": [{"tool": "s.t", "when": "repeat(true)"}]}`).Tool(true, "s.t")
	if got, _, err := rules.Decide(ctx, []byte(`{}`)); got != policy.Deny || err == nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestToolIsDeniedOnlyIfEveryCallIs(t *testing.T) {
	for text, want := range map[string]policy.Decision{
		`{"deny": [{"tool": "s.t", "when": ".a"}]}`:                     policy.Allow,
		`{"default": "deny", "allow": [{"tool": "s.t", "when": ".a"}]}`: policy.Allow,
		`{"default": "deny", "deny": [{"tool": "s.t", "when": ".a"}]}`:  policy.Deny,
		`{"deny": ["s.*"], "allow": [{"tool": "s.t", "when": ".a"}]}`:   policy.Deny,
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
