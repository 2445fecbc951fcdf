package telemetry

import (
	"context"
	"maps"
	"net/http"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// A Parent is a place in a trace, for work that outlives the context that it came in.
type Parent struct {
	span    trace.SpanContext
	baggage baggage.Baggage
}

// ParentIn returns the place that ctx has.
func ParentIn(ctx context.Context) Parent {
	return Parent{trace.SpanContextFromContext(ctx), baggage.FromContext(ctx)}
}

// Context has that place, and nothing else.
func (p Parent) Context() context.Context {
	return baggage.ContextWithBaggage(trace.ContextWithSpanContext(context.Background(), p.span), p.baggage)
}

// FromEnvironment continues the trace in TRACEPARENT.
func FromEnvironment(ctx context.Context) context.Context {
	return extract(ctx, func(key string) string { return os.Getenv(strings.ToUpper(key)) })
}

func fromHeader(ctx context.Context, header http.Header) context.Context {
	return otel.GetTextMapPropagator().Extract(ctx, propagation.HeaderCarrier(header))
}

func fromMeta(ctx context.Context, meta map[string]any) context.Context {
	return extract(ctx, func(key string) string {
		value, _ := meta[key].(string)
		return value
	})
}

func extract(ctx context.Context, lookUp func(key string) string) context.Context {
	propagator, fields := otel.GetTextMapPropagator(), propagation.MapCarrier{}
	for _, key := range propagator.Fields() {
		fields[key] = lookUp(key)
	}
	return propagator.Extract(ctx, fields)
}

func outgoing(ctx context.Context) propagation.MapCarrier {
	fields := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, fields)
	return fields
}

// WithMeta returns an MCP request's _meta with the trace that ctx has. It leaves meta as it is.
func WithMeta(ctx context.Context, meta map[string]any) map[string]any {
	fields := outgoing(ctx)
	if len(fields) == 0 {
		return meta
	}
	all := map[string]any{}
	for key, value := range fields {
		all[key] = value
	}
	maps.Copy(all, meta)
	return all
}

// SetHeaders gives a request the trace of its context, unless it names one already.
func SetHeaders(req *http.Request) {
	if req.Header.Get("Traceparent") != "" {
		return
	}
	for key, value := range outgoing(req.Context()) {
		if req.Header.Get(key) == "" {
			req.Header.Set(key, value)
		}
	}
}
