package capabilities

import (
	"context"
	"encoding/base64"
	"maps"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

func resultOf(structured string, texts ...string) *source.Result {
	result := &source.Result{Structured: []byte(structured)}
	for _, text := range texts {
		result.Blocks = append(result.Blocks, source.Block{Text: text})
	}
	return result
}

// runOver starts a run whose tools all answer with result, and returns its kept files.
func runOver(t *testing.T, result *source.Result) (*Run, map[string]string) {
	b, s := newRig(t, `{}`, Config{})
	s.always(result)
	kept := map[string]string{}
	return b.Begin(RunOptions{Keep: func(name string, content []byte) (string, error) {
		kept[name] = string(content)
		return "/calls/" + name, nil
	}}), kept
}

func TestTextStaysExact(t *testing.T) {
	for text, value := range map[string]string{
		"": `""`, "a": `"a"`, "two\n\n\n": `"two\n\n\n"`, `"quoted"`: `"\"quoted\""`, "a\r\n": `"a\r\n"`,
		"1.10": `1.10`, "1.10\n": `"1.10\n"`, " true": `" true"`, "null": `null`, "{ \"a\" : 1 }\n": `{"a":1}`,
	} {
		r, kept := runOver(t, resultOf("", text))
		if got := runLine(t, r, "s.get_checks --raw").Stdout; string(got) != text {
			t.Errorf("--raw gave %q for %q", got, text)
		}
		if got := runLine(t, r, "each:value s.get_checks").Stdout; string(got) != value {
			t.Errorf("each got %s for %q, want %s", got, text, value)
		}
		if got := runLine(t, r, "each:value s.get_checks --raw").Stdout; got[0] != '"' {
			t.Errorf("each --raw got %s for %q", got, text)
		}
		for name, content := range kept {
			if content != text {
				t.Errorf("%s holds %q, want %q", name, content, text)
			}
		}
	}
}

func TestTextBesideStructureIsKept(t *testing.T) {
	r, kept := runOver(t, resultOf(`{"cached":false}`, "We close at 17:45."))
	first, second := runLine(t, r, "s.get_checks"), runLine(t, r, "s.get_checks")
	if string(first.Stdout) != `{"cached":false}`+"\n" || !strings.Contains(first.Note, "/calls/1-s.get_checks-text.txt") || second.Note != "" {
		t.Errorf("got %+v, then %+v", first, second)
	}
	if kept["2-s.get_checks-text.txt"] != "We close at 17:45." {
		t.Errorf("kept %q", kept)
	}
	if got := r.Call(t.Context(), "s.get_checks", nil); got.Stderr != "We close at 17:45.\n" {
		t.Errorf("with no script, got %+v", got)
	}
}

func TestOnlyTextThatSaysMoreIsNoted(t *testing.T) {
	for result, more := range map[*source.Result]bool{
		resultOf(`{"a":"é","b":1}`, "{\n \"b\": 1, \"a\": \"\\u00e9\"}"): false,
		resultOf(`{"result":[{"a":1},"x"]}`, `{"a": 1}`, "x"):            false,
		resultOf(`{"message":"Done.","ok":true}`, "Done."):               false,
		resultOf(`{"id":15}`, "5"):                                       true,
		resultOf(`{"a":1}`, `{"a":1,"b":2}`):                             true,
		resultOf(`{"a":1}`, `{"a":1}`, "Only page 1 is shown."):          true,
	} {
		r, _ := runOver(t, result)
		if note := runLine(t, r, "s.get_checks").Note; (note != "") != more {
			t.Errorf("%s beside %+v: note %q", result.Structured, result.Blocks, note)
		}
	}
}

func TestAnErrorShowsAllItsParts(t *testing.T) {
	result := resultOf(`{"retryAfter":30}`, "rate limit")
	result.IsError, result.Blocks = true, append(result.Blocks, source.Block{Data: []byte(tinyPNG), MIMEType: "image/png"})
	r, _ := runOver(t, result)
	expectLine(t, r, "s.get_checks", 1, "rate limit\n{\"retryAfter\":30}\n/calls/1-s.get_checks-1.png\n")
}

func TestAToolThatPrintsAPath(t *testing.T) {
	r, kept := runOver(t, &source.Result{
		Structured: []byte(`{"data":"` + base64.StdEncoding.EncodeToString([]byte(tinyPNG)) + `","page":3}`),
		Blocks:     []source.Block{{Data: []byte(tinyPNG), MIMEType: "image/png"}},
	})
	r.broker.server("s").source.(*recorder).list.Tools[0].OutputSchema = []byte(`{"properties":{"data":{},"page":{}}}`)
	expectLine(t, r, "s.get_checks", 0, "/calls/1-s.get_checks-1.png\n")
	expectLine(t, r, "s.get_checks --help", 0, "Result: the path of a file\n")
	if kept["1-s.get_checks-data.json"] != `{"data":"","page":3}` {
		t.Errorf("kept %v", maps.Keys(kept))
	}
}

func TestAQuestionThatReachedNobodySaysSo(t *testing.T) {
	b, s := newRig(t, `{}`, Config{})
	s.answer = func(ctx context.Context, call source.Call) (*source.Result, error) {
		answer, err := call.Elicit(ctx, &mcp.ElicitParams{Message: "which?"})
		return textResult("the user chose "+answer.Action, false), err
	}
	reply := expectLine(t, b.Begin(RunOptions{}), "s.get_checks", 0, "the user chose cancel\ns.get_checks: the server asked \"which?\"")
	if !strings.Contains(reply.Note, "not the person's answer") {
		t.Errorf("the note is %q", reply.Note)
	}
}
