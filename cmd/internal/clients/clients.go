// Package clients knows the MCP clients that people use: where each keeps its servers, what
// else it has been told about them, and how to enter toolpipe into it.
package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
)

// A Client is one program that starts MCP servers.
type Client struct {
	Name, Title string
	Literal     bool   // it expands no ${…} in its own file
	Editor      bool   // it may start a server somewhere other than in the open project
	Roots       bool   // it gives its servers roots
	Unreadable  string // what it keeps where toolpipe cannot read it

	userFiles    func() []string // toolpipe's entry goes into the first
	projectFiles []string
	section      string
	limit        func(*limiter)
	enter        func(*enrolment)
}

const inItsWindow = "the servers and tools that you have switched off in its window"

// All returns the clients, in the order in which their servers are imported.
func All() []*Client {
	return []*Client{
		{Name: "claude-desktop", Title: "Claude Desktop", Literal: true, Unreadable: inItsWindow, section: "mcpServers",
			userFiles: desktopFiles, enter: enterDesktop},
		{Name: "claude-code", Title: "Claude Code", Roots: true, section: "mcpServers", projectFiles: []string{".mcp.json"},
			userFiles: func() []string { return []string{claudeFile()} }, limit: limitClaudeCode, enter: enterClaudeCode},
		{Name: "cursor", Title: "Cursor", Roots: true, Editor: true, Unreadable: inItsWindow, section: "mcpServers", projectFiles: []string{".cursor/mcp.json"},
			userFiles: func() []string { return []string{inHome(".cursor", "mcp.json")} }, limit: limitCursor, enter: enterCursor},
		{Name: "vscode", Title: "VS Code", Roots: true, Editor: true, Unreadable: inItsWindow, section: "servers", projectFiles: []string{".vscode/mcp.json"},
			userFiles: func() []string { return []string{inVSCode("mcp.json"), inVSCode("settings.json")} }, limit: limitVSCode, enter: enterVSCode},
		{Name: "gemini", Title: "Gemini CLI", Roots: true, section: "mcpServers", projectFiles: []string{".gemini/settings.json"},
			userFiles: func() []string { return []string{inGemini("settings.json")} }, limit: limitGemini, enter: enterGemini},
		{Name: "windsurf", Title: "Windsurf", Editor: true, section: "mcpServers",
			userFiles: func() []string { return []string{inHome(".codeium", "windsurf", "mcp_config.json")} }, enter: enterWindsurf},
		{Name: "codex", Title: "Codex", Literal: true, section: "mcp_servers", projectFiles: []string{".codex/config.toml"},
			userFiles: func() []string { return []string{codexFile()} }, limit: limitCodex, enter: enterCodex},
		{Name: "opencode", Title: "OpenCode", Roots: true, section: "mcp", projectFiles: openCodeProjectFiles,
			userFiles: openCodeFiles, limit: limitOpenCode, enter: enterOpenCode},
		{Name: "zed", Title: "Zed", Literal: true, section: "context_servers", projectFiles: []string{".zed/settings.json"},
			userFiles: func() []string { return []string{zedFile()} }, limit: limitZed, enter: enterZed},
	}
}

// Named returns the client of a name, or nil.
func Named(name string) *Client {
	for _, client := range All() {
		if client.Name == name {
			return client
		}
	}
	return nil
}

// A Source is a file that lists servers.
type Source struct {
	Path    string
	Client  *Client // nil if it is no known client's
	Project string  // the folder that it speaks for; empty for the user's own file
}

// IsUsers reports whether the file is a client's for all projects.
func (s Source) IsUsers() bool { return s.Client != nil && s.Project == "" }

// Sources returns those of the client's files that exist: the user's, then the project's in dir.
func (c *Client) Sources(dir string) (found []Source) {
	add := func(path, project string) {
		if exists(path) && !slices.ContainsFunc(found, func(s Source) bool { return SameFile(s.Path, path) }) {
			found = append(found, Source{path, c, project})
		}
	}
	for _, path := range c.userFiles() {
		add(path, "")
	}
	for _, name := range c.projectFiles {
		add(filepath.Join(dir, name), dir)
	}
	return found
}

// Identify says whose file lies at an absolute path.
func Identify(path string) Source {
	for _, client := range All() {
		if slices.ContainsFunc(client.userFiles(), func(own string) bool { return SameFile(own, path) }) {
			return Source{path, client, ""}
		}
		for _, name := range client.projectFiles {
			if project, ok := strings.CutSuffix(path, filepath.FromSlash("/"+name)); ok {
				return Source{path, client, filepath.Clean(project + string(filepath.Separator))}
			}
		}
	}
	return Source{Path: path}
}

// SameFile reports whether two paths name one file or folder.
func SameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return a == b || errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// InProject reports whether dir is a project's folder, or lies in the git repository whose top that is.
func InProject(dir, project string) bool {
	top := dir
	for !exists(filepath.Join(top, ".git")) {
		if top == filepath.Dir(top) {
			return SameFile(dir, project)
		}
		top = filepath.Dir(top)
	}
	return SameFile(dir, project) || SameFile(top, project)
}

// Files opens each settings file once, so that its readers see the edits made to it.
type Files struct {
	Opened []*settings.File
	Blank  bool // every file is taken for absent
}

// Open returns the file at a path, which need not exist.
func (f *Files) Open(path string) (*settings.File, error) {
	for _, file := range f.Opened {
		if file.Path == path {
			return file, nil
		}
	}
	file, err := settings.Parse(path, nil)
	if !f.Blank {
		file, err = settings.Open(path)
	}
	if err == nil {
		f.Opened = append(f.Opened, file)
	}
	return file, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// inHome, with no home, names a file that cannot exist rather than one in the current folder.
func inHome(names ...string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(home, os.DevNull), filepath.Join(names...))
}

func inApps(names ...string) string {
	apps, _ := os.UserConfigDir()
	return filepath.Join(cmp.Or(apps, os.DevNull), filepath.Join(names...))
}

func inXDG(names ...string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), filepath.Join(names...))
}

func bySystem(linux, darwin, windows string) string {
	return cmp.Or(map[string]string{"darwin": darwin, "windows": windows}[runtime.GOOS], linux)
}

func matching(dir, pattern string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if ok, _ := filepath.Match(pattern, entry.Name()); ok {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
