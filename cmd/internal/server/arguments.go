package server

import (
	"encoding/json"
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
)

// clientArguments are those that a client adds to every tool's, for its own use.
type clientArguments struct {
	WaitForPrevious jsontext.Value `json:"wait_for_previous"` // Gemini CLI
}

// decodeArguments refuses an argument that it does not know: a misspelt dry_run must not run for real.
func decodeArguments(req *mcp.CallToolRequest, into any) error {
	if len(req.Params.Arguments) == 0 {
		return nil
	}
	return explainArguments(req.Params.Name, jsonv2.Unmarshal(req.Params.Arguments, into, jsonv2.RejectUnknownMembers(true)))
}

var argumentNames = map[string]string{
	"search":  "query, limit, detail and regex",
	"execute": "script, workspace, timeout_seconds, dry_run, resume and cancel",
}

func explainArguments(tool string, err error) error {
	wrong, ok := errors.AsType[*jsonv2.SemanticError](err)
	switch {
	case !ok || wrong.JSONPointer == "":
		return err
	case errors.Is(wrong.Err, jsonv2.ErrUnknownName):
		return fmt.Errorf("unknown argument %q: %s takes %s", wrong.JSONPointer.LastToken(), tool, argumentNames[tool])
	}
	kinds := map[string]string{"string": "a string", "bool": "true or false", "int": "a whole number", "float64": "a number"}
	return fmt.Errorf("the argument %q must be %s", wrong.JSONPointer.LastToken(), kinds[wrong.GoType.Kind().String()])
}

// withoutClientArguments takes out what [clientArguments] names, unless it is the tool's own.
// All else stays byte for byte, so that the broker sees a key that stands twice.
func withoutClientArguments(arguments json.RawMessage, tool capabilities.Tool) json.RawMessage {
	var split struct {
		clientArguments
		Others jsontext.Value `json:",embed"`
	}
	var schema struct {
		Properties clientArguments `json:"properties"`
	}
	if jsonv2.Unmarshal(arguments, &split) != nil || split.WaitForPrevious == nil ||
		jsonv2.Unmarshal(tool.InputSchema, &schema) == nil && schema.Properties.WaitForPrevious != nil {
		return arguments
	}
	return json.RawMessage(split.Others)
}
