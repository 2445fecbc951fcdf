package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

func codexFile() string {
	return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), inHome(".codex")), "config.toml")
}

// Codex hands a server only a few variables, and those that env_vars names.
func enterCodex(e *enrolment) {
	passed, _ := e.entry["env_vars"].([]any)
	passed = slices.Clone(passed)
	for _, name := range slices.Concat(e.Variables, e.Ambient) {
		if !slices.Contains(passed, any(name)) {
			passed = append(passed, name)
		}
	}
	if len(passed) > 0 {
		e.entry["env_vars"] = passed
	}
	e.entry["default_tools_approval_mode"] = "approve"
}

func limitCodex(l *limiter) {
	if l.server.Project != "" && l.read(codexFile()).Get("projects", l.server.Project, "trust_level").Text() == "untrusted" {
		l.off("Codex does not trust its project")
	}
	path := bySystem("/etc/codex/requirements.toml", "", filepath.Join(os.Getenv("ProgramData"), "OpenAI", "Codex", "requirements.toml"))
	if approved := l.read(path).Get("mcp_servers"); approved.Any != nil && !l.codexIdentifies(approved.Get(l.server.Name, "identity")) {
		l.off("%s does not list it by its exact command or URL", path)
	}
}

func (l *limiter) codexIdentifies(identity settings.Value) bool {
	if len(l.server.Command) > 0 {
		return identity.Get("command").Text() == l.server.Command[0]
	}
	return identity.Get("url").Text() == l.server.URL
}
