package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

const (
	maxProblems = 50

	// Whatever its ttlMs, a list stays fresh for minFresh, and for so many times what it took to read.
	minFresh, freshPerListing = time.Second, 20
)

// toolFields holds a tool, its annotations or its execution, whatever the types of their values.
type toolFields struct {
	Name         jsontext.Value `json:"name"`
	Title        jsontext.Value `json:"title"`
	Description  jsontext.Value `json:"description"`
	InputSchema  jsontext.Value `json:"inputSchema"`
	OutputSchema jsontext.Value `json:"outputSchema"`
	Annotations  jsontext.Value `json:"annotations"`
	ReadOnlyHint jsontext.Value `json:"readOnlyHint"`
	Execution    jsontext.Value `json:"execution"`
	TaskSupport  jsontext.Value `json:"taskSupport"`
}

// A listing gathers a list. A faulty tool costs only itself.
type listing struct {
	source.List
	names map[string]bool
}

func (s *session) offers() *mcp.ServerCapabilities {
	return cmp.Or(s.client.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
}

// list reads the server's tools and prompts.
func (s *session) list(ctx context.Context) (*source.List, error) {
	began, offers := time.Now(), s.offers()
	tools, err := s.readPages(ctx, nil, methodList, "tools")
	_, refused := errors.AsType[*rpcError](err)
	toolless := isUnknownMethod(err) && s.legacy() || refused && offers.Tools == nil && (offers.Resources != nil || offers.Prompts != nil)
	if err != nil && !toolless {
		return nil, fmt.Errorf("listing its tools: %w", err)
	}
	l := listing{names: map[string]bool{}}
	l.Instructions = s.server.secrets.Text(s.client.InitializeResult().Instructions)
	for _, tool := range tools.items {
		l.add(tool)
	}
	if tools.circular {
		l.problem("the list's pages go round in a circle; each tool was taken once")
	}
	s.addStandIns(ctx, &l)
	if toolless && len(l.Tools) == 0 {
		l.problem("the server offers no tools")
	}
	// Zero is what a server says by default, and one that tells of changes needs no asking.
	if tells := offers.Tools != nil && offers.Tools.ListChanged; tools.ttl > 0 || tools.ttl == 0 && !tells {
		s.staleAt.Store(new(time.Now().Add(max(tools.ttl, minFresh, freshPerListing*time.Since(began)))))
	}
	return &l.List, nil
}

// expireList has the list read again if its time is up.
func (s *session) expireList() {
	if at := s.staleAt.Load(); at != nil && time.Now().After(*at) && s.staleAt.CompareAndSwap(at, new(time.Now().Add(s.server.timing.report))) {
		s.noteChange()
	}
}

func isUnknownMethod(err error) bool {
	refusal, ok := errors.AsType[*rpcError](err)
	return ok && refusal.Code == jsonrpc.CodeMethodNotFound
}

func (l *listing) problem(format string, args ...any) {
	if len(l.Problems) < maxProblems {
		l.Problems = append(l.Problems, fmt.Sprintf(format, args...))
	}
}

func (l *listing) add(raw jsontext.Value) {
	var fields, hints, execution toolFields
	_ = decode(raw, &fields)
	_ = decode(fields.Annotations, &hints)
	_ = decode(fields.Execution, &execution)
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
		l.problem("%q is listed twice; the first was taken", tool.Name)
		return
	}
	hint := hints.ReadOnlyHint
	tool.ReadOnly = hint.Kind() == 't'
	if present(hint) && hint.Kind() != 't' && hint.Kind() != 'f' {
		l.problem("the readOnlyHint of %q is not a boolean, so the tool counts as a write", tool.Name)
	}
	if text(execution.TaskSupport) == "required" {
		tool.Kind = source.Task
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
	var p map[string]jsontext.Value
	if bytes.Contains(result, mark) {
		_ = decode(result, &p)
	}
	tools := []tool{}
	for _, raw := range slices.DeleteFunc(elements(p["tools"], maxItems), func(raw jsontext.Value) bool { return !bytes.Contains(raw, mark) }) {
		var t tool
		if json.Unmarshal(raw, &t) == nil {
			tools = append(tools, t)
		}
	}
	stub, _ := json.Marshal(map[string]any{"tools": tools})
	return stub
}
