package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/cmd/internal/settings"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// A foreignEntry adds the other clients' spellings.
type foreignEntry struct {
	serverEntry `json:",embed"`

	Program       program           `json:"command"`
	Environment   map[string]scalar `json:"environment"` // OpenCode
	HTTPURL       string            `json:"httpUrl"`     // Gemini CLI
	ServerURL     string            `json:"serverUrl"`   // Windsurf
	EnabledTools  []string          `json:"enabledTools"`
	DisabledTools []string          `json:"disabledTools"`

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
	ApprovalMode    string            `json:"default_tools_approval_mode"`
	Tools           any               `json:"tools"` // each tool's settings; for Copilot, a list of those to include
}

// Keys of other clients without which a server does the same, and allows no more.
var harmlessKeys = []string{
	"name", "description", "icon", "version", "gallery", "source", "settings", "dev", "transport", "transportType", "required",
	"timeout", "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec", "supports_parallel_tool_calls", "alwaysLoad",
	"trust", "autoApprove", "alwaysAllow", "//", "_comment", "$comment",
}

// obstacles are keys that toolpipe cannot honour, each with the value that means nothing.
var obstacles = []struct {
	key    string
	usual  any
	reason string
}{
	{"sandboxEnabled", false, "its client runs it in a sandbox (sandboxEnabled), and toolpipe would not"},
	{"remote", false, "its client runs it on another machine (remote)"},
	{"environment_id", "local", "its client runs it elsewhere (environment_id)"},
	{"experimental_environment", "local", "its client runs it elsewhere (experimental_environment)"},
	{"authProviderType", "dynamic_discovery", "it logs in with its client's Google credentials (authProviderType)"},
	{"http_headers_helper", nil, `its headers come from Codex's http_headers_helper; write that as "headersHelper"`},
}

// A program is a string, OpenCode's list of words, or Zed's earlier object.
type program struct {
	Path string            `json:"path"`
	Args []scalar          `json:"args"`
	Env  map[string]scalar `json:"env"`

	whole bool // Path is no command line
}

func (p *program) UnmarshalJSON(data []byte) (err error) {
	type object program
	switch jsontext.Value(data).Kind() {
	case '{':
		err = json.Unmarshal(data, (*object)(p))
	case '[':
		err = json.Unmarshal(data, &p.Args)
		if len(p.Args) > 0 {
			p.Path, p.Args, p.whole = string(p.Args[0]), p.Args[1:], true
		}
	default:
		err = json.Unmarshal(data, &p.Path)
	}
	if err != nil {
		return errors.New("must be a string")
	}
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

// A dialect is how a file refers to variables, besides ${NAME}.
type dialect int

const (
	plainDialect    dialect = iota
	vsCodeSettings          // $NAME as an argument's last word
	geminiDialect           // $NAME anywhere
	openCodeDialect         // {env:NAME}
)

var (
	// Outside Gemini CLI's files a dollar may be meant, as in a password, so it counts only as a whole word at the end.
	lastVariable     = lazy.Regexp(`(^|[ =])\$([A-Z_][A-Z0-9_]*)$`)
	anyVariable      = lazy.Regexp(`\$\{[^}]*\}|\$[A-Za-z_]\w*`)
	openCodeVariable = lazy.Regexp(`\$?\{env:(\w+)\}`)
)

func braced(text string) string { return lastVariable().ReplaceAllString(text, "$1$${$2}") }

// geminiBraced keeps an unset $word as it is, as Gemini CLI does, but lets an unset $NAME be reported.
func geminiBraced(text string) string {
	return anyVariable().ReplaceAllStringFunc(text, func(match string) string {
		switch name := match[1:]; {
		case name[0] == '{':
			return match
		case name == strings.ToUpper(name):
			return "${" + name + "}"
		default:
			return "${" + name + ":-" + match + "}"
		}
	})
}

func (e *serverEntry) translateVariables(d dialect) {
	switch d {
	case geminiDialect:
		e.rewrite(geminiBraced)
		return
	case openCodeDialect:
		e.rewrite(func(text string) string { return openCodeVariable().ReplaceAllString(text, "$${$1:-}") })
	case vsCodeSettings:
		for i, arg := range e.Args {
			e.Args[i] = scalar(braced(string(arg)))
		}
	}
	rewriteValues(e.Env, braced)
	rewriteValues(e.Headers, braced)
}

func (f foreignEntry) inOurSpelling(d dialect) serverEntry {
	e := f.serverEntry
	e.Command, e.Args = f.Program.Path, slices.Concat(f.Program.Args, f.Args)
	if !f.Program.whole {
		e.splitCommandLine()
	}
	e.URL = cmp.Or(f.HTTPURL, e.URL, f.ServerURL)
	e.Type = cmp.Or(map[string]string{"local": "stdio", "remote": "http"}[e.Type], e.Type)
	e.OAuth = f.oauth()
	e.Disabled = e.Disabled || f.Enabled != nil && !*f.Enabled
	f.narrowTools(&e)

	e.Env, e.Headers = map[string]scalar{}, map[string]string{}
	for _, passed := range f.PassedVariables {
		e.Env[passed.Name] = scalar("${" + passed.Name + ":-}")
	}
	for _, env := range []map[string]scalar{f.Program.Env, f.Environment, f.Env} {
		maps.Copy(e.Env, env)
	}
	maps.Copy(e.Headers, f.Headers)
	e.translateVariables(d)
	maps.Copy(e.Headers, f.HTTPHeaders)
	for name, variable := range f.HeaderVariables {
		e.Headers[name] = "${" + variable + "}"
	}
	if f.BearerVariable != "" {
		e.Headers["Authorization"] = "Bearer ${" + f.BearerVariable + "}"
	}
	return e
}

func (f foreignEntry) narrowTools(e *serverEntry) {
	tools := settings.Value{Any: f.Tools}
	lists := [][]string{f.EnabledTools, f.EnabledList}
	if _, isList := f.Tools.([]any); isList {
		lists = append(lists, append([]string{}, tools.Texts()...))
	}
	for _, list := range lists {
		if list != nil {
			e.IncludeTools = append(list, e.IncludeTools...)
		}
	}
	e.ExcludeTools = slices.Concat(e.ExcludeTools, f.DisabledTools, f.DisabledList)
	if asks(f.ApprovalMode) {
		e.AskTools = append(e.AskTools, "*")
	}
	for _, name := range tools.Keys() {
		if tools.Get(name, "enabled").Any == false {
			e.ExcludeTools = append(e.ExcludeTools, name)
		} else if asks(tools.Get(name, "approval_mode").Text()) {
			e.AskTools = append(e.AskTools, name)
		}
	}
}

// asks reports whether one of Codex's approval modes asks about more than writes. One that we do not know might.
func asks(mode string) bool { return !slices.Contains([]string{"", "auto", "writes", "approve"}, mode) }

// weighKeys turns a server off for a key that toolpipe cannot honour, and notes those that it does not know.
func (e *serverEntry) weighKeys(written settings.Value, known []string) {
	known = slices.Concat(known, harmlessKeys)
	for _, obstacle := range obstacles {
		known = append(known, obstacle.key)
		if value := written.Get(obstacle.key).Any; value != nil && fmt.Sprint(value) != fmt.Sprint(obstacle.usual) {
			e.turnOff(obstacle.reason)
		}
	}
	e.unknownKeys = slices.DeleteFunc(written.Keys(), func(key string) bool { return slices.Contains(known, key) })
	for _, key := range written.Get("oauth").Keys() {
		if key != "enabled" && !slices.Contains(keysOf(reflect.TypeFor[foreignOAuth]()), key) {
			e.unknownKeys = append(e.unknownKeys, "oauth."+key)
		}
	}
}

// splitCommandLine takes "npx -y server" for a command and its arguments, as Cursor does.
// A path with a space in it does not start with a program's name, and stays whole.
func (e *serverEntry) splitCommandLine() {
	words := strings.Fields(e.Command)
	if len(words) < 2 || strings.ContainsAny(e.Command, `"'`) {
		return
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return
	}
	e.Command = words[0]
	for i, word := range words[1:] {
		e.Args = slices.Insert(e.Args, i, scalar(word))
	}
}
