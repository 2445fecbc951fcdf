package ui

import (
	"context"
	"encoding/base64"
	"errors"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/demo"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/internal/engine"
)

// A report is what an agent would get back from a run, and what the run cost.
type report struct {
	Text       string    `json:"text"`
	Images     []string  `json:"images"` // as data URLs
	Status     int       `json:"status"`
	Abandoned  bool      `json:"abandoned"` // its page went away, which ended it
	DurationMS float64   `json:"durationMs"`
	Calls      []*call   `json:"calls"`
	OneAtATime demo.Cost `json:"oneAtATime"`
	Scripted   demo.Cost `json:"scripted"`
}

type call struct {
	ID          string  `json:"id"`     // its number in the run, or the id of the question that holds it up
	Awaits      string  `json:"awaits"` // "approval" or "answer", until it has ended
	Tool        string  `json:"tool"`
	Arguments   string  `json:"arguments"` // as text, because JavaScript would round large numbers
	Decision    string  `json:"decision"`
	Write       bool    `json:"write"`
	Unanswered  bool    `json:"unanswered"`
	Status      int     `json:"status"`
	Error       string  `json:"error"`
	StartMS     float64 `json:"startMs"`
	DurationMS  float64 `json:"durationMs"`
	ResultBytes int     `json:"resultBytes"`
	ResultPath  string  `json:"resultPath"`
}

func (p *Playground) describeRun(ctx context.Context, args runArguments, run engine.Report, started time.Time) *report {
	sent, _ := json.Marshal(args)
	r := &report{Text: run.Text, Status: run.Status, DurationMS: milliseconds(run.Duration),
		Abandoned:  ctx.Err() != nil && errors.Is(run.Err, context.Canceled),
		OneAtATime: demo.OneAtATime(p.catalog(context.WithoutCancel(ctx)), run.Calls),
		Scripted: demo.Cost{Turns: 1, Definitions: server.SurfaceSize(server.Surface(p.engine)),
			Traffic: len("execute") + len(sent) + len(run.Text)}}
	for _, image := range run.Images {
		r.Images = append(r.Images, "data:"+image.MIMEType+";base64,"+base64.StdEncoding.EncodeToString(image.Data))
		r.Scripted.Traffic += len(image.Data)
	}
	for _, c := range run.Calls {
		r.Calls = append(r.Calls, describeCall(c, started))
	}
	return r
}

func describeCall(c capabilities.Call, runStarted time.Time) *call {
	return &call{ID: strconv.Itoa(c.Number), Tool: c.Tool, Arguments: string(c.Arguments), Decision: c.Decision, Write: c.Write,
		Unanswered: c.Unanswered, Status: c.Status, Error: c.Error,
		StartMS: milliseconds(c.Start.Sub(runStarted)), DurationMS: milliseconds(c.Duration), ResultBytes: c.ResultBytes, ResultPath: c.ResultPath}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
