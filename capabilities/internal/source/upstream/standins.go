package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

const (
	resourcesList, resourcesRead = "resources_list", "resources_read"

	promptsWait = 5 * time.Second // for which a list of prompts may hold up the tools
)

func (l *listing) addStandIn(name, description, parameters string) {
	if !l.names[name] {
		schema := json.RawMessage(`{"type":"object","additionalProperties":false,` + parameters + `}`)
		l.Tools = append(l.Tools, source.Tool{Name: name, Description: description, InputSchema: schema, ReadOnly: true, Kind: source.StandIn})
	}
}

// addStandIns makes tools of what else the server offers. A tool of its own keeps its name.
func (s *session) addStandIns(ctx context.Context, l *listing) {
	if s.offers().Resources != nil {
		l.addStandIn(resourcesList, "List the server's resources. Prints {resources, resourceTemplates}.", `"properties":{}`)
		l.addStandIn(resourcesRead, "Read a resource by its URI. That is a listed one, a filled-in template, or that of a resource_link in a result.",
			`"properties":{"uri":{"type":"string"}},"required":["uri"]`)
	}
	if s.offers().Prompts == nil {
		return
	}
	l.addStandIn(source.PromptsList, "List the server's prompts. Prints {prompts}.", `"properties":{}`)
	l.addStandIn(source.PromptsGet, "Fill in one of the server's prompts. Prints {description, messages}.",
		`"properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":{"type":"string"}}},"required":["name"]`)
	ctx, cancel := context.WithTimeout(ctx, promptsWait)
	defer cancel()
	prompts, err := s.readPages(ctx, nil, "prompts/list", "prompts")
	if err != nil && !isUnknownMethod(err) {
		l.problem("its prompts cannot be listed: %v", s.server.secrets.Error(err))
	}
	for _, raw := range prompts.items {
		if prompt := new(mcp.Prompt); json.Unmarshal(raw, prompt) == nil && prompt.Name != "" {
			l.Prompts = append(l.Prompts, prompt)
		} else {
			l.problem("a prompt that cannot be read was left out")
		}
	}
}

func (s *session) callStandIn(ctx context.Context, call *source.Call) (*source.Result, error) {
	var params members
	if err := json.Unmarshal(call.Arguments, &params); err != nil {
		return nil, source.Unsent.Mark(err)
	}
	switch call.Tool {
	case resourcesRead:
		return s.converse(ctx, call, methodRead, params)
	case source.PromptsGet:
		return s.converse(ctx, call, methodPrompt, params)
	case source.PromptsList:
		return s.wholeLists(ctx, call, [2]string{"prompts/list", "prompts"})
	}
	return s.wholeLists(ctx, call, [2]string{"resources/list", "resources"}, [2]string{"resources/templates/list", "resourceTemplates"})
}

// wholeLists reads lists, each given as its method and its key, into one object. One that the server lacks is empty.
func (s *session) wholeLists(ctx context.Context, call *source.Call, lists ...[2]string) (*source.Result, error) {
	whole := map[string][]jsontext.Value{}
	for _, list := range lists {
		found, err := s.readPages(ctx, call, list[0], list[1])
		if err != nil && !isUnknownMethod(err) {
			return nil, err
		} else if found.circular {
			return nil, fmt.Errorf("the pages of its %s go round in a circle", list[1])
		}
		whole[list[1]] = append([]jsontext.Value{}, found.items...)
	}
	data, err := jsontree.Marshal(whole)
	return &source.Result{Structured: data}, err
}

// resource converts the contents of a resource, which are blocks without a type.
func (r *callResult) resource() (*source.Result, error) {
	if r.Contents.Kind() != '[' {
		return nil, errors.New("the server's answer is not the contents of a resource")
	}
	return (&callResult{Content: r.Contents}).convert()
}

func (r *callResult) prompt() (*source.Result, error) {
	if r.Messages.Kind() != '[' {
		return nil, errors.New("the server's answer is not the messages of a prompt")
	}
	data, err := jsontree.Marshal(members{"description": text(r.Description), "messages": r.Messages})
	if err != nil {
		return nil, err
	}
	return &source.Result{Structured: data}, nil
}
