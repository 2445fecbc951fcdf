package engine

import (
	"context"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpipe/toolpipe/builtins"
	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine/waiting"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell"
	"github.com/toolpipe/toolpipe/shell/worker"
)

func TestMain(m *testing.M) {
	worker.Main(builtins.All())
	os.Exit(m.Run())
}

// A fixture is an engine with these tools: t.post, a write that is allowed; t.merge, one
// that asks; t.stall, an allowed write that never answers; t.gate, a read that waits
// for the test; and t.big, a read of 400 KB.
type fixture struct {
	*testing.T
	*Engine
	merged  atomic.Int32
	reached chan struct{} // t.stall or t.gate has been called
	opened  chan struct{} // lets t.gate answer
}

func newFixture(t *testing.T, c Config) *fixture {
	t.Parallel()
	f := &fixture{T: t, reached: make(chan struct{}, 10), opened: make(chan struct{})}
	add := func(name string, readOnly bool, do func() string) {
		c.Funcs = append(c.Funcs, NewFunc(capabilities.Func{Name: name, ReadOnly: readOnly},
			func(context.Context, map[string]any) (string, error) { return do(), nil }))
	}
	add("t.post", false, func() string { return "" })
	add("t.merge", false, func() string { f.merged.Add(1); return "merged" })
	add("t.stall", false, func() string { f.reached <- struct{}{}; <-t.Context().Done(); return "" })
	add("t.gate", true, func() string { f.reached <- struct{}{}; <-f.opened; return "" })
	add("t.big", true, func() string { return strings.Repeat("x", 400<<10) })
	c.Policy.Allow = []policy.Rule{{Tool: "t.post"}, {Tool: "t.stall"}}
	c.StateDir = t.TempDir()
	var err error
	if f.Engine, err = Open(c); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func (f *fixture) start(script string) *Run {
	f.Helper()
	r, err := f.Start(Request{Script: shell.Script{Source: script}})
	if err != nil {
		f.Fatal(err)
	}
	return r
}

func (f *fixture) execute(script string) Report {
	f.Helper()
	return f.start(script).Attend(f.Context(), Attendant{Resumes: true})
}

func (f *fixture) resume(id string) Report {
	f.Helper()
	r, err := f.Find("", id)
	if err != nil {
		f.Fatal(err)
	}
	return r.Attend(f.Context(), Attendant{Resumes: true})
}

func (f *fixture) decide(id string, answer policy.Answer) {
	f.Helper()
	call, err := f.room().Find(id)
	if err == nil {
		err = f.room().Decide(call, answer)
	}
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantIn(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func TestAPausedRunShowsItsOutputAndWritesAndEndsWithAllItsOutput(t *testing.T) {
	f := newFixture(t, Config{})
	paused := f.execute(`echo first; t.post '{"n":1}'; t.merge`)
	f.wantIn(paused.Text, "toolpipe approve "+paused.Resume, "[output so far]\nfirst\n", "writes made so far:\nt.post {\"n\":1}")
	f.decide(paused.Resume, policy.AllowOnce)
	if got := f.resume(paused.Resume); got.Text != "first\nmerged\n" {
		t.Errorf("got %q", got.Text)
	}
	_, err := f.Find("", paused.Resume)
	f.wantIn(err.Error(), "has ended (exit status 0)", "t.post {\"n\":1}\nt.merge {}")
}

func TestRefuseAndEndFromOutside(t *testing.T) {
	f := newFixture(t, Config{})
	id := f.execute("t.merge || true; echo after").Resume
	f.decide(id, policy.RefuseAndEnd)
	if got := f.resume(id); got.Status != 126 || strings.Contains(got.Text, "after") || !strings.Contains(got.Text, "ended the run") {
		t.Errorf("got %q", got.Text)
	}
}

func TestAPausedRunExpires(t *testing.T) {
	f := newFixture(t, Config{Patience: 200 * time.Millisecond})
	r := f.start("t.post; t.gate; t.merge; echo after")
	<-f.reached
	r.progress(Attendant{}) // its request leaves
	close(f.opened)
	<-r.done
	f.wantIn(r.final.Text, "the run expired", "t.post {}")
	if calls, _ := f.room().List(); len(calls) > 0 || f.merged.Load() > 0 || strings.Contains(r.final.Text, "after") {
		t.Errorf("%d calls still wait, and %d were sent: %s", len(calls), f.merged.Load(), r.final.Text)
	}
	for _, err := f.Find("", r.id); err == nil; _, err = f.Find("", r.id) {
		time.Sleep(10 * time.Millisecond) // until its report has expired too
	}
}

func TestAnotherCallerCannotFindARun(t *testing.T) {
	f := newFixture(t, Config{})
	_, err := f.Find("other", f.execute("t.post; t.merge").Resume)
	if err == nil || strings.Contains(err.Error(), "t.post") {
		t.Errorf("got %v", err)
	}
}

func TestARequestGivenUpKeepsARunThatWaitsForThePerson(t *testing.T) {
	f := newFixture(t, Config{})
	const script = "t.post; t.merge"
	ctx, giveUp := context.WithCancel(t.Context())
	shown := make(chan *Question, 1)
	r := f.start(script)
	r.Attend(ctx, Attendant{Resumes: true, CanAsk: func(*Question) bool { return true }, Ask: func(q *Question) {
		shown <- q
		giveUp()
		<-q.Context().Done()
	}})
	if _, err := f.Start(Request{Script: shell.Script{Source: script}}); err == nil || !strings.Contains(err.Error(), r.id) {
		t.Errorf("the same script again gave %v", err)
	}
	f.wantIn(f.execute("echo other").Text, "other\n[an earlier call was given up", r.id)
	(<-shown).Decide(policy.AllowOnce)
	if got := f.resume(r.id); got.Text != "merged\n" || f.merged.Load() != 1 {
		t.Errorf("got %q after %d calls", got.Text, f.merged.Load())
	}
}

func TestTheNextReportNamesAWriteThatACancelledRunLeftUnanswered(t *testing.T) {
	f := newFixture(t, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-f.reached; cancel() }()
	f.start(`t.stall '{"n":7}'`).Attend(ctx, Attendant{Resumes: true})
	f.wantIn(f.execute("true").Text, "may have taken effect", `t.stall {"n":7}`)
	if got := f.execute("true").Text; got != "(no output)" {
		t.Errorf("it was said twice: %q", got)
	}
}

func TestAnUnansweredWriteIsReportedWithStatus0(t *testing.T) {
	f := newFixture(t, Config{})
	go func() { <-f.reached; <-f.reached; close(f.opened) }()
	got := f.execute("t.post; t.stall 2>/dev/null & t.gate; kill $!; echo 'not posted'")
	f.wantIn(got.Text, "not posted\n", unansweredHeading+"\nt.stall {}]")
	if got.Status != 0 || strings.Contains(got.Text, "t.post") {
		t.Errorf("got status %d: %s", got.Status, got.Text)
	}
}

func TestALongRunReturnsWhatIsNew(t *testing.T) {
	f := newFixture(t, Config{Limits: policy.Limits{TimeoutSeconds: 0.05}})
	r, err := f.Start(Request{Script: shell.Script{Source: "echo one; t.gate; echo two"}, Timeout: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	<-f.reached
	got := r.Attend(t.Context(), Attendant{Resumes: true})
	f.wantIn(got.Text, "one\n[still running", got.Resume)
	close(f.opened)
	<-r.done
	if got = f.resume(got.Resume); got.Text != "two\n" || got.Resume != "" {
		t.Errorf("got %q", got.Text)
	}
}

func TestAReportNamesOnlyResultsThatAreStillKept(t *testing.T) {
	f := newFixture(t, Config{Limits: policy.Limits{ResultMB: 1}})
	got := f.execute("for n in 1 2 3 4 5; do t.big > /dev/null; done; false")
	f.wantIn(got.Text, "(3-t.big.txt, 4-t.big.txt, 5-t.big.txt)", "2 earlier ones were removed")
}

func TestIdleWorkspacesAreDroppedButNotOneInUse(t *testing.T) {
	f := newFixture(t, Config{})
	f.execute("touch idle")
	f.DropIdleWorkspaces(time.Hour)
	f.wantIn(f.execute("ls").Text, "idle")

	busy := f.start("t.gate; ls")
	<-f.reached
	f.DropIdleWorkspaces(0)
	close(f.opened)
	f.wantIn(busy.Attend(t.Context(), Attendant{}).Text, "idle")

	f.running.Wait()
	f.DropIdleWorkspaces(0)
	if got := f.execute("ls").Text; got != "(no output)" {
		t.Errorf("got %q", got)
	}
}

func (f *fixture) room() *waiting.Room { return &waiting.Room{Folder: waiting.In(f.config.StateDir)} }
