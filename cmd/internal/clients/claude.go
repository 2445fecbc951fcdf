package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// desktopFiles prefers the file of the MSIX package, which Windows shows the app in place of the usual one.
func desktopFiles() []string {
	const name = "claude_desktop_config.json"
	usual := inApps("Claude", name)
	if local := os.Getenv("LOCALAPPDATA"); local != "" {
		for _, folder := range matching(filepath.Join(local, "Packages"), "Claude_*") {
			if packaged := filepath.Join(folder, "LocalCache", "Roaming", "Claude", name); exists(packaged) || !exists(usual) {
				return []string{packaged}
			}
		}
	}
	return []string{usual}
}

func enterDesktop(e *enrolment) {
	for _, name := range e.Ambient {
		if strings.HasPrefix(name, "XDG_") {
			e.setVariable(name, os.Getenv(name))
		}
	}
	env := settings.Value{Any: e.entry["env"]}
	if missing := slices.DeleteFunc(slices.Clone(e.Variables), func(name string) bool { return env.Get(name).Any != nil }); len(missing) > 0 {
		e.notes = append(e.notes, fmt.Sprintf(`Claude Desktop passes on no variables, so write the values of %s under "env" in toolpipe's entry.`, strings.Join(missing, ", ")))
	}
	e.noteApproval()
}

func claudeFile() string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), inHome()), ".claude.json")
}

func claudeSettings() string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), inHome(".claude")), "settings.json")
}

// Claude Code hands a server its whole environment.
func enterClaudeCode(e *enrolment) {
	e.entry["type"] = "stdio"
	e.edit(claudeSettings(), func(file *settings.File) error {
		return listOwnTools(file, settings.Path{"permissions", "allow"}, "mcp__"+EntryName+"__")
	})
}

func limitClaudeCode(l *limiter) {
	managed := bySystem("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	if path := filepath.Join(managed, "managed-mcp.json"); exists(path) {
		l.off("%s lists the only servers that may run", path)
	}
	paths := append(matching(filepath.Join(managed, "managed-settings.d"), "*.json"), filepath.Join(managed, "managed-settings.json"), claudeSettings())
	folders, projects := []string{l.dir}, l.read(claudeFile()).Get("projects")
	for _, project := range projects.Keys() {
		if l.everywhere || InProject(l.dir, project) {
			folders = append(folders, project)
			l.claudeSwitches("the project "+project, projects.Get(project))
		}
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, ".claude", "settings.json"), filepath.Join(folder, ".claude", "settings.local.json"))
	}
	var allowed []settings.Value
	var allowList string
	for _, path := range paths {
		file := l.read(path)
		l.claudeSettings(path, file)
		if list := file.Get("allowedMcpServers"); list.Any != nil {
			allowed, allowList = append(allowed, list.Items()...), path
		}
	}
	if allowList != "" && !l.claudeAllows(allowed) {
		l.off("allowedMcpServers in %s does not list it", allowList)
	}
}

func (l *limiter) claudeSwitches(place string, holder settings.Value) {
	if l.listed(holder.Get("disabledMcpServers")) || l.server.Project != "" && l.listed(holder.Get("disabledMcpjsonServers")) {
		l.off("it is switched off in %s", place)
	}
}

func (l *limiter) claudeSettings(path string, file settings.Value) {
	l.claudeSwitches(path, file)
	if slices.ContainsFunc(file.Get("deniedMcpServers").Items(), l.claudeMatches) {
		l.off("deniedMcpServers in %s lists it", path)
	}
	for _, decision := range []string{"deny", "ask"} {
		for _, rule := range file.Get("permissions", decision).Texts() {
			rule, _, _ = strings.Cut(strings.TrimSpace(rule), "(")
			l.resourceRule(decision, rule)
			for _, name := range []string{l.server.Name, plain(l.server.Name)} {
				if rule == "mcp__"+name {
					rule += "__*"
				}
				l.rule(decision, rule, "mcp__"+name+"__")
			}
		}
	}
	for _, event := range []string{"PreToolUse", "PermissionRequest"} {
		l.hooks(path, file.Get("hooks", event), "mcp__", "__")
	}
}

func (l *limiter) claudeMatches(item settings.Value) bool {
	command, url := item.Get("serverCommand").Texts(), item.Get("serverUrl").Text()
	sameURL, _ := regexp.MatchString("(?i)^"+strings.ReplaceAll(regexp.QuoteMeta(url), `\*`, ".*")+"/?$", l.server.URL)
	return item.Get("serverName").Text() == l.server.Name || command != nil && slices.Equal(command, l.server.Command) || url != "" && sameURL
}

// claudeAllows goes by names only where the list has no command, or no URL, for this kind of server.
func (l *limiter) claudeAllows(list []settings.Value) bool {
	kind := "serverCommand"
	if l.server.URL != "" {
		kind = "serverUrl"
	}
	if exact := slices.DeleteFunc(slices.Clone(list), func(item settings.Value) bool { return item.Get(kind).Any == nil }); len(exact) > 0 {
		list = exact
	}
	return slices.ContainsFunc(list, l.claudeMatches)
}
