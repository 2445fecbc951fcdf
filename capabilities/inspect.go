package capabilities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/capabilities/internal/check/rulebook"
	"github.com/toolpipe/toolpipe/capabilities/internal/source"
	"github.com/toolpipe/toolpipe/policy"
)

// A Report is the state of a broker's servers and rules.
type Report struct {
	Servers []ServerReport // by name

	// UnmatchedRules has an entry such as `policy.allow[0] "gihtub.*"` for each rule
	// that matches no tool, unless it could match those of a server that did not start.
	UnmatchedRules []string
}

// A ServerReport is the state of one server.
type ServerReport struct {
	Name     string
	Err      error    // why it has not started
	Starting bool     // Err says only that the wait for it ended
	Withheld bool     // Err says that the caller lacks a variable that the headers take
	Problems []string // what was left out or mended
	Tools    []Tool   // denied ones too

	// LikelyReads are the commands that count as writes, of a server that marks no tool as
	// a read, though their names say that they only read.
	LikelyReads []string
}

// A Tool describes one command.
type Tool struct {
	Command         string
	Description     string
	InputSchema     json.RawMessage
	ReadOnly        bool   // after the policy's reads and writes
	Decision        string // "allow", "ask" or "deny"; a rule's when may change it for one call
	Flags           []string
	DefinitionBytes int // what the tool would add to an MCP client's list
}

// Inspect waits for every server, for as long as ctx allows, and reports on them.
func (v View) Inspect(ctx context.Context) Report {
	var report Report
	var commands, absent []string
	for _, l := range listAll(ctx, v.namedServers(), (*server).listLive) {
		server := ServerReport{Name: l.server.name, Err: l.err, Starting: errors.Is(l.err, errStarting), Withheld: isWithheld(l.err)}
		if l.err != nil {
			absent = append(absent, l.server.name)
		} else {
			server.Problems = slices.Concat(l.catalog.list.Problems, l.catalog.problems, l.idlePatterns())
			server.LikelyReads = l.catalog.likelyReads()
			for _, t := range l.catalog.tools {
				server.Tools = append(server.Tools, t.describe())
				commands = append(commands, t.command)
			}
		}
		report.Servers = append(report.Servers, server)
	}
	for key, pattern := range v.currentTerms().book.Unmatched(append(commands, policy.ApplyTool)) {
		if !slices.ContainsFunc(absent, couldMatch(pattern)) && !strings.HasPrefix(pattern, rulebook.ProgramPrefix) && !guardsResources(pattern, report.Servers) {
			report.UnmatchedRules = append(report.UnmatchedRules, fmt.Sprintf("%s %q", key, pattern))
		}
	}
	return report
}

func (c *catalog) likelyReads() (commands []string) {
	for _, t := range c.tools {
		if t.ReadOnly && t.Kind != source.StandIn {
			return nil
		}
		if t.rules().Write && !t.rules().Narrowed() && !t.denied() && spelling.SaysItReads(t.Name) {
			commands = append(commands, t.command)
		}
	}
	return commands
}

// Any server gets these once it offers resources, so a rule for them is no slip.
var resourceCommands = []string{"resources_list", "resources_read"}

func guardsResources(pattern string, servers []ServerReport) bool {
	name, tool, _ := strings.Cut(pattern, ".")
	return slices.Contains(resourceCommands, tool) && slices.ContainsFunc(servers, func(s ServerReport) bool { return s.Name == name })
}

func (l listing) idlePatterns() (problems []string) {
	for i, p := range slices.Concat(l.server.include, l.server.exclude) {
		key := "includeTools"
		if i >= len(l.server.include) {
			key = "excludeTools"
		}
		if !slices.Contains(resourceCommands, p.text) && !slices.ContainsFunc(l.catalog.tools, func(t *tool) bool { return p.match(spelling.Safe(t.Name)) }) {
			problems = append(problems, fmt.Sprintf("%s %q matches no tool", key, p.text))
		}
	}
	return problems
}

// Tools returns the tools that match a glob and are not denied. It waits, for as long
// as ctx allows, only for the servers that could have one.
func (v View) Tools(ctx context.Context, pattern string) []Tool {
	tools, _ := v.matching(ctx, pattern)
	described := make([]Tool, len(tools))
	for i, t := range tools {
		described[i] = t.describe()
	}
	return described
}

func (v View) matching(ctx context.Context, pattern string) (tools []*tool, listings []listing) {
	match, err := policy.Glob(pattern)
	if err != nil {
		return nil, nil
	}
	could := couldMatch(pattern)
	listings = listAll(ctx, slices.DeleteFunc(v.allServers(), func(s *server) bool { return !could(s.name) }), (*server).list)
	return slices.DeleteFunc(visibleTools(listings), func(t *tool) bool { return !match(t.command) }), listings
}

func visibleTools(listings []listing) (tools []*tool) {
	for _, l := range listings {
		if l.err == nil {
			tools = append(tools, l.catalog.visible()...)
		}
	}
	return tools
}

// couldMatch returns a test for whether a glob could match some tool of a server.
func couldMatch(pattern string) func(server string) bool {
	start := pattern
	if dot := strings.IndexByte(pattern, '.'); strings.Count(pattern, ".") == 1 {
		start = pattern[:dot+1]
	} else if end := strings.IndexAny(pattern, ".*?["); end >= 0 {
		start = pattern[:end]
	}
	match, err := policy.Glob(start + "*")
	return func(server string) bool { return err == nil && match(server+".x") }
}

func (t *tool) describe() Tool {
	input, output := t.schemas()
	decision := t.rules().Decision
	if t.denied() {
		decision = policy.Deny
	}
	definition, _ := json.Marshal(struct { // a schema that is not JSON counts for nothing
		Name         string          `json:"name"`
		Title        string          `json:"title,omitempty"`
		Description  string          `json:"description,omitempty"`
		InputSchema  json.RawMessage `json:"inputSchema,omitempty"`
		OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	}{t.Name, t.Title, t.Description, input, output})
	if t.Kind == source.StandIn { // no client would list it
		definition = nil
	}
	return Tool{
		Command: t.command, Description: t.Description, InputSchema: input,
		ReadOnly: !t.rules().Write, Decision: string(decision), DefinitionBytes: len(definition),
		Flags: t.compile().Flags(),
	}
}
