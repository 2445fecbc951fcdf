package capabilities

import (
	"fmt"
	"slices"
	"strings"
)

// With more tools than this, a server's usage lines cannot fit in an overview.
const fewTools = 40

// A serverSummary has nil tools if nothing is known about them yet.
type serverSummary struct {
	name  string
	tools []*tool
}

// Overview describes the tools in at most maxBytes: a small catalog whole, or else as
// many servers as fit. It never waits; for a server that is still starting it uses the
// list cached at the last start. It is empty if there are no tools.
func (v View) Overview(maxBytes int) string {
	var servers []serverSummary
	for _, s := range v.allServers() {
		if c := s.known(); c == nil {
			servers = append(servers, serverSummary{name: s.name})
		} else if len(c.visible()) > 0 {
			servers = append(servers, serverSummary{s.name, c.visible()})
		}
	}
	if len(servers) == 0 {
		return ""
	}
	for _, form := range []func([]serverSummary) string{usageOverview, nameOverview, countOverview} {
		if text := form(servers); text != "" && len(text) <= maxBytes {
			return text
		}
	}
	fitting, names := "", "Servers:"
	for i, s := range servers {
		names += " " + s.name
		text := names
		if more := len(servers) - i - 1; more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
		if len(text) <= maxBytes {
			fitting = text
		} else if len(names) > maxBytes {
			break
		}
	}
	return fitting
}

func usageOverview(servers []serverSummary) string {
	const fewServers = 10
	lines := []string{"Tools:"}
	for _, s := range servers {
		if s.tools == nil || len(s.tools) > fewTools || len(servers) > fewServers || s.tools[0].InputSchema == nil {
			return ""
		}
		for _, t := range s.tools {
			lines = append(lines, t.usage())
		}
	}
	return strings.Join(lines, "\n")
}

func nameOverview(servers []serverSummary) string {
	if !slices.ContainsFunc(servers, func(s serverSummary) bool { return s.tools != nil }) {
		return ""
	}
	lines := []string{"Tools:"}
	for _, s := range servers {
		var names []string
		for _, t := range s.tools {
			names = append(names, t.shortName())
		}
		switch len(names) {
		case 0:
			lines = append(lines, s.name+".* (use search)")
		case 1:
			lines = append(lines, s.name+"."+names[0])
		default:
			lines = append(lines, s.name+".{"+strings.Join(names, ",")+"}")
		}
	}
	return strings.Join(lines, "\n")
}

func countOverview(servers []serverSummary) string {
	names := make([]string, len(servers))
	for i, s := range servers {
		names[i] = s.name
		if s.tools != nil {
			names[i] += fmt.Sprintf(" (%d)", len(s.tools))
		}
	}
	return "Servers: " + strings.Join(names, ", ")
}
