package clients

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

var openCodeProjectFiles = []string{".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"}

// openCodeFiles returns those that exist, the one that wins first.
func openCodeFiles() []string {
	all := []string{inXDG("opencode", "opencode.jsonc"), inXDG("opencode", "opencode.json"), inXDG("opencode", "config.json")}
	if found := slices.DeleteFunc(all, func(path string) bool { return !exists(path) }); len(found) > 0 {
		return found
	}
	return []string{inXDG("opencode", "opencode.json")}
}

// OpenCode hands a server its whole environment, and runs any tool unless told otherwise. Its last matching rule wins.
func enterOpenCode(e *enrolment) {
	e.entry["type"], e.entry["command"] = "local", append([]string{e.Command}, e.Args...)
	delete(e.entry, "args")
	e.edit(openCodeFiles()[0], func(file *settings.File) error {
		if file.Get("permission", "*").Text() != "ask" {
			return nil
		}
		return file.Set(settings.Path{"permission", EntryName + "_*"}, "allow")
	})
}

func limitOpenCode(l *limiter) {
	paths := openCodeFiles()
	for _, name := range openCodeProjectFiles {
		paths = append(paths, filepath.Join(l.dir, name))
	}
	if path := os.Getenv("OPENCODE_CONFIG"); path != "" {
		paths = append(paths, path)
	}
	for _, path := range paths {
		file := l.read(path)
		l.openCodeRules(file, true)
		for _, section := range []string{"agent", "agents"} {
			for _, agent := range file.Get(section).Keys() {
				l.openCodeRules(file.Get(section, agent), false)
			}
		}
	}
}

// openCodeRules passes over an agent's rule for all tools, which holds for toolpipe's too.
func (l *limiter) openCodeRules(holder settings.Value, global bool) {
	rule := func(decision, pattern string) {
		if global || pattern != "*" {
			l.rule(decision, pattern, plain(l.server.Name)+"_")
		}
		if pattern == "read" { // its tools for resources go by this permission
			pattern = "*_mcp_*"
		}
		l.resourceRule(decision, pattern)
	}
	for _, pattern := range holder.Get("tools").Keys() {
		if holder.Get("tools", pattern).Any == false {
			rule("deny", pattern)
		}
	}
	permissions := holder.Get("permission")
	rule(permissions.Text(), "*")
	for _, pattern := range permissions.Keys() {
		rule(permissions.Get(pattern).Text(), pattern)
		rule(permissions.Get(pattern, "*").Text(), pattern)
	}
	for _, item := range holder.Get("permissions").Items() { // OpenCode 2
		rule(item.Get("effect").Text(), item.Get("action").Text())
	}
}
