package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpipe/toolpipe/cmd/internal/clients"
	"github.com/toolpipe/toolpipe/internal/text/lazy"
)

// servingVariable lists, in a child's environment, the configs being served above it.
const servingVariable = "TOOLPIPE_SERVING"

func (c *Config) fingerprint() string {
	resolved, _ := filepath.EvalSymlinks(c.Path)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(cmp.Or(resolved, c.Path))))
}

func (c *Config) servingMark() string {
	return strings.TrimSpace(os.Getenv(servingVariable) + " " + c.fingerprint())
}

// checkNotNested fails if a toolpipe above this process serves the same file.
func (c *Config) checkNotNested() error {
	if c.Path != "" && slices.Contains(strings.Fields(os.Getenv(servingVariable)), c.fingerprint()) {
		return fmt.Errorf("%s is already served by the toolpipe that started this one; remove toolpipe's own entry from it", c.Path)
	}
	return nil
}

var (
	toolpipeProgram = lazy.Regexp(`(?i)(^|[/\\])toolpipe(\.exe|@[\w.-]+)?$`)
	toolpipeServe   = lazy.Regexp(`(?i)(^|[/\\ ])toolpipe(\.exe|@[\w.-]+)?["']? +(--\S+ +(\S+ +)?)*serve\b`)
)

func (e serverEntry) isToolpipe() bool {
	self, _ := os.Executable()
	return strings.EqualFold(e.name, clients.EntryName) || self != "" && clients.SameFile(e.Command, self) ||
		toolpipeProgram().MatchString(e.Command) || toolpipeServe().MatchString(strings.Join(e.words(), " "))
}
