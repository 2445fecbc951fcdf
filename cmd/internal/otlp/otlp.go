// Package otlp sends toolpipe's spans and metrics to the collector that the OTEL_* variables name.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"
)

// Start sets the global providers, if the variables ask for any. flush sends what is left,
// and takes a bounded time. warn is told why telemetry is off or is lost, and nothing else
// comes of that: the variables may be meant for the program that started this one.
func Start(version string, warn func(error)) (flush func()) {
	s, err := readSettings()
	if err != nil {
		warn(fmt.Errorf("telemetry is off: %w", err))
	}
	if err != nil || !s.traces.on && !s.metrics.on {
		return func() {}
	}
	seldom := rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() { warn(fmt.Errorf("telemetry: %w", err)) })
	}))
	otel.SetTextMapPropagator(s.propagator)
	stops := s.startProviders(version)
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), s.flushTime)
		defer cancel()
		var stopping sync.WaitGroup
		for _, stop := range stops {
			stopping.Go(func() { report(stop(ctx)) })
		}
		stopping.Wait()
	}
}

func (s settings) startProviders(version string) (stops []func(context.Context) error) {
	ctx := context.Background()
	// No detector for the process: it would add the command line, which holds the script.
	service, err := resource.New(ctx,
		resource.WithService(), // for an instance id, which keeps the series of replicas apart
		resource.WithAttributes(attribute.String("service.name", "toolpipe"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	report(err)
	if s.traces.on {
		var options []otlptracehttp.Option
		if s.traces.local {
			options = append(options, otlptracehttp.WithInsecure())
		}
		exporter, err := otlptracehttp.New(ctx, options...)
		if err != nil {
			report(err)
			return stops
		}
		provider := trace.NewTracerProvider(trace.WithResource(service), trace.WithBatcher(exporter))
		otel.SetTracerProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	if s.metrics.on {
		var options []otlpmetrichttp.Option
		if s.metrics.local {
			options = append(options, otlpmetrichttp.WithInsecure())
		}
		exporter, err := otlpmetrichttp.New(ctx, options...)
		if err != nil {
			report(err)
			return stops
		}
		provider := metric.NewMeterProvider(metric.WithResource(service), metric.WithReader(metric.NewPeriodicReader(exporter)))
		otel.SetMeterProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	return stops
}

func report(err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the collector did not answer in time, and the last spans and metrics are lost")
	}
	if err != nil {
		otel.Handle(err)
	}
}
