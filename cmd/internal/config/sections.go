package config

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// Where the clients keep their servers: most of them, VS Code, Codex, Zed.
var serverSections = []string{"mcpServers", "servers", "mcp_servers", "context_servers"}

// servers returns the file's servers in order, with those of the Claude Code projects that
// are wanted. An entry that cannot be read is among them, with its fault.
func (d *document) servers(wanted func(project string) bool) (entries []serverEntry, err error) {
	read := func(section settings.Path, project string, off []string) {
		var object map[string]jsontext.Value
		err = cmp.Or(err, d.decode(pointer(section...), &object))
		for _, name := range d.keys(pointer(section...)) {
			entry := d.server(section.With(name), project)
			entry.Disabled = entry.Disabled || slices.Contains(off, name)
			entries = append(entries, entry)
		}
	}
	read(settings.Path{"mcp", "servers"}, "", nil) // VS Code's settings.json, and OpenCode 2
	for _, name := range d.keys("/mcp") {
		if isOpenCodeServer(d.file.Get("mcp", name)) && name != "servers" {
			entries = append(entries, d.server(settings.Path{"mcp", name}, ""))
		}
	}
	for _, section := range serverSections {
		read(settings.Path{section}, "", d.file.Get("mcp", "excluded").Texts())
	}
	for _, project := range d.keys("/projects") {
		if wanted(project) {
			read(settings.Path{"projects", project, "mcpServers"}, project, d.file.Get("projects", project, "disabledMcpServers").Texts())
		}
	}
	if allowed := d.file.Get("mcp", "allowed"); allowed.Any != nil {
		for i, entry := range entries {
			entries[i].Disabled = entry.Disabled || !slices.ContainsFunc(allowed.Texts(), func(name string) bool { return strings.EqualFold(name, entry.name) })
		}
	}
	return entries, err
}

func isOpenCodeServer(member settings.Value) bool {
	return slices.ContainsFunc(member.Keys(), func(key string) bool { return slices.Contains([]string{"type", "command", "url", "enabled"}, key) })
}

func (d *document) server(at settings.Path, project string) serverEntry {
	var foreign foreignEntry
	known := keysOf(reflect.TypeFor[foreignEntry]())
	fault := cmp.Or(d.checkKeys(pointer(at...), known), d.decode(pointer(at...), &foreign))
	entry := foreign.inOurSpelling(d.dialect(at[0]))
	entry.weighKeys(d.file.Get(at...), known)
	entry.name, entry.file, entry.at = at[len(at)-1], d.path, at
	entry.project, entry.fault = project, fault
	return entry
}

func (d *document) dialect(section string) dialect {
	isSettings := filepath.Base(d.path) == "settings.json"
	switch {
	case section == "mcp" && isSettings:
		return vsCodeSettings
	case section == "mcp":
		return openCodeDialect
	case section == "mcpServers" && isSettings:
		return geminiDialect
	}
	return plainDialect
}
