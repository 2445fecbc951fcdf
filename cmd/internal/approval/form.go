package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type form struct {
	Properties map[string]field `json:"properties"`
	Required   []string         `json:"required"`
}

type field struct {
	Type        string `json:"type"`
	Description string `json:"description"`
	Enum        []any  `json:"enum"`
}

// Elicit puts an upstream server's own question to the person, a field at a time.
func (t *Terminal) Elicit(ctx context.Context, server string, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	var f form
	schema, err := json.Marshal(params.RequestedSchema)
	if err == nil {
		err = json.Unmarshal(schema, &f)
	}
	if err != nil {
		return nil, fmt.Errorf("its form cannot be shown on a terminal: %w", err)
	}
	message := strconv.Quote(strings.TrimSpace(params.Message + " " + params.URL))
	agreed, err := t.Prompt(ctx, fmt.Sprintf("\nThe server %s asks: %s\n[y] answer  [N] decline: ", server, message))
	if err != nil || !strings.HasPrefix(strings.ToLower(agreed), "y") {
		return &mcp.ElicitResult{Action: "decline"}, err
	}
	content := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(f.Properties)) {
		value, err := t.fill(ctx, name, f.Properties[name], slices.Contains(f.Required, name))
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[name] = value
		}
	}
	return &mcp.ElicitResult{Action: "accept", Content: content}, nil
}

// fill asks until it has a value of the field's type, or none for an optional field.
func (t *Terminal) fill(ctx context.Context, name string, f field, required bool) (any, error) {
	hint := f.Type
	if len(f.Enum) > 0 {
		hint = fmt.Sprint("one of ", f.Enum)
	}
	if !required {
		hint += ", optional"
	}
	for {
		line, err := t.Prompt(ctx, fmt.Sprintf("  %q: ", strings.TrimSpace(fmt.Sprintf("%s (%s) %s", name, hint, f.Description))))
		var value any
		switch {
		case err != nil || line == "" && !required:
			return nil, err
		case line != "" && f.Type == "string":
			return line, nil
		case json.Unmarshal([]byte(line), &value) == nil:
			return value, nil
		}
	}
}
