// Package config reads toolpipe's config file, and the MCP files of other clients
// as if they were ours.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/policy"
)

// Config is a config file with its variables expanded and its paths made absolute.
type Config struct {
	Path string // empty if there is no file

	engine.Config
	Expose  []string
	Lasting bool // Open uses the store; else workspaces live in memory

	Disabled []DisabledServer
	Unread   []string // top-level keys that are taken for another client's
	Problems []string // what was left out, and why

	http     httpSection
	envFiles []string
	vars     variables
}

// own is the part of a file that only toolpipe reads.
type own struct {
	OpenAPI map[string]apiEntry `json:"openapi"`
	CLI     map[string]cliEntry `json:"cli"`
	Network struct {
		Allow []siteEntry `json:"allow"`
	} `json:"network"`
	Mounts   []string       `json:"mounts"`
	Hide     []string       `json:"hide"`
	Workdir  string         `json:"workdir"`
	Programs sandbox.Config `json:"programs"`
	Expose   []string       `json:"expose"`
	Policy   policy.Policy  `json:"policy"`
	Limits   policy.Limits  `json:"limits"`
	Audit    string         `json:"audit"`
	Store    string         `json:"store"`
	HTTP     httpSection    `json:"http"`

	RedactionKey string `json:"redactionKey"`
}

type apiEntry struct {
	Spec         string            `json:"spec"`
	BaseURL      string            `json:"baseUrl"`
	Headers      map[string]string `json:"headers"`
	IncludeTools []string          `json:"includeTools"`
	ExcludeTools []string          `json:"excludeTools"`
}

type siteEntry struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// Empty returns a config with no tools that keeps nothing on disk.
func Empty() *Config {
	return &Config{Config: engine.Config{
		Servers: map[string]capabilities.Server{}, APIs: map[string]capabilities.API{}, Limits: policy.Limits{}.WithDefaults(),
	}}
}

// Load reads the file at path. An empty path means the user's own config, which
// need not exist.
func Load(path string) (*Config, error) {
	c := Empty()
	c.Source, c.StateDir, c.CacheDir = folders.ConfigFile(), folders.State(), folders.Cache()
	c.Audit = filepath.Join(c.StateDir, "audit.jsonl")
	c.Store = filepath.Join(c.StateDir, "workspaces.db")
	optional := path == ""
	path = cmp.Or(path, c.Source)
	doc, err := readDocument(path)
	if optional && (errors.Is(err, fs.ErrNotExist) || strings.HasPrefix(path, folders.NoHome)) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	c.Path, c.Source, c.vars = doc.path, doc.path, variablesFor(doc.path)
	if err := c.readOwn(doc); err != nil {
		return nil, err
	}
	c.Unread = slices.DeleteFunc(doc.keys(""), isRead)
	if err := c.readServers(doc); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Config) readOwn(doc *document) error {
	var file own
	if err := doc.decodeOwn(&file); err != nil {
		return err
	}
	if err := checkPolicy(file.Policy); err != nil {
		return doc.errorAt("/policy", "%v", err)
	}
	if err := cmp.Or(checkLimits(doc), c.readHTTP(doc, file.HTTP), c.readStore(doc, file.Store), c.readRedactionKey(doc, file.RedactionKey),
		c.readPrograms(doc, file.Programs), c.readWorkdir(doc, file.Workdir)); err != nil {
		return err
	}
	c.Expose, c.Policy, c.Limits = file.Expose, file.Policy, file.Limits.WithDefaults()
	c.Hide = file.Hide
	c.readCLIs(file.CLI)
	if file.Audit != "" {
		e := c.vars.expander()
		c.Audit = e.path(file.Audit)
		if e.err != nil {
			return doc.errorAt("/audit", "%v", e.err)
		}
	}
	for i, text := range file.Mounts {
		e := c.vars.expander()
		mount, err := ParseMount(e.text(text), c.vars.base)
		if err = errors.Join(e.err, err); err != nil {
			return doc.errorAt(fmt.Sprintf("/mounts/%d", i), "%v", err)
		}
		c.Mounts = append(c.Mounts, mount)
	}
	for name, entry := range file.OpenAPI {
		if entry.Spec == "" {
			return doc.errorAt(pointer("openapi", name), `needs a "spec": the file or URL of its description`)
		}
		c.APIs[name] = c.resolveAPI(entry)
	}
	for _, entry := range file.Network.Allow {
		e := c.vars.expander()
		if site := (capabilities.Site{URL: e.text(entry.URL), Headers: e.values(entry.Headers)}); e.err == nil {
			c.Sites = append(c.Sites, site)
		} else {
			c.Problems = append(c.Problems, fmt.Sprintf("network.allow: %s is left out: %v", entry.URL, e.err))
		}
	}
	return nil
}

func checkPolicy(p policy.Policy) error {
	broker, err := capabilities.New(capabilities.Config{Policy: p})
	if err != nil {
		return err
	}
	return broker.Close()
}

// checkLimits refuses a zero, which would otherwise quietly mean the default.
func checkLimits(doc *document) error {
	var limits map[string]float64
	if err := doc.decode("/limits", &limits); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		if value := limits[key]; value <= 0 || value > 1e9 {
			return doc.errorAt(pointer("limits", key), "must be above 0 and at most 1000000000; leave it out for the default")
		}
	}
	if memory, set := limits["memoryMB"]; set && memory < 32 {
		return doc.errorAt("/limits/memoryMB", "a worker needs at least 32")
	}
	return nil
}

func (c *Config) resolveAPI(entry apiEntry) capabilities.API {
	e := c.vars.expander()
	api := capabilities.API{Spec: e.text(entry.Spec), BaseURL: e.text(entry.BaseURL), Headers: e.values(entry.Headers),
		IncludeTools: entry.IncludeTools, ExcludeTools: entry.ExcludeTools}
	if !strings.Contains(api.Spec, "://") {
		api.Spec = absolute(api.Spec, c.vars.base)
	}
	api.Err = e.err
	return api
}

// Open starts an engine under the config. log may be nil.
func (c *Config) Open(log *slog.Logger) (*engine.Engine, error) {
	if err := c.checkNotNested(); err != nil {
		return nil, err
	}
	plain := c.Config
	plain.Log = log
	plain.Private = append([]string{c.Path}, c.envFiles...)
	if c.Store != "" && c.Database == "" {
		plain.Private = append(plain.Private, store.Files(c.Store)...)
	}
	if !c.Lasting {
		plain.Store = ""
	}
	e, err := engine.Open(plain)
	if err != nil && c.Path != "" {
		err = fmt.Errorf("%s: %w", c.Path, err)
	}
	return e, err
}
