package server

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/telemetry"
)

// start begins a run and attends it.
func (s *Server) start(ctx context.Context, req *mcp.CallToolRequest, request engine.Request) *mcp.CallToolResult {
	request.Parent = telemetry.ParentIn(ctx)
	client := s.askerOf(req)
	request.Caller, request.Elicits = caller(req), client.Forms || client.URLs
	request.Session = s.sessionOf(req)
	run, err := s.engine.Start(request)
	if err != nil {
		return refusal("%v; nothing was run", err)
	}
	return s.attend(ctx, req, run, roundsOnRoots(req))
}

// attend waits for a run's next report. round counts the input requests since the client's own call.
func (s *Server) attend(ctx context.Context, req *mcp.CallToolRequest, run *engine.Run, round int) *mcp.CallToolResult {
	client := s.askerOf(req)
	attendant := client.attendant(ctx, round)
	ctx, untie := s.tieToClient(ctx, req, run)
	defer untie()
	ctx, forget := s.untilCancelled(ctx, req)
	defer forget()
	defer reportProgress(ctx, req, run.Activity)()
	if !client.InputRequests {
		attendant.Ask = func(q *engine.Question) { client.askInline(ctx, req.Session, q) }
	}
	return s.reply(run, run.Attend(ctx, attendant), client, round)
}

// attendant takes the context of a request, which ends when its reply has been sent.
func (a asker) attendant(request context.Context, round int) engine.Attendant {
	return engine.Attendant{CanAsk: a.canAsk, Carries: a.InputRequests && round < maxRounds, Resumes: true, Delivery: request}
}

func (s *Server) reply(run *engine.Run, report engine.Report, client asker, round int) *mcp.CallToolResult {
	if len(report.Questions) == 0 {
		return s.result(report)
	}
	result := &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{}, RequestState: fmt.Sprintf("%s round %d", run.ID(), round+1)}
	for _, q := range report.Questions {
		result.InputRequests[q.ID] = client.params(q)
	}
	return result
}

func reportProgress(ctx context.Context, req *mcp.CallToolRequest, activity func() string) (stop func()) {
	if req.Params.GetProgressToken() == nil {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for seconds := 1; ; seconds++ {
			select {
			case <-stopping:
				return
			case <-time.After(time.Second):
			}
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: req.Params.GetProgressToken(), Progress: float64(seconds), Message: activity(),
			})
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func (s *Server) result(report engine.Report) *mcp.CallToolResult {
	result := textResult(report.Text)
	meta := map[string]any{"calls": len(report.Calls)}
	result.Meta = mcp.Meta{"toolpipe/run": meta}
	if report.Resume != "" {
		meta["resume"] = report.Resume
		return result
	}
	meta["exitCode"], meta["durationMs"] = report.Status, report.Duration.Milliseconds()
	result.IsError = report.Status != 0
	if report.Reply != nil {
		result.StructuredContent = json.RawMessage(report.Reply)
	}
	for _, image := range report.Images {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: image.MIMEType, Data: image.Data})
	}
	if s.OnReport != nil {
		s.OnReport(report)
	}
	return result
}
