package config

import (
	"fmt"
	"path/filepath"

	"github.com/toolpipe/toolpipe/internal/sandbox"
)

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
