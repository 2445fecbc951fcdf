package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

const (
	methodElicit = "elicitation/create"
	callKey      = "toolpipe/call" // in a question's _meta, from the tap to answerInline

	// A server may go on with a cancelled call, and its question must not reach
	// whoever calls next.
	abandonedFor = 5 * time.Minute
)

type abandonedCall struct {
	run string
	at  time.Time
}

// abandon remembers a call that ended unanswered. The caller holds the mutex.
func (s *session) abandon(ex *exchange) {
	s.forgetAbandoned()
	s.abandoned[ex.id] = abandonedCall{ex.call.Run, time.Now()}
}

func (s *session) forgetAbandoned() {
	maps.DeleteFunc(s.abandoned, func(_ int64, call abandonedCall) bool { return time.Since(call.at) > abandonedFor })
}

// asker returns the call on whose behalf a question is asked, or nil if it might
// be another run's. The caller holds the mutex.
func (s *session) asker() *exchange {
	var oldest *exchange
	var runs []string
	for _, ex := range s.pending {
		if ex.call == nil {
			continue
		}
		runs = append(runs, ex.call.Run)
		if oldest == nil || ex.id < oldest.id {
			oldest = ex
		}
	}
	s.forgetAbandoned()
	for _, call := range s.abandoned {
		runs = append(runs, call.run)
	}
	if len(runs) > 1 && (runs[0] == "" || len(slices.Compact(runs)) > 1) {
		return nil
	}
	return oldest
}

// attribute writes into a question which call it belongs to, over anything that
// the server put there. That is settled on arrival, while the calls in flight
// are still those that the server knew of.
func (s *session) attribute(params jsontext.Value, on *exchange) jsontext.Value {
	var question mcp.ElicitParams
	_ = json.Unmarshal(params, &question)
	if question.Meta == nil {
		question.Meta = mcp.Meta{}
	}
	question.Meta[callKey] = nil
	s.mu.Lock()
	if on == nil {
		on = s.asker()
	}
	if on != nil {
		question.Meta[callKey] = on.id
	}
	s.mu.Unlock()
	params, _ = json.Marshal(&question)
	return params
}

// answerInline answers a question that the server sent as a request of its own.
func (s *session) answerInline(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	id, _ := req.Params.Meta[callKey].(float64)
	delete(req.Params.Meta, callKey)
	s.mu.Lock()
	ex := s.pending[int64(id)]
	s.mu.Unlock()
	if ex == nil {
		return ask(ctx, nil, req.Params)
	}
	asking, cancel := context.WithCancel(ex.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	return ask(asking, ex.call, req.Params)
}

func ask(ctx context.Context, call *source.Call, question *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	if call == nil || call.Elicit == nil {
		return &mcp.ElicitResult{Action: "cancel"}, nil // decline would be the person's choice
	}
	return call.Elicit(ctx, question)
}

type inputRequest struct {
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
}

// answerAll answers the questions that the server returned in place of a result.
func answerAll(ctx context.Context, call *source.Call, roots *Roots, requests map[string]inputRequest) (mcp.InputResponseMap, error) {
	answers := mcp.InputResponseMap{}
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		request := requests[key]
		if request.Method == methodRoots && roots != nil {
			list, err := roots.list(ctx)
			if err != nil {
				return nil, err
			}
			answers[key] = list
			continue
		}
		var question mcp.ElicitParams
		if request.Method != methodElicit || json.Unmarshal(request.Params, &question) != nil {
			return nil, fmt.Errorf("the server needs an answer to %s, which toolpipe cannot give", request.Method)
		}
		answer, err := ask(ctx, call, &question)
		if err != nil {
			return nil, fmt.Errorf("passing on the server's question: %w", err)
		}
		answers[key] = answer
	}
	return answers, nil
}
