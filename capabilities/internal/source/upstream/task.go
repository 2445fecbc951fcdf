package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities/internal/source"
)

const (
	tasksExtension = "io.modelcontextprotocol/tasks"

	minPollMs, usualPollMs, maxPollMs = 20, 500, 60000
)

// A task is a call that goes on after its request. In protocol 2025-11-25 the client asks for
// one, and fetches its result. In the later extension the server chooses, and a status holds all.
type task struct {
	ID      string  `json:"taskId"`
	Status  string  `json:"status"`
	Message string  `json:"statusMessage"`
	OldPoll float64 `json:"pollInterval"`
	Poll    float64 `json:"pollIntervalMs"`

	Requests map[string]inputRequest `json:"inputRequests"`
	Result   jsontext.Value          `json:"result"`
	Error    jsontext.Value          `json:"error"`
}

// followTask returns a call's answer as it is, or the result of the task that it announces.
func (s *session) followTask(ctx context.Context, call *source.Call, answer frame) (frame, error) {
	var made struct {
		task
		Wrapped    task   `json:"task"`
		ResultType string `json:"resultType"`
	}
	if len(answer.data) > maxOtherAnswer || decode(answer.data, &made) != nil {
		return answer, nil
	}
	id := made.Wrapped.ID
	if made.ResultType == "task" {
		id = made.ID
	} else if call.Kind != source.Task || id == "" {
		return answer, nil
	}
	answer.claim.Release()
	result, fate, err := s.awaitTask(ctx, call, id)
	if err == nil {
		return result, nil
	}
	if fate == source.Unanswered {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellWait)
		defer cancel()
		answer, _ = s.request(stopping, nil, "tasks/cancel", members{"taskId": id})
		answer.claim.Release()
	}
	return frame{}, fate.Mark(err)
}

// awaitTask polls. The fate is the call's: a poll that is refused says nothing of that.
func (s *session) awaitTask(ctx context.Context, call *source.Call, id string) (frame, source.Fate, error) {
	answered := map[string]bool{}
	for {
		answer, err := s.request(ctx, call, "tasks/get", members{"taskId": id})
		var t task
		if err == nil {
			err = decode(answer.data, &t)
		}
		if err == nil && t.Status == "completed" && present(t.Result) {
			return frame{t.Result, answer.claim}, source.Answered, nil
		}
		answer.claim.Release()
		switch {
		case err != nil:
		case t.Status == "working":
		case t.Status == "input_required" && !s.legacy():
			err = s.answerTask(ctx, call, id, t.Requests, answered)
		default:
			return s.endOfTask(ctx, call, id, t)
		}
		pause := time.Duration(min(max(cmp.Or(t.Poll, t.OldPoll, usualPollMs), minPollMs), maxPollMs)) * time.Millisecond
		if err == nil && !source.Sleep(ctx, pause) {
			err = context.Cause(ctx)
		}
		if err != nil {
			return frame{}, source.Unanswered, fmt.Errorf("waiting for its task: %w", err)
		}
	}
}

// endOfTask fetches an older server's result, which also brings its questions, or else words the failure.
func (s *session) endOfTask(ctx context.Context, call *source.Call, id string, t task) (_ frame, fate source.Fate, err error) {
	fate = source.Unanswered
	if t.Status == "failed" {
		fate = source.Answered
	}
	if refusal := (&message{Error: t.Error}).refusal(); refusal != nil {
		err = refusal
	} else if s.legacy() && t.Status != "cancelled" {
		var result frame
		if result, err = s.request(ctx, call, "tasks/result", members{"taskId": id}); err == nil {
			return result, source.Answered, nil
		}
	}
	return frame{}, fate, errors.Join(fmt.Errorf("its task gave no result (%s)", cmp.Or(t.Message, t.Status)), err)
}

// answerTask answers each question once: a status may still hold one that has its answer.
func (s *session) answerTask(ctx context.Context, call *source.Call, id string, requests map[string]inputRequest, answered map[string]bool) error {
	maps.DeleteFunc(requests, func(key string, _ inputRequest) bool { return answered[key] })
	responses, err := answerAll(ctx, call, s.server.config.Roots, requests)
	if err != nil || len(responses) == 0 {
		return err
	}
	for key := range responses {
		answered[key] = true
	}
	answer, err := s.request(ctx, call, "tasks/update", members{"taskId": id, "inputResponses": responses})
	answer.claim.Release()
	return err
}
