package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/toolpipe/toolpipe/cmd/internal/config"
	"github.com/toolpipe/toolpipe/cmd/internal/demo"
	"github.com/toolpipe/toolpipe/policy"
)

// setup holds the flags that say what an engine is made from.
type setup struct {
	config    string
	demo      bool
	allow     []string
	mounts    []string
	project   string
	programs  []string
	workspace string
}

func addConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "config", "", "the config `FILE`, ours or an MCP client's (default: toolpipe/config.json in your config folder)")
	_ = cmd.MarkFlagFilename("config", "json", "jsonc", "toml")
}

// addFolderFlags adds the flags that decide which files a workspace has.
func addFolderFlags(cmd *cobra.Command) *setup {
	s := &setup{}
	addConfigFlag(cmd, &s.config)
	cmd.Flags().StringArrayVar(&s.mounts, "mount", nil, "show a host folder to scripts, as `HOST:GUEST[:ro|overlay|rw]` (default ro); may be repeated")
	cmd.Flags().StringVar(&s.project, "project", "", "show the host folder `DIR[:rw]` at its own path, as an overlay unless :rw, and start runs there")
	return s
}

func addSetupFlags(cmd *cobra.Command) *setup {
	s := addFolderFlags(cmd)
	cmd.Flags().BoolVar(&s.demo, "demo", false, "add the demo servers github, chat and crm")
	cmd.Flags().StringArrayVar(&s.allow, "allow", nil, "allow the tools that match a `PATTERN`, such as 'github.*'; may be repeated")
	cmd.Flags().StringArrayVar(&s.programs, "program", nil, "let scripts run the host's program `NAME`, or any for '*', in a sandbox; may be repeated")
	return s
}

// load reads the config, and adds the flags to it.
func (s *setup) load() (*config.Config, error) {
	c, err := config.Load(s.config)
	if err != nil {
		return nil, err
	}
	for _, pattern := range s.allow {
		if _, err := policy.Glob(pattern); err != nil {
			return nil, usagef("--allow %q: %v", pattern, err)
		}
		c.Policy.Allow = append(c.Policy.Allow, policy.Rule{Tool: pattern})
	}
	c.Programs.Allow = append(c.Programs.Allow, s.programs...)
	if err := c.Programs.Check(); err != nil {
		return nil, usagef("--program: %v", err)
	}
	workingDir, _ := os.Getwd()
	for _, text := range s.mounts {
		mount, err := config.ParseMount(text, workingDir)
		if err != nil {
			return nil, usageError{err}
		}
		c.Mounts = append(c.Mounts, mount)
	}
	if s.project != "" {
		if err := c.AddProject(s.project); err != nil {
			return nil, usagef("--project %s: %v", s.project, err)
		}
	}
	c.Workspace, c.Lasting = s.workspace, s.workspace != ""
	if c.Lasting && c.Store == "" {
		return nil, errNoStore
	}
	if s.demo {
		err = demo.AddServers(c, 0)
	}
	return c, err
}
