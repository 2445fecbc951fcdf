package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/engine"
)

// A run is one script or exposed call. It can outlive the request that started it:
// it is then parked, until another request takes it up.
type run struct {
	server *Server
	caller string
	cancel context.CancelCauseFunc
	calls  atomic.Int64

	done   chan struct{}
	report engine.Report // set before done closes

	asked     chan struct{} // a question has been added
	mu        sync.Mutex
	questions []*question

	// While it is parked, under server.mu.
	keys   []string
	expiry *time.Timer

	rounds int // of input requests, since the client's own call
}

const (
	progressInterval = time.Second

	// Parallel jobs ask within moments of each other, and are put to the person together.
	gatherTime = 50 * time.Millisecond
)

var errDraining = errors.New("the server is shutting down")

// start begins a run and attends it.
func (s *Server) start(ctx context.Context, req *mcp.CallToolRequest, request engine.Request,
	do func(context.Context, engine.Request) engine.Report) *mcp.CallToolResult {
	runCtx, cancel := context.WithCancelCause(s.ctx)
	r := &run{server: s, caller: caller(req), cancel: cancel, done: make(chan struct{}), asked: make(chan struct{}, 1)}
	request.Caller, request.Ask = r.caller, r.askApproval
	request.OnCall = func(capabilities.Call) { r.calls.Add(1) }
	if client := clientOf(req); client.forms || client.urls {
		request.Elicit = r.askForUpstream
	}

	s.mu.Lock()
	draining := s.draining
	if !draining {
		s.runs.Go(func() {
			defer cancel(nil)
			if r.report = do(runCtx, request); s.OnReport != nil {
				s.OnReport(r.report)
			}
			close(r.done)
		})
	}
	s.mu.Unlock()
	if draining {
		cancel(nil)
		return refusal("%v; nothing was run", errDraining)
	}
	return r.attend(ctx, req)
}

// attend waits for the run to end, or for a question that this request cannot get answered.
func (r *run) attend(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
	r.server.countAttended(1)
	defer r.server.countAttended(-1)
	defer context.AfterFunc(ctx, func() { r.cancel(context.Canceled) })()
	if req.Params.GetProgressToken() != nil {
		defer r.reportProgress(ctx, req)()
	}
	for {
		if open := r.openQuestions(); len(open) > 0 {
			if paused := r.put(ctx, req); paused != nil {
				return paused
			}
			continue
		}
		select {
		case <-r.done:
			return reportResult(r.report)
		case <-r.asked:
		}
	}
}

// put takes the open questions to the person by the way that the client allows. It
// returns a result if the run has to be parked for that.
func (r *run) put(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
	client := clientOf(req)
	if open := r.openQuestions(); !client.inputRequests && len(open) > 0 && r.canPut(client, open[0]) {
		askInline(ctx, req.Session, open[0])
		return nil
	}
	time.Sleep(gatherTime)
	var throughClient []*question
	for _, q := range r.openQuestions() {
		if r.canPut(client, q) {
			throughClient = append(throughClient, q)
		} else if q.approval == nil {
			q.settle(answer{err: errors.New("the client cannot ask this kind of question")})
		}
	}
	switch {
	case len(throughClient) > 0 && !client.inputRequests:
		askInline(ctx, req.Session, throughClient[0])
		return nil
	case len(throughClient) > 0 && r.rounds < maxRounds:
		return r.pauseForInput(throughClient)
	}
	return r.pauseForResume(len(throughClient) > 0)
}

func (r *run) canPut(client clientAbilities, q *question) bool {
	switch {
	case q.approval != nil:
		return client.forms && r.server.engine.Config.Policy.Approvals != "outside"
	case q.params.Mode == "url":
		return client.urls
	}
	return client.forms
}

func (r *run) reportProgress(ctx context.Context, req *mcp.CallToolRequest) (stop func()) {
	stopped := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		tick := time.NewTicker(progressInterval)
		defer tick.Stop()
		for seconds := 1; ; seconds++ {
			select {
			case <-stopped:
				return
			case <-tick.C:
			}
			message := fmt.Sprintf("running for %d s; %d tool calls so far", seconds, r.calls.Load())
			if len(r.openQuestions()) > 0 {
				message = "waiting for the person"
			}
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: req.Params.GetProgressToken(), Progress: float64(seconds), Message: message})
		}
	})
	return func() { close(stopped); reporting.Wait() }
}

func (s *Server) countAttended(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attended += n
}
