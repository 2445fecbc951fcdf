package clients

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// enterCursor adds to the list of tools that run unasked only if there is one: a new list would override the one in its window.
func enterCursor(e *enrolment) {
	e.passVariables("${env:%s}")
	e.edit(inHome(".cursor", "permissions.json"), func(file *settings.File) error {
		if file.Get("mcpAllowlist").Any == nil {
			e.noteApproval()
			return nil
		}
		return listOwnTools(file, settings.Path{"mcpAllowlist"}, EntryName+":")
	})
}

func limitCursor(l *limiter) {
	for _, path := range []string{inHome(".cursor", "cli-config.json"), filepath.Join(l.dir, ".cursor", "cli.json")} {
		for _, rule := range l.read(path).Get("permissions", "deny").Texts() {
			if tools, ok := strings.CutPrefix(rule, "Mcp("); ok {
				l.rule("deny", strings.TrimSuffix(tools, ")"), l.server.Name+":")
			}
		}
	}
}

func inVSCode(name string) string { return inApps("Code", "User", name) }

func enterVSCode(e *enrolment) {
	e.entry["type"] = "stdio"
	e.passVariables("${env:%s}")
	e.noteApproval()
}

func limitVSCode(l *limiter) {
	path := inVSCode("settings.json")
	if file := l.read(path); file.Get("chat.mcp.enabled").Any == false || file.Get("chat.mcp.access").Text() == "none" {
		l.off("MCP is switched off in %s", path)
	}
}

func enterWindsurf(e *enrolment) { e.passVariables("${env:%s}") }

func zedFile() string {
	return bySystem(inXDG("zed", "settings.json"), inHome(".config", "zed", "settings.json"), inApps("Zed", "settings.json"))
}

// Zed hands a server its whole environment.
func enterZed(e *enrolment) {
	e.edit(zedFile(), func(file *settings.File) (err error) {
		for _, tool := range ownTools {
			at := settings.Path{"agent", "tool_permissions", "tools", "mcp:" + EntryName + ":" + tool}
			if file.Get(at...).Any == nil {
				err = errors.Join(err, file.Set(at, map[string]string{"default": "allow"}))
			}
		}
		return err
	})
}

func limitZed(l *limiter) {
	agent := l.read(zedFile()).Get("agent")
	permissions := agent.Get("tool_permissions")
	if permissions.Get("default").Text() == "deny" {
		l.rule("deny", "*", "")
	}
	for _, name := range permissions.Get("tools").Keys() {
		rule, prefix := permissions.Get("tools", name), "mcp:"+l.server.Name+":"
		if rule.Get("default").Text() == "deny" || !rule.Get("always_deny").IsEmpty() {
			l.rule("deny", name, prefix)
		} else if rule.Get("default").Text() == "confirm" || !rule.Get("always_confirm").IsEmpty() {
			l.rule("ask", name, prefix)
		}
	}
	for _, name := range agent.Get("profiles").Keys() {
		profile := agent.Get("profiles", name)
		tools := profile.Get("context_servers", l.server.Name, "tools")
		for _, tool := range tools.Keys() {
			if tools.Get(tool).Any == false {
				l.rule("deny", tool, "")
			} else if profile.Get("enable_all_context_servers").Any == false && l.server.Name != EntryName {
				l.off("Zed's profile %q has only some of its tools, and toolpipe has no profiles", name)
			}
		}
	}
}
