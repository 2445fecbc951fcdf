package capabilities

import (
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities/internal/catalog/spelling"
	"github.com/toolpipe/toolpipe/shell/command"
)

// notFound answers a name that begins with no server's. It waits for none of them.
func (v View) notFound(name string) command.Reply {
	var listings []listing
	var serverNames []string
	for _, s := range v.allServers() {
		if c := s.known(); c == nil || len(c.visible()) > 0 {
			listings = append(listings, listing{server: s, catalog: c})
			serverNames = append(serverNames, s.name)
		}
	}
	if strings.Contains(name, "/") || strings.HasPrefix(name, ".") {
		return command.Reply{Status: statusNotFound}
	}
	serverName, toolName, dotted := strings.Cut(name, ".")
	found := named(listings, name[strings.LastIndexByte(name, '.')+1:])
	// github_get_checks and mcp__github__get_checks are how other gateways spell it.
	folded := spelling.Fold(strings.TrimPrefix(name, "mcp__"))
	for _, l := range listings {
		if rest, ok := strings.CutPrefix(folded, l.server.folded); ok && len(found) == 0 {
			found = named(listings, l.server.name+"."+rest)
		}
	}
	if len(found) > 0 {
		return *failure(statusNotFound, name, "command not found; did you mean %s?", joinCommands(found))
	}
	if near := spelling.Nearest(serverName, serverNames, 1); dotted && len(near) > 0 && !isScript(toolName) {
		return *failure(statusNotFound, name, "no such server; did you mean %s.%s?", near[0], toolName)
	}
	if dotted && strings.ContainsAny(toolName, "_-") && len(serverNames) > 0 {
		return *failure(statusNotFound, name, "no such server; there are: %s", spelling.Clip(strings.Join(serverNames, " "), 300))
	}
	return command.Reply{Status: statusNotFound}
}

func isScript(extension string) bool {
	return slices.Contains([]string{"sh", "bash", "py", "js", "exe"}, extension)
}

func nearestTools(name string, tools []*tool) (near []*tool) {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.shortName()
	}
	for _, found := range spelling.Nearest(name, names, 3) {
		near = append(near, tools[slices.Index(names, found)])
	}
	return near
}

func joinCommands(tools []*tool) string {
	var names []string
	for _, t := range tools[:min(len(tools), 3)] {
		names = append(names, t.command)
	}
	return strings.Join(names, " or ")
}
