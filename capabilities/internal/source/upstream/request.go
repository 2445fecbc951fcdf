package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/jsontree"
	"github.com/toolpipe/toolpipe/internal/telemetry"
)

const (
	methodList   = "tools/list"
	methodCall   = "tools/call"
	methodRead   = "resources/read"
	methodPrompt = "prompts/get"

	// carrier is the method that the SDK takes any other exchange for.
	carrier = "toolpipe/exchange"
)

// members are a request's params. The SDK's types have no room for a task, or for an empty cursor.
type members map[string]any

type ownParams struct {
	mcp.ParamsBase
	members members
}

func (p *ownParams) MarshalJSON() ([]byte, error) {
	all := members{}
	maps.Copy(all, p.members)
	if len(p.Meta) > 0 {
		all["_meta"] = p.Meta
	}
	return jsontree.Marshal(all)
}

// send hands an exchange to the SDK. Tools go by its own calls, since it keeps their
// pages, by cursor, to know which arguments to repeat in headers.
func (ex *exchange) send(client *mcp.ClientSession) (err error) {
	switch ex.method {
	case methodList:
		_, err = client.ListTools(ex.ctx, &mcp.ListToolsParams{Cursor: fmt.Sprint(ex.params)})
	case methodCall:
		_, err = client.CallTool(ex.ctx, &mcp.CallToolParams{Name: ex.call.Tool})
	default:
		_, err = mcp.CallCustomMethod[*mcp.ParamsBase, *mcp.ResultBase](ex.ctx, client, carrier, &mcp.ParamsBase{})
	}
	return err
}

// carryExchanges has a client send each exchange's own method and params, with the _meta that the SDK adds.
func carryExchanges(client *mcp.Client) (err error) {
	for _, method := range []string{carrier, "tasks/get", "tasks/result", "tasks/update", "tasks/cancel"} {
		err = errors.Join(err, mcp.AddSendingCustomMethod[*mcp.ParamsBase, *mcp.ResultBase](client, method))
	}
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ex := exchangeIn(ctx)
			if ex == nil || strings.HasPrefix(method, "notifications/") {
				return next(ctx, method, req)
			}
			params := &ownParams{mcp.ParamsBase{Meta: telemetry.WithMeta(ctx, req.GetParams().GetMeta())}, ex.params}
			result, err := next(ctx, ex.method, &mcp.ClientRequest[*ownParams]{Session: req.GetSession().(*mcp.ClientSession), Params: params})
			if method == carrier {
				result = &mcp.ResultBase{}
			}
			return result, err
		}
	})
	return err
}
