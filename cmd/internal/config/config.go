// Package config reads toolpipe's config file, and the MCP files of other clients
// as if they were ours.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/capabilities"
	"github.com/toolpipe/toolpipe/internal/engine"
	"github.com/toolpipe/toolpipe/internal/engine/folders"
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
