package capabilities

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

func auditLines(t *testing.T, path string) (lines []string) {
	t.Helper()
	data, _ := os.ReadFile(path)
	for e, err := range policy.ReadAudit(bytes.NewReader(data)) {
		if err != nil || e.Time.IsZero() {
			t.Fatal(e, err)
		}
		line := fmt.Sprintf("%s/%d %s %s %s", e.Run, e.Call, e.Tool, e.Decision, e.Arguments)
		if e.Event == "outcome" {
			line = fmt.Sprintf("%s/%d status %d", e.Run, e.Call, *e.Status)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAuditLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "audit.jsonl")
	b, s := newRig(t, `{"deny": ["s.delete_*"]}`, Config{AuditPath: path})
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Error("the folder was made before it was needed")
	}
	s.answer = func(_ context.Context, call source.Call) (*source.Result, error) {
		if lines := auditLines(t, path); !strings.Contains(lines[len(lines)-1], call.Tool) {
			t.Errorf("%s was sent before it was logged", call.Tool)
		}
		return textResult("", call.Tool == "merge"), nil
	}
	r := b.Begin(RunOptions{ID: "r", Ask: answering(policy.AllowOnce)})
	for _, line := range []string{"s.getChecks --pr-number 9007199254740993", "s.merge", "s.delete_repo --repo a", "s.merge --bogus"} {
		runLine(t, r, line)
	}
	runLine(t, b.Begin(RunOptions{ID: "q"}), "s.post")
	runLine(t, b.Begin(RunOptions{ID: "d", DryRun: true}), "s.post")
	want := []string{
		`r/1 s.get_checks allow {"prNumber":9007199254740993}`, "r/1 status 0", "r/2 s.merge approved {}", "r/2 status 1",
		`r/3 s.delete_repo deny {"repo":"a"}`, "q/1 s.post refused {}", "d/1 s.post dry-run {}",
	}
	if got := auditLines(t, path); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestNothingIsSentUnlogged(t *testing.T) {
	b, s := newRig(t, `{"allow": ["*"]}`, Config{AuditPath: t.TempDir()})
	expectLine(t, b.Begin(RunOptions{}), "s.merge", 126, "audit log")
	s.expect(t)
}

func TestAuditHoldsNoCredentialsAndNoFlood(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	b, s := newRig(t, `{}`, Config{AuditPath: path})
	arguments := `{"text":"` + strings.Repeat("x", 1<<20) + `","api_key":"hush","headers":{"Authorization":"hush","X-Auth-Token":["hush"]},` +
		`"lines":["Cookie: a=hush","Bearer hushhushhushhushhush"],"url":"https://ann:hush@example.com/?access_token=hush&n=1","pageToken":"p2"}`
	b.Begin(RunOptions{}).Call(t.Context(), "s.get_checks", []byte(arguments))
	log, _ := os.ReadFile(path)
	if bytes.Contains(log, []byte("hush")) || len(log) > 300<<10 || !bytes.Contains(log, []byte(`&n=1","pageToken":"p2"},"sha256":"`)) {
		t.Errorf("the log of %d bytes ends in %s", len(log), log[max(0, len(log)-700):])
	}
	if s.received[0] != "get_checks "+arguments {
		t.Error("the arguments were changed")
	}
}

func TestRedaction(t *testing.T) {
	const rules = `{"redact": ["email"], "deny": [{"tool": "s.merge", "when": ".text | tonumber"}],
		"ask": [{"tool": "s.post", "when": ".text == \"ann@example.com\""}], "allow": ["*"]}`
	folder := t.TempDir()
	config := Config{AuditPath: filepath.Join(folder, "audit.jsonl"), StateDir: folder}
	b, s := newRig(t, rules, config)
	var seen bytes.Buffer // all that the script or the agent could read
	var question string
	r := b.Begin(RunOptions{
		Caller: "laptop",
		Keep:   func(name string, content []byte) (string, error) { seen.Write(content); return name, nil },
		OnCall: func(c Call) { fmt.Fprintf(&seen, "%s %s", c.Arguments, c.Error) },
		Ask: func(_ context.Context, q policy.Question) (policy.Answer, error) {
			question = q.Text()
			return policy.AllowOnce, nil
		},
	})
	run := func(line string, status int) {
		reply := expectLine(t, r, line, status, "")
		seen.WriteString(string(reply.Stdout) + reply.Stderr)
	}
	for _, result := range []*source.Result{
		{Structured: []byte(`{"to":"ann\u0040example.com"}`)}, textResult(`[{"to":"ann@example.com"}]`, false),
		{Blocks: []source.Block{{Data: []byte("ann@example.com,1\n"), MIMEType: "text/csv"}}},
	} {
		s.always(result)
		run("s.get_checks", 0)
	}
	token := regexp.MustCompile(`EMAIL_\w{8}`).FindString(seen.String())
	s.always(textResult("ann@example.com bounced", true))
	run("s.post --text "+token, 1)
	s.answer = func(context.Context, source.Call) (*source.Result, error) {
		return nil, errors.New("ann@example.com is lost")
	}
	run("s.get_checks --help", 0)
	run("s.get_checks", 1)
	run("s.merge --text "+token, 126)
	run(`s.post {"ann@example.com":1,"`+token+`":2}`, 2)
	expectLine(t, b.Begin(RunOptions{Caller: "other"}), "s.post --text "+token, 2, "not known")
	log, _ := os.ReadFile(config.AuditPath)
	if all := seen.String() + string(log); strings.Contains(all, "ann") || !bytes.Contains(log, []byte(token)) {
		t.Errorf("the address is seen in:\n%s", all)
	}
	s.expect(t, "get_checks {}", "get_checks {}", "get_checks {}", `post {"text":"ann@example.com"}`, "get_checks {}")
	if !strings.Contains(question, "ann@example.com") {
		t.Errorf("the person read %q", question)
	}
	restarted, _ := newRig(t, rules, config)
	expectLine(t, restarted.Begin(RunOptions{Caller: "laptop"}), "s.get_checks --text ann@example.com", 0, token)
}

func TestAnApplyHasAnOutcome(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	b, _ := newRig(t, `{"allow": ["*"]}`, Config{AuditPath: path})
	r := b.Begin(RunOptions{ID: "r"})
	r.Apply(t.Context(), policy.Patch{}, func() (string, error) { return "applied", nil })
	r.Apply(t.Context(), policy.Patch{}, func() (string, error) { return "", os.ErrPermission })
	const allowed = ` workspace.apply allow {"folders":null,"files":null,"patch":""}`
	want := []string{"r/1" + allowed, "r/1 status 0", "r/2" + allowed, "r/2 status 1"}
	if got := auditLines(t, path); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
