package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// ClientFiles returns the MCP files of the clients on this machine: the user's, then
// those of the project in the current folder.
func ClientFiles() []string {
	home, _ := os.UserHomeDir()
	apps, _ := os.UserConfigDir()
	codex := filepath.Join(home, ".codex")
	if dir := os.Getenv("CODEX_HOME"); dir != "" {
		codex = dir
	}
	var found []string
	for _, path := range []string{
		filepath.Join(apps, "Claude", "claude_desktop_config.json"),
		filepath.Join(home, ".claude.json"),
		filepath.Join(home, ".cursor", "mcp.json"),
		filepath.Join(apps, "Code", "User", "mcp.json"),
		filepath.Join(apps, "Code", "User", "settings.json"),
		filepath.Join(home, ".gemini", "settings.json"),
		filepath.Join(home, ".codeium", "windsurf", "mcp_config.json"),
		filepath.Join(codex, "config.toml"),
		".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json", ".codex/config.toml",
	} {
		path, _ = filepath.Abs(path)
		if _, err := os.Stat(path); err == nil && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// An Importer adds other clients' servers to a config of ours, and keeps its comments.
type Importer struct {
	path    string
	root    hujson.Value
	known   map[string][]byte // the servers by name, as JSON
	changed bool

	turnedOff map[string][]string // by the path of a project's .mcp.json, as Claude Code records it
}

// An Imported says what became of one server.
type Imported struct {
	Name    string
	Outcome string
}

// NewImporter reads the config at path, which need not exist.
func NewImporter(path string) (*Importer, error) {
	im := &Importer{path: path, known: map[string][]byte{}, turnedOff: map[string][]string{}}
	text := []byte("{\n}\n")
	doc, err := readDocument(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case doc.fromTOML:
		return nil, fmt.Errorf("%s: import writes JSON only; name a .json file", path)
	default:
		entries, err := doc.servers(func(string) bool { return false })
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			im.known[entry.name] = entry.asJSON()
		}
		text = append(bytes.TrimRight(doc.text, "\r\n"), '\n')
	}
	im.root, err = hujson.Parse(text)
	return im, err
}

// Add takes in the servers of one client's file.
func (im *Importer) Add(path string) ([]Imported, error) {
	doc, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	entries, err := doc.servers(func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, project := range doc.keys("/projects") {
		var off []string
		if err := doc.decode(pointer("projects", project, "disabledMcpjsonServers"), &off); err != nil {
			return nil, err
		}
		file := filepath.Join(project, ".mcp.json")
		im.turnedOff[file] = append(im.turnedOff[file], off...)
	}
	var report []Imported
	for _, entry := range entries {
		entry.Disabled = entry.Disabled || slices.Contains(im.turnedOff[doc.path], entry.name)
		outcome, err := im.add(entry, variablesFor(doc.path).in(entry.project))
		if err != nil {
			return nil, err
		}
		report = append(report, Imported{entry.name, outcome})
	}
	return report, nil
}

func (im *Importer) add(entry serverEntry, from variables) (outcome string, err error) {
	if entry.isToolpipe() {
		return "left out: it is toolpipe itself", nil
	}
	text := entry.movedFrom(from).asJSON()
	name := entry.name
	for n := 2; im.known[name] != nil; n++ {
		if bytes.Equal(im.known[name], text) {
			return "already there", nil
		}
		name = fmt.Sprintf("%s-%d", entry.name, n)
	}
	if im.root.Find("/mcpServers") == nil {
		if err := appendMember(&im.root, "  ", "mcpServers", []byte("{\n}")); err != nil {
			return "", err
		}
	}
	if err := appendMember(im.root.Find("/mcpServers"), "    ", name, text); err != nil {
		return "", fmt.Errorf("%s: mcpServers: %w", im.path, err)
	}
	im.known[name], im.changed = text, true
	outcome = "added"
	if name != entry.name {
		outcome = fmt.Sprintf("added as %s, because another server has its name", name)
	}
	if entry.Disabled {
		outcome += " (disabled, as it was)"
	}
	return outcome, nil
}

// appendMember adds a member at the end of an object, laid out at an indent.
func appendMember(to *hujson.Value, indent, name string, text []byte) error {
	object, ok := to.Value.(*hujson.Object)
	if !ok {
		return errors.New("must be an object")
	}
	value, err := hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), []byte("\n"+indent)))
	if err != nil {
		return err
	}
	value.BeforeExtra = []byte(" ")
	comments := bytes.TrimRight(object.AfterExtra, " \t\r\n")
	key := hujson.Value{BeforeExtra: slices.Concat(comments, []byte("\n"+indent)), Value: hujson.String(name)}
	object.Members = append(object.Members, hujson.ObjectMember{Name: key, Value: value})
	object.AfterExtra = []byte("\n" + indent[2:])
	return nil
}

// Save writes the config if it changed. The file is private: entries may hold secrets.
func (im *Importer) Save() error {
	if !im.changed {
		return nil
	}
	path := im.path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", im.root.Pack(), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (entry serverEntry) asJSON() []byte {
	text, _ := json.Marshal(entry, json.Deterministic(true), jsontext.WithIndent("  "))
	return text
}

var (
	toolpipeProgram = lazyRegexp(`(?i)(^|[/\\])toolpipe(\.exe|@[\w.-]+)?$`)
	toolpipeServe   = lazyRegexp(`(?i)(^|[/\\ ])toolpipe(\.exe|@[\w.-]+)?["']? +(--\S+ +(\S+ +)?)*serve\b`)
)

func (entry serverEntry) isToolpipe() bool {
	self, _ := os.Executable()
	line := entry.Command
	for _, arg := range entry.Args {
		line += " " + string(arg)
	}
	return strings.EqualFold(entry.name, "toolpipe") || self != "" && entry.Command == self ||
		toolpipeProgram().MatchString(entry.Command) || toolpipeServe().MatchString(line)
}

// movedFrom rewrites what an entry says relative to its own file. Environment
// variables stay as references, so that no secret is copied.
func (entry serverEntry) movedFrom(from variables) serverEntry {
	pin := func(text string) string {
		return reference().ReplaceAllStringFunc(text, func(match string) string {
			if value, ok := from.editorValue(match[2 : len(match)-1]); ok {
				return value
			}
			return match
		})
	}
	pinPath := func(text string) string {
		if text = pin(text); text == "" || strings.HasPrefix(text, "$") {
			return text
		}
		return absolute(text, from.base)
	}
	if entry.Command = pin(entry.Command); strings.ContainsAny(entry.Command, `/\`) {
		entry.Command = pinPath(entry.Command)
	}
	entry.EnvFile, entry.Cwd = pinPath(entry.EnvFile), pinPath(entry.Cwd)
	for i, arg := range entry.Args {
		entry.Args[i] = scalar(pin(string(arg)))
		if _, err := os.Stat(filepath.Join(from.base, string(arg))); err == nil && arg != "" && !filepath.IsAbs(string(arg)) && entry.Cwd == "" {
			entry.Cwd = from.base
		}
	}
	for name, value := range entry.Env {
		entry.Env[name] = scalar(pin(string(value)))
	}
	return entry
}
