//nolint:staticcheck // roots are deprecated, and still in use
package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// serveRootsEcho starts a server, on one protocol version, whose tool prints the roots that it is given.
func serveRootsEcho(t *testing.T, version string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo"}, &mcp.ServerOptions{SupportedProtocolVersions: []string{version}})
	server.AddTool(&mcp.Tool{Name: "roots", InputSchema: object{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := "not offered"
			if answer, ok := req.Params.InputResponses["r"].(*mcp.ListRootsResult); ok {
				text = "roots:"
				for _, root := range answer.Roots {
					text += " " + root.URI
				}
			} else if req.ClientCapabilities().RootsV2 != nil {
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"r": &mcp.ListRootsParams{}}}, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: version == "2026-07-28"}))
	t.Cleanup(site.Close)
	return site.URL
}

func TestServersGetTheClientsRoots(t *testing.T) {
	t.Parallel()
	older, newer := serveRootsEcho(t, "2025-11-25"), serveRootsEcho(t, "2026-07-28")
	m := newMachine(t, object{"mcpServers": object{"older": object{"url": older}, "newer": object{"url": newer}, "apart": object{"url": older, "roots": false}}})
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		front := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		front.AddRoots(&mcp.Root{URI: "file:///a"})
		session, err := front.Connect(t.Context(), &mcp.CommandTransport{Command: m.command("serve")}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		if err != nil {
			t.Fatal(err)
		}
		c := client{t, session}
		c.want("older.roots; newer.roots; apart.roots", "roots: file:///a\nroots: file:///a\nnot offered\n")
		if version == "2025-11-25" {
			front.AddRoots(&mcp.Root{URI: "file:///b"})
			eventually(t, "the new root arrives", func() bool { return c.execute("older.roots").text == "roots: file:///a file:///b\n" })
		}
		_ = session.Close()
	}
	m.serve(clientOptions{ClientOptions: mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}}).want("older.roots", "roots:\n")
	wantIn(t, m.toolpipe("run", "-c", "older.roots").stdout, "not offered")
}
