package toolpipe_test

import (
	"context"
	"testing"

	"go.opentelemetry.io/otel"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/toolpipe/toolpipe"
)

func TestAnEmbeddersProviderGetsTheSpans(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder)))
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	price := toolpipe.ReadFunc("shop.price", "A price.", func(ctx context.Context, _ struct{}) (int, error) {
		_, span := otel.Tracer("shop").Start(ctx, "query")
		span.End()
		return 7, nil
	})
	sh, err := toolpipe.New(toolpipe.Config{Funcs: []toolpipe.Func{price}})
	if err != nil {
		t.Fatal(err)
	}
	defer sh.Close()
	ctx, outer := otel.Tracer("shop").Start(t.Context(), "checkout")
	if result, err := sh.Exec(ctx, "shop.price"); err != nil || result.Status != 0 {
		t.Fatal(result, err)
	}
	children := map[trace.SpanID]sdk.ReadOnlySpan{}
	for _, span := range recorder.Ended() {
		children[span.Parent().SpanID()] = span
	}
	parent := outer.SpanContext().SpanID()
	for _, name := range []string{"run", "execute_tool shop.price", "query"} {
		span := children[parent]
		if span == nil || span.Name() != name {
			t.Fatalf("got %v in the place of %s", span, name)
		}
		parent = span.SpanContext().SpanID()
	}
}
