package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/cmd/internal/settings"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
	"github.com/toolpipe/toolpipe/policy"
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
	AskTools     []string          `json:"askTools,omitempty"`
	OnlyIn       string            `json:"onlyIn,omitzero"`
	Disabled     bool              `json:"disabled,omitzero"`

	DisabledReason string `json:"disabledReason,omitzero"`
	Roots          *bool  `json:"roots,omitzero"`
	Lazy           bool   `json:"lazy,omitzero"`
	HeadersHelper  string `json:"headersHelper,omitzero"`

	name    string
	file    string
	at      settings.Path
	project string // the folder of the project that it belongs to, if any
	fault   error  // why it cannot be read

	unknownKeys     []string
	namesake        string // where its client has another entry of this name
	relativeCommand string // as it was written, if it has been anchored
}

// A DisabledServer is one that the config turns off.
type DisabledServer struct{ Name, Reason string }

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

func (e serverEntry) words() (words []string) {
	if e.Command != "" {
		words = []string{e.Command}
	}
	for _, arg := range e.Args {
		words = append(words, string(arg))
	}
	return words
}

// rewrite changes every text in which a variable may stand.
func (e *serverEntry) rewrite(change func(string) string) {
	for _, text := range []*string{&e.Command, &e.EnvFile, &e.Cwd, &e.URL, &e.OAuth.ClientID, &e.OAuth.ClientSecret} {
		*text = change(*text)
	}
	for i, arg := range e.Args {
		e.Args[i] = scalar(change(string(arg)))
	}
	rewriteValues(e.Env, change)
	rewriteValues(e.Headers, change)
}

func rewriteValues[S ~string](values map[string]S, change func(string) string) {
	for name, value := range values {
		values[name] = S(change(string(value)))
	}
}

func (e *serverEntry) turnOff(reason string) {
	e.Disabled, e.DisabledReason = true, cmp.Or(e.DisabledReason, reason)
}

func (e *serverEntry) takeLimits(of serverEntry) {
	e.narrow(of)
	if of.Disabled {
		e.turnOff(cmp.Or(of.DisabledReason, "it is switched off"))
	}
}

// narrow adds another entry's limits on tools. Of two lists to include, only what stands in both remains.
func (e *serverEntry) narrow(by serverEntry) {
	union := func(list, more []string) []string {
		return slices.Concat(list, slices.DeleteFunc(slices.Clone(more), func(pattern string) bool { return slices.Contains(list, pattern) }))
	}
	e.ExcludeTools, e.AskTools = union(e.ExcludeTools, by.ExcludeTools), union(e.AskTools, by.AskTools)
	switch {
	case by.IncludeTools == nil || slices.Contains(by.IncludeTools, "*"):
	case len(by.IncludeTools) == 0:
		e.ExcludeTools = union(e.ExcludeTools, []string{"*"})
	case e.IncludeTools == nil || slices.Contains(e.IncludeTools, "*"):
		e.IncludeTools = by.IncludeTools
	default:
		e.IncludeTools = slices.DeleteFunc(slices.Clone(e.IncludeTools), func(pattern string) bool { return !slices.Contains(by.IncludeTools, pattern) })
	}
}

func firstFault(entries []serverEntry) (fault error) {
	for _, entry := range entries {
		fault = cmp.Or(fault, entry.fault)
	}
	return fault
}

// readServers refuses a faulty entry in a file of ours. In a client's, which may hold
// keys that only look like slips of ours, it takes only its own server out.
func (c *Config) readServers(doc *document) error {
	reader, source := newClientReader(&clients.Files{}, false), clients.Identify(doc.path)
	entries, err := doc.servers(reader.wants)
	if source.Client != nil {
		entries, err = reader.servers(doc, source)
	} else {
		err = cmp.Or(err, firstFault(entries))
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.OnlyIn != "" && !clients.InProject(reader.dir, c.vars.expander().path(entry.OnlyIn)) {
			entry.turnOff("it is only for " + entry.OnlyIn)
		}
		if entry.Disabled {
			delete(c.Servers, entry.name) // a project's entry comes after the user's, and wins
			c.Disabled = append(c.Disabled, DisabledServer{entry.name, entry.DisabledReason})
			continue
		}
		c.Servers[entry.name] = c.resolve(entry)
		for _, pattern := range entry.AskTools {
			rule := policy.Rule{Tool: notInNames().ReplaceAllString(entry.name, "_") + "." + pattern}
			if _, err := policy.Glob(rule.Tool); err != nil {
				return doc.errorAt(pointer(entry.at.With("askTools")...), "%v", err)
			}
			c.Policy.Ask = append(c.Policy.Ask, rule)
		}
	}
	return nil
}

// OfferRoots gives the servers one set of roots, if not nil, for a client to fill in. It reports whether any could take them.
func (c *Config) OfferRoots(roots *capabilities.Roots) (taken bool) {
	for name, server := range c.Servers {
		if roots != nil && server.Connect == nil && !server.NoRoots {
			server.Roots, taken = roots, true
			c.Servers[name] = server
		}
	}
	return taken
}

// takesRoots keeps them by default from a server that is given a folder, since it may take them in its place.
func (e serverEntry) takesRoots(vars *expander) bool {
	if e.Roots != nil {
		return *e.Roots
	}
	for _, arg := range e.Args {
		text := vars.text(string(arg))
		for _, name := range append(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("=,: ", r) }), text) {
			if info, err := os.Stat(absolute(name, vars.path(e.Cwd))); name != "" && err == nil && info.IsDir() {
				return false
			}
		}
	}
	return true
}

var notInNames = lazy.Regexp(`[^\pL\pN_-]`)

// resolve makes an entry ready to start. What is wrong with it takes only it out.
func (c *Config) resolve(entry serverEntry) capabilities.Server {
	e := c.vars.in(entry.project).expander()
	env := e.environment(entry)
	if entry.EnvFile != "" {
		c.envFiles = append(c.envFiles, e.path(entry.EnvFile))
	}
	s := capabilities.Server{
		Command: e.command(entry.Command), Dir: e.path(entry.Cwd), Env: env,
		URL: e.text(entry.URL), Headers: e.values(entry.Headers), SSE: entry.Type == "sse",
		IncludeTools: entry.IncludeTools, ExcludeTools: entry.ExcludeTools, Lazy: entry.Lazy,
		OAuth: entry.OAuth.resolve(e), HeadersHelper: entry.HeadersHelper, NoRoots: !entry.takesRoots(e),
	}
	if entry.IncludeTools != nil && len(entry.IncludeTools) == 0 {
		s.ExcludeTools = []string{"*"} // an empty list includes nothing
	}
	s.Args = e.args(entry.Args)
	s.Env[servingVariable] = c.servingMark()
	s.Err = cmp.Or(entry.fault, e.err, entry.problem())
	return s
}

// environment expands an entry's variables, and lets its other texts refer to them.
func (e *expander) environment(entry serverEntry) map[string]string {
	env := map[string]string{}
	if entry.EnvFile != "" {
		path := e.path(entry.EnvFile)
		e.err = cmp.Or(e.err, readEnvFile(path, env))
	}
	e.own = maps.Clone(env)
	for name, value := range entry.Env {
		if !strings.Contains(string(value), "${") {
			e.own[name] = string(value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		env[name] = e.text(string(entry.Env[name]))
	}
	e.own = env
	return env
}

func (e serverEntry) problem() error {
	kind := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(e.Type))
	switch {
	case !slices.Contains([]string{"", "stdio", "local", "http", "streamablehttp", "remote", "sse"}, kind):
		return fmt.Errorf("its type %q is not supported; use stdio, http or sse", e.Type)
	case (e.Command == "") == (e.URL == ""):
		return errors.New(`its entry needs either a "command" or a "url"`)
	}
	return nil
}
