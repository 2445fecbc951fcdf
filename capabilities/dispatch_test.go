package capabilities

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/shell/command"
)

const tinyPNG = "\x89PNG\r\n\x1a\n pixels"

func TestNamesReachTheRightTool(t *testing.T) {
	b, s := newRig(t, `{"allow": ["*"]}`, Config{})
	other := addRecorder(t, b, "My Server", newRecorder("get checks", "get-checks", "get_checks", "a.b/c", "API-post_page", "查询"))
	r := b.Begin(RunOptions{})
	for _, line := range []string{
		"s.getChecks", "s get-checks --pr-number 9007199254740993", "My_Server.get_checks", "my-server.get-checks",
		"My_Server.get_checks_2", "My_Server.a_b_c", "myServer api_post_page", "My_Server.查询",
	} {
		expectLine(t, r, line, 0, "")
		if name := strings.Fields(line)[0]; !r.Has(t.Context(), name) {
			t.Errorf("%s is no command", name)
		}
	}
	expectLine(t, r, "My_Server.getChecks", 127, "did you mean")
	expectLine(t, r, "s.get_checks --prNumber x", 2, "Usage: s.get_checks [--repo TEXT]")
	s.expect(t, "get_checks {}", `get_checks {"prNumber":9007199254740993}`)
	other.expect(t, "get_checks {}", "get-checks {}", "get checks {}", "a.b/c {}", "API-post_page {}", "查询 {}")
}

func TestUnknownNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newRig(t, `{"deny": ["*.delete_*"]}`, Config{})
		addRecorder(t, b, "github", newRecorder("get_issue", "delete_issue"))
		addRecorder(t, b, "slow", &recorder{starting: make(chan struct{})})
		addRecorder(t, b, "broken", &recorder{})
		synctest.Wait() // a command that waited for the slow server would now deadlock
		r := b.Begin(RunOptions{})
		for _, name := range []string{"github.get_isue", "gihtub.get_issue", "get_issue", "mcp__github__get_issue", "s.get_checks.x"} {
			if reply := expectLine(t, r, name, 127, "did you mean"); reply.Note == "" || r.Has(t.Context(), name) {
				t.Errorf("%s: no note, or taken for a command", name)
			}
		}
		for _, name := range []string{"python3", "git", "run.sh", "./s.merge", "delete_issue", ".", strings.Repeat("x", 1<<20)} {
			if reply := runLine(t, r, name); reply.Status != 127 || reply.Stderr != "" || r.Has(t.Context(), name) {
				t.Errorf("%.40s: got %d %q", name, reply.Status, reply.Stderr)
			}
		}
		if reply := runLine(t, r, "github.delete_isue"); strings.Contains(reply.Stderr, "delete_issue") {
			t.Errorf("a denied tool is suggested: %s", reply.Stderr)
		}
		expectLine(t, r, "broken.get", 1, "no such program")
		expectLine(t, r, "github", 2, "github --help")
		expectLine(t, r, "github --help", 0, "github.get_issue  Does get_issue well.\n")
	})
}

func TestCallWaitsForItsServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newRig(t, `{}`, Config{})
		late := newRecorder("get")
		late.starting = make(chan struct{})
		addRecorder(t, b, "late", late)
		time.AfterFunc(time.Minute, func() { close(late.starting) })
		expectLine(t, b.Begin(RunOptions{}), "late.get", 0, "{}")
		late.setTools("get_new")
		expectLine(t, b.Begin(RunOptions{}), "late.get_new", 0, "{}")
	})
}

func TestOutput(t *testing.T) {
	text := func(texts ...string) (blocks []source.Block) {
		for _, text := range texts {
			blocks = append(blocks, source.Block{Text: text})
		}
		return blocks
	}
	image := source.Block{Data: []byte(tinyPNG), MIMEType: "image/png"}
	huge := strings.Repeat("0123456789abcde\n", 20<<20/16)
	for _, c := range []struct {
		structured string
		blocks     []source.Block
		want       string
	}{
		{"{\n \"z\": 9007199254740993, \"a\": 1.10, \"s\": \"\\u00e9 <\"\n}", text("One record."), `{"z":9007199254740993,"a":1.10,"s":"\u00e9 <"}` + "\n"},
		{`{"content":"a\nb"}`, text("a\nb"), "a\nb\n"},
		{`{"result":"[1.10]"}`, text("[1.10]"), "[1.10]\n"},
		{`{"result":"a"}`, text("Done."), `{"result":"a"}` + "\n"},
		{`{"result":"a","n":1}`, text("a"), `{"result":"a","n":1}` + "\n"},
		{``, text("a", "b\n", "c"), "a\nb\nc\n"},
		{``, nil, ""},
		{``, text(huge), huge},
		{``, append(text("Taken."), image), "Taken.\n/calls/1-s.get_checks-1.png\n"},
		{`{"data":"` + base64.StdEncoding.EncodeToString(image.Data) + `"}`, []source.Block{image}, "/calls/1-s.get_checks-1.png\n"},
	} {
		b, s := newRig(t, `{}`, Config{})
		s.always(&source.Result{Structured: []byte(c.structured), Blocks: c.blocks})
		kept := map[string]string{}
		r := b.Begin(RunOptions{Keep: func(name string, content []byte) (string, error) {
			kept["/calls/"+name] = string(content)
			return "/calls/" + name, nil
		}})
		if got := runLine(t, r, "s.get_checks"); string(got.Stdout) != c.want || got.Status != 0 {
			t.Errorf("got %.100q %s, want %.100q", got.Stdout, got.Stderr, c.want)
		}
		if path := r.Calls()[0].ResultPath; strings.TrimSuffix(kept[path], "\n") != strings.TrimSuffix(c.want, "\n") {
			t.Errorf("%s holds %.100q, want %.100q", path, kept[path], c.want)
		}
	}
}

func TestFailuresAreNoted(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	r := b.Begin(RunOptions{})
	s.always(textResult("rate limit\nretry later", true))
	if reply := expectLine(t, r, "s.get_checks", 1, "s.get_checks: rate limit\nretry later\n"); reply.Note != "s.get_checks: rate limit" || len(reply.Stdout) > 0 {
		t.Errorf("got %+v", reply)
	}
	s.answer = func(context.Context, source.Call) (*source.Result, error) { return nil, errors.New("it exited") }
	expectLine(t, r, "s.get_checks", 1, "it exited")
	if call := r.Calls()[1]; !call.Sent || call.Status != 1 || call.Error != "it exited" {
		t.Errorf("got %+v", call)
	}
	s.answer = func(context.Context, source.Call) (*source.Result, error) { panic("a fault") }
	expectLine(t, r, "s.get_checks", 1, "internal error")
}

func TestAScreenshotCanBeShown(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	s.always(&source.Result{Blocks: []source.Block{{Data: []byte(tinyPNG), MIMEType: "image/png"}}})
	r := b.Begin(RunOptions{})
	files := map[string][]byte{"notes": []byte("text")}
	run := func(args ...string) command.Reply {
		return r.Run(t.Context(), command.Request{
			Args:      args,
			ReadFile:  func(name string) ([]byte, error) { return files[name], nil },
			WriteFile: func(name string, content []byte) error { files[name] = content; return nil },
		})
	}
	path := strings.TrimSpace(string(run("s.get_checks").Stdout))
	if got := run("show", "notes"); got.Status != 1 {
		t.Errorf("text was shown: %+v", got)
	}
	if got := run(append([]string{"show"}, slices.Repeat([]string{path}, 50)...)...); got.Status != 1 {
		t.Errorf("no bound on images: %+v", got)
	}
	if images := r.Images(); len(images) != maxImages || string(images[0].Data) != tinyPNG || images[0].MIMEType != "image/png" {
		t.Errorf("got %d images", len(images))
	}
	exposed := b.Begin(RunOptions{})
	if got := exposed.Call(t.Context(), "s.get_checks", nil); got.Status != 0 || len(exposed.Images()) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestElicitationNamesItsServer(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	s.answer = func(ctx context.Context, call source.Call) (*source.Result, error) {
		answer, err := call.Elicit(ctx, &mcp.ElicitParams{Message: "which?"})
		return textResult(answer.Action, false), err
	}
	r := b.Begin(RunOptions{Elicit: func(_ context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: server + " asks " + params.Message}, nil
	}})
	expectLine(t, r, "s.get_checks", 0, "s asks which?")
}

func TestFuncs(t *testing.T) {
	b, _ := newRig(t, `{}`, Config{})
	type input struct {
		ID   int64  `json:"id" jsonschema:"which one"`
		Mode string `json:"mode,omitempty"`
	}
	type output struct {
		Next int64 `json:"next"`
	}
	next := func(_ context.Context, in input) (output, error) {
		switch in.Mode {
		case "panic":
			panic("boom")
		case "fail":
			return output{}, errors.New("no luck")
		}
		return output{in.ID + 1}, nil
	}
	greet := func(context.Context, struct{}) (string, error) { return "hello", nil }
	if err := errors.Join(AddFunc(b, Func{Name: "app.next", ReadOnly: true}, next), AddFunc(b, Func{Name: "app.greet"}, greet)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"app.next", "s.next", "next"} {
		if AddFunc(b, Func{Name: name}, next) == nil {
			t.Errorf("%s was added", name)
		}
	}
	r := b.Begin(RunOptions{})
	expectLine(t, r, "app.next --id 9007199254740992", 0, `{"next":9007199254740993}`+"\n")
	expectLine(t, r, "app.next", 2, "--id is required")
	expectLine(t, r, "app.next --id 1 --mode fail", 1, "no luck")
	expectLine(t, r, "app.next --id 1 --mode panic", 1, "panic: boom")
	expectLine(t, r, "app.next --help", 0, "--id INT (required)  which one")
	expectLine(t, r, "app.next --help", 0, "Result: {next: integer}")
	expectLine(t, r, "app.greet", 126, "needs approval")
}
