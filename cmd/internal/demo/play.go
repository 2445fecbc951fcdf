package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/server"
	"github.com/toolpipe/toolpipe/internal/engine"
)

// FailingChecks is the script that answers the demo's question.
const FailingChecks = `github.list_pull_requests --state open |
  each github.get_checks '{prNumber: .number}' |
  jq -c '{pr: .in.number, failing: [.out[]? | select(.status == "failed").name]} | select(.failing != [])'`

// Play takes an agent's three steps through a real MCP client, and prints what they
// cost. The engine must have the demo servers.
func Play(ctx context.Context, e *engine.Engine, version string, out io.Writer) error {
	catalog := e.Catalog().Inspect(ctx)
	s := server.New(ctx, e, version, nil)
	var reports []engine.Report
	s.OnReport = func(report engine.Report) { reports = append(reports, report) }
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	go func() { _ = s.Serve(ctx, serverEnd) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "demo-agent", Version: version}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	listed, err := session.ListTools(ctx, nil)
	if err != nil {
		return err
	}

	fmt.Fprintln(out, "An agent is asked: which open pull requests have failing checks?")
	a := agent{session: session, out: out}
	a.step(ctx, "1. It searches for a tool.", "search", "query", "checks of pull requests", map[string]any{"limit": 2})
	a.step(ctx, "2. It reads the tool's help.", "execute", "script", "github.get_checks --help", map[string]any{})
	a.step(ctx, "3. It runs one script, and only the answer comes back.", "execute", "script", FailingChecks, map[string]any{})
	if a.err != nil {
		return a.err
	}
	var calls []capabilities.Call
	for _, report := range reports {
		calls = append(calls, report.Calls...)
	}
	printCost(out, calls, Cost{Turns: a.turns, Definitions: server.SurfaceSize(listed.Tools), Traffic: a.traffic}, OneAtATime(catalog, calls))
	return nil
}

// An agent counts what passes through its context. After an error it does nothing.
type agent struct {
	session        *mcp.ClientSession
	out            io.Writer
	turns, traffic int
	err            error
}

func (a *agent) step(ctx context.Context, title, tool, key, value string, arguments map[string]any) {
	if a.err != nil {
		return
	}
	arguments[key] = value
	var result *mcp.CallToolResult
	result, a.err = a.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if a.err != nil {
		return
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		a.err = fmt.Errorf("%s failed: %s", tool, text)
		return
	}
	sent, _ := json.Marshal(arguments)
	a.turns, a.traffic = a.turns+1, a.traffic+len(tool)+len(sent)+len(text)
	fmt.Fprintf(a.out, "\n%s\n\n%s\n\n%s\n", title, indent(tool+"> "+value), indent(text))
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ")
}

// A Cost is what one way of doing a job puts in an agent's context.
type Cost struct {
	Turns       int `json:"turns"`       // tool calls that the model writes
	Definitions int `json:"definitions"` // bytes of tool definitions
	Traffic     int `json:"traffic"`     // bytes of calls and results
}

// OneAtATime returns what a run's calls would have cost an agent that made each itself.
func OneAtATime(catalog capabilities.Report, calls []capabilities.Call) Cost {
	cost := Cost{Turns: len(calls)}
	for _, source := range catalog.Servers {
		for _, tool := range source.Tools {
			cost.Definitions += tool.DefinitionBytes
		}
	}
	for _, call := range calls {
		cost.Traffic += len(call.Tool) + len(call.Arguments) + call.ResultBytes
	}
	return cost
}

func printCost(out io.Writer, calls []capabilities.Call, with, without Cost) {
	counts := map[string]int{}
	for _, call := range calls {
		counts[call.Tool]++
	}
	fmt.Fprintf(out, "\n%d upstream calls were made:\n\n", len(calls))
	for _, tool := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "    %3d × %s\n", counts[tool], tool)
	}
	row := "    %-28v %15v %15v\n"
	fmt.Fprintf(out, "\n"+row, "In the agent's context", "one at a time", "with toolpipe")
	fmt.Fprintf(out, row, "tool calls to write", without.Turns, with.Turns)
	fmt.Fprintf(out, row, "bytes of tool definitions", without.Definitions, with.Definitions)
	fmt.Fprintf(out, row, "bytes of calls and results", without.Traffic, with.Traffic)
	before, after := without.Definitions+without.Traffic, with.Definitions+with.Traffic
	fmt.Fprintf(out, "\n%d bytes (%d%%) were kept out of the context.\n", before-after, 100*(before-after)/before)
}
