package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/sandbox"
	"github.com/toolpipe/toolpipe/internal/store"
	"github.com/toolpipe/toolpipe/policy"
)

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

type cliEntry struct {
	Command     string            `json:"command"`
	Args        []scalar          `json:"args"`
	Env         map[string]scalar `json:"env"`
	Description string            `json:"description"`
}

// readCLIs takes the key "cli". A variable that is not set takes only its own entry out.
func (c *Config) readCLIs(entries map[string]cliEntry) {
	c.CLIs = map[string]capabilities.CLI{}
	for name, entry := range entries {
		e := c.vars.expander()
		cli := capabilities.CLI{Env: e.environment(serverEntry{Env: entry.Env}), Command: e.command(entry.Command), Description: entry.Description}
		cli.Args = e.args(entry.Args)
		cli.Err = e.err
		c.CLIs[name] = cli
	}
}

// readPrograms takes the key "programs", with its variables expanded and its paths made absolute.
func (c *Config) readPrograms(doc *document, programs sandbox.Config) error {
	e := c.vars.expander()
	programs.Env = e.values(programs.Env)
	for i, host := range programs.Hosts {
		programs.Hosts[i] = e.text(host)
	}
	for i, path := range programs.Paths {
		programs.Paths[i] = filepath.Clean(e.path(path))
	}
	if e.err != nil {
		return doc.errorAt("/programs", "%v", e.err)
	}
	if err := programs.Check(); err != nil {
		return fmt.Errorf("%s: %w", doc.path, err)
	}
	c.Programs = programs
	return nil
}

func (c *Config) readStore(doc *document, text string) error {
	e := c.vars.expander()
	location := e.text(text)
	if e.err != nil {
		return doc.errorAt("/store", "%v", e.err)
	}
	trial, err := store.Open(location)
	if err != nil {
		return doc.errorAt("/store", "%v", err)
	}
	switch {
	case store.IsDatabase(location):
		c.Store, c.Database, c.Audit = location, location, "" // the log is there too
	case location == "memory":
		c.Store = ""
	case location != "":
		c.Store = absolute(location, c.vars.base)
	case text != "": // or each replica would quietly keep to itself
		return doc.errorAt("/store", "%s is empty", text)
	}
	return trial.Close()
}

func (c *Config) readRedactionKey(doc *document, text string) error {
	const shortest = 24
	e := c.vars.expander()
	c.RedactionKey = e.text(text)
	switch {
	case e.err != nil:
		return doc.errorAt("/redactionKey", "%v", e.err)
	case text != "" && len(c.RedactionKey) < shortest:
		return doc.errorAt("/redactionKey", "needs %d characters or more; make one with: openssl rand -base64 32", shortest)
	}
	return nil
}
