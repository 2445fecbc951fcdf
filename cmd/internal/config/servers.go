package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities"
)

// A serverEntry is one server in our own spelling, with its variables unexpanded.
type serverEntry struct {
	Type         string            `json:"type,omitzero"`
	Command      string            `json:"command,omitzero"`
	Args         []scalar          `json:"args,omitempty"`
	Env          map[string]scalar `json:"env,omitempty"`
	EnvFile      string            `json:"envFile,omitzero"`
	Cwd          string            `json:"cwd,omitzero"`
	URL          string            `json:"url,omitzero"`
	Headers      map[string]string `json:"headers,omitempty"`
	OAuth        oauthEntry        `json:"oauth,omitzero"`
	IncludeTools []string          `json:"includeTools,omitzero"`
	ExcludeTools []string          `json:"excludeTools,omitempty"`
	Disabled     bool              `json:"disabled,omitzero"`

	HeadersHelper string `json:"headersHelper,omitzero"`

	name    string
	project string // the folder whose Claude Code project lists it
}

// A foreignEntry adds the other clients' spellings.
type foreignEntry struct {
	serverEntry `json:",embed"`

	HTTPURL       string   `json:"httpUrl"`   // Gemini CLI
	ServerURL     string   `json:"serverUrl"` // Windsurf
	EnabledTools  []string `json:"enabledTools"`
	DisabledTools []string `json:"disabledTools"`

	ForeignOAuth foreignOAuth   `json:"oauth"`
	Auth         jsontext.Value `json:"auth"` // Cursor

	// Codex
	Scopes          scopes            `json:"scopes"`
	Enabled         *bool             `json:"enabled"`
	EnabledList     []string          `json:"enabled_tools"`
	DisabledList    []string          `json:"disabled_tools"`
	PassedVariables []variableName    `json:"env_vars"`
	BearerVariable  string            `json:"bearer_token_env_var"`
	HTTPHeaders     map[string]string `json:"http_headers"`
	HeaderVariables map[string]string `json:"env_http_headers"`
}

// A scalar is a string that may be written as a number or a truth value.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case '"', 'n':
		return json.Unmarshal(data, (*string)(s))
	case '{', '[':
		return errors.New("must be a string")
	}
	*s = scalar(data)
	return nil
}

// A variableName is a string, or an object with a name.
type variableName struct {
	Name string `json:"name"`
}

func (v *variableName) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '"' {
		return json.Unmarshal(data, &v.Name)
	}
	type object variableName
	return json.Unmarshal(data, (*object)(v))
}

// Where the clients keep their servers: most of them, VS Code, Codex.
var serverSections = []string{"mcpServers", "servers", "mcp_servers"}

// servers returns the file's servers in order, with those of the Claude Code
// projects that are wanted.
func (d *document) servers(wanted func(project string) bool) ([]serverEntry, error) {
	var gemini struct {
		Allowed  []string `json:"allowed"`
		Excluded []string `json:"excluded"`
	}
	if err := d.decode("/mcp", &gemini); err != nil {
		return nil, err
	}
	var entries []serverEntry
	read := func(section, project string, off []string) error {
		var object map[string]jsontext.Value
		if err := d.decode(section, &object); err != nil {
			return err
		}
		for _, name := range d.keys(section) {
			entry, err := d.server(section + pointer(name))
			if err != nil {
				return err
			}
			entry.name, entry.project = name, project
			entry.Disabled = entry.Disabled || slices.Contains(off, name) || gemini.Allowed != nil && !slices.Contains(gemini.Allowed, name)
			entries = append(entries, entry)
		}
		return nil
	}
	err := read("/mcp/servers", "", nil) // VS Code's settings.json
	for _, section := range serverSections {
		err = cmp.Or(err, read(pointer(section), "", gemini.Excluded))
	}
	for _, project := range d.keys("/projects") {
		if wanted(project) {
			var off []string
			err = cmp.Or(err, d.decode(pointer("projects", project, "disabledMcpServers"), &off))
			err = cmp.Or(err, read(pointer("projects", project, "mcpServers"), project, off))
		}
	}
	return entries, err
}

func (d *document) server(at string) (serverEntry, error) {
	var entry foreignEntry
	if err := cmp.Or(d.checkKeys(at, keysOf(reflect.TypeFor[foreignEntry]())), d.decode(at, &entry)); err != nil {
		return serverEntry{}, err
	}
	return entry.inOurSpelling(filepath.Base(d.path) == "settings.json"), nil
}

// Gemini CLI also expands $NAME. Elsewhere a dollar may be meant, as in a password,
// so it counts only as a whole word at the end of a value.
var bareVariable = lazyRegexp(`(^|[ =])\$([A-Z_][A-Z0-9_]*)$`)

func braced[S ~string](text S) S { return S(bareVariable().ReplaceAllString(string(text), "$1$${$2}")) }

func (f foreignEntry) inOurSpelling(gemini bool) serverEntry {
	e := f.serverEntry
	e.URL = cmp.Or(f.HTTPURL, e.URL, f.ServerURL)
	e.OAuth = f.oauth()
	e.splitCommandLine()
	e.Disabled = e.Disabled || f.Enabled != nil && !*f.Enabled
	for _, list := range [][]string{f.EnabledTools, f.EnabledList} {
		if list != nil {
			e.IncludeTools = append(list, e.IncludeTools...)
		}
	}
	e.ExcludeTools = slices.Concat(e.ExcludeTools, f.DisabledTools, f.DisabledList)

	e.Env, e.Headers = map[string]scalar{}, map[string]string{}
	for _, passed := range f.PassedVariables {
		e.Env[passed.Name] = scalar("${" + passed.Name + ":-}")
	}
	for name, value := range f.Env {
		e.Env[name] = braced(value)
	}
	for name, value := range f.Headers {
		e.Headers[name] = braced(value)
	}
	maps.Copy(e.Headers, f.HTTPHeaders)
	for name, variable := range f.HeaderVariables {
		e.Headers[name] = "${" + variable + "}"
	}
	if f.BearerVariable != "" {
		e.Headers["Authorization"] = "Bearer ${" + f.BearerVariable + "}"
	}
	for i := range e.Args {
		if gemini {
			e.Args[i] = braced(e.Args[i])
		}
	}
	return e
}

// splitCommandLine takes "npx -y server" for a command and its arguments, as Cursor does.
// A path with a space in it does not start with a program's name, and stays whole.
func (entry *serverEntry) splitCommandLine() {
	words := strings.Fields(entry.Command)
	if len(words) < 2 || strings.ContainsAny(entry.Command, `"'`) {
		return
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return
	}
	entry.Command = words[0]
	for i, word := range words[1:] {
		entry.Args = slices.Insert(entry.Args, i, scalar(word))
	}
}

// resolve makes an entry ready to start. What is wrong with it takes only it out.
func (c *Config) resolve(entry serverEntry) capabilities.Server {
	e := c.vars.in(entry.project).expander()
	s := capabilities.Server{
		Command: e.command(entry.Command), Dir: e.path(entry.Cwd), Env: map[string]string{},
		URL: e.text(entry.URL), Headers: e.values(entry.Headers), SSE: entry.Type == "sse",
		IncludeTools: entry.IncludeTools, ExcludeTools: entry.ExcludeTools,
		OAuth: entry.OAuth.resolve(e), HeadersHelper: entry.HeadersHelper,
	}
	if entry.IncludeTools != nil && len(entry.IncludeTools) == 0 {
		s.ExcludeTools = []string{"*"} // an empty list includes nothing
	}
	for _, arg := range entry.Args {
		s.Args = append(s.Args, e.text(string(arg)))
	}
	if entry.EnvFile != "" {
		path := e.path(entry.EnvFile)
		c.envFiles = append(c.envFiles, path)
		e.err = cmp.Or(e.err, readEnvFile(path, s.Env))
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		s.Env[name] = e.text(string(entry.Env[name]))
	}
	s.Env[servingVariable] = c.servingMark()
	s.Err = cmp.Or(e.err, entry.problem())
	return s
}

func (entry serverEntry) problem() error {
	kind := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(entry.Type))
	switch {
	case !slices.Contains([]string{"", "stdio", "local", "http", "streamablehttp", "remote", "sse"}, kind):
		return fmt.Errorf("its type %q is not supported; use stdio, http or sse", entry.Type)
	case (entry.Command == "") == (entry.URL == ""):
		return errors.New(`its entry needs either a "command" or a "url"`)
	}
	return nil
}
