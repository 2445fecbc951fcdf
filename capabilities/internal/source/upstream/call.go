package upstream

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

const (
	maxRounds = 20 // of questions in one call
	busyPause = 100 * time.Millisecond
	maxBlocks = 100000
)

type callResult struct {
	Content    jsontext.Value `json:"content"`
	Structured jsontext.Value `json:"structuredContent"`
	ToolResult jsontext.Value `json:"toolResult"` // the first protocol's only field
	IsError    jsontext.Value `json:"isError"`

	Contents    jsontext.Value `json:"contents"`    // of a resource
	Description jsontext.Value `json:"description"` // of a prompt
	Messages    jsontext.Value `json:"messages"`

	ResultType    string         `json:"resultType"`
	InputRequests jsontext.Value `json:"inputRequests"`
	RequestState  string         `json:"requestState"`
}

func (s *session) call(ctx context.Context, call source.Call) (*source.Result, error) {
	if err := s.awaitRoots(ctx); err != nil {
		return nil, err
	}
	if len(call.Arguments) == 0 {
		call.Arguments = json.RawMessage("{}")
	}
	if call.Kind == source.StandIn {
		return s.callStandIn(ctx, &call)
	}
	params := members{"name": call.Tool, "arguments": call.Arguments}
	if call.Kind == source.Task && s.legacy() {
		params["task"] = members{}
	}
	return s.converse(ctx, &call, methodCall, params)
}

// converse makes a request, continues it for as long as the server asks for input, and
// follows it if it becomes a task.
func (s *session) converse(ctx context.Context, call *source.Call, method string, params members) (*source.Result, error) {
	for round := range maxRounds {
		answer, err := s.request(ctx, call, method, params)
		if round > 0 && source.FateOf(err) == source.Unsent {
			err = source.Unanswered.Mark(err) // the earlier rounds did arrive
		}
		if err == nil && method == methodCall {
			answer, err = s.followTask(ctx, call, answer)
		}
		if err != nil {
			return nil, err
		}
		result, more, err := readAnswer(answer.data, method)
		if result != nil {
			result.Claim = answer.claim
			return result, nil
		}
		answer.claim.Release()
		if err != nil {
			return nil, err
		}
		if len(more.requests) == 0 {
			source.Sleep(ctx, busyPause)
		}
		responses, err := answerAll(ctx, call, s.server.config.Roots, more.requests)
		if err != nil {
			return nil, err
		}
		params = maps.Clone(params)
		params["inputResponses"], params["requestState"] = responses, more.state
		if more.state == "" {
			delete(params, "requestState")
		}
	}
	return nil, fmt.Errorf("the server still asks for input after %d rounds", maxRounds)
}

// A continuation is what a server wants before it gives a result.
type continuation struct {
	requests map[string]inputRequest
	state    string
}

// readAnswer returns one of a result, a continuation and an error.
func readAnswer(raw jsontext.Value, method string) (*source.Result, continuation, error) {
	var answer callResult
	if raw.Kind() != '{' || decode(raw, &answer) != nil {
		return nil, continuation{}, errors.New("the server's answer is not a tool's result")
	}
	more := continuation{state: answer.RequestState}
	if len(answer.InputRequests) > maxOtherAnswer || present(answer.InputRequests) && decode(answer.InputRequests, &more.requests) != nil {
		return nil, more, errors.New("the server's request for input cannot be read")
	}
	if answer.ResultType == "input_required" || len(more.requests) > 0 {
		return nil, more, nil
	}
	convert := answer.convert
	switch method {
	case methodRead:
		convert = answer.resource
	case methodPrompt:
		convert = answer.prompt
	}
	result, err := convert()
	return result, more, err
}

func (r *callResult) convert() (*source.Result, error) {
	if r.ResultType != "" && r.ResultType != "complete" {
		return nil, fmt.Errorf("the server's answer is of a kind that toolpipe does not know, %q", r.ResultType)
	}
	result := &source.Result{IsError: r.IsError.Kind() == 't' || text(r.IsError) == "true"}
	if present(r.Structured) {
		result.Structured = json.RawMessage(r.Structured)
	} else if present(r.ToolResult) && !present(r.Content) {
		result.Structured = json.RawMessage(r.ToolResult)
	}
	if r.Content.Kind() != '[' {
		if present(r.Content) {
			result.Blocks = []source.Block{block(r.Content)}
		}
		return result, nil
	}
	blocks := elements(r.Content, maxBlocks+1)
	if len(blocks) > maxBlocks {
		return nil, fmt.Errorf("the result has more than %d blocks", maxBlocks)
	}
	for _, raw := range blocks {
		result.Blocks = append(result.Blocks, block(raw))
	}
	return result, nil
}

type content struct {
	Type     string   `json:"type"`
	Text     *string  `json:"text"`
	Data     *string  `json:"data"`
	Blob     *string  `json:"blob"`
	MIMEType string   `json:"mimeType"`
	Resource *content `json:"resource"`
}

// block converts one piece of content. A resource link, and whatever we do not
// know, stays JSON, so that nothing is lost.
func block(raw jsontext.Value) source.Block {
	if raw.Kind() == '"' {
		return source.Block{Text: text(raw)}
	}
	var c content
	if decode(raw, &c) == nil {
		kind := c.Type
		if kind == "resource" && c.Resource != nil {
			c = *c.Resource
		}
		encoded := cmp.Or(c.Data, c.Blob)
		switch {
		case c.Text != nil && (kind == "text" || kind == "resource" || kind == ""):
			return source.Block{Text: *c.Text}
		case encoded != nil && (kind == "image" || kind == "audio" || kind == "resource" || kind == "" && c.Blob != nil):
			if data, ok := fromBase64(*encoded); ok {
				return source.Block{Data: data, MIMEType: cmp.Or(c.MIMEType, "application/octet-stream")}
			}
		}
	}
	line := raw.Clone()
	_ = line.Compact(lenient)
	return source.Block{Text: string(line)}
}

// fromBase64 also takes what servers get wrong: no padding, the URL alphabet, a data: URL.
func fromBase64(encoded string) ([]byte, bool) {
	if strings.HasPrefix(encoded, "data:") {
		_, encoded, _ = strings.Cut(encoded, ",")
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	return data, err == nil
}
