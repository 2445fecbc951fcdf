package telemetry

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

const (
	// CallTool is MCP's method.
	CallTool = "tools/call"

	executeTool = "execute_tool"
)

// A Call is the span and the measurements of a tool call or a program, from before its approval.
type Call struct {
	operation
	duration metric.Float64Histogram
	overMCP  bool
	sent     time.Time
}

// StartCall returns the context in which to send the call.
func StartCall(ctx context.Context, tool string, overMCP, write bool) (context.Context, *Call) {
	name, labels := executeTool, []attribute.KeyValue{keyOperation.String(executeTool), keyTool.String(tool)}
	if overMCP {
		name, labels = CallTool, append(labels, keyMethod.String(CallTool))
	}
	c := &Call{duration: instruments().calls, overMCP: overMCP}
	c.operation = begin(ctx, name+" "+tool, labels, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(keyWrite.Bool(write)))
	return c.ctx, c
}

// StartProgram is [StartCall] for a real program. A script can name a program of its own
// as it likes, so the name is shown only if installed, which may be slow, knows it.
func StartProgram(ctx context.Context, name string, installed func(name string) bool) *Call {
	c := &Call{operation: begin(ctx, "program", nil), duration: instruments().programs}
	watched := c.span().IsRecording() || c.duration.Enabled(ctx)
	if watched && installed != nil && installed(name) {
		c.span().SetName("program " + name)
		c.labels = append(c.labels, keyProgram.String(name))
	}
	return c
}

// Sending marks the end of the call's waits.
func (c *Call) Sending() {
	c.sent = time.Now()
	c.span().AddEvent("sent")
}

// End must be called once. number and decision are the audit log's.
func (c *Call) End(number int, decision string, status int, failure Failure) {
	c.labels = append(c.labels, keyDecision.String(decision))
	c.end(c.duration, failure, keyCall.Int(number), keyStatus.Int(status))
	if c.overMCP && !c.sent.IsZero() {
		c.measure(instruments().sends, c.sent)
	}
}

// A Request is a client's MCP request.
type Request struct {
	Method string
	Tool   string // empty unless it is one that the server lists
	Meta   map[string]any
	Header map[string][]string // nil except over HTTP
}

// StartRequest continues the trace in the request's _meta, or else the one in its header.
// Where it has both, the header's is linked.
func StartRequest(ctx context.Context, req Request) (_ context.Context, end func(Failure)) {
	labels := []attribute.KeyValue{keyMethod.String(req.Method)}
	if req.Method == CallTool {
		labels = append(labels, keyOperation.String(executeTool))
	}
	if req.Tool != "" {
		labels = append(labels, keyTool.String(req.Tool))
	}
	if req.Header != nil {
		labels = append(labels, keyTransport.String("tcp"))
	} else {
		labels = append(labels, keyTransport.String("pipe"))
	}
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}
	ctx = fromHeader(ctx, req.Header)
	transport := trace.SpanContextFromContext(ctx)
	ctx = fromMeta(ctx, req.Meta)
	if transport.IsValid() && !transport.Equal(trace.SpanContextFromContext(ctx)) {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: transport}))
	}
	o := begin(ctx, strings.TrimSpace(req.Method+" "+req.Tool), labels, options...)
	return o.ctx, func(failure Failure) { o.end(instruments().requests, failure) }
}
