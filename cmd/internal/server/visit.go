package server

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/fleet"
)

// A visit is a request that comes back for a run. It holds all that the run's own replica needs to serve it.
type visit struct {
	Caller, Session, Run string
	Client               asker
	Round                int // of input requests, since the client's own call
	Cancel               bool
	Answers              map[string]*mcp.ElicitResult // by question
}

// A relayedResult keeps structured content as it is, where the SDK would round its numbers.
type relayedResult struct {
	Result     *mcp.CallToolResult
	Structured json.RawMessage `json:",omitempty"`
}

// comeBack serves a visit here, or has the run's replica serve it.
func (s *Server) comeBack(ctx context.Context, req *mcp.CallToolRequest, v visit) *mcp.CallToolResult {
	v.Caller, v.Session, v.Client = caller(req), s.sessionOf(req), s.askerOf(req)
	run, err := s.engine.Find(v.Caller, v.Run)
	if elsewhere, ok := errors.AsType[*engine.Elsewhere](err); ok {
		result, err := s.relayVisit(ctx, req, elsewhere, v)
		switch {
		case errors.Is(err, fleet.ErrOwnerGone):
			return s.comeBack(ctx, req, v) // for the account of what it had done
		case err != nil:
			return refusal("%v. The run goes on in another replica; call execute with {\"resume\": %q}", err, v.Run)
		}
		return result
	}
	if err != nil {
		return refusal("%v", err)
	}
	v.actOn(run)
	return s.attend(ctx, req, run, v.Round)
}

func (v visit) actOn(run *engine.Run) {
	if v.Cancel {
		run.Cancel()
	}
	for _, q := range run.Questions() {
		if reply, answered := v.Answers[q.ID]; answered && v.Client.canAsk(q) {
			settle(q, reply)
		}
	}
}

func (s *Server) relayVisit(ctx context.Context, req *mcp.CallToolRequest, elsewhere *engine.Elsewhere, v visit) (*mcp.CallToolResult, error) {
	defer reportProgress(ctx, req, func() string { return "waiting for the run, on another replica" })()
	ctx, untie := s.untilCancelled(ctx, req)
	defer untie()
	request, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	reply, err := elsewhere.Relay(ctx, request)
	if err != nil {
		return nil, err
	}
	var relayed relayedResult
	if err := json.Unmarshal(reply, &relayed); err != nil {
		return nil, err
	}
	if relayed.Structured != nil {
		relayed.Result.StructuredContent = relayed.Structured
	}
	return relayed.Result, nil
}

// serveVisit is the other end of relayVisit.
func (s *Server) serveVisit(ctx context.Context, request []byte) []byte {
	var v visit
	var run *engine.Run
	err := json.Unmarshal(request, &v)
	if err == nil {
		run, err = s.engine.Find(v.Caller, v.Run)
	}
	result := refusal("%v", err)
	if err == nil {
		v.actOn(run)
		run.JoinSession(v.Session)
		result = s.reply(run, run.Attend(ctx, v.Client.attendant(ctx, v.Round)), v.Client, v.Round)
	}
	structured, _ := result.StructuredContent.(json.RawMessage)
	result.StructuredContent = nil
	reply, _ := json.Marshal(relayedResult{result, structured}) // the fleet reports a missing reply
	return reply
}
