package capabilities

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

// callersWith takes pairs of a caller and its policy.
func callersWith(t *testing.T, pairs ...string) Callers {
	callers := Callers{}
	for i := 0; i < len(pairs); i += 2 {
		caller := Caller{Key: "own."}
		if err := json.Unmarshal([]byte(pairs[i+1]), &caller.Policy); err != nil {
			t.Fatal(err)
		}
		callers[pairs[i]] = caller
	}
	return callers
}

func TestTheStricterOfTwoPoliciesWins(t *testing.T) {
	const all = `{"allow": ["s.*"]}`
	const readsShop = `{"reads": [{"tool": "s.post", "when": ".repo == \"shop\""}]}`
	for _, c := range []struct{ common, own, line, refusal string }{
		{all, `{"deny": ["s.merge"]}`, "s.merge", `denied by own.policy.deny[0] "s.merge"`},
		{all, `{"deny": ["s.merge"]}`, "s.post", ""},
		{all, `{"ask": ["s.get_*"]}`, "s.get_checks", `needs approval (own.policy.ask[0]`},
		{all, `{"default": "ask-writes"}`, "s.post", `needs approval (own.policy.default "ask-writes")`},
		{all, `{"default": "ask-writes", "reads": ["s.post"]}`, "s.post", ""},
		{all, `{"default": "deny", "allow": ["s.post"]}`, "s.post", ""},
		{all, `{"default": "deny", "allow": ["s.post"]}`, "s.get_checks", `denied by own.policy.default "deny"`},
		{all, `{"deny": [{"tool": "s.post", "when": ".repo == \"a\""}]}`, "s.post --repo a", `denied by own.policy.deny[0]`},
		{all, `{"deny": [{"tool": "s.post", "when": ".repo == \"a\""}]}`, "s.post --repo b", ""},
		{all, `{"ask": [{"tool": "s.post", "when": "error"}]}`, "s.post", `own.policy.ask[0] "s.post" when error broke`},
		{all, `{"deny": ["tools"]}`, "tools", "denied by own.policy.deny"},
		{`{"deny": ["tools"]}`, `{"allow": ["tools"]}`, "tools", "denied by policy.deny"},
		{`{"deny": ["s.merge"]}`, all, "s.merge", `denied by policy.deny[0]`},
		{`{}`, all, "s.merge", `needs approval (policy.default "ask-writes")`},
		{`{}`, `{"reads": ["s.merge"]}`, "s.merge", `needs approval (policy.default`},
		{`{}`, readsShop, "s.post --repo shop", `needs approval (policy.default`},
		{`{}`, `{"writes": ["s.get_checks"]}`, "s.get_checks", `needs approval`},
		{readsShop, `{"default": "ask-writes"}`, "s.post --repo shop", ""},
		{readsShop, `{"writes": ["s.post"]}`, "s.post --repo shop", "needs approval"},
	} {
		t.Run(c.common+c.own, func(t *testing.T) {
			b, s := newRig(t, c.common, Config{Callers: callersWith(t, "a", c.own)})
			if r := b.Begin(RunOptions{Caller: "a"}); c.refusal == "" {
				expectLine(t, r, c.line, 0, "{")
			} else {
				expectLine(t, r, c.line, 126, c.refusal)
				s.expect(t)
			}
		})
	}
}

func TestACallersPolicyNeverWidens(t *testing.T) {
	patterns := rapid.SampledFrom([]string{"*", "s.*", "s.merge", "s.get_*", "s.get_checks"})
	rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) policy.Rule {
		return policy.Rule{Tool: patterns.Draw(t, "tool"), When: rapid.SampledFrom([]string{"", `.repo == "a"`}).Draw(t, "when")}
	}), 0, 1)
	policies := rapid.Custom(func(t *rapid.T) policy.Policy {
		return policy.Policy{
			Allow: rules.Draw(t, "allow"), Ask: rules.Draw(t, "ask"), Deny: rules.Draw(t, "deny"),
			Default: rapid.SampledFrom([]string{"", "ask-writes", "ask", "deny"}).Draw(t, "default"),
			Reads:   rapid.SliceOfN(rapid.SampledFrom([]string{"s.*", `s.* when .repo == "a"`}), 0, 1).Draw(t, "reads"),
			Writes:  rapid.SliceOfN(patterns, 0, 1).Draw(t, "writes"),
		}
	})
	strictness := map[string]int{decisionAllow: 0, decisionApproved: 1, decisionDeny: 2}
	for seed := range 300 {
		common, own := policies.Example(2*seed), policies.Example(2*seed+1)
		b, _ := newRig(t, `{}`, Config{Policy: common, Callers: Callers{"a": {Policy: own}}})
		for _, line := range []string{"s.merge --repo a", "s.merge --repo b", "s.get_checks --repo a", "s.get_checks --repo b"} {
			callAs := func(caller string) Call {
				r := b.Begin(RunOptions{Caller: caller, Ask: answering(policy.AllowOnce)})
				runLine(t, r, line)
				return r.Calls()[0]
			}
			if other, a := callAs("other"), callAs("a"); strictness[a.Decision] < strictness[other.Decision] || other.Write && !a.Write {
				t.Fatalf("%s under %+v and %+v:\n%+v\nfor another caller:\n%+v", line, common, own, a, other)
			}
		}
	}
}

func TestEachCallerUnderTheStarHasItsOwnCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rate = `{"rates": [{"tool": "s.*", "perMinute": 1}]}`
		b, _ := newRig(t, `{"rates": [{"tool": "s.*", "perMinute": 3}]}`, Config{Callers: callersWith(t, AnyCaller, rate)})
		for i, c := range []struct {
			caller string
			waits  time.Duration
		}{{"subject a", 0}, {"subject a", time.Minute}, {"subject b", 0}, {"token a", 0}, {"subject c", time.Minute}} {
			began := time.Now()
			expectLine(t, b.Begin(RunOptions{Caller: c.caller}), "s.get_checks", 0, "{}")
			if waited := time.Since(began); waited != c.waits {
				t.Errorf("call %d, of %s, waited %v", i, c.caller, waited)
			}
			if _, err := b.Reload(b.config.Policy, callersWith(t, AnyCaller, rate, fmt.Sprint("token ", i), `{}`), nil, nil, nil); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestACallersRedactionsAreAdded(t *testing.T) {
	b, s := newRig(t, `{"redact": ["card"]}`, Config{Callers: callersWith(t, "a", `{"redact": ["email"]}`)})
	s.always(textResult(`{"ann@shop.example": "4111 1111 1111 1111"}`, false))
	other, a := b.Begin(RunOptions{Caller: "other"}), b.Begin(RunOptions{Caller: "a"})
	expectLine(t, other, "s.get_checks", 0, `"ann@shop.example": "CARD_`)
	reply := expectLine(t, a, "s.get_checks", 0, `": "CARD_`)
	if !strings.HasPrefix(string(reply.Stdout), `{"EMAIL_`) {
		t.Errorf("got %s", reply.Stdout)
	}
}

func TestACallerSeesOnlyItsOwnToolsAndShapes(t *testing.T) {
	b, s := newRig(t, `{}`, Config{Callers: callersWith(t, "a", `{"deny": ["s.merge"]}`)})
	s.always(textResult(`{"salary": 1}`, false))
	other := b.Begin(RunOptions{Caller: "other"})
	expectLine(t, other, "s.get_checks", 0, "salary")
	for caller, sees := range map[string]bool{"other": true, "a": false} {
		r, view := b.Begin(RunOptions{Caller: caller}), b.For(caller)
		found, _ := view.Search(t.Context(), Query{Text: "merging"})
		shown := map[string]string{"search": found, "overview": view.Overview(2000), "glob": fmt.Sprint(view.Tools(t.Context(), "*"))}
		for _, line := range []string{"tools", "tools s", "s --help", "s.merg", "merge"} {
			reply := runLine(t, r, line)
			shown[line] = string(reply.Stdout) + reply.Stderr
		}
		for where, text := range shown {
			if strings.Contains(text, "s.merge") != sees {
				t.Errorf("%s, %s: %s", caller, where, text)
			}
		}
		if help := runLine(t, r, "s.get_checks --help").Stdout; strings.Contains(string(help), "Result:") != sees {
			t.Errorf("%s: %s", caller, help)
		}
	}
}

func TestACallersRulesAreNotPassedByResources(t *testing.T) {
	const narrow = `{"deny": ["s.merge"]}`
	b, s := newRig(t, `{"allow": ["s.resources_read"]}`, Config{Callers: callersWith(t, "a", narrow, "b", `{"deny": ["s.merge"], "allow": ["s.resources_read"]}`)})
	s.mu.Lock()
	s.list = &source.List{Tools: []source.Tool{{Name: "merge"}, {Name: "resources_read", ReadOnly: true, Kind: source.StandIn}}}
	s.mu.Unlock()
	expectLine(t, b.Begin(RunOptions{Caller: "a"}), "s.resources_read", 126, "own.policy narrows this server's tools")
	expectLine(t, b.Begin(RunOptions{Caller: "b"}), "s.resources_read", 0, "{}")
	expectLine(t, b.Begin(RunOptions{Caller: "c"}), "s.resources_read", 0, "{}")
}

func TestACallersRulesHoldForProgramsAndApply(t *testing.T) {
	b, _ := newRig(t, `{"allow": ["*"]}`, Config{Callers: callersWith(t, "a", `{"deny": ["program.git", "workspace.apply"]}`)})
	for caller, denied := range map[string]bool{"a": true, "other": false} {
		r := b.Begin(RunOptions{Caller: caller})
		_, refusal := r.AdmitProgram(t.Context(), "git", nil, "/")
		applied := r.Apply(t.Context(), policy.Patch{}, func() (string, error) { return "", nil })
		if (refusal != nil) != denied || b.For(caller).DeniesProgram("git") != denied || strings.Contains(applied.Stderr, "own.policy.deny[1]") != denied {
			t.Errorf("%s: %+v, %+v", caller, refusal, applied)
		}
	}
}

func TestAnEditOfTheCallersHoldsForACallThatWaits(t *testing.T) {
	for name, c := range map[string]struct{ before, after Callers }{
		"a first policy":    {callersWith(t, "subject a", `{}`), callersWith(t, "subject a", `{"deny": ["s.*"]}`)},
		"a stricter policy": {callersWith(t, "subject a", `{"deny": ["s.post"]}`), callersWith(t, "subject a", `{"deny": ["s.*"]}`)},
		"no entry":          {callersWith(t, "subject a", `{"deny": ["s.post"]}`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			b, s := newRig(t, `{}`, Config{Callers: c.before})
			r := b.Begin(RunOptions{Caller: "subject a", Ask: func(context.Context, policy.Question) (policy.Answer, error) {
				_, err := b.Reload(policy.Policy{}, c.after, nil, nil, nil)
				return policy.AllowOnce, err
			}})
			expectLine(t, r, "s.merge", 126, "denied by")
			expectLine(t, r, "s.get_checks", 126, "denied by")
			s.expect(t)
		})
	}
}
