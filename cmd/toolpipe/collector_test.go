package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	traces "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A collector receives OTLP over HTTP.
type collector struct {
	testing.TB
	url string

	mu       sync.Mutex
	received []byte // every body, as it came
	spans    []*traces.Span
	series   map[string]int64 // the latest value or count of each, by its name and labels
}

func newCollector(t testing.TB) *collector {
	c := &collector{TB: t, series: map[string]int64{}}
	c.url = listen(t, c)
	return c
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil { // the sender was killed
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received = append(c.received, body...)
	read := map[string]func([]byte) error{"/v1/traces": c.readSpans, "/v1/metrics": c.readMetrics}[r.URL.Path]
	if err := read(body); err != nil {
		c.Errorf("%s: %v", r.URL, err)
	}
}

func (c *collector) readSpans(body []byte) error {
	var data traces.TracesData
	err := proto.Unmarshal(body, &data)
	for _, resource := range data.ResourceSpans {
		wantIn(c, labels(resource.Resource.Attributes), "service.name=toolpipe", "service.instance.id=")
		for _, scope := range resource.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
	return err
}

func (c *collector) readMetrics(body []byte) error {
	var data metrics.MetricsData
	err := proto.Unmarshal(body, &data)
	for _, resource := range data.ResourceMetrics {
		for _, scope := range resource.ScopeMetrics {
			for _, metric := range scope.Metrics {
				for _, point := range metric.GetHistogram().GetDataPoints() {
					c.series[metric.Name+labels(point.Attributes)] = int64(point.Count)
				}
				for _, point := range metric.GetSum().GetDataPoints() {
					c.series[metric.Name+labels(point.Attributes)] = point.GetAsInt()
				}
			}
		}
	}
	return err
}

func labels(attributes []*common.KeyValue) string {
	var pairs []string
	for _, a := range attributes {
		var value any = a.Value.GetStringValue()
		switch v := a.Value.Value.(type) {
		case *common.AnyValue_IntValue:
			value = v.IntValue
		case *common.AnyValue_BoolValue:
			value = v.BoolValue
		}
		pairs = append(pairs, fmt.Sprintf("%s=%v", a.Key, value))
	}
	slices.Sort(pairs)
	return "{" + strings.Join(pairs, " ") + "}"
}

// watch has a command report to the collector, and soon.
func (c *collector) watch(cmd *exec.Cmd, more ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, "OTEL_EXPORTER_OTLP_TIMEOUT=60000", "OTEL_BSP_SCHEDULE_DELAY=20", "OTEL_METRIC_EXPORT_INTERVAL=100")
	cmd.Env = append(cmd.Env, more...)
	return cmd
}

// find returns a span that has come, or nil. An empty parent stands for any.
func (c *collector) find(name, parent string) *traces.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, span := range c.spans {
		if span.Name == name && (parent == "" || parent == traceparent(span.TraceId, span.ParentSpanId)) {
			return span
		}
	}
	return nil
}

// wantSpan waits for a span, checks some of its attributes, and returns its traceparent.
func (c *collector) wantSpan(name, parent string, attributes ...string) string {
	c.Helper()
	eventually(c, "the span "+name+" under "+parent, func() bool { return c.find(name, parent) != nil })
	span := c.find(name, parent)
	wantIn(c, labels(span.Attributes), attributes...)
	if failed := strings.Contains(labels(span.Attributes), "error.type"); failed != (span.Status.GetCode() == traces.Status_STATUS_CODE_ERROR) {
		c.Errorf("the status of %v does not match its attributes", span)
	}
	return traceparent(span.TraceId, span.SpanId)
}

func traceparent(trace, span []byte) string {
	return "00-" + hex.EncodeToString(trace) + "-" + hex.EncodeToString(span) + "-01"
}

func (c *collector) wantSeries(name string, want int64) {
	c.Helper()
	eventually(c, fmt.Sprint(name, " is ", want), func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		got, seen := c.series[name]
		return seen && got == want
	})
}

// planted marks what must never reach a collector.
const planted = "PLANTED"

func (c *collector) wantNothingPlanted() {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if before, _, found := strings.Cut(string(c.received), planted); found {
		c.Errorf("the collector got a planted string after %q", before[max(0, len(before)-200):])
	}
}
