package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

const (
	maxPages    = 5000
	maxTools    = 50000
	maxProblems = 50
)

type page struct {
	Tools      jsontext.Value `json:"tools"`
	NextCursor jsontext.Value `json:"nextCursor"`
}

// toolFields holds a tool, or its annotations, whatever the types of their values.
type toolFields struct {
	Name         jsontext.Value `json:"name"`
	Title        jsontext.Value `json:"title"`
	Description  jsontext.Value `json:"description"`
	InputSchema  jsontext.Value `json:"inputSchema"`
	OutputSchema jsontext.Value `json:"outputSchema"`
	Annotations  jsontext.Value `json:"annotations"`
	ReadOnlyHint jsontext.Value `json:"readOnlyHint"`
}

// A listing gathers the pages of a list. A faulty tool costs only itself.
type listing struct {
	source.List
	names map[string]bool
}

func (s *session) listTools(ctx context.Context) (*source.List, error) {
	l := listing{names: map[string]bool{}}
	cursor, seen, size := "", map[string]bool{}, 0
	for len(seen) < maxPages && len(l.Tools) <= maxTools {
		answer, err := s.request(ctx, nil, func(ctx context.Context) error {
			_, err := s.client.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			return err
		})
		if refusal, ok := errors.AsType[*rpcError](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound &&
			s.client.InitializeResult().ProtocolVersion <= lastLegacyVersion {
			return &source.List{Problems: []string{"the server offers no tools"}}, nil
		}
		if err != nil {
			return nil, fmt.Errorf("listing its tools: %w", err)
		}
		answer.claim.Release() // a list is kept, and has a bound of its own
		if size += len(answer.data); size > s.frameLimit() {
			return nil, &policy.LimitError{Key: "resultMB", Value: float64(s.server.config.ResultMB), What: "its list of tools is too large"}
		}
		var p page
		if decode(s.server.secrets.Bytes(answer.data), &p) != nil || present(p.Tools) && p.Tools.Kind() != '[' {
			return nil, errors.New("its answer to tools/list is not a list of tools")
		}
		seen[cursor] = true
		cursor = text(p.NextCursor)
		for _, tool := range elements(p.Tools, maxTools+1) {
			l.add(tool, cursor != "" && seen[cursor])
		}
		if cursor != "" && seen[cursor] {
			l.problem("the list's pages go round in a circle; each tool was taken once")
		}
		if seen[cursor] && len(l.Tools) <= maxTools {
			return &l.List, nil
		}
	}
	return nil, fmt.Errorf("its list of tools does not end within %d pages and %d tools", maxPages, maxTools)
}

func (l *listing) problem(format string, args ...any) {
	if len(l.Problems) < maxProblems {
		l.Problems = append(l.Problems, fmt.Sprintf(format, args...))
	}
}

func (l *listing) add(raw jsontext.Value, repeatsExpected bool) {
	var fields, hints toolFields
	_ = decode(raw, &fields)
	_ = decode(fields.Annotations, &hints)
	tool := source.Tool{
		Name:         text(fields.Name),
		Title:        cmp.Or(text(fields.Title), text(hints.Title)),
		Description:  text(fields.Description),
		InputSchema:  object(fields.InputSchema),
		OutputSchema: object(fields.OutputSchema),
	}
	if tool.Name == "" {
		l.problem("a tool without a name was left out")
		return
	}
	if l.names[tool.Name] {
		if !repeatsExpected {
			l.problem("%q is listed twice; the first was taken", tool.Name)
		}
		return
	}
	hint := hints.ReadOnlyHint
	if tool.ReadOnly = hint.Kind() == 't'; present(hint) && hint.Kind() != 't' && hint.Kind() != 'f' {
		l.problem("the readOnlyHint of %q is not a boolean, so the tool counts as a write", tool.Name)
	}
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	l.names[tool.Name] = true
	l.Tools = append(l.Tools, tool)
}

// text returns a JSON string's value, and "" for anything else.
func text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	var s string
	_ = decode(value, &s)
	return s
}

func object(value jsontext.Value) json.RawMessage {
	if value.Kind() != '{' {
		return nil
	}
	return json.RawMessage(value)
}

// toolsWithHeaders cuts a page down to what the SDK needs of it: the schemas
// that have it repeat an argument in an HTTP header.
func toolsWithHeaders(result []byte) json.RawMessage {
	mark := []byte(`"x-mcp-header"`)
	type tool struct {
		Name        string          `json:"name"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
	var p page
	if bytes.Contains(result, mark) {
		_ = decode(result, &p)
	}
	tools := []tool{}
	for _, raw := range slices.DeleteFunc(elements(p.Tools, maxTools), func(raw jsontext.Value) bool { return !bytes.Contains(raw, mark) }) {
		var t tool
		if json.Unmarshal(raw, &t) == nil {
			tools = append(tools, t)
		}
	}
	stub, _ := json.Marshal(map[string]any{"tools": tools})
	return stub
}
