package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func listen(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// echoServer serves count tools of about 1 KB each, which return their arguments.
func echoServer(count int) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo", Version: "1"}, nil)
	schema := json.RawMessage(`{"type":"object","properties":{"thread_ts":{"type":"string"},"id":{"type":"integer"}}}`)
	for i := range count {
		description := fmt.Sprintf("Repeats the arguments for topic%d. ", i) + strings.Repeat("It changes nothing at all. ", 35)
		tool := &mcp.Tool{Name: fmt.Sprint("echo_", i), Description: description, InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		server.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}}}, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func TestTenThousandToolsLeaveTheSurfaceSmall(t *testing.T) {
	t.Parallel()
	url, servers := listen(t, echoServer(1000)), object{}
	for i := range 10 {
		servers[fmt.Sprint("s", i)] = object{"url": url}
	}
	m := newMachine(t, object{"mcpServers": servers})
	for range 2 { // the second start knows the catalog from the first
		c := m.serve(clientOptions{})
		eventually(t, "all servers have started", func() bool { return c.execute("tools 's?.*' | wc -l").text == "10000\n" })
		listed, err := c.ListTools(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := json.Marshal(listed.Tools); len(text)+len(c.InitializeResult().Instructions) > 3000 {
			t.Errorf("the surface is %s", text)
		}
		wantIn(t, c.call("search", object{"query": "s7 topic123", "limit": 1}).text, "s7.echo_123 ")
		const exact = `{"thread_ts":"1700000000.123400","id":9007199254740993}` + "\n"
		c.want("s3.echo-999 --thread-ts 1700000000.123400 --id 9007199254740993 | jq -c .", exact)
		_ = c.Close()
	}
}

func TestOneScriptJoinsAToolAnAPIAndCurl(t *testing.T) {
	t.Parallel()
	const key = "key-of-the-shop"
	var posted atomic.Value
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch w.Header().Set("Content-Type", "application/json"); {
		case r.Header.Get("X-Api-Key") != key:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			posted.Store(r.URL.Path + " " + string(body))
		default:
			fmt.Fprintf(w, "{\n  \"number\": 7,\n  \"key\": %q\n}", key)
		}
	}))
	headers := object{"X-Api-Key": key}
	m := newMachine(t, object{
		"openapi": object{"shop": object{"spec": "shop.yaml", "baseUrl": url, "headers": headers}},
		"network": object{"allow": []any{object{"url": url + "/notes", "headers": headers}}},
		"policy":  object{"allow": []string{"network.post"}},
	})
	m.write("config/toolpipe/shop.yaml", "openapi: 3.1.0\npaths:\n  /order:\n    get: {operationId: orders/latest}\n")
	got := m.toolpipe("run", "-c", `set -eo pipefail
		shop.orders_latest | tee order
		up.get_item --pr-number "$(jq .number order)" | curl -fsS --json @- "$0/notes"
		curl -s "$0/order"`, url)
	if got.stdout != `{"number":7,"key":"[redacted]"}`+"\n" || got.status != 126 || posted.Load() != "/notes {\"prNumber\":7}\n" {
		t.Errorf("got %+v, and the site %q", got, posted.Load())
	}
	log := m.toolpipe("audit").stdout
	if wantIn(t, log, "shop.orders_latest", "up.get_item", "network.post", "not in network.allow"); strings.Contains(log, key) {
		t.Errorf("the key is in the log:\n%s", log)
	}
}
