package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/policy"
)

const (
	firstWithInputRequests = "2026-07-28"

	// The Go SDK's client gives up after this many rounds of one call.
	maxRounds = 9

	restOfRun = "restOfRun"
	endRun    = "endRun"
)

var approvalForm = map[string]any{"type": "object", "properties": map[string]any{
	restOfRun: map[string]any{"type": "boolean", "title": "Allow this tool for the rest of the run", "default": false},
	endRun:    map[string]any{"type": "boolean", "title": "Refuse this call, and end the run", "default": false},
}}

// An asker is how a request's client can put questions to the person.
type asker struct {
	Approvals, Forms, URLs bool
	InputRequests          bool // questions go in a result, and the answers come with a retry
}

func (s *Server) askerOf(req *mcp.CallToolRequest) asker {
	client := asker{InputRequests: req.ProtocolVersion() >= firstWithInputRequests}
	if can := req.ClientCapabilities(); can != nil && can.Elicitation != nil {
		client.URLs = can.Elicitation.URL != nil
		client.Forms = can.Elicitation.Form != nil || !client.URLs
		client.Approvals = client.Forms && !s.engine.CatalogFor(caller(req)).ApprovesOutside()
	}
	return client
}

func (a asker) canAsk(q *engine.Question) bool {
	switch {
	case q.Approval != nil:
		return a.Approvals
	case q.Upstream.Mode == "url":
		return a.URLs
	}
	return a.Forms
}

func (a asker) params(q *engine.Question) *mcp.ElicitParams {
	if q.Approval != nil {
		return &mcp.ElicitParams{Mode: "form", Message: q.Approval.Text(), RequestedSchema: approvalForm}
	}
	params := *q.Upstream
	if params.Mode == "url" && !a.InputRequests && params.ElicitationID == "" {
		params.ElicitationID = q.ID // which only the older protocol has, and demands
	}
	return &params
}

// askInline asks an older client. The question stays open if the request ends first.
func (a asker) askInline(request context.Context, session *mcp.ServerSession, q *engine.Question) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request)) // by its values, HTTP sends the question on its stream
	defer cancel()
	defer context.AfterFunc(q.Context(), cancel)()
	reply, err := session.Elicit(ctx, a.params(q))
	if err != nil {
		q.PassOver(fmt.Errorf("the client could not ask: %w", err))
		return
	}
	settle(q, reply)
}

// settle takes a client's reply. To an approval, cancel is nobody's answer: it is what a
// client with no person at it says.
func settle(q *engine.Question, reply *mcp.ElicitResult) {
	switch {
	case reply != nil && q.Approval == nil:
		q.Reply(reply)
	case reply == nil || reply.Action != "accept" && reply.Action != "decline":
		q.PassOver(errors.New("the client gave no answer to the question"))
	case reply.Content[endRun] == true:
		q.Decide(policy.RefuseAndEnd)
	case reply.Action == "decline":
		q.Decide(policy.Refuse)
	case reply.Content[restOfRun] == true:
		q.Decide(policy.AllowForRun)
	default:
		q.Decide(policy.AllowOnce)
	}
}

// continueRound takes the answers of a client that calls again after input requests.
func (s *Server) continueRound(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
	var id string
	var round int
	if _, err := fmt.Sscanf(req.Params.RequestState, "%s round %d", &id, &round); err != nil {
		return refusal("this request state is not one of toolpipe's; nothing was run")
	}
	answers := map[string]*mcp.ElicitResult{}
	for question, response := range req.Params.InputResponses {
		answers[question], _ = response.(*mcp.ElicitResult)
	}
	return s.comeBack(ctx, req, visit{Run: id, Round: round, Answers: answers})
}
