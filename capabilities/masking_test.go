package capabilities

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
	"github.com/toolpipe/toolpipe/shell/command"
)

// guardedRig has, beside s, servers with credentials, which never start.
func guardedRig(t *testing.T) (*Run, *recorder) {
	t.Helper()
	b, s := newRig(t, `{"allow": ["*"]}`, Config{})
	env := map[string]string{"API_TOKEN": "made/up-4f9a", "DB_PASSWORD": "135790", "REGION": "eu-west-1"}
	if err := b.AddServer("other", Server{Command: filepath.Join(t.TempDir(), "absent"), Env: env}); err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(site.Close)
	if err := b.AddServer("remote", Server{URL: site.URL, OAuth: OAuth{ClientSecret: "client-secret-1"}}); err != nil {
		t.Fatal(err)
	}
	return b.Begin(RunOptions{}), s
}

func TestResultsHoldNoConfiguredCredential(t *testing.T) {
	r, s := guardedRig(t)
	s.always(textResult("made/up-4f9a client-secret-1 in eu-west-1", false))
	expectLine(t, r, "s.get_checks", 0, "[redacted] [redacted] in eu-west-1")
	s.always(textResult("bad key made%2Fup-4f9a", true))
	expectLine(t, r, "s.get_checks", 1, "bad key [redacted]")
	s.always(&source.Result{Structured: []byte(`{"key":"made\/up-4f9a","pin":"135790","count":135790}`)})
	expectLine(t, r, "s.get_checks", 0, `{"key":"[redacted]","pin":"[redacted]","count":135790}`)
}

func TestServersQuestionHoldsNoCredential(t *testing.T) {
	r, _ := guardedRig(t)
	var shown string
	r = r.broker.Begin(RunOptions{Elicit: func(_ context.Context, _ string, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
		shown = params.Message + " " + params.URL
		return nil, nil
	}})
	_, _ = r.elicit("s")(t.Context(), &mcp.ElicitParams{Message: "Use made/up-4f9a?", URL: "https://example.com/?k=made%2Fup-4f9a"})
	if shown != "Use [redacted]? https://example.com/?k=[redacted]" {
		t.Errorf("the person read %q", shown)
	}
}

func TestAQuestionForNobodyHoldsNoCredential(t *testing.T) {
	r, s := guardedRig(t)
	s.answer = func(ctx context.Context, call source.Call) (*source.Result, error) {
		_, err := call.Elicit(ctx, &mcp.ElicitParams{Message: "Use made/up-4f9a?"})
		return textResult("", false), err
	}
	expectLine(t, r, "s.get_checks", 0, `the server asked "Use [redacted]?"`)
}

func TestAFailedStartHoldsNoOtherServersCredential(t *testing.T) {
	r, _ := guardedRig(t)
	if err := r.broker.add("bad", source.Broken(errors.New("cannot parse KEY=made/up-4f9a")), entry{}); err != nil {
		t.Fatal(err)
	}
	const want = "cannot parse KEY=[redacted]"
	expectLine(t, r, "bad.get", 1, want)
	expectLine(t, r, "tools bad", 1, want)
	if err := r.broker.Inspect(t.Context()).Servers[0].Err; !strings.Contains(err.Error(), want) {
		t.Errorf("the report has %q", err)
	}
}

func TestTheLogHoldsNoOtherServersCredential(t *testing.T) {
	var log strings.Builder
	b, _ := newRig(t, `{"allow": ["*"]}`, Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
	absent := filepath.Join(t.TempDir(), "absent")
	err := errors.Join(
		b.AddServer("owner", Server{Command: absent, Env: map[string]string{"API_TOKEN": "made-up-4f9a"}}),
		b.AddServer("bad", Server{Command: absent + "-made-up-4f9a"}))
	if err != nil {
		t.Fatal(err)
	}
	expectLine(t, b.Begin(RunOptions{}), "bad.get", 1, "[redacted]")
	b.Close()
	if got := log.String(); strings.Contains(got, "made-up") || !strings.Contains(got, "absent-[redacted]") {
		t.Errorf("the log is\n%s", got)
	}
}

func TestASecretThatIsNotUTF8IsHidden(t *testing.T) {
	b, _ := newRig(t, `{}`, Config{})
	for _, value := range []string{"hush\xe9hush", "\xff\xfe\xfd\xfc\xfb\xfa"} {
		token, err := b.AddSecret("KEY", value)
		if err != nil {
			t.Fatal(err)
		}
		expectLine(t, b.Begin(RunOptions{}), "s.get_checks --text "+token, 0, `{"text":"`+token+`"}`)
	}
}

func TestMaskIsNotWrittenBack(t *testing.T) {
	r, s := guardedRig(t)
	s.always(textResult("the word [redacted]", false))
	expectLine(t, r, "s.get_checks", 0, "")
	expectLine(t, r, "s.post --text [redacted]", 0, "")
	s.always(textResult("KEY=made/up-4f9a", false))
	expectLine(t, r, "s.get_checks", 0, "KEY=[redacted]")
	later := r.broker.Begin(RunOptions{})
	expectLine(t, later, "s.post --text KEY=[redacted]", 126, "a credential in a result of s.get_checks")
	expectLine(t, later, "s.get_checks --text [redacted]", 0, "")
	s.expect(t, "get_checks {}", `post {"text":"[redacted]"}`, "get_checks {}", `get_checks {"text":"[redacted]"}`)
}

func TestRecordsAreMaskedAndQuestionsAreNot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	b, s := newRig(t, `{}`, Config{AuditPath: path})
	s.always(textResult("hush-1 was refused", true))
	var records, question string
	r := b.Begin(RunOptions{
		OnCall: func(c Call) { records += fmt.Sprintf("%s %s", c.Arguments, c.Error) },
		Ask: func(_ context.Context, q policy.Question) (policy.Answer, error) {
			question = string(q.Arguments)
			return policy.AllowOnce, nil
		},
	})
	const arguments = `{"slackToken":"hush-1","max_tokens":5}`
	r.Call(t.Context(), "s.post", []byte(arguments))
	if want := `{"slackToken":"***","max_tokens":5} *** was refused`; records != want || question != arguments {
		t.Errorf("the record is %s, and the question %s", records, question)
	}
	if log, _ := os.ReadFile(path); strings.Contains(string(log), "hush") || !strings.Contains(string(log), "*** was refused") {
		t.Errorf("the log is %s", log)
	}
	s.expect(t, "post "+arguments)
}

func TestBlobsWithACredential(t *testing.T) {
	r, s := guardedRig(t)
	kept := map[string]string{}
	r = r.broker.Begin(RunOptions{Keep: func(name string, content []byte) (string, error) {
		kept[name] = string(content)
		return name, nil
	}})
	answer := func(content string) command.Reply {
		repeated := fmt.Appendf(nil, `{"content":[{"type":"blob","data":%q}]}`, base64.StdEncoding.EncodeToString([]byte(content)))
		s.always(&source.Result{Blocks: []source.Block{{Data: []byte(content)}}, Structured: repeated})
		return r.Run(t.Context(), command.Request{Args: []string{"s.get_checks"}})
	}
	if got := answer("\x00KEY=made/up-4f9a"); got.Status != 1 || !strings.Contains(got.Stderr, "binary and holds") || len(kept) > 0 {
		t.Errorf("a binary blob gave %+v, and kept %q", got, kept)
	}
	if got := answer("KEY=made/up-4f9a"); kept[strings.TrimSpace(string(got.Stdout))] != "KEY=[redacted]" || len(r.Notes()) != 1 {
		t.Errorf("a text blob gave %q and the notes %q, and kept %q", got.Stdout, r.Notes(), kept)
	}
}
