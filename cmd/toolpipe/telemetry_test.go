package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	clientsSpan = "00-11111111111111111111111111111111-aaaaaaaaaaaaaaaa-01"
	proxysSpan  = "00-22222222222222222222222222222222-bbbbbbbbbbbbbbbb-01"
)

// tracedMachine has the MCP server web, the API shop and a site for curl. seen returns the
// traceparent and baggage that each got, where web's _meta counts as "meta".
func tracedMachine(t *testing.T) (m *machine, site string, seen func(who string) string) {
	var got sync.Map
	note := func(who string, header http.Header) { got.Store(who, header.Get("Traceparent")+header.Get("Baggage")) }
	server := mcp.NewServer(&mcp.Implementation{Name: "web", Version: "1"}, nil)
	tool := &mcp.Tool{Name: "fail", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	server.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		note("web", req.Extra.Header)
		parent, _ := req.Params.Meta["traceparent"].(string)
		baggage, _ := req.Params.Meta["baggage"].(string)
		got.Store("meta", parent+baggage)
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: planted + " error"}}}, nil
	})
	site = listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note(r.URL.Path[1:], r.Header)
		fmt.Fprintln(w, planted, "result")
	}))
	headers := object{"Authorization": "Bearer " + planted + "-credential"}
	m = newMachine(t, object{
		"mcpServers": object{"web": object{"url": listen(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)), "headers": headers}},
		"openapi":    object{"shop": object{"spec": "shop.yaml", "baseUrl": site, "headers": headers}},
		"network":    object{"allow": []any{object{"url": site + "/curl"}}},
		"policy":     object{"deny": []string{"up.delete_item"}},
	})
	m.write("config/toolpipe/shop.yaml", "openapi: 3.1.0\npaths:\n  /shop:\n    get: {operationId: order}\n")
	return m, site, func(who string) string {
		value, _ := got.Load(who)
		return fmt.Sprint(value)
	}
}

const tracedScript = `exec 2>/dev/null # PLANTED script
	up.get_item --text PLANTED; up.get_item --text PLANTED
	up.delete_item --text PLANTED; up.PLANTED; up.get_item --PLANTED
	web.fail '{"PLANTED":1}'; shop.order; curl -s "$0/curl?PLANTED"
	env | grep -e OTEL -e TRACEPARENT
	exit 3`

func TestARunContinuesItsTraceAndPassesItUpstream(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	m, site, seen := tracedMachine(t)
	got := m.finish(c.watch(m.command("run", "-c", tracedScript, site), "TRACEPARENT="+clientsSpan, "BAGGAGE=user="+planted,
		"OTEL_BSP_SCHEDULE_DELAY=600000", "OTEL_METRIC_EXPORT_INTERVAL=600000")) // so only the flush sends them
	if want := strings.Repeat(`{"text":"PLANTED"}`+"\n", 2) + strings.Repeat("PLANTED result\n", 2); got.stdout != want || got.status != 3 {
		t.Fatalf("got %+v", got)
	}
	run := c.wantSpan("run", clientsSpan, "toolpipe.exit_status=3", "error.type=exit_status")
	wantIn(t, m.read("state/toolpipe/audit.jsonl"), `"run":"`+strings.Fields(strings.Split(labels(c.find("run", "").Attributes), "run.id=")[1])[0][:8])
	c.wantSpan("tools/call up.get_item", run, "toolpipe.decision=allow", "toolpipe.call.number=1", "toolpipe.call.write=false")
	c.wantSpan("tools/call up.delete_item", run, "toolpipe.decision=deny", "error.type=refused")
	c.wantSpan("execute_tool network.get", run)
	web := c.wantSpan("tools/call web.fail", run, "error.type=tool_error")
	for who, want := range map[string]string{"web": web, "meta": web, "shop": c.wantSpan("execute_tool shop.order", run), "curl": ""} {
		if seen(who) != want {
			t.Errorf("%s got %q, want %q", who, seen(who), want)
		}
	}
	const getItem = "{gen_ai.operation.name=execute_tool gen_ai.tool.name=up.get_item mcp.method.name=tools/call toolpipe.decision=allow}"
	c.wantSeries("toolpipe.call.duration"+getItem, 2)
	c.wantSeries("mcp.client.operation.duration"+getItem, 2)
	c.wantSeries("toolpipe.call.duration{error.type=refused gen_ai.operation.name=execute_tool gen_ai.tool.name=up.delete_item mcp.method.name=tools/call toolpipe.decision=deny}", 1)
	c.wantSeries("toolpipe.run.duration{error.type=exit_status toolpipe.run.dry=false}", 1)
	c.wantSeries("toolpipe.run.active{}", 0)
	c.wantNothingPlanted()

	m.finish(c.watch(m.command("run", "-c", "web.fail"), "BAGGAGE=user=7", "OTEL_PROPAGATORS=baggage"))
	if seen("web") != "user=7" || seen("meta") != "user=7" {
		t.Errorf("baggage that was asked for came as %q and %q", seen("web"), seen("meta"))
	}
}

func TestNoTraceIsPassedOnUntilTelemetryIsSetUp(t *testing.T) {
	t.Parallel()
	m, site, seen := tracedMachine(t)
	cmd := m.command("run", "-c", tracedScript, site)
	cmd.Env = append(cmd.Env, "TRACEPARENT="+clientsSpan)
	m.finish(cmd)
	if got := seen("web") + seen("meta") + seen("shop"); got != "" {
		t.Errorf("the upstreams got %q", got)
	}
}

func (c client) callIn(parent, tool string, arguments object) result {
	c.Helper()
	r, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments, Meta: mcp.Meta{"traceparent": parent}})
	if err != nil {
		return result{text: err.Error()}
	}
	return result{r, r.Content[0].(*mcp.TextContent).Text}
}

func TestARunKeepsItsSpanPastItsRequest(t *testing.T) {
	t.Parallel()
	c, m := newCollector(t), newMachine(t, object{})
	noRoots := mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}} // asking for them is a request of its own
	agent := m.connect(&mcp.CommandTransport{Command: c.watch(m.command("serve"))}, clientOptions{ClientOptions: noRoots})
	id := pausedID(t, agent.callIn(clientsSpan, "execute", object{"script": "up.merge_item & up.delete_item --text PLANTED; wait", "workspace": planted}))
	request := c.wantSpan("tools/call execute", clientsSpan, "gen_ai.tool.name=execute", "network.transport=pipe")
	c.wantSeries("toolpipe.run.active{}", 1)
	c.wantSeries("toolpipe.run.waiting{toolpipe.run.waits_for=person}", 1)
	if c.find("run", "") != nil {
		t.Error("the run's span ended with its request")
	}

	agent.callIn(proxysSpan, "execute", object{"cancel": id})
	c.wantSpan("tools/call execute", proxysSpan, "error.type=tool_error")
	c.wantSpan("tools/call up.merge_item", c.wantSpan("run", request, "error.type=cancelled"), "toolpipe.decision=refused", "toolpipe.call.write=true")
	c.wantSeries("toolpipe.run.active{}", 0)
	c.wantSeries("toolpipe.run.waiting{toolpipe.run.waits_for=person}", 0)

	agent.callIn(planted, planted, nil)
	agent.callIn(planted, "search", object{"query": planted})
	c.wantSpan("tools/call", "", "error.type=-32602")
	c.wantSeries("mcp.server.operation.duration{gen_ai.operation.name=execute_tool gen_ai.tool.name=search mcp.method.name=tools/call network.transport=pipe}", 1)
	c.wantNothingPlanted()
}

func TestRunsThatWaitForAWorkerAreCounted(t *testing.T) {
	t.Parallel()
	const workers, waiting = 24, "toolpipe.run.waiting{toolpipe.run.waits_for=worker}"
	c, m := newCollector(t), newMachine(t, object{"limits": quickReplies})
	agent := m.connect(&mcp.CommandTransport{Command: c.watch(m.command("serve"))}, clientOptions{})
	holding := agent.hold(workers)
	agent.long("true")
	c.wantSeries(waiting, 1)
	c.wantSeries("toolpipe.run.active{}", workers+1)
	agent.call("execute", object{"cancel": holding[0]})
	c.wantSeries(waiting, 0)
	c.wantSeries("toolpipe.run.active{}", workers-1)
}

type behindProxy struct{ bearer }

func (b behindProxy) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Traceparent", proxysSpan)
	return b.bearer.RoundTrip(r)
}

func TestMetaComesBeforeTheHeader(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			c, m := newCollector(t), newMachine(t, nil)
			for _, variable := range c.watch(m.command()).Env {
				if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, value)
				}
			}
			s := m.serveHTTP(false)
			transport := &mcp.StreamableClientTransport{Endpoint: s.url, HTTPClient: &http.Client{Transport: behindProxy{bearer(s.token)}}, MaxRetries: -1}
			agent := m.connect(transport, clientOptions{version: version})
			agent.callIn(clientsSpan, "execute", object{"script": "true"})
			c.wantSpan("run", c.wantSpan("tools/call execute", clientsSpan, "network.transport=tcp"))
			if links := c.find("tools/call execute", clientsSpan).Links; len(links) != 1 || traceparent(links[0].TraceId, links[0].SpanId) != proxysSpan {
				t.Errorf("the links are %v", links)
			}
			agent.execute("true")
			c.wantSpan("run", c.wantSpan("tools/call execute", proxysSpan))
		})
	}
}

func TestACollectorThatIsAwayFailsNoRun(t *testing.T) {
	t.Parallel()
	silent := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	broken := listen(t, http.NotFoundHandler())
	m := newMachine(t, object{})
	for _, url := range []string{silent, broken} {
		// More spans than the queue holds, behind an export that never ends.
		cmd := m.command("run", "-c", "for i in {1..30}; do up.get_item; done | wc -l")
		cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_BSP_MAX_QUEUE_SIZE=2", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1")
		if got := m.finish(cmd); got.stdout != "30\n" || got.status != 0 || strings.Count(got.stderr, "toolpipe: telemetry: ") != 1 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestTelemetrySettingsAreFollowedOrRefusedByName(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	for setting, want := range map[string]struct {
		refusal         string
		spans, measured bool
	}{
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf":           {spans: true, measured: true},
		"OTEL_METRICS_EXPORTER=none":                          {spans: true},
		"OTEL_TRACES_EXPORTER=none":                           {measured: true},
		"OTEL_TRACES_SAMPLER=always_off":                      {measured: true},
		"OTEL_SDK_DISABLED=TRUE":                              {},
		"OTEL_EXPORTER_OTLP_ENDPOINT=":                        {},
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                    {refusal: "OTEL_EXPORTER_OTLP_PROTOCOL=grpc is not supported; use http/protobuf"},
		"OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/json":       {refusal: "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/json is not supported"},
		"OTEL_TRACES_EXPORTER=console":                        {refusal: "OTEL_TRACES_EXPORTER=console is not supported; use otlp or none"},
		"OTEL_PROPAGATORS=tracecontext, b3":                   {refusal: "b3 in OTEL_PROPAGATORS is not supported"},
		"OTEL_CONFIG_FILE=otel.yaml":                          {refusal: "OTEL_CONFIG_FILE is not supported"},
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=me:PLANTED@local": {refusal: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must be a URL, such as http://localhost:4318\n"},
	} {
		c := newCollector(t)
		got := m.finish(c.watch(m.command("run", "-c", "echo hi"), setting))
		c.mu.Lock()
		spans, measured := len(c.spans) > 0, len(c.series) > 0
		c.mu.Unlock()
		if got.stdout != "hi\n" || got.status != 0 || spans != want.spans || measured != want.measured ||
			!strings.Contains(got.stderr, want.refusal) || (want.refusal == "") != (got.stderr == "") {
			t.Errorf("%s: got %+v, spans %v, metrics %v", setting, got, spans, measured)
		}
	}
}
