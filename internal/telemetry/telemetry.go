// Package telemetry records spans and metrics through OpenTelemetry's global providers,
// which do nothing until the program sets them up.
//
// Every name and attribute that leaves toolpipe is made here. Callers give only names
// that the config, the host or a server's list has, and words of our own: never what a
// script or a client wrote. That keeps data out, and the number of series bounded.
package telemetry

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/toolpipe/toolpipe"

const (
	// From the semantic conventions, whose own package is large and changes with each release.
	keyError     = attribute.Key("error.type")
	keyMethod    = attribute.Key("mcp.method.name")
	keyOperation = attribute.Key("gen_ai.operation.name")
	keyTool      = attribute.Key("gen_ai.tool.name")
	keyProgram   = attribute.Key("process.executable.name")
	keyTransport = attribute.Key("network.transport")

	keyRun      = attribute.Key("toolpipe.run.id")
	keyDryRun   = attribute.Key("toolpipe.run.dry")
	keyWaitsFor = attribute.Key("toolpipe.run.waits_for")
	keyCall     = attribute.Key("toolpipe.call.number")
	keyWrite    = attribute.Key("toolpipe.call.write")
	keyDecision = attribute.Key("toolpipe.decision")
	keyStatus   = attribute.Key("toolpipe.exit_status")
)

// A Failure is the kind of thing that went wrong. It is empty if nothing did.
type Failure string

// The kinds of failure.
const (
	ExitStatus Failure = "exit_status" // a script or a program ended with one that is not 0
	ToolError  Failure = "tool_error"
	Unanswered Failure = "unanswered" // a call was sent, and may have taken effect
	Refused    Failure = "refused"
	Timeout    Failure = "timeout"
	Limit      Failure = "limit"
	Cancelled  Failure = "cancelled"
	Other      Failure = "_OTHER"
)

type meters struct {
	requests, runs, calls, sends, programs metric.Float64Histogram
	active, waiting                        metric.Int64UpDownCounter
}

// The API refuses an instrument only for its name, and returns one that works even then.
var instruments = sync.OnceValue(func() (m meters) {
	meter := otel.Meter(scope)
	duration := func(name, description string) metric.Float64Histogram {
		histogram, _ := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300))
		return histogram
	}
	m.requests = duration("mcp.server.operation.duration", "Time to answer a client's request.")
	m.sends = duration("mcp.client.operation.duration", "Time that an MCP server took to answer a call.")
	m.runs = duration("toolpipe.run.duration", "Time of a run, with its waits.")
	m.calls = duration("toolpipe.call.duration", "Time of a tool call, with its approval.")
	m.programs = duration("toolpipe.program.duration", "Time of a real program, with its approval.")
	m.active, _ = meter.Int64UpDownCounter("toolpipe.run.active", metric.WithDescription("Runs under way, waiting ones too."), metric.WithUnit("{run}"))
	m.waiting, _ = meter.Int64UpDownCounter("toolpipe.run.waiting", metric.WithDescription("Runs that wait."), metric.WithUnit("{run}"))
	return m
})

// An operation is a span, and one measurement of its duration.
type operation struct {
	ctx    context.Context // holds the span
	start  time.Time
	labels []attribute.KeyValue // of both; what has many values goes on the span alone
}

func begin(ctx context.Context, name string, labels []attribute.KeyValue, options ...trace.SpanStartOption) operation {
	ctx, _ = otel.Tracer(scope).Start(ctx, name, append(options, trace.WithAttributes(labels...))...)
	return operation{ctx: ctx, start: time.Now(), labels: labels}
}

func (o *operation) span() trace.Span { return trace.SpanFromContext(o.ctx) }

func (o *operation) end(duration metric.Float64Histogram, failure Failure, details ...attribute.KeyValue) {
	span := o.span()
	if failure != "" {
		o.labels = append(o.labels, keyError.String(string(failure)))
		span.SetStatus(codes.Error, "")
	}
	span.SetAttributes(o.labels...)
	span.SetAttributes(details...)
	span.End()
	o.measure(duration, o.start)
}

func (o *operation) measure(duration metric.Float64Histogram, since time.Time) {
	if duration.Enabled(o.ctx) {
		duration.Record(o.ctx, time.Since(since).Seconds(), metric.WithAttributes(o.labels...))
	}
}
