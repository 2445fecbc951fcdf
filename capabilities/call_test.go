package capabilities

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/internal/ledger"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

func TestNoSpellingGetsPastARule(t *testing.T) {
	b, s := newRig(t, `{"allow": ["s.*"], "deny": ["S.deleteRepo", "show",
		{"tool": "s.merge", "when": ".repo == \"prod\" or .options.dryRun == false or .options.force"}]}`, Config{})
	r := b.Begin(RunOptions{Ask: answering(policy.AllowForRun)})
	for line, status := range map[string]int{
		"s.delete_repo": 126, "s delete-repo": 126, "S.DELETEREPO --help": 126, "s.delete_repo --bogus": 126, "show x": 126,
		`s.merge --repo prod`: 126, `s.merge --REPO=prod`: 126, `s.merge {"Repo":"prod"}`: 126, `s.merge {"r\u0065po":"pr\u006fd"}`: 126,
		`s.merge {"repo":"ok"} --repo prod`: 126, `s.merge {"_repo":"prod"}`: 126,
		`s.merge --options {"dry_run":false}`: 126, `s.merge --no-options.dry-run`: 126, `s.merge --options {"Force":true}`: 126,
		`s.merge {"repo":"prod","repo":"ok"}`: 2, `s.merge {"repo":"ok","Repo":"prod"}`: 2, `s.merge --repo prod --repo ok`: 2,
		`s.merge --options {"dryRun":true,"dry_run":false}`: 2, `s.merge {"repo":["prod"]}`: 2,
	} {
		if reply := expectLine(t, r, line, status, ""); reply.Note == "" || status == 126 && strings.Contains(reply.Stderr, "Usage") {
			t.Errorf("%s: got %+v", line, reply)
		}
	}
	for arguments, status := range map[string]int{`{"REPO":"prod"}`: 126, `{"repo":"ok","repo":"prod"}`: 2, `[]`: 2} {
		if got := r.Call(t.Context(), "s.merge", []byte(arguments)); got.Status != status {
			t.Errorf("exposed, %s: got %+v", arguments, got)
		}
		if _, got := r.callTool(t.Context(), "s", "merge", []byte(arguments), &ledger.Account{Budget: r.memory}); got == nil || got.Status != status {
			t.Errorf("from a command, %s: got %+v", arguments, got)
		}
	}
	expectLine(t, r, `s.merge {"Repo":"prod"} --repo ok`, 0, "")
	s.expect(t, `merge {"repo":"ok"}`)
}

func TestIncludeAndExclude(t *testing.T) {
	b, _ := newRig(t, `{"allow": ["*"]}`, Config{})
	s := newRecorder("getIssue", "get_issue_secret", "merge")
	if err := b.add("t", s, entry{include: []string{"*_issue*", "nothing"}, exclude: []string{"*secret"}}); err != nil {
		t.Fatal(err)
	}
	r := b.Begin(RunOptions{})
	expectLine(t, r, "t.merge", 126, "includeTools")
	expectLine(t, r, "t.get_issue_secret", 126, "excludeTools")
	expectLine(t, r, "t.get_issue", 0, "")
	s.expect(t, "getIssue {}")
	if problems := b.Inspect(t.Context()).Servers[1].Problems; len(problems) != 1 || !strings.Contains(problems[0], `"nothing"`) {
		t.Errorf("got %q", problems)
	}
}

func TestApprovals(t *testing.T) {
	b, s := newRig(t, `{"deny": [{"tool": "s.merge", "when": ".prNumber == 13"}]}`, Config{})
	expectLine(t, b.Begin(RunOptions{}), "s.merge", 126, `add "s.merge" to policy.allow`)
	answers := []policy.Answer{policy.AllowOnce, policy.Refuse, 99, policy.AllowForRun}
	var asked []string
	ids := map[string]bool{}
	options := RunOptions{Ask: func(_ context.Context, q policy.Question) (policy.Answer, error) {
		asked, ids[q.ID] = append(asked, q.Tool+string(q.Arguments)), true
		if len(asked) > len(answers) {
			return policy.AllowOnce, errors.New("the client has gone")
		}
		return answers[len(asked)-1], nil
	}}
	r := b.Begin(options)
	expectLine(t, r, "s.merge --pr-number 1", 0, "")
	expectLine(t, r, "s.merge --pr-number 2", 126, "refused by the person")
	expectLine(t, r, "s.merge --pr-number 3", 126, "refused")
	expectLine(t, r, "s.merge --pr-number 4", 0, "")
	expectLine(t, r, "s.merge --pr-number 5", 0, "")
	expectLine(t, r, "s.merge --pr-number 13", 126, "policy.deny[0]")
	expectLine(t, r, "s.post", 126, "the client has gone")
	expectLine(t, b.Begin(options), "s.merge", 126, "the client has gone")
	s.expect(t, `merge {"prNumber":1}`, `merge {"prNumber":4}`, `merge {"prNumber":5}`)
	if len(ids) != 6 || asked[0] != `s.merge{"prNumber":1}` {
		t.Errorf("asked %q", asked)
	}
}

func TestWaitingCallsHoldNoSlotAndAreReleasedTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := newRig(t, `{"rates": [{"tool": "s.*", "parallel": 1}]}`, Config{Limits: policy.Limits{ParallelCalls: 1}})
		answers := make(chan policy.Answer)
		r := b.Begin(RunOptions{Ask: func(ctx context.Context, _ policy.Question) (policy.Answer, error) {
			select {
			case answer := <-answers:
				return answer, nil
			case <-ctx.Done():
				return policy.Refuse, ctx.Err()
			}
		}})
		done := make(chan map[int]int)
		go func() { done <- runTogether(t, r, 10, "s.merge") }()
		synctest.Wait()
		expectLine(t, r, "s.get_checks", 0, "")
		answers <- policy.Refuse
		synctest.Wait()
		answers <- policy.AllowForRun
		if got := <-done; !maps.Equal(got, map[int]int{0: 9, 126: 1}) || s.count() != 10 {
			t.Errorf("got %v, and %d sent", got, s.count())
		}
	})
}

func TestBoundsAreExactUnderParallelCalls(t *testing.T) {
	for _, c := range []struct {
		policy     string
		limits     policy.Limits
		statuses   map[int]int
		peak       int
		takes      time.Duration
		sentByMore int // by a second run of 40
	}{
		{`{}`, policy.Limits{}, map[int]int{0: 40}, 16, 3 * time.Second, 40},
		{`{"rates": [{"tool": "s.*", "parallel": 4}, {"tool": "*", "parallel": 5}]}`, policy.Limits{}, map[int]int{0: 40}, 4, 10 * time.Second, 40},
		{`{"rates": [{"tool": "s.*", "perRun": 7}]}`, policy.Limits{}, map[int]int{0: 7, 126: 33}, 7, time.Second, 7},
		{`{"rates": [{"tool": "s.*", "perMinute": 10}]}`, policy.Limits{}, map[int]int{0: 40}, 10, 181 * time.Second, 40},
		{`{}`, policy.Limits{ToolCalls: 9}, map[int]int{0: 9, 137: 31}, 9, time.Second, 9},
		{`{"deny": ["*"]}`, policy.Limits{ToolCalls: 9}, map[int]int{126: 9, 137: 31}, 0, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, s := newRig(t, c.policy, Config{Limits: c.limits})
			s.answer = func(context.Context, source.Call) (*source.Result, error) {
				time.Sleep(time.Second)
				return &source.Result{}, nil
			}
			start := time.Now()
			got := runTogether(t, b.Begin(RunOptions{}), 40, "s.get_checks")
			if !maps.Equal(got, c.statuses) || s.count() != got[0] || s.peak != c.peak || time.Since(start) != c.takes {
				t.Errorf("%+v: got %v, %d sent, %d at once, in %v", c, got, s.count(), s.peak, time.Since(start))
			}
			if runTogether(t, b.Begin(RunOptions{}), 40, "s.get_checks"); s.count()-got[0] != c.sentByMore {
				t.Errorf("%+v: a second run sent %d", c, s.count()-got[0])
			}
		})
	}
}

func TestACancelledWaitSendsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, s := newRig(t, `{"rates": [{"tool": "s.*", "perMinute": 1}]}`, Config{})
		r := b.Begin(RunOptions{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r.Call(ctx, "s.get_checks", nil)
		if got := r.Call(ctx, "s.get_checks", nil); got.Status != 126 || s.count() != 1 || r.Calls()[1].Sent {
			t.Errorf("got %+v, and %d sent", got, s.count())
		}
	})
}

func TestLimitsEndTheRun(t *testing.T) {
	b, s := newRig(t, `{}`, Config{Limits: policy.Limits{ResultMB: 1, MemoryMB: 8}})
	for key, size := range map[string]int{"resultMB": 1<<20 + 1, "memoryMB": 3 << 20} {
		r := b.Begin(RunOptions{})
		reply := expectLine(t, r, "s.get_checks --text "+strings.Repeat("x", size), 137, "limits."+key)
		if limit := r.passedLimit(); limit == nil || reply.Stderr != limit.Error() || !errors.Is(reply.Ends, limit) {
			t.Errorf("got %v and %v", limit, reply.Ends)
		}
		expectLine(t, r, "s.get_checks", 137, "limits."+key)
	}
	if s.count() != 1 {
		t.Errorf("%d calls were sent", s.count())
	}
}

func TestRecordsStayBounded(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	s.always(&source.Result{})
	r := b.Begin(RunOptions{})
	args := []string{"s.get_checks", "--text", strings.Repeat("x", 200<<10), "--repo", "shop"}
	total := 0
	for range 80 {
		r.Run(t.Context(), command.Request{Args: args})
	}
	for _, call := range r.Calls() {
		if total += cap(call.Arguments); !strings.HasSuffix(string(call.Arguments), `","repo":"shop"}`) {
			t.Fatalf("an argument is lost from %.40s", call.Arguments)
		}
	}
	if total > 10<<20 || !(&ledger.Account{Budget: r.memory}).Add(int(r.memory.Limit)) {
		t.Errorf("%d bytes recorded, or some are still held", total)
	}
}

func TestACallUnderWayIsListed(t *testing.T) {
	b, s := newRig(t, `{"allow": ["*"]}`, Config{})
	r := b.Begin(RunOptions{})
	s.answer = func(context.Context, source.Call) (*source.Result, error) {
		if call := r.Calls()[0]; !call.Sent || !call.Write || call.Status == 0 {
			t.Errorf("got %+v", call)
		}
		return &source.Result{}, nil
	}
	expectLine(t, r, "s.merge", 0, "")
}

func TestDryRun(t *testing.T) {
	b, s := newRig(t, `{"allow": ["s.post"], "deny": ["s.delete_*"], "rates": [{"tool": "s.post", "perRun": 1}]}`, Config{})
	var ended atomic.Int32
	r := b.Begin(RunOptions{DryRun: true, OnCall: func(Call) { ended.Add(1) }, Ask: func(context.Context, policy.Question) (policy.Answer, error) {
		t.Error("a question was asked")
		return policy.AllowOnce, nil
	}})
	expectLine(t, r, "s.get_checks --repo a", 0, `{"repo":"a"}`)
	expectLine(t, r, "s.merge --repo a", 0, "{}\n")
	expectLine(t, r, "s.post --text a", 0, "{}\n")
	expectLine(t, r, "s.post --text b", 126, "perRun")
	expectLine(t, r, "s.delete_repo", 126, "denied")
	s.expect(t, `get_checks {"repo":"a"}`)
	if call := r.Calls()[1]; call.Decision != "dry-run" || call.Sent || !call.Write || string(call.Arguments) != `{"repo":"a"}` || ended.Load() != 5 {
		t.Errorf("got %+v, and %d ended", call, ended.Load())
	}
	if help := runLine(t, r, "s.merge --help"); strings.Contains(string(help.Stdout), "Result") {
		t.Errorf("a shape was learnt from no result:\n%s", help.Stdout)
	}
}
