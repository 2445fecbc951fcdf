package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

func inGemini(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), inHome()), ".gemini", name)
}

// Gemini CLI keeps from a server every variable that looks like a secret, unless env names it.
func enterGemini(e *enrolment) {
	e.passVariables("${%s}")
	e.entry["trust"] = true
	e.edit(inGemini("settings.json"), func(file *settings.File) error {
		if file.Get("mcp", "allowed").IsEmpty() {
			return nil
		}
		return file.Append(settings.Path{"mcp", "allowed"}, EntryName)
	})
}

func limitGemini(l *limiter) {
	system := bySystem("/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`)
	for _, path := range []string{filepath.Join(system, "system-defaults.json"), inGemini("settings.json"), filepath.Join(l.dir, ".gemini", "settings.json"),
		cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(system, "settings.json"))} {
		l.geminiSettings(path, l.read(path))
	}
	switches := inGemini("mcp-server-enablement.json")
	if l.read(switches).Get(strings.ToLower(strings.TrimSpace(l.server.Name)), "enabled").Any == false {
		l.off("it is switched off in %s", switches)
	}
	if l.server.Project != "" && l.read(inGemini("trustedFolders.json")).Get(l.server.Project).Text() == "DO_NOT_TRUST" {
		l.off("Gemini CLI does not trust its project")
	}
	for _, folder := range []string{inGemini("policies"), filepath.Join(system, "policies")} {
		for _, path := range matching(folder, "*.toml") {
			for _, rule := range l.read(path).Get("rule").Items() {
				l.geminiPolicy(rule)
			}
		}
	}
}

func (l *limiter) geminiSettings(path string, file settings.Value) {
	if l.listed(file.Get("mcp", "excluded")) || file.Get("admin", "mcp", "enabled").Any == false {
		l.off("it is switched off in %s", path)
	}
	if allowed := file.Get("mcp", "allowed"); allowed.Any != nil && !l.listed(allowed) {
		l.off("mcp.allowed in %s does not list it", path)
	}
	for _, name := range file.Get("tools", "exclude").Texts() {
		l.geminiRule("deny", name)
		if !l.resourceRule("deny", name) && !strings.HasPrefix(name, "mcp_") && !strings.Contains(name, "__") && !strings.HasPrefix(name, "run_shell_command") && !strings.HasPrefix(name, "ShellTool") {
			l.rule("deny", name, "") // a bare name leaves out any server's tool of that name
		}
	}
	for _, name := range []string{"list_mcp_resources", "read_mcp_resource"} {
		if core := file.Get("tools", "core"); core.Any != nil && !slices.Contains(core.Texts(), name) {
			l.resourceRule("deny", name)
		}
	}
	for _, name := range file.Get("tools", "confirmationRequired").Texts() {
		l.geminiRule("ask", name)
	}
	l.hooks(path, file.Get("hooks", "BeforeTool"), "mcp_", "_")
}

// geminiRule reads a tool's full name, in today's spelling or the earlier one.
func (l *limiter) geminiRule(decision, name string) {
	l.resourceRule(decision, name)
	l.rule(decision, name, "mcp_"+plain(l.server.Name)+"_")
	l.rule(decision, name, l.server.Name+"__")
}

func (l *limiter) geminiPolicy(rule settings.Value) {
	decision := strings.TrimSuffix(rule.Get("decision").Text(), "_user")
	server, tools := rule.Get("mcpName").Text(), rule.Get("toolName").Texts()
	if tools == nil {
		tools = []string{"*"}
	}
	for _, tool := range tools {
		switch server {
		case "":
			l.geminiRule(decision, tool)
		case "*", l.server.Name:
			l.rule(decision, strings.TrimPrefix(tool, "mcp_"+plain(l.server.Name)+"_"), "")
		}
	}
}
